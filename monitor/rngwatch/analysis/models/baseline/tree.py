"""The frozen context tree of a baseline: one tree for each place that a bit has in its sample."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.ctw.grams import Grams, shorten
from rngwatch.analysis.ctw.weighting import code_length, frozen_table
from rngwatch.analysis.cusum.tallies import Floats
from rngwatch.support.jit import Bytes, kernel

DEPTH = 12
CONTEXTS = 1 << DEPTH
CONTEXT_BYTES = 2
MOST_COST = 8  # bits that one bit is charged at most, so that no single bit weighs much
SURPRISING_COST = 3  # bits, above which a bit counts as a surprise
# An entry of `nibble_costs` has the cost in units of 1/128 bit, and above that the surprises.
COST_UNIT, SURPRISE_PLACE = 128, 13
# A rarer context takes its parent's chance: deep counts of a short capture could spell it out.
_LEAST_COUNT = 32
_ODDS_STEP = 1 / 12  # nats
_PATH_BITS = 384


class FrozenTree:
    """A trained tree, as rounded log-odds of a 1 by [place, context], without its counts."""

    def __init__(self, log_odds: NDArray[np.int8]) -> None:
        self.log_odds = log_odds
        self.period = len(log_odds)
        odds = _ODDS_STEP * np.stack([log_odds, -log_odds.astype(float)], axis=-1)
        self._surprise: Floats = np.logaddexp(0, odds) / math.log(2)  # [place, context, bit]

    @classmethod
    def trained(cls, grams: Grams) -> "FrozenTree":
        chances = np.array([_pruned_table(place) for place in grams]).clip(1e-9, 1 - 1e-9)
        steps = np.log(chances / (1 - chances)) / _ODDS_STEP
        return cls(steps.round().clip(-127, 127).astype(np.int8))

    def cost(self, grams: Grams) -> float:
        """Return the code length of the counted bits, in bits a bit."""
        return float((np.minimum(self._surprise, MOST_COST) * grams).sum() / max(grams.sum(), 1))

    def surprises(self, grams: Grams) -> float:
        """Return the share of the counted bits that cost more than `SURPRISING_COST`."""
        return float(grams[self._surprise > SURPRISING_COST].sum() / max(grams.sum(), 1))

    def min_entropy(self) -> float:
        """Return the cost of the likeliest long string in bits a bit, by Viterbi's algorithm."""
        steps = math.ceil(_PATH_BITS / self.period) * self.period
        least = np.zeros(CONTEXTS)
        for step in range(steps):
            paths = least[:, None] + self._surprise[step % self.period]
            least = paths.reshape(2, CONTEXTS).min(axis=0)
        return float(least.min() / steps)

    @cached_property
    def nibble_costs(self) -> NDArray[np.uint16]:
        """The table of costs for four bits at a time.

        It is indexed by the nibble's place in the stream, going round, and by its context and
        itself.
        """
        grams = np.arange(CONTEXTS << 4)
        costs = np.minimum(self._surprise, MOST_COST) * COST_UNIT
        costs += (self._surprise > SURPRISING_COST) << SURPRISE_PLACE
        costs = costs.reshape(self.period, -1)
        by_nibble = [
            sum(
                costs[(first + bit) % self.period, grams >> (3 - bit) & (2 * CONTEXTS - 1)]
                for bit in range(4)
            )
            for first in range(0, math.lcm(self.period, 4), 4)
        ]
        return np.array(np.round(by_nibble), np.uint16)


def periods(sample_bits: int | None) -> list[int]:
    """Return the widths that a tree's places may have. Undeclared bytes may still be samples."""
    return [sample_bits] if sample_bits else [1, 8]


def count_places(pieces: Iterable[tuple[Bytes, int]], period: int) -> Grams:
    """Return the counts by [place, context, bit] of pieces of a stream.

    A piece is its bytes and their position, and its first bytes serve only as context.
    """
    counts = np.zeros((period, 2 * CONTEXTS), np.int64)
    for packed, position in pieces:
        _count(packed, 8 * (position + CONTEXT_BYTES) % period, counts)
    return counts.reshape(period, CONTEXTS, 2)


def growing_cost(grams: Grams) -> float:
    """Return the bits a bit that an untrained tree needs: an upper estimate of the entropy."""
    return float(sum(map(code_length, grams)) / max(grams.sum(), 1))


def _pruned_table(grams: Grams) -> Floats:
    table = np.full(1, 0.5)
    for depth in range(DEPTH + 1):
        counts = shorten(grams, depth)
        table = np.where(
            counts.sum(axis=1) >= _LEAST_COUNT, frozen_table(counts), np.resize(table, 1 << depth)
        )
    return table


@kernel
def _count(packed: Bytes, place: int, counts: Grams) -> None:
    recent = 0
    for index in range(len(packed)):
        recent = recent << 8 | packed[index]
        if index >= CONTEXT_BYTES:
            for age in range(7, -1, -1):
                counts[np.uint64(place), np.uint64(recent >> age & (2 * CONTEXTS - 1))] += 1
                place = place + 1 if place + 1 < len(counts) else 0
