"""`rngwatch burn-in`"""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from monitor.burnin.settings import PlanSettings
from monitor.cli.options import JsonFlag, with_settings
from monitor.cli.run import typed_options
from monitor.cli.statuses import STATUS_OF
from monitor.daemon.settings import DaemonSettings, WatchSettings
from monitor.formats.settings import FormatSettings
from monitor.report.labels import Labels
from monitor.settings import AnalysisSettings
from monitor.text import printable


@with_settings(analysis=("learn",), watch=("hold", "forget_after", "forward"))
def burn_in(
    context: typer.Context,
    report: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the report and the checkpoint.")
    ],
    plan: PlanSettings,
    labels: Labels,
    watch: WatchSettings,
    analysis: AnalysisSettings,
    form: FormatSettings,
    daemon: DaemonSettings,
    urls: Annotated[
        list[str] | None,
        typer.Argument(metavar="[URL]...", help="mqtt://HOST/tray/+, tcp://HOST:PORT, a path…"),
    ] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="A YAML file; options override it.")
    ] = None,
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

    The budget follows from --false-failure, and --budget can only raise it. In a run of under
    5 minutes, --silence-timeout is by default a fifth of the run. After a crash or Ctrl-C, the
    same command resumes.
    """
    from monitor.burnin import run
    from monitor.burnin.listing import read_listing
    from monitor.burnin.setup import Setup
    from monitor.config.load import load_config
    from monitor.report.records import unit_records

    listing = read_listing(units, unit or ())
    options = typed_options(context, daemon, watch, analysis, form)
    setup = Setup(load_config(config, urls or (), options), plan, labels, listing)
    result = run.burn_in(setup, report)
    for record in unit_records(result):
        line = "{stream}: {0} ({bits:,} bits). {reason}".format(record["verdict"].upper(), **record)
        print(json.dumps(record) if as_json else printable(line))
    totals = ", ".join(f"{count:,} {verdict}" for verdict, count in result.counts.items())
    print(totals, file=sys.stderr if as_json else sys.stdout)
    raise typer.Exit(STATUS_OF[result.verdict])
