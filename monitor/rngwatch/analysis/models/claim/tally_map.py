"""A map that holds a fair predictor's tally against something other than a fair coin."""

from bisect import bisect_left

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Tally, scratch_tally
from rngwatch.support.jit import inline, kernel
from rngwatch.support.simd import Lanes, lane_numbers, load, select, splat, store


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
        weights = (
            *(excess_per_excess, excess_per_trial, excess_per_bit, excess_per_join),
            *(trials_per_trial, trials_per_bit),
        )
        chosen = np.array(sources, np.uint32)
        self._sources = np.pad(chosen, (0, -len(chosen) % NARROW))
        self._weights = np.zeros((len(weights), len(self._sources)), np.float32)
        for row, weight in zip(self._weights, weights, strict=True):
            row[: len(chosen)] = weight
        self._width = width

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
    weights: NDArray[np.float32],
    size: int,
    joins: NDArray[np.int64],
    mapped: Tally,
) -> None:
    passed, bits, stride = 0, np.float32(8 * size), mapped.shape[2]
    for row in range(len(mapped)):
        joined = 0
        while passed < len(joins) and joins[passed] < (row + 1) * size:
            passed, joined = passed + 1, joined + 1
        for first in range(0, len(sources), NARROW):
            old_excess = _picked(tally[row, EXCESS], sources, first)
            old_trials = _picked(tally[row, TRIALS], sources, first)
            excess = (
                load(weights[0], first, NARROW) * old_excess
                + load(weights[1], first, NARROW) * old_trials
                + load(weights[2], first, NARROW) * bits
                + load(weights[3], first, NARROW) * joined
            )
            trials = (
                load(weights[4], first, NARROW) * old_trials
                + load(weights[5], first, NARROW) * bits
            )
            store(mapped, (2 * row + EXCESS) * stride + first, excess)
            store(mapped, (2 * row + TRIALS) * stride + first, trials)


@inline
def _picked(figures: NDArray[np.float32], sources: NDArray[np.uint32], first: int) -> Lanes:
    """Return the figures of `NARROW` sources."""
    places, picked = lane_numbers(splat(np.uint32(0), NARROW)), splat(np.float32(0), NARROW)
    for place in range(NARROW):
        figure = figures[sources[np.uint64(first + place)]]
        picked = select(places == place, splat(figure, NARROW), picked)
    return picked
