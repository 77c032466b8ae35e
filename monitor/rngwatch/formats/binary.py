"""Packed bytes, or one sample to a byte or word; and how they are told from text."""

import operator
import re

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.counts import DecodeCounts
from rngwatch.formats.reader import word_shape

_TEXT = bytes(range(0x20, 0x7F)) + b"\t\n\r\f\x1b"
_NOT_TEXT = re.compile("[\0-\x08\x0b\x0e-\x1a\x1c-\x1f\x7f\ufffd]")
# Fair bytes start like this less than once in 2⁴⁴ streams.
_BANNER = re.compile(rb"[%s]{32,}\n" % re.escape(_TEXT))


class BinaryReader:
    """Passes bytes on as they are, and counts their words."""

    provisional = False

    def __init__(self, settings: FormatSettings, counts: DecodeCounts) -> None:
        self.shape = word_shape(settings, 8, little=True)
        self.description = describe_bytes("binary", settings)
        self._counts = counts
        self._bytes = 0

    def feed(self, chunk: bytes) -> bytes:
        words, self._bytes = divmod(self._bytes + len(chunk), self.shape.units)
        self._counts.good += words
        return chunk

    def feed_messages(self, payloads: list[bytes]) -> bytes:
        return self.feed(b"".join(payloads))

    def gap(self) -> bytes:
        self._bytes = 0
        return b""

    finish = gap


def describe_bytes(name: str, settings: FormatSettings) -> str:
    return f"{name}, {settings.bits}-bit samples" if settings.bits else f"{name}, 8 bits a byte"


def is_plain_text(data: bytes) -> bool:
    return not data.translate(None, _TEXT)


def unprintable_share(data: bytes) -> float:
    """Return the unprintable share: over half of fair bytes, and none of text in UTF-8."""
    return len(_NOT_TEXT.findall(data.decode(errors="replace"))) / max(1, len(data))


def is_stuck(data: bytes) -> bool:
    """Whether one byte or 32-bit word comes over and over. Even printable, that is no text."""
    repeats = sum(map(operator.eq, data, data[4:]))
    lines = len(set(data)) > 1 and 256 * data.count(b"\n") > len(data)
    return repeats >= 0.75 * (len(data) - 4) and not lines


def banner_length(data: bytes) -> int:
    """The length of the lines of text that a device prints before its binary output."""
    found = _BANNER.match(data)
    return found.end() if found and len(set(found[0])) > 8 else 0
