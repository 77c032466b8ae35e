"""Chooses a reader from the start of a stream."""

from collections.abc import Callable

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.binary import is_stuck, unprintable_share
from rngwatch.formats.counts import DecodeCounts
from rngwatch.formats.head import Head
from rngwatch.formats.reader import FormatReader
from rngwatch.formats.text.base64 import find_base64
from rngwatch.formats.text.dieharder import find_dieharder
from rngwatch.formats.text.digits import DigitReader
from rngwatch.formats.text.layout import find_layout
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
        return UserError("the JSON field holds no hex, base64 or whole numbers; check --field")
    if settings.column:
        return UserError(f"column {settings.column} holds no bits, hex or whole numbers")
    if settings.format:
        advice = _BINARY_ADVICE if looks_binary(head) else "check --format"
        return UserError(f"the input does not read as {settings.format}; {advice}")
    return UserError(
        "the input is text, but not bits, hex, whole numbers, base64 or JSON; give --column "
        "if it is a table, or --format binary if these are raw bytes"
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
    if settings.format != "base64" and (layout := find_layout(sample, settings, final)):
        reader = DigitReader(layout, settings, counts, head.first_line)
        # A last line that is still arriving must not be taken for a whole one.
        trial = reader.preview(sample if final or sample[-1] in b"\r\n" else sample + b"?")
        if (trial.good and 4 * trial.good >= trial.damaged) or trial.too_wide:
            return reader
    if settings.format in (None, "json", "base64") and not settings.column:
        may_be_hex = not sample.translate(None, b"0123456789abcdefABCDEF \r\n")
        if settings.format == "base64" or not (
            may_be_hex or (not settings.format and is_stuck(sample))
        ):
            return find_base64(sample, settings, counts, head.first_line, final)
    return None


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
