"""The memory of a pyramid's levels. The high ones are seldom used, and mostly zeros."""

import zlib

import numpy as np

from rngwatch.analysis.cusum.cusum import Integers, Singles
from rngwatch.analysis.cusum.tallies import WIDE, Tally
from rngwatch.support.simd import aligned_zeros


class Levels:
    """Each level's CUSUMs and pending sums: open from the bottom, and above that compressed."""

    __slots__ = ("_bounds", "_stowed", "count", "cusums", "pending")

    def __init__(self, bounds: Integers) -> None:
        self.cusums: Singles = np.zeros((0, 3, WIDE), np.float32)
        self.pending: Tally = np.zeros((0, 2, 1), np.float32)
        self.count = 0  # of the open ones
        self._bounds = bounds
        self._stowed: list[bytes] = []  # the highest first

    def open(self, count: int, stride: int) -> None:
        """See that so many levels are open. One that is new starts at zero."""
        if count <= (first := self.count):
            return
        self._resize(count, stride)
        for level in range(first, min(count, first + len(self._stowed))):
            cusums, pending = self._parts(level)
            values = np.frombuffer(zlib.decompress(self._stowed.pop()), np.float32)
            cusums[:], pending[:] = values[: len(cusums)], values[len(cusums) :]

    def stow(self, count: int) -> None:
        """Leave at most so many levels open."""
        if count >= self.count:
            return
        for level in reversed(range(count, self.count)):
            self._stowed.append(zlib.compress(np.concatenate(self._parts(level)).data, 1))
        self._resize(count, self.pending.shape[2])

    def clear(self) -> None:
        self.cusums.fill(0)
        self.pending.fill(0)
        self._stowed.clear()

    def _parts(self, level: int) -> tuple[Singles, Singles]:
        first, stop = self._bounds[level : level + 2]
        return self.cusums[first:stop].ravel(), self.pending[level].ravel()

    def _resize(self, count: int, stride: int) -> None:
        cusums = aligned_zeros((self._bounds[count], 3, WIDE), np.float32)
        pending = aligned_zeros((count, 2, stride), np.float32)
        cusums[: len(self.cusums)] = self.cusums[: len(cusums)]
        pending[: len(self.pending)] = self.pending[:count]
        self.count, self.cusums, self.pending = count, cusums, pending
