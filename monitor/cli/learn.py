"""`rngwatch learn`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import JsonFlag, with_settings
from monitor.cli.output import show
from monitor.errors import UserError
from monitor.formats.settings import FormatSettings
from monitor.text import printable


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
    from monitor.baseline.file import require_replaceable, save
    from monitor.baseline.intake import read_capture
    from monitor.baseline.report import as_record, as_text
    from monitor.baseline.training import UnfitCaptureError, train
    from monitor.cli.progress import reading_progress
    from monitor.formats.input import Input

    require_replaceable(output)
    sources, captures = [Input(name, form) for name in files], []
    try:
        for source in sources:
            with reading_progress(source) as advance:
                captures.append(read_capture(source, form.sample_bits, advance))
        baseline = train(captures, form.sample_bits)
    except UnfitCaptureError as error:
        unfit = sources[len(captures) if error.index is None else error.index]
        raise UserError(f"{printable(unfit.name)}: cannot be a baseline, as {error}") from None
    save(baseline, output)
    notes = [f"{source.name}: {note}" for source in sources for note in source.notes]
    if as_json:
        show(json.dumps({"baseline": str(output), **as_record(baseline), "notes": notes}))
    else:
        show("\n  ".join(map(printable, [f"{output}: written", *as_text(baseline), *notes])))
