"""Guesses a constant, and the last bit: catches bias, and sampling too fast."""

import numpy as np

from rngwatch.analysis.blocks import SHORT_BLOCK, Blocks
from rngwatch.analysis.cusum.power import BiasPower
from rngwatch.analysis.cusum.predictor import Predictor, how_often
from rngwatch.analysis.cusum.tallies import NARROW, NARROW_ROW, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Effect
from rngwatch.analysis.predictors import shares
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.simd import (
    Lanes,
    byteswap,
    convert,
    first_words,
    load,
    partners,
    popcount,
    shift_in,
    splat,
    store,
    view,
)

SIGN, RUNS = 0, 1
# A row of the tally, from the counts of ones and of changes and from the number of bits.
_PER_COUNT = np.array([[1, -1, 0, 0], [0, 0, 0, 0]], np.float32)
_PER_BIT = np.array([[-0.5, 0.5, 0, 0], [1, 1, 0, 0]], np.float32)


class SignRuns(Predictor):
    family = "sign_runs"
    block_bytes = SHORT_BLOCK
    columns = Columns.of(shares.SIGN_RUNS, [1, 1], 8 * SHORT_BLOCK, strongest=96, strengths=4)

    def tally(self, blocks: Blocks) -> Tally:
        return blocks.shared(sign_runs_tally)

    def effect_of(self, column: int) -> Effect:
        return Effect.BIAS if column == SIGN else Effect.CORRELATION

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        if column == SIGN:
            return "sign", f"the output is biased: a bit is a one {how_often(rate)}"
        return "runs", f"each bit repeats the bit before it (lag 1) {how_often(rate)}"


def bias_power(budget: float, chance: float) -> BiasPower:
    return BiasPower(SignRuns.columns, 8 * SHORT_BLOCK, budget, chance)


def sign_runs_tally(blocks: Blocks) -> Tally:
    tally = scratch_tally(blocks.count, NARROW, "sign and runs")
    _count(blocks.data, blocks.start, blocks.size, tally)
    return tally


@kernel
def _count(data: Bytes, start: int, size: int, tally: Tally) -> None:
    per_count, per_bit = load(_PER_COUNT, 0, NARROW_ROW), load(_PER_BIT, 0, NARROW_ROW)
    for row in range(len(tally)):
        counts = _ones_and_changes(data, start + row * size, size)
        if size > SHORT_BLOCK:
            for done in range(SHORT_BLOCK, size, SHORT_BLOCK):
                counts += _ones_and_changes(data, start + row * size + done, size - done)
        counts += partners(counts, 2)
        counts += partners(counts, 4)
        store(
            tally, NARROW_ROW * row, convert(counts, np.float32) * per_count + per_bit * (8 * size)
        )


@inline
def _ones_and_changes(data: Bytes, start: int, size: int) -> Lanes:
    """The two counts in turn, for each of up to four words."""
    words = byteswap(view(load(data, start, SHORT_BLOCK), np.uint64))
    older = byteswap(view(load(data, start - 8, SHORT_BLOCK), np.uint64))
    changes = words ^ shift_in(older, words, splat(np.uint64(1), 4))
    return view(first_words(popcount(words) | popcount(changes) << 32, size), np.uint32)
