"""`rngwatch check`"""

from pathlib import Path
from typing import Annotated

import typer

from rngwatch.cli.inputs import inputs_of
from rngwatch.cli.options import JsonFlag, keywords, with_settings
from rngwatch.cli.output import complain, progress_bar, show_report_path, show_result
from rngwatch.cli.statuses import INTERRUPTED_STATUS, STATUS_OF, USAGE_STATUS, worst_status
from rngwatch.config.analysis import AnalysisSettings, VerdictSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.config.labels import Labels
from rngwatch.support.errors import UserError


@with_settings(settings=("learn",), form=("sequence_bytes",))
def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="- is standard input.")],
    settings: AnalysisSettings,
    form: FormatSettings,
    strictness: VerdictSettings,
    labels: Labels,
    as_json: JsonFlag = False,
    exact: Annotated[
        bool, typer.Option("--exact", help="Let the exact tree see more than the first 2²² bits.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a report there: HTML, JSON, CSV and JUnit XML."),
    ] = None,
) -> None:
    """Judge files as the daemon would. Exit 0 pass, 1 fail, 2 bad usage, 3 inconclusive."""
    from rngwatch.api.checking import Fleet

    fleet = Fleet(**keywords(settings, form, strictness, labels), exact=exact, report=report)
    statuses = set()
    with fleet:
        try:
            # A file that is named twice is not its own clone.
            for data, name in inputs_of({Path(name).resolve(): name for name in files}.values()):
                try:
                    with progress_bar() as progress:
                        fleet.check(data, name=name, progress=progress)
                except UserError as error:
                    complain(error)
                    statuses.add(USAGE_STATUS)
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED_STATUS) from None  # with no report
        finally:
            for result in fleet.results:
                show_result(result, as_json)
                statuses.add(STATUS_OF[result.verdict])
    if report and fleet.results:
        show_report_path(report)
    raise typer.Exit(worst_status(statuses))
