"""`rngwatch entropy`: how much entropy a capture holds."""

from pathlib import Path
from typing import Annotated

import typer

from rngwatch.cli.inputs import inputs_of
from rngwatch.cli.interrupt import exiting_at_ctrl_c
from rngwatch.cli.options import JsonFlag, keywords, with_settings
from rngwatch.cli.output import complain, progress_bar, show, show_result
from rngwatch.cli.statuses import STATUS_OF, USAGE_STATUS, worst_status
from rngwatch.config.analysis import EntropySettings
from rngwatch.config.formats import FormatSettings
from rngwatch.support.errors import UserError


@with_settings(form=("sequence_bytes",))
def entropy(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="- is standard input.")],
    settings: EntropySettings,
    form: FormatSettings,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="<path>", help="Show this baseline's samples beside them."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Estimate entropy: nearest neighbour, CTW code length and min-entropy."""
    from rngwatch.api import measuring

    options, statuses = keywords(settings, form), set()
    options["baseline"] = baseline
    for index, (data, name) in enumerate(inputs_of(files)):
        if index and not as_json:
            show("")
        try:
            with exiting_at_ctrl_c(), progress_bar() as progress:
                result = measuring.entropy(data, name=name, progress=progress, **options)
            show_result(result, as_json)
            statuses.add(STATUS_OF["inconclusive"] if result.ctw.value is None else 0)
        except UserError as error:
            complain(error)
            statuses.add(USAGE_STATUS)
    raise typer.Exit(worst_status(statuses))
