"""`rngwatch learn`"""

from pathlib import Path
from typing import Annotated

import typer

from rngwatch.cli.options import JsonFlag, keywords, with_settings
from rngwatch.cli.output import progress_bar, show_result
from rngwatch.config.analysis import EntropySettings
from rngwatch.config.formats import FormatSettings


@with_settings(form=("sequence_bytes",))
def learn(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Known-good captures; - is standard input."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="BASELINE", help="The file to write.")
    ],
    settings: EntropySettings,
    form: FormatSettings,
    force: Annotated[
        bool,
        typer.Option("--force", help="Go on despite a stuck bit, a sudden change or an odd unit."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Learn what a raw noise source looks like when healthy, for --baseline.

    With several captures, the tolerance covers the spread between them.
    """
    from rngwatch.api import measuring

    with progress_bar() as progress:
        learned = measuring.learn(
            *files, output=output, force=force, progress=progress, **keywords(settings, form)
        )
    show_result(learned, as_json)
