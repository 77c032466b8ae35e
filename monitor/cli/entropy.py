"""`rngwatch entropy`: how much entropy a capture holds."""

import json
from typing import Annotated

import typer

from monitor.cli.options import JsonFlag, with_settings
from monitor.formats.settings import FormatSettings
from monitor.settings import SettingError
from monitor.units import parse_bits

_INCONCLUSIVE_STATUS = 3


@with_settings(formats=("sequence_bytes",))
def entropy(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Captures; - is standard input.")
    ],
    formats: FormatSettings,
    limit: Annotated[
        str | None,
        typer.Option(metavar="BITS", help="Stop after this much, such as 16MiB; for a device."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Estimate a capture's entropy: nearest neighbour, CTW code length and min-entropy."""
    from monitor.entropy.measure import measure
    from monitor.entropy.report import as_record, as_text
    from monitor.formats.input import Input

    try:
        most_bits = None if limit is None else parse_bits(limit)
    except ValueError as error:
        raise SettingError("limit", str(error)) from None
    inputs = [Input(file, formats) for file in files]
    too_short = False
    for source in inputs:
        figures = measure(source, formats.bits, most_bits)
        too_short |= figures.ctw.value is None
        notes = [*source.notes, *filter(None, [source.decoder.doubt])]
        if as_json:
            print(json.dumps({"stream": source.name, **as_record(figures), "notes": notes}))
        else:
            name = source.name if source.name.isprintable() else repr(source.name)
            gap = "" if source is inputs[0] else "\n"
            print(f"{gap}{name}: {figures.bits:,} bits", *notes, "", as_text(figures), sep="\n")
    if too_short:
        raise typer.Exit(_INCONCLUSIVE_STATUS)
