"""Counts of the samples that fall in windows of values, which go round at the top."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Floats, Tally, scratch_tally
from rngwatch.analysis.models.samples.splitter import Samples, Values
from rngwatch.support.jit import kernel
from rngwatch.support.scratch import scratch


def reaches(width: int) -> list[int]:
    """Return the half-widths of windows around a guess: 0, 1, 3, 7, up to half of all values."""
    return [(1 << power) - 1 for power in range(width - 1)]


class Windows:
    """Windows from a lowest to a highest value, one for each column of a tally."""

    def __init__(self, ends: Sequence[tuple[int, int]], width: int, chances: Floats) -> None:
        # In the top bits of a lane, the values go round without a mask.
        self._scale = 1 << 16 - width
        spans = np.array([(low, high - low) for low, high in ends]) * self._scale
        self._windows = spans.astype(np.uint16)  # each one's lowest value, and its extent
        self._chances = chances

    @classmethod
    def around_zero(cls, width: int, chances: Floats) -> "Windows":
        return cls([(-reach, reach) for reach in reaches(width)], width, chances)

    def tally(self, samples: Samples) -> Tally:
        tally = scratch_tally(len(samples.bounds) - 1, len(self._chances))
        room = scratch((len(samples.values),), np.uint16, "scaled")
        _count(*samples, self._windows, self._scale, self._chances, room, tally)
        return tally


@kernel
def _count(
    values: Values,
    bounds: NDArray[np.int64],
    windows: Values,
    scale: int,
    chances: Floats,
    room: Values,
    tally: Tally,
) -> None:
    for row in range(len(tally)):
        block = values[bounds[row] : bounds[row + 1]]
        for index in range(len(block)):
            room[index] = block[index] * np.uint16(scale)
        for column in range(len(windows)):
            low, extent, hits = windows[column, 0], windows[column, 1], np.uint16(0)
            for index in range(len(block)):
                hits = np.uint16(hits + (np.uint16(room[index] - low) <= extent))
            tally[row, EXCESS, column] = hits - chances[column] * len(block)
            tally[row, TRIALS, column] = len(block)
