"""A map that holds a fair predictor's tally against something other than a fair coin."""

from bisect import bisect_left

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Floats, Tally, scratch_tally
from rngwatch.support.jit import kernel


class TallyMap:
    """A linear map from one tally to another.

    Each new column is a weighted sum of one old column and the block's bits and joins.
    """

    def __init__(
        self,
        sources: ArrayLike,
        width: int,
        *,
        excess_per_excess: ArrayLike,
        excess_per_trial: ArrayLike = 0,
        excess_per_bit: ArrayLike = 0,
        excess_per_join: ArrayLike = 0,
        trials_per_trial: ArrayLike = 0,
        trials_per_bit: ArrayLike = 0,
    ) -> None:
        self._sources, self._width = np.array(sources, np.uint32), width
        weights = (
            *(excess_per_excess, excess_per_trial, excess_per_bit, excess_per_join),
            *(trials_per_trial, trials_per_bit),
        )
        self._weights = np.empty((len(self._sources), len(weights)))
        for index, weight in enumerate(weights):
            self._weights[:, index] = weight

    def __call__(self, tally: Tally, blocks: Blocks) -> Tally:
        mapped = scratch_tally(blocks.count, self._width, "mapped")
        joins = blocks.shared(joins_near)
        _map(tally, self._sources, self._weights, blocks.size, joins, mapped)
        return mapped


def joins_near(blocks: Blocks, before: int = 0) -> NDArray[np.int64]:
    """Return the joins in the blocks or just `before` them, as offsets from their start."""
    start, joins = blocks.position, blocks.joins
    first = bisect_left(joins, start - before)
    last = bisect_left(joins, start + blocks.count * blocks.size)
    return np.array(joins[first:last], np.int64) - start


@kernel
def _map(
    tally: Tally,
    sources: NDArray[np.uint32],
    weights: Floats,
    size: int,
    joins: NDArray[np.int64],
    mapped: Tally,
) -> None:
    passed = 0
    for row in range(len(mapped)):
        joined = 0
        while passed < len(joins) and joins[passed] < (row + 1) * size:
            passed, joined = passed + 1, joined + 1
        for column in range(len(sources)):
            excess, trials = (
                tally[row, EXCESS, sources[column]],
                tally[row, TRIALS, sources[column]],
            )
            mapped[row, EXCESS, column] = (
                weights[column, 0] * excess
                + weights[column, 1] * trials
                + (weights[column, 2] * (8 * size) + weights[column, 3] * joined)
            )
            mapped[row, TRIALS, column] = weights[column, 4] * trials + weights[column, 5] * (
                8 * size
            )
