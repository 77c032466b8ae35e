"""Guesses the sample that has most often followed the same context.

These are the ideas of SP 800-90B's MultiMCW and MultiMMC predictors (sections 6.3.7 and 6.3.9),
in tables of a fixed size.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.claim.samples import BLOCK_SAMPLES, SampleGuesses, Values
from monitor.detection.finding import LEARNED_RULE
from monitor.detection.tallies import EXCESS, TRIALS, Blocks, Tally, scratch_tally
from monitor.jit import inline, kernel

Counts = NDArray[np.uint32]

_TABLE_BITS = 16
_FIRST_CREDIT, _MOST_REWARDS = 2, 16


class Rule(NamedTuple):
    order: int  # samples of context
    relative: bool  # whether it guesses the step from the last sample
    memory: int  # samples between halvings of the counts
    count_bits: int  # the table has 2 to this power counts, which values share if they must


def rules(width: int) -> dict[tuple[str, str], Rule]:
    shallow = max(1, 4 // width)
    deep = max(2, 12 // width)
    markov = {
        (f"markov {order}", f"what usually follows the last {_samples(order)}"): Rule(
            order, False, 1 << 20, min((order + 1) * width, _TABLE_BITS)
        )
        for order in (shallow, deep)
    }
    return {
        ("common value", "the most common value"): Rule(0, False, 1 << 20, width),
        ("recent value", "the most common recent value"): Rule(0, False, 1 << 10, min(width, 10)),
        ("step", "the usual step from the last sample"): Rule(0, True, 1 << 16, width),
        **markov,
    }


def _samples(count: int) -> str:
    return f"{count} samples" if count > 1 else "sample"


class Commonest(SampleGuesses):
    family = "value"
    simplicity = LEARNED_RULE

    def __init__(self, width: int, min_entropy: float, share: float) -> None:
        named = rules(width)
        super().__init__(width, min_entropy, list(named), share)
        self._width, self._rules = width, list(named.values())
        self.forget()

    def forget(self) -> None:
        self._seen = 0
        self._tables = [
            (
                np.zeros(1 << rule.count_bits, np.uint32),
                np.zeros(1 << min(rule.order * self._width, _TABLE_BITS), np.uint16),
            )
            for rule in self._rules
        ]

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, len(self.columns.share))
        samples = blocks.shared(self._unpack)
        for column, (rule, tables) in enumerate(zip(self._rules, self._tables, strict=True)):
            _guess_and_learn(
                *samples,
                self._width,
                rule.order,
                rule.relative,
                rule.memory,
                self._seen,
                *tables,
                self._chance,
                tally,
                column,
            )
        self._seen += blocks.count
        return tally


@kernel
def _guess_and_learn(
    values: Values,
    bounds: NDArray[np.int64],
    width: int,
    order: int,
    relative: bool,
    memory: int,
    seen: int,
    counts: Counts,
    leaders: Values,
    chance: float,
    tally: Tally,
    column: int,
) -> None:
    # Enough for a guess to be kept if it hits half as often as the claim allows.
    reward = min(int(2 / chance), 256)
    # Two samples of over 8 bits do not fit a context, so there they overlap.
    shift = np.uint64(min(width, _TABLE_BITS // order) if order > 1 else _TABLE_BITS)
    for row in range(len(tally)):
        if (seen + row) * BLOCK_SAMPLES & (memory - 1) == 0:
            for index in range(len(counts)):
                counts[index] >>= 1
        start, stop = bounds[row], bounds[row + 1]
        if order and (order + 1) * width > _TABLE_BITS:
            hits = _by_credit(values, start, stop, shift, order, reward, counts, leaders)
        elif order:
            hits = _by_context(values, start, stop, width, order, counts, leaders)
        else:
            hits = _by_count(values, start, stop, width, relative, counts, leaders)
        tally[row, EXCESS, column] = hits - chance * (stop - start)
        tally[row, TRIALS, column] = stop - start


@inline
def _by_count(
    values: Values,
    start: int,
    stop: int,
    width: int,
    relative: bool,
    counts: Counts,
    leaders: Values,
) -> int:
    """Keeps to one guess for a block, which is quicker and loses next to nothing."""
    slots, whole = np.uint32(len(counts) - 1), (1 << width) - 1
    guess = leader = np.uint32(leaders[0])
    lead, hits = counts[leader & slots], 0
    for index in range(np.uint64(start), np.uint64(stop)):
        last = values[index - np.uint64(1)] if relative else np.uint16(0)
        value = np.uint32((np.int64(values[index]) - last) & whole)
        hits += int(value == guess)
        counts[value & slots] += 1
        if counts[value & slots] > lead:
            leader, lead = value, counts[value & slots]
    leaders[0] = leader
    return hits


@inline
def _by_context(
    values: Values, start: int, stop: int, width: int, order: int, counts: Counts, leaders: Values
) -> int:
    """With a count for each pair of a context and a sample."""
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
    """For pairs too many to count. A hit earns a guess credit, and misses spend it."""
    contexts = np.uint64(len(leaders) - 1)
    context, hits = _context(values, start, order, shift) & contexts, 0
    for index in range(np.uint64(start), np.uint64(stop)):
        value, guess = values[index], leaders[context]
        hits += int(value == guess)
        credit = int(np.int64(credits[context])) + (reward if value == guess else -1)
        credits[context] = _FIRST_CREDIT if credit < 0 else min(credit, _MOST_REWARDS * reward)
        leaders[context] = value if credit < 0 else guess
        context = (context << shift ^ value) & contexts
    return hits


@inline
def _context(values: Values, start: int, order: int, shift: np.uint64) -> np.uint64:
    context = np.uint64(0)
    for index in range(start - order, start):
        context = context << shift ^ values[index]
    return context
