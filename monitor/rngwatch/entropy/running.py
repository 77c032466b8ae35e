"""The entropy figures of a long run, cheaply enough for each unit of a tray."""

from dataclasses import replace

from rngwatch.analysis.history import SPAN_BITS
from rngwatch.entropy.figures import EntropyFigures
from rngwatch.entropy.meter import EntropyMeter

SEGMENT_BYTES = 32 << 10
SEARCHED_EVERY = 16  # segments
_DEPTH = 12


class RunningMeter(EntropyMeter):
    """A meter that seeks neighbours in evenly spread segments, and has figures before its end.

    While it is `hurried` it leaves out whole segments, and its figures count only the others.
    """

    def __init__(self, sample_bits: int | None) -> None:
        super().__init__(
            sample_bits, _DEPTH, thorough=False, far_copies=False, segment_bytes=SEGMENT_BYTES
        )
        self.hurried = False
        self._segments = 0

    def so_far(self) -> EntropyFigures | None:
        """Return the figures up to the last whole span, and go on; None before the first."""
        if not (bits := self._bits - self._bits % SPAN_BITS):
            return None
        return replace(self._figures(self._guesses.so_far()), bits=bits)

    def _add(self, segment: bytearray, bits: int) -> None:
        if not (self.hurried and self._segments):
            super()._add(segment, bits)

    def _search(self, segment: bytearray, bits: int) -> None:
        if self._segments % SEARCHED_EVERY == 0:
            super()._search(segment, bits)
        self._segments += 1
