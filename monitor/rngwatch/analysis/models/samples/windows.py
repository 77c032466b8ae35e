"""Counts of the samples that fall in windows of values, which go round at the top."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, WIDE, Floats, Tally, scratch_tally
from rngwatch.analysis.models.samples.splitter import Samples, Values
from rngwatch.support.jit import kernel
from rngwatch.support.simd import lane, load, select, splat


def reaches(width: int) -> list[int]:
    """Return the half-widths of windows around a guess: 0, 1, 3, 7, up to half of all values."""
    return [(1 << power) - 1 for power in range(width - 1)]


class Windows:
    """Windows from a lowest to a highest value, one for each column of a tally, up to `WIDE`."""

    def __init__(self, ends: Sequence[tuple[int, int]], width: int, chances: Floats) -> None:
        self._mask = (1 << width) - 1
        self._windows = np.zeros((2, WIDE), np.uint16)  # their lowest values, and their extents
        self._windows[:, : len(ends)] = np.transpose(
            [(low & self._mask, high - low) for low, high in ends]
        )
        self._chances = chances

    @classmethod
    def around_zero(cls, width: int, chances: Floats) -> "Windows":
        return cls([(-reach, reach) for reach in reaches(width)], width, chances)

    def tally(self, samples: Samples) -> Tally:
        tally = scratch_tally(len(samples.bounds) - 1, len(self._chances))
        _count(*samples, self._windows, self._mask, self._chances, tally)
        return tally


@kernel
def _count(
    values: Values,
    bounds: NDArray[np.int64],
    windows: Values,
    mask: int,
    chances: Floats,
    tally: Tally,
) -> None:
    lows, extents = load(windows, 0, WIDE), load(windows, WIDE, WIDE)
    for row in range(len(tally)):
        misses = splat(np.uint16(0), WIDE)
        for index in range(bounds[row], bounds[row + 1]):
            above = splat(values[np.uint64(index)], WIDE) - lows & mask
            misses = select(above > extents, misses + 1, misses)
        trials = bounds[row + 1] - bounds[row]
        for column in range(len(chances)):
            tally[row, EXCESS, column] = trials - lane(misses, column) - chances[column] * trials
            tally[row, TRIALS, column] = trials
