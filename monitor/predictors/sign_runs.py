"""Guesses a constant, and the last bit: catches bias, and sampling too fast."""

import numpy as np

from monitor.detection.power import BiasPower
from monitor.detection.tallies import (
    EXCESS,
    NARROW,
    SHORT_BLOCK,
    TRIALS,
    Blocks,
    Columns,
    Predictor,
    Tally,
    how_often,
    scratch_tally,
)
from monitor.jit import Bytes, inline, kernel
from monitor.predictors import shares
from monitor.simd import popcount, shift_in, word_at

SIGN, RUNS = 0, 1


class SignRuns(Predictor):
    family = "sign_runs"
    block_bytes = SHORT_BLOCK
    columns = Columns.of(shares.SIGN_RUNS, [1, 1], 8 * SHORT_BLOCK, strongest=96, rungs=4)

    def tally(self, blocks: Blocks) -> Tally:
        return blocks.shared(sign_runs_tally)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        if column == SIGN:
            return "sign", f"the output is biased: a bit is 1 {how_often(rate)}"
        return "runs", f"each bit repeats the bit before it (lag 1) {how_often(rate)}"


def bias_power(budget: float, chance: float) -> BiasPower:
    return BiasPower(SignRuns.columns, 8 * SHORT_BLOCK, budget, chance)


def sign_runs_tally(blocks: Blocks) -> Tally:
    tally = scratch_tally(blocks.count, NARROW, "sign and runs")
    _count(blocks.data, blocks.start, blocks.size, tally)
    return tally


@kernel
def _count(data: Bytes, start: int, size: int, tally: Tally) -> None:
    for row in range(len(tally)):
        if size == SHORT_BLOCK:  # the usual size, as a constant, so that the loop unrolls
            ones, changes = _ones_and_changes(data, start + row * size, SHORT_BLOCK)
        else:
            ones, changes = _ones_and_changes(data, start + row * size, size)
        tally[row, EXCESS, SIGN] = ones - 4 * size
        tally[row, EXCESS, RUNS] = 4 * size - changes
        tally[row, TRIALS, SIGN] = tally[row, TRIALS, RUNS] = 8 * size


@inline
def _ones_and_changes(data: Bytes, start: int, size: int) -> tuple[np.int64, np.int64]:
    ones = changes = np.uint64(0)
    older = word_at(data, start - 8)
    for index in range(size >> 3):
        word = word_at(data, start + 8 * index)
        ones += popcount(word)
        changes += popcount(word ^ shift_in(older, word, np.uint64(1)))
        older = word
    return np.int64(ones), np.int64(changes)
