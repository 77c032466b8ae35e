"""`rngwatch assess`: from captures of raw noise to a claim."""

import json
from pathlib import Path
from typing import Annotated

import typer

from rngwatch.cli.interrupt import exiting_at_ctrl_c
from rngwatch.cli.options import JsonFlag, keywords, with_settings
from rngwatch.cli.output import progress_bar, show, show_report_path
from rngwatch.cli.statuses import STATUS_OF
from rngwatch.config.formats import FormatSettings
from rngwatch.config.labels import Labels


@with_settings(form=("sequence_bytes",))
def assess(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="- is standard input.")],
    form: FormatSettings,
    labels: Labels,
    restart: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="1,000 restarts of 1,000 samples: one file, or a folder with a file for each.",
        ),
    ] = None,
    alpha: Annotated[
        str, typer.Option(metavar="CHANCE", help="The chance of a false alarm, for the cutoffs.")
    ] = "2^-30",
    as_json: JsonFlag = False,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a report there: HTML and JSON.")
    ] = None,
) -> None:
    """Give SP 800-90B's estimates, a claim and its cutoffs. Exit 1 if there is no claim."""
    from rngwatch.api import assessing

    options = keywords(form, labels)
    options.update(restart=restart, alpha=alpha, report=report)
    with exiting_at_ctrl_c(), progress_bar() as progress:
        result = assessing.assess(*dict.fromkeys(files), progress=progress, **options)
    show("\n".join(map(json.dumps, result.to_dicts())) if as_json else str(result))
    if report:
        show_report_path(report)
    raise typer.Exit(STATUS_OF["pass" if result else "fail"])
