"""`rngwatch check`"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from rngwatch.cli.options import JsonFlag, with_settings
from rngwatch.cli.output import complain, show
from rngwatch.cli.statuses import INTERRUPTED_STATUS, STATUS_OF, USAGE_STATUS, worst_status
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.config.labels import Labels
from rngwatch.support.errors import UserError


@with_settings(settings=("learn",), form=("sequence_bytes",))
def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="- is standard input.")],
    settings: AnalysisSettings,
    form: FormatSettings,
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
    from rngwatch.analysis.models.expectation import expectation
    from rngwatch.batch.check import Checker
    from rngwatch.cli.progress import reading_progress
    from rngwatch.cli.verdicts import as_json_line, as_text
    from rngwatch.formats.input import Input

    expect = expectation(settings, form.bits)
    checker, reporter = Checker(settings, expect, exact), None
    results, statuses = [], set()
    with ExitStack() as stack:
        if report:
            from rngwatch.batch.report.files import FileReporter
            from rngwatch.batch.report.folder import report_folder

            folder = stack.enter_context(report_folder(report, resumable=False))
            reporter = FileReporter(folder, labels, settings, form, exact)
        # A file that is named twice is not its own clone.
        for name in {Path(name).resolve(): name for name in files}.values():
            try:
                source = reporter.open(name) if reporter else Input(name, form)
                with reading_progress(source) as advance:
                    observe = reporter.observer(name, advance) if reporter else lambda *_: advance()
                    results.append(checker.check(source, observe))
            except UserError as error:
                complain(error)
                statuses.add(USAGE_STATUS)
                if reporter:
                    reporter.note_unread(name, str(error))
            if results and results[-1].interrupted:
                statuses.add(INTERRUPTED_STATUS)
                break
        results = [result.with_later_clones() for result in results]
        for result in results:
            show(as_json_line(result) if as_json else as_text(result))
            statuses.add(STATUS_OF[result.verdict])
        if reporter and results and INTERRUPTED_STATUS not in statuses:
            reporter.write(results, expect)
    raise typer.Exit(worst_status(statuses))
