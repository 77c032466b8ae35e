"""`rngwatch entropy`: how much entropy a capture holds."""

import json
from dataclasses import dataclass
from typing import Annotated

import typer

from rngwatch.cli.options import JsonFlag, with_settings
from rngwatch.cli.output import complain, show
from rngwatch.cli.statuses import STATUS_OF, USAGE_STATUS, worst_status
from rngwatch.config.fields import require_range, setting
from rngwatch.config.formats import FormatSettings
from rngwatch.config.units import parse_bits
from rngwatch.support.errors import UserError
from rngwatch.support.text import printable


@dataclass(frozen=True)
class EntropySettings:
    limit: int | None = setting(
        None, "Stop after this many bits, or a size such as 16MiB; for a device.", parse_bits
    )

    def __post_init__(self) -> None:
        require_range("limit", self.limit, 1, 1e18)


@with_settings(form=("sequence_bytes",))
def entropy(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="- is standard input.")],
    settings: EntropySettings,
    form: FormatSettings,
    as_json: JsonFlag = False,
) -> None:
    """Estimate entropy: nearest neighbour, CTW code length and min-entropy."""
    statuses = set()
    for index, name in enumerate(files):
        if index and not as_json:
            show("")
        try:
            statuses.add(_report(name, form, settings.limit, as_json))
        except UserError as error:
            complain(error)
            statuses.add(USAGE_STATUS)
    raise typer.Exit(worst_status(statuses))


def _report(name: str, form: FormatSettings, limit: int | None, as_json: bool) -> int:
    from rngwatch.cli.progress import reading_progress
    from rngwatch.entropy.meter import EntropyMeter
    from rngwatch.entropy.report import as_record, as_text
    from rngwatch.formats.input import Input

    source = Input(name, form)
    meter = EntropyMeter(form.sample_bits, limit=limit)
    with reading_progress(source) as advance:
        for packed in source:
            meter.feed(packed)
            advance()
            if meter.full:
                break
    figures = meter.finish(source.spare, source.spare_bits)
    notes = [*source.notes, *filter(None, [source.decoder.doubt])]
    if as_json:
        show(json.dumps({"stream": name, **as_record(figures), "notes": notes}))
    else:
        show("\n".join([f"{printable(name)}: {figures.bits:,} bits", *notes, "", as_text(figures)]))
    return STATUS_OF["inconclusive"] if figures.ctw.value is None else 0
