"""Chooses a reader from the start of a stream."""

from collections.abc import Callable

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.binary import is_stuck, unprintable_share
from rngwatch.formats.counts import DecodeCounts
from rngwatch.formats.dumps.layout import find_dump, is_intel_hex, refuse_unread_dump
from rngwatch.formats.dumps.reader import DumpReader
from rngwatch.formats.head import Head
from rngwatch.formats.lines import line_ending
from rngwatch.formats.reader import FormatReader
from rngwatch.formats.text.base64 import find_base64
from rngwatch.formats.text.colours import Uncoloured, uncoloured
from rngwatch.formats.text.dieharder import find_dieharder
from rngwatch.formats.text.digits import DigitReader
from rngwatch.formats.text.layout import find_layout
from rngwatch.formats.text.tables import advice_on_columns
from rngwatch.support.errors import UserError

_EXAMINED = 2**15  # bytes at the end of a long head that its layout is learned from
_BINARY_ADVICE = "if it is binary, drop --format, and give --bits for one sample a byte"


def looks_binary(head: Head) -> bool:
    return unprintable_share(head.later_half[:_EXAMINED]) > 0.25


def find_reader(
    head: Head,
    settings: FormatSettings,
    counts: DecodeCounts,
    final: bool,
    binary_reader: Callable[[], FormatReader],
) -> FormatReader | None:
    """Return the reader that fits so far, if any. Drops from the head a header that is no data."""
    if settings.format is None and looks_binary(head):
        return binary_reader()
    if reader := _find_text_reader(head, settings, counts, final):
        return reader
    if settings.format is None and _is_printable_binary(head, final):
        return binary_reader()
    return None


def unrecognised(head: Head, settings: FormatSettings) -> UserError:
    if settings.format == "json":
        return UserError("the JSON field holds no hex, base64 or numbers; check --field")
    if settings.column not in (None, "all"):
        return UserError(f"column {settings.column} holds no bits, hex or numbers")
    if settings.format and looks_binary(head):
        return UserError(f"the input does not read as {settings.format}; {_BINARY_ADVICE}")
    advice = advice_on_columns(uncoloured(head.text[-_EXAMINED:]).splitlines())
    if settings.column:
        return UserError(f"the columns do not read as one stream; {advice or 'drop --column'}")
    if settings.format:
        return UserError(
            f"the input does not read as {settings.format}; {advice or 'drop --format'}"
        )
    return UserError(
        "the input is text, but not bits, hex, numbers, base64, a dump or JSON"
        + (f"; {advice}" if advice else "")
    )


def _find_text_reader(
    head: Head, settings: FormatSettings, counts: DecodeCounts, final: bool
) -> FormatReader | None:
    text = head.text
    if settings.format in (None, "dieharder", "decimal"):
        if found := find_dieharder(text, settings, counts):
            head.drop(found[1])
            return found[0]
        if settings.format == "dieharder":
            return None
    sample = text
    if len(text) > _EXAMINED and not settings.column:
        sample = text[-_EXAMINED:]
        if head.messages or sample.count(b"\n") > 8:
            sample = sample.partition(b"\n")[2] or text[:_EXAMINED]
    if not (plain := uncoloured(sample)):
        return None
    for find, formats in _FINDERS:
        if settings.format in formats and (
            reader := find(plain, settings, counts, head.first_line, final)
        ):
            return reader if plain == sample else Uncoloured(reader)
    return None


def _find_dump(
    text: bytes, settings: FormatSettings, counts: DecodeCounts, line: int, final: bool
) -> FormatReader | None:
    if settings.column not in (None, "all"):
        return None
    ending = line_ending(text)
    text = text.replace(ending, b"\n") + b"\n" * final
    if is_intel_hex(text):
        return DumpReader(None, ending, settings, counts, line)
    if layout := find_dump(text):
        return DumpReader(layout, ending, settings, counts, line)
    refuse_unread_dump(text)
    return None


def _find_digits(
    text: bytes, settings: FormatSettings, counts: DecodeCounts, line: int, final: bool
) -> FormatReader | None:
    if not (layout := find_layout(text, settings, final)):
        return None
    reader = DigitReader(layout, settings, counts, line)
    # A last line that is still arriving must not be taken for a whole one.
    trial = reader.preview(text if final or text[-1] in b"\r\n" else text + b"?")
    return reader if (trial.good and 4 * trial.good >= trial.damaged) or trial.too_wide else None


def _find_base64(
    text: bytes, settings: FormatSettings, counts: DecodeCounts, line: int, final: bool
) -> FormatReader | None:
    may_be_hex = not text.translate(None, b"0123456789abcdefABCDEF \r\n")
    is_other = may_be_hex or (not settings.format and is_stuck(text))
    if settings.column or (is_other and settings.format != "base64"):
        return None
    return find_base64(text, settings, counts, line, final)


# In the order of trial, each with the values of `format` that allow it.
_FINDERS = (
    (_find_dump, (None, "dump", "bits", "hex", "decimal")),
    (_find_digits, (None, "json", "bits", "hex", "decimal")),
    (_find_base64, (None, "json", "base64")),
)


def _is_printable_binary(head: Head, final: bool) -> bool:
    """Whether bytes that no text reader takes are stuck or raw noise, and not prose."""
    recent = head.later_half[:_EXAMINED]
    if (final or head.size >= 1024) and unprintable_share(head.raw[-_EXAMINED:]) > 0.1:
        return True
    # A rule of dashes, some empty lines or a short message that keeps coming is not stuck.
    enough = (16 if final else 256) if recent.strip() else 1024
    short_messages = head.messages and head.size <= 8 * len(head.parts)
    return (
        head.size >= enough and is_stuck(recent) and not (short_messages and len(set(recent)) > 1)
    )
