"""More of a stream's past than its history holds, kept only while something needs it."""

import numpy as np

from rngwatch.analysis.history import MARGIN
from rngwatch.support.jit import Bytes, as_bytes
from rngwatch.support.simd import aligned_zeros


class Tape:
    """The bytes from `first` to `size`. Its memory grows with what it is asked to keep."""

    def __init__(self, position: int) -> None:
        self.first = self.size = self.origin = position
        self.joins: list[int] = []
        self._buffer = self.data = np.zeros(0, np.uint8)

    def extend(self, packed: Bytes, keep: int) -> None:
        """Add bytes, and still hold at least `keep` of those before them."""
        if self.size + len(packed) - self.origin > len(self._buffer) - MARGIN:
            kept = min(keep, self.size - self.first)
            old = self._buffer[self.size - kept - self.origin : self.size - self.origin]
            self._buffer = aligned_zeros((2 * (MARGIN + len(packed)) + 3 * kept // 2,), np.uint8)
            self._buffer[MARGIN : MARGIN + kept] = old
            self.first, self.data = self.size - kept, as_bytes(self._buffer)
            self.origin = self.first - MARGIN
        self._buffer[self.size - self.origin :][: len(packed)] = packed
        self.size += len(packed)
