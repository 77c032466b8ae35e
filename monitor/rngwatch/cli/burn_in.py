"""`rngwatch burn-in`"""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from rngwatch.cli.options import ConfigFile, JsonFlag, typed_options, with_settings
from rngwatch.cli.output import show
from rngwatch.cli.statuses import STATUS_OF
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.burnin import PlannedSettings, PlanSettings
from rngwatch.config.daemon import DaemonSettings, WatchSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.config.labels import Labels


@with_settings(
    analysis=("learn", "budget"),
    watch=(
        "silence_timeout",
        "hold",
        "forget_after",
        "forward",
        "shut_on_warning",
        "only_listed_devices",
    ),
)
def burn_in(
    context: typer.Context,
    report: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the report and the checkpoint.")
    ],
    plan: PlanSettings,
    planned: PlannedSettings,
    labels: Labels,
    watch: WatchSettings,
    analysis: AnalysisSettings,
    form: FormatSettings,
    daemon: DaemonSettings,
    urls: Annotated[
        list[str] | None,
        typer.Argument(metavar="[URL]...", help="mqtt://HOST/tray/+, tcp://HOST:PORT, a path…"),
    ] = None,
    config: ConfigFile = None,
    units: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="CSV: the expected units and their serial numbers."),
    ] = None,
    unit: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=SERIAL]", help="One expected unit; repeat it."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Test a tray of units, and report on each. Exit 0 pass, 1 fail, 2 bad usage, 3 inconclusive.

    After a crash or Ctrl-C, the same command resumes.
    """
    from rngwatch.batch.burnin import run
    from rngwatch.batch.burnin.listing import read_listing
    from rngwatch.batch.burnin.setup import Setup
    from rngwatch.batch.report.records import unit_records
    from rngwatch.cli.config_file import load_config
    from rngwatch.cli.serving import serve

    listing = read_listing(units, unit or ())
    options = typed_options(context, daemon, watch, analysis, form, planned)
    setup = Setup(load_config(config, urls or (), options), plan, labels, listing)
    result = run.burn_in(setup, report, serve)
    for each in map(json.dumps, unit_records(result)) if as_json else result.units:
        show(str(each))
    totals = ", ".join(f"{count:,} {verdict}" for verdict, count in result.counts.items())
    if as_json:
        print(totals, file=sys.stderr)
    else:
        show(totals)
    raise typer.Exit(STATUS_OF[result.verdict])
