"""What a scout reads, and what it proposes."""

import math
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, TypeVar

import numpy as np

from rngwatch.analysis.blocks import Blocks, Past
from rngwatch.analysis.cusum.predictor import Predictor, Score
from rngwatch.analysis.cusum.tallies import Columns
from rngwatch.analysis.history import MARGIN
from rngwatch.analysis.predictors import shares
from rngwatch.support.jit import as_bytes
from rngwatch.support.simd import aligned_zeros

Found = TypeVar("Found")

BLOCK = 256  # bytes, for every rule
MOST_BETS = 8  # that a stream has at one time; each has an equal part of the scouts' share


class Stretch:
    """A copy of the bytes before a position, between zeros: a search cannot see later ones."""

    def __init__(self, past: Past, stop: int, size: int) -> None:
        self.size, self.first = size, stop - size
        self.origin, self.start = self.first - MARGIN, MARGIN  # `start` is the offset of `first`
        self.joins: list[int] = []
        padded = aligned_zeros((size + 2 * MARGIN,), np.uint8)
        padded[MARGIN:-MARGIN] = past.data[self.first - past.origin : stop - past.origin]
        self.data = as_bytes(padded)
        self.bytes = self.data[MARGIN:-MARGIN]
        self._shared: dict[object, Any] = {}

    def blocks(self, skip: int = 0) -> Blocks:
        """Return the whole blocks that have at least `skip` bytes before them."""
        skip += -skip % BLOCK
        return Blocks(self, self.first + skip, BLOCK, max(0, self.size - skip) // BLOCK)

    def shared(self, work: Callable[["Stretch"], Found]) -> Found:
        """Return `work(self)`, done once for all the searches that need it."""
        if work not in self._shared:
            self._shared[work] = work(self)
        found: Found = self._shared[work]
        return found


class Rule(Predictor):
    """A predictor that a search has made. Like any other, it guesses from the past alone."""

    block_bytes = BLOCK
    key: Hashable  # equal for rules of one class that guess alike
    reach = 0  # the bytes before a block that its guesses need

    def resembles(self, other: "Rule") -> bool:
        return type(other) is type(self) and other.key == self.key


class OutrightRule(Rule):
    """A rule that only output which can be guessed outright would follow."""

    def criticality(self, score: Score) -> float:
        return math.inf


Search = Callable[[Stretch], Rule | None]


def rule_columns(chance: float = 0.5, trials: float = 8 * BLOCK, count: int = 1) -> Columns:
    """Return a rule's columns, for about so many trials a block.

    They have one level only: a rule may be new at any block, and each would pay for all levels.
    """
    return _columns(chance, round(math.log2(trials)), count)


@cache
def _columns(chance: float, log_trials: int, count: int) -> Columns:
    share, trials = shares.SCOUTS / MOST_BETS, 2.0**log_trials
    return Columns.of(share, [1] * count, trials, chance, two_sided=False, strengths=8, levels=1)
