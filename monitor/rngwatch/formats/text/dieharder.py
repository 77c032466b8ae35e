"""The text file that `dieharder -o` writes: a header, then one decimal number a line."""

import re
from dataclasses import replace

from rngwatch.config.formats import MAX_WORD_BITS, FormatSettings
from rngwatch.formats.counts import DecodeCounts
from rngwatch.formats.text.digits import DigitReader, Layout
from rngwatch.support.errors import UserError

_HEADER = re.compile(
    rb"^[ \t]*type:[ \t]*(\w+)\s+(?:count:[ \t]*(\d{1,30})\s+)?numbit:[ \t]*(\d{1,9})[ \t\r]*\n",
    re.MULTILINE,
)


def find_dieharder(
    text: bytes, settings: FormatSettings, counts: DecodeCounts
) -> tuple[DigitReader, int] | None:
    """Return a reader for the numbers, and the length of the header."""
    header = _HEADER.search(text)
    if not header:
        return None
    bits, counts.promised = int(header[3]), int(header[2] or 0)
    if header[1] not in (b"d", b"u") or not (settings.value_bits or 1) <= bits <= MAX_WORD_BITS:
        raise UserError(
            f"a dieharder file must have type: d, and numbit from {settings.value_bits or 1} to 64"
        )
    # Some writers print unsigned words, as the header asks, through a signed conversion.
    signed = len(re.findall(rb"^ *-\d+\r?$", text, re.MULTILINE)) > 1
    reader = DigitReader(
        Layout(10, number_bits=bits, signed=signed, single=True),
        replace(settings, word_bits=bits),
        counts,
        line=text.count(b"\n", 0, header.end()) + 1,
    )
    reader.description = f"dieharder's text, {bits}-bit words"
    return reader, header.end()
