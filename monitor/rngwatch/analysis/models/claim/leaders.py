"""Tables that keep the leading guess for each context of samples, and count its hits.

A table is updated one sample at a time. All else is done in loops of its own, which vectorise.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Floats, Tally
from rngwatch.analysis.models.samples.splitter import BLOCK_SAMPLES, Values
from rngwatch.support.jit import inline, kernel

Counts = NDArray[np.uint32]
Indexes = NDArray[np.int64]

TABLE_BITS = 16
_FIRST_CREDIT, _MOST_REWARDS = 2, 16
_LARGEST_REWARD, _RATE_BLOCKS = 64, 16
_CREDIT = 1 << 16  # its unit in an entry, which has the guess in the bits below


class Rule(NamedTuple):
    order: int  # samples of context
    relative: bool  # whether it guesses the step from the last sample
    memory: int  # samples between halvings of the counts
    count_bits: int  # the table has 2 to this power counts, which values share if they must
    training: int = BLOCK_SAMPLES  # of each block that it learns from, if it has no context
    context_bits: int = TABLE_BITS  # the most that it keeps of its context, from the lowest


Table = Callable[[Values, Indexes, int, Values, float, Tally, int], None]
"""A table, bound to the kernel that fills in a column of a tally by it and learns as it goes.

It takes the samples, the number of blocks seen before them, room for two blocks of values, p₀,
the tally and the column.
"""


def new_table(rule: Rule, width: int) -> Table:
    order, memory = rule.order, rule.memory
    contexts = 1 << min(order * width, rule.context_bits)
    if order and contexts << width > 1 << rule.count_bits:
        # Two samples of over 8 bits do not fit a context, so there they overlap.
        shift = min(width, TABLE_BITS // order)
        return partial(_by_credit, shift, order, memory, np.zeros(contexts, np.int32), np.zeros(1))
    counts = np.zeros(1 << rule.count_bits, np.uint32)
    leaders = (np.arange(contexts) << width).astype(np.uint16)
    if order:
        return partial(_by_context, width, order, memory, counts, leaders)
    return partial(_by_count, width, rule.relative, memory, rule.training, counts, leaders)


@kernel
def _by_count(
    width: int,
    relative: bool,
    memory: int,
    training: int,
    counts: Counts,
    leaders: Values,
    values: Values,
    bounds: Indexes,
    seen: int,
    room: Values,
    chance: float,
    tally: Tally,
    column: int,
) -> None:
    """Guess the commonest value or step, which stays the same for a whole block."""
    slots, whole, leader = np.uint16(len(counts) - 1), np.uint16((1 << width) - 1), leaders[0]
    last_mask = whole if relative else np.uint16(0)
    for row in range(len(tally)):
        if _is_due(seen + row, memory):
            _halve(counts)
        block, before = values[bounds[row] : bounds[row + 1]], values[bounds[row] - 1 :]
        steps, hits = room[0, : len(block)], np.uint16(0)
        for index in range(len(block)):
            steps[index] = step = np.uint16(block[index] - (before[index] & last_mask) & whole)
            hits = np.uint16(hits + (step == leader))
        _record(hits, len(block), chance, tally, row, column)
        lead, learned = counts[leader & slots], steps[-training:]
        for index in range(len(learned)):
            step = learned[index]
            counts[step & slots] += 1
            lead += step == leader  # so that the branch is seldom taken
            if counts[step & slots] > lead:
                leader, lead = step, counts[step & slots]
    leaders[0] = leader


@kernel
def _by_context(
    width: int,
    order: int,
    memory: int,
    counts: Counts,
    leaders: Values,
    values: Values,
    bounds: Indexes,
    seen: int,
    room: Values,
    chance: float,
    tally: Tally,
    column: int,
) -> None:
    """Guess by a count for each pair of a context and a sample. A leader is such a pair."""
    for row in range(len(tally)):
        if _is_due(seen + row, memory):
            _halve(counts)
        pairs, guesses = room[0, : bounds[row + 1] - bounds[row]], room[1]
        _join(values[bounds[row] - order :], order + 1, width, len(counts), pairs)
        for index in range(len(pairs)):
            pair = pairs[index]
            context = pair >> np.uint64(width)
            guesses[index] = guess = leaders[context]
            counts[pair] += 1
            if counts[pair] > counts[guess]:
                leaders[context] = pair
        _record(_agreements(pairs, guesses), len(pairs), chance, tally, row, column)


@kernel
def _by_credit(
    shift: int,
    order: int,
    memory: int,
    entries: NDArray[np.int32],
    recent_rate: Floats,
    values: Values,
    bounds: Indexes,
    seen: int,
    room: Values,
    chance: float,
    tally: Tally,
    column: int,
) -> None:
    """Guess by credit, for pairs that are too many to count. A hit earns it, misses spend it."""
    for row in range(len(tally)):
        if _is_due(seen + row, memory):
            for index in range(len(entries)):
                entries[index] = entries[index] >> 1 & -_CREDIT | np.uint16(entries[index])
        block = values[bounds[row] : bounds[row + 1]]
        contexts = room[0, : len(block)]
        _join(values[bounds[row] - order :], order, shift, len(entries), contexts)
        # Enough for a guess to be kept if it hits half as often as the others have lately.
        reward = int(2 / max(recent_rate[0], 2 / _LARGEST_REWARD))
        hits = _earn_and_spend(block, contexts, _CREDIT * reward, entries)
        _record(hits, len(block), chance, tally, row, column)
        recent_rate[0] += (hits / BLOCK_SAMPLES - recent_rate[0]) / _RATE_BLOCKS


@kernel
def _earn_and_spend(
    block: Values, contexts: Values, reward: int, entries: NDArray[np.int32]
) -> int:
    """Return the hits in a block, and update the entry of each sample's context."""
    most, hits = _MOST_REWARDS * reward, 0
    for index in range(len(block)):
        context, value = contexts[index], block[index]
        entry = int(entries[context]) - _CREDIT
        if np.uint16(entry) == value:
            hits, entry = hits + 1, min(entry + _CREDIT + reward, most | value)
        elif entry >= most + _CREDIT:  # the reward has shrunk
            entry = most | entry & _CREDIT - 1
        entries[context] = entry if entry >= 0 else _FIRST_CREDIT * _CREDIT | value
    return hits


@inline
def _is_due(block: int, memory: int) -> bool:
    return block * BLOCK_SAMPLES & (memory - 1) == 0


@inline
def _halve(counts: Counts) -> None:
    for index in range(len(counts)):
        counts[index] >>= 1


@inline
def _join(values: Values, count: int, shift: int, size: int, keys: Values) -> None:
    """Join each `count` values in a row into a key to a table of this size, the newest lowest."""
    factor, mask = np.uint16(1 << shift), np.uint16(size - 1)
    for index in range(len(keys)):
        keys[index] = values[index]
    for place in range(1, count):
        newer = values[place:]
        for index in range(len(keys)):
            keys[index] = (keys[index] * factor ^ newer[index]) & mask


@inline
def _agreements(values: Values, guesses: Values) -> np.uint16:
    count = np.uint16(0)
    for index in range(len(values)):
        count = np.uint16(count + (values[index] == guesses[index]))
    return count


@inline
def _record(
    hits: int | np.uint16, trials: int, chance: float, tally: Tally, row: int, column: int
) -> None:
    tally[row, EXCESS, column], tally[row, TRIALS, column] = hits - chance * trials, trials
