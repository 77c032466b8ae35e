"""Chooses a reader from the start of a stream."""

import codecs
from dataclasses import dataclass, field

from monitor.formats.base64 import find_base64
from monitor.formats.binary import BinaryReader, banner_length, is_stuck, unprintable_share
from monitor.formats.dieharder import find_dieharder
from monitor.formats.digits import DigitReader
from monitor.formats.layout import find_layout
from monitor.formats.reader import Reader
from monitor.formats.settings import FormatSettings
from monitor.formats.tally import Reason, Tally

_EXAMINED = 2**15  # bytes at the end of a head that its layout is learned from
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass
class Head:
    """What has arrived before the format is known: chunks or messages, and None for a gap."""

    parts: list[bytes | None] = field(default_factory=list)
    size: int = 0
    messages: bool = False

    def add(self, part: bytes) -> None:
        self.parts.append(part)
        self.size += len(part)

    @property
    def raw(self) -> bytes:
        return b"".join(filter(None, self.parts))

    @property
    def text(self) -> bytes:
        ending = b"\n" if self.messages else b""
        return b"".join(b"\n" if part is None else part + ending for part in self.parts)

    def drop(self, count: int) -> None:
        """Remove the first bytes of `text`."""
        while count > 0:
            part = self.parts.pop(0)
            if part and len(part) > count:
                self.parts.insert(0, part[count:])
            count -= 1 if part is None else len(part) + self.messages


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark names, unless it is chance bytes of binary input."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            text = data[:4096].decode(encoding, "ignore")
            return (
                encoding
                if 2 * sum(" " <= c <= "~" or c in "\t\r\n" for c in text) >= len(text)
                else None
            )
    return None


def looks_binary(head: Head) -> bool:
    """Judged by the later half, since text may start with line noise, and binary with a banner."""
    return unprintable_share(head.raw[head.size // 2 :][:_EXAMINED]) > 0.25


def find_reader(head: Head, settings: FormatSettings, tally: Tally, final: bool) -> Reader | None:
    """None if nothing fits so far. Takes from the head whatever header is not for the reader."""
    if settings.format is None and looks_binary(head):
        return _binary(head, settings, tally)
    if reader := find_text_reader(head, settings, tally, final):
        return reader
    if settings.format is None:
        recent = head.raw[head.size // 2 :]
        # A rule of dashes or some empty lines must not pass for a stuck generator.
        enough = (16 if final else 256) if recent.strip() else 1024
        stuck = head.size >= enough and is_stuck(recent) and _is_long_or_uniform(head)
        if stuck or (head.size >= 1024 and unprintable_share(recent) > 0.1):
            return BinaryReader(settings, tally)
    return None


def find_text_reader(
    head: Head, settings: FormatSettings, tally: Tally, final: bool
) -> Reader | None:
    text = head.text
    if settings.format in (None, "dieharder", "decimal"):
        if found := find_dieharder(text, settings, tally):
            head.drop(found[1])
            return found[0]
        if settings.format == "dieharder":
            return None
    whole = final or head.messages
    sample = text if len(text) <= _EXAMINED or settings.column else text[-_EXAMINED:]
    if settings.format != "base64" and (layout := find_layout(sample, settings, final)):
        reader = DigitReader(layout, settings, tally)
        trial = reader.preview(sample if whole else sample + b"?")
        if (trial.good and 4 * trial.good >= trial.damaged) or trial.too_wide:
            return reader
    if settings.format in (None, "json", "base64") and not settings.column:
        is_hex = not sample.translate(None, b"0123456789abcdefABCDEF \r\n")
        if settings.format == "base64" or not is_hex:
            return find_base64(sample, settings, tally, final)
    return None


def _is_long_or_uniform(head: Head) -> bool:
    """A short message that keeps coming, such as `null`, is text and no stuck word."""
    return not head.messages or len(set(head.raw)) == 1 or head.size > 8 * len(head.parts)


def _binary(head: Head, settings: FormatSettings, tally: Tally) -> Reader:
    if length := 0 if head.messages else banner_length(head.text):
        head.drop(length)
        tally.skip(1, Reason.OTHER_TEXT)
    return BinaryReader(settings, tally)
