"""The paper's windowed context tree, updated at every bit: catches any short pattern at once."""

import math

import numpy as np

from rngwatch.analysis.blocks import SHORT_BLOCK
from rngwatch.analysis.ctw.tree import ContextTree
from rngwatch.analysis.cusum.predictor import Guesser, explain, how_often
from rngwatch.analysis.cusum.pyramid import Pyramid
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Finding, Nature
from rngwatch.analysis.history import History
from rngwatch.analysis.predictors import shares
from rngwatch.config.analysis import MAX_DEPTH
from rngwatch.support.jit import Bytes, kernel
from rngwatch.support.simd import popcount

EXACT_BYTES = 1 << 19  # of a file that the tree sees, unless it is asked to see all
_BLOCK_BITS = 8 * SHORT_BLOCK


class ExactTree(Guesser):
    """The exact tree as a detector. It may abstain on any bytes; its blocks count those it saw."""

    family = "ctw"
    nature = Nature.LEARNED_RULE
    columns = Columns.of(
        shares.EXACT_TREE, [1], _BLOCK_BITS, two_sided=False, strongest=96, strengths=5
    )

    def __init__(self, depth: int, window: int, judged: bool = True) -> None:
        """Make a tree that, unless it is `judged`, only counts its hits."""
        self._judged = judged
        self.abstaining = False
        self.hits = 0
        self.tree = ContextTree(depth, window)
        self._pyramid = Pyramid(self.columns, _BLOCK_BITS)
        self._position = 0
        self._lost_context = False
        self._unfinished = np.zeros(2, np.int64)  # the hits and trials of the current block

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        start_bit, bits = 8 * self._position, history.bits - 8 * self._position
        start, self._position = self._position, history.size
        if self.abstaining:
            self._lost_context, bits = True, 0
            if not final:
                return []
        elif self._lost_context:
            self._lost_context = False
            self.tree.pass_over(history.between(start - MAX_DEPTH // 8, start))
        packed = history.between(start, start + (bits + 7) // 8)
        start_bit -= int(self._unfinished[1])
        tally = scratch_tally((int(self._unfinished[1]) + bits) // _BLOCK_BITS + final, NARROW)
        self.hits += _count(self.tree.hits(packed, bits), bits, self._unfinished, tally)
        if not self._judged or self._pyramid.crossed or not len(tally):
            return []
        tally[:, EXCESS, 0] += (0.5 - self.columns.chance[0]) * tally[:, TRIALS, 0]
        score = self._pyramid.add(tally, start_bit, history.bits, math.log(budget), final)
        return [explain(self, score)] if score else []

    def restart(self, history: History, everything: bool) -> None:
        if self._pyramid.is_due_to_restart(everything):
            self._pyramid.restart()
            self._unfinished.fill(0)

    def suspicions(self, history: History) -> list[Finding]:
        return [explain(self, score) for score in self._pyramid.suspects(history.bits)]

    def evidence(self) -> list[tuple[str, float]]:
        return [(self.family, self._pyramid.evidence)]

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return "ctw", f"a context tree guesses each bit from those before it {how_often(rate)}"


@kernel
def _count(hits: Bytes, bits: int, unfinished: np.ndarray, tally: Tally) -> int:
    """Give each whole block a row, and the rest any row that is left. Returns all hits."""
    row = all_hits = 0
    for index in range(len(hits)):
        count = popcount(np.int64(hits[index]))
        all_hits += count
        unfinished[0] += count
        unfinished[1] += min(8, bits - 8 * index)
        if unfinished[1] == _BLOCK_BITS:
            tally[row, EXCESS, 0], tally[row, TRIALS, 0] = (
                unfinished[0] - _BLOCK_BITS / 2,
                _BLOCK_BITS,
            )
            unfinished[0] = unfinished[1] = 0
            row += 1
    if row < len(tally):
        tally[row, EXCESS, 0], tally[row, TRIALS, 0] = (
            unfinished[0] - unfinished[1] / 2,
            unfinished[1],
        )
    return int(all_hits)
