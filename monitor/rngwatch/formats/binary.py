"""Packed bytes, or one sample to a byte or word; and how they are told from text."""

import operator
import re

from rngwatch.config.formats import FormatSettings, Range
from rngwatch.formats.alignment import Aligner
from rngwatch.formats.banner import Banners
from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.prose import TEXT
from rngwatch.formats.reader import word_shape

_NOT_TEXT = re.compile("[\0-\x08\x0b\x0e-\x1a\x1c-\x1f\x7f\ufffd]")


class BinaryReader:
    """Passes bytes on, without banners and in step with their words, which it counts."""

    provisional = False

    def __init__(
        self, settings: FormatSettings, counts: DecodeCounts, banners: Banners | None, finite: bool
    ) -> None:
        self.shape = word_shape(settings, 8, little=True)
        self.description = describe_bytes("binary", settings)
        self.may_be_misaligned = False
        """Whether a gap has cut a word, and nothing in the words shows where they start."""
        self._counts, self._banners, self._finite = counts, banners, finite
        self._aligner = Aligner(self.shape, counts, finite) if Aligner.suits(self.shape) else None
        self._bytes = 0

    @property
    def held_bytes(self) -> int:
        return len(self._aligner.held) if self._aligner else 0

    def feed(self, chunk: bytes) -> bytes:
        if self._banners:
            chunk = self._banners.feed(chunk, self.shape.units)
            self._count_banners(self._banners)
        return self._aligned(chunk)

    def feed_messages(self, payloads: list[bytes]) -> bytes:
        return self._aligned(b"".join(payloads))

    def gap(self) -> bytes:
        return self._end(keep_text=False)

    def finish(self) -> bytes:
        """Return what is held. A file of nothing but text has no binary data to come before."""
        return self._end(keep_text=self._finite)

    def _end(self, keep_text: bool) -> bytes:
        rest = b""
        if self._banners:
            rest = self._aligned(self._banners.end(keep_text))
            self._count_banners(self._banners)
        if self._aligner:
            rest += self._counted(self._aligner.end())
        elif self._bytes:
            self.may_be_misaligned = True
        self._bytes = 0
        return rest

    def _aligned(self, data: bytes) -> bytes:
        return self._counted(self._aligner.feed(data) if self._aligner else data)

    def _counted(self, data: bytes) -> bytes:
        words, self._bytes = divmod(self._bytes + len(data), self.shape.units)
        self._counts.good += words
        return data

    def _count_banners(self, banners: Banners) -> None:
        counts, (at_start, places) = self._counts, banners.take_skips()
        if at_start:
            counts.skip(counts.good + counts.skipped + 1, SkipReason.BANNER, at_start)
        for place in places:  # it may be a device's log or its reboot, and must not look healthy
            counts.has_begun = True
            before = counts.good + counts.skipped + place // self.shape.units
            counts.skip(before + 1, SkipReason.AMID_BINARY)


def describe_bytes(name: str, settings: FormatSettings) -> str:
    if settings.bounds:
        return f"{name}, {describe_range(settings.bounds, settings.bits)}"
    return f"{name}, {settings.bits}-bit samples" if settings.bits else f"{name}, 8 bits a byte"


def describe_range(bounds: Range, bits: int | None) -> str:
    return f"numbers from {bounds.low} to {bounds.high}" + f", scaled to {bits} bits" * bool(bits)


def is_plain_text(data: bytes) -> bool:
    return not data.translate(None, TEXT)


def unprintable_share(data: bytes) -> float:
    """Return the unprintable share: over half of fair bytes, and none of text in UTF-8."""
    return len(_NOT_TEXT.findall(data.decode(errors="replace"))) / max(1, len(data))


def is_stuck(data: bytes) -> bool:
    """Whether one byte or 32-bit word comes over and over. Even printable, that is no text."""
    repeats = sum(map(operator.eq, data, data[4:]))
    lines = len(set(data)) > 1 and 256 * data.count(b"\n") > len(data)
    return repeats >= 0.75 * (len(data) - 4) and not lines
