"""Kernels that keep the leading guess for each context of samples, and count its hits."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Floats, Tally
from rngwatch.analysis.models.samples.splitter import BLOCK_SAMPLES, Values
from rngwatch.support.jit import inline, kernel

Counts = NDArray[np.uint32]

TABLE_BITS = 16
_FIRST_CREDIT, _MOST_REWARDS = 2, 16
_LARGEST_REWARD, _RATE_BLOCKS = 64, 16


@kernel
def guess_and_learn(
    values: Values,
    bounds: NDArray[np.int64],
    width: int,
    order: int,
    relative: bool,
    memory: int,
    training: int,
    seen: int,
    counts: Counts,
    leaders: Values,
    recent_rate: Floats,
    chance: float,
    tally: Tally,
    column: int,
) -> None:
    # Two samples of over 8 bits do not fit a context, so there they overlap.
    shift = np.uint64(min(width, TABLE_BITS // order) if order > 1 else TABLE_BITS)
    for row in range(len(tally)):
        if (seen + row) * BLOCK_SAMPLES & (memory - 1) == 0:
            for index in range(len(counts)):
                counts[index] >>= 1
        start, stop = bounds[row], bounds[row + 1]
        if order and len(counts) < len(leaders) << width:
            # Enough for a guess to be kept if it hits half as often as the others have lately.
            reward = int(2 / max(recent_rate[0], 2 / _LARGEST_REWARD))
            hits = _by_credit(values, start, stop, shift, order, reward, counts, leaders)
            recent_rate[0] += (hits / BLOCK_SAMPLES - recent_rate[0]) / _RATE_BLOCKS
        elif order:
            hits = _by_context(values, start, stop, width, order, counts, leaders)
        else:
            hits = _by_count(values, start, stop, width, relative, training, counts, leaders)
        tally[row, EXCESS, column] = hits - chance * (stop - start)
        tally[row, TRIALS, column] = stop - start


@inline
def _by_count(
    values: Values,
    start: int,
    stop: int,
    width: int,
    relative: bool,
    training: int,
    counts: Counts,
    leaders: Values,
) -> int:
    """Return the hits of one guess over a block, then learn from its last `training` samples."""
    slots, whole = np.uint16(len(counts) - 1), np.uint16((1 << width) - 1)
    last_mask = whole if relative else np.uint16(0)
    leader, hits = leaders[0], np.int32(0)
    for index in range(np.uint64(start), np.uint64(stop)):
        hits = np.int32(hits + (_step(values, index, last_mask, whole) == leader))
    lead = counts[leader & slots]
    for index in range(np.uint64(max(start, stop - training)), np.uint64(stop)):
        value = _step(values, index, last_mask, whole)
        counts[value & slots] += 1
        if counts[value & slots] > lead:
            leader, lead = value, counts[value & slots]
    leaders[0] = leader
    return int(hits)


@inline
def _step(values: Values, index: int, last_mask: np.uint16, whole: np.uint16) -> np.uint16:
    return np.uint16(values[index] - (values[index - np.uint64(1)] & last_mask) & whole)


@inline
def _by_context(
    values: Values, start: int, stop: int, width: int, order: int, counts: Counts, leaders: Values
) -> int:
    """Return the hits of guessing by a count for each pair of a context and a sample."""
    shift, contexts = np.uint64(width), np.uint64(len(leaders) - 1)
    context, hits = _context(values, start, order, shift) & contexts, 0
    for index in range(np.uint64(start), np.uint64(stop)):
        value, guess, first = values[index], leaders[context], context << shift
        hits += int(value == guess)
        counts[first | value] += 1
        leaders[context] = value if counts[first | value] > counts[first | guess] else guess
        context = (first | value) & contexts
    return hits


@inline
def _by_credit(
    values: Values,
    start: int,
    stop: int,
    shift: np.uint64,
    order: int,
    reward: int,
    credits: Counts,
    leaders: Values,
) -> int:
    """Return the hits of guessing by credit, for pairs that are too many to count.

    A hit earns a guess credit, and misses spend it.
    """
    contexts = np.uint64(len(leaders) - 1)
    context, hits = _context(values, start, order, shift) & contexts, 0
    for index in range(np.uint64(start), np.uint64(stop)):
        value, guess = values[index], leaders[context]
        hits += int(value == guess)
        credit = int(np.int64(credits[context])) + (reward if value == guess else -1)
        spent = credit >> 63  # all ones or none: a branch here would be mispredicted
        credits[context] = min(credit, _MOST_REWARDS * reward) + (spent & (_FIRST_CREDIT + 1))
        leaders[context] = guess ^ ((guess ^ value) & spent)
        context = (context << shift ^ value) & contexts
    return hits


@inline
def _context(values: Values, start: int, order: int, shift: np.uint64) -> np.uint64:
    context = np.uint64(0)
    for index in range(start - order, start):
        context = context << shift ^ values[index]
    return context
