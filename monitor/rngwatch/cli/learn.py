"""`rngwatch learn`"""

from pathlib import Path
from typing import Annotated

import typer

from rngwatch.cli.options import JsonFlag, keywords, with_settings
from rngwatch.cli.output import progress_bar, show_result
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
    form: FormatSettings,
    as_json: JsonFlag = False,
) -> None:
    """Learn what a raw noise source looks like when healthy, for --baseline.

    With several captures, the tolerance covers the spread between them.
    """
    from rngwatch.api import measuring

    with progress_bar() as progress:
        learned = measuring.learn(*files, output=output, progress=progress, **keywords(form))
    show_result(learned, as_json)
