"""`rngwatch learn`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from rngwatch.cli.options import JsonFlag, with_settings
from rngwatch.cli.output import show
from rngwatch.config.formats import FormatSettings
from rngwatch.support.errors import UserError
from rngwatch.support.text import printable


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
    from rngwatch.analysis.models.baseline.file import require_replaceable, save
    from rngwatch.analysis.models.baseline.report import as_record, as_text
    from rngwatch.analysis.models.baseline.training import UnfitCaptureError, train
    from rngwatch.batch.learn import read_capture
    from rngwatch.cli.progress import reading_progress
    from rngwatch.formats.input import Input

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
