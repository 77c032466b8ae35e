"""Guesses that a block's ones lie near half: catches output that is too even, or was screened."""

import math

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, Score, how_often
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Nature
from rngwatch.analysis.predictors import shares
from rngwatch.support.binomial import upper_tail
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.simd import Lanes, as_mask, load, pick, popcount, splat, total, view

# Each size of block has a narrow guess, for too even, and a wide one, for tails that were cut off.
SIZES = np.repeat([256, 1024, 4096, 8 * LONG_BLOCK], 2)
SLACKS = (np.sqrt(SIZES) / 2 * np.tile([0.6, 1.6], 4)).astype(np.int64)
_CHANCES = np.array(
    [
        1 - 2 * upper_tail(size // 2 + slack + 1, size)
        for size, slack in zip(SIZES.tolist(), SLACKS.tolist(), strict=True)
    ]
)
_STEP = 512  # bytes


class Spread(Predictor):
    family = "spread"
    nature = Nature.LEARNED_RULE  # every bias and most correlations move it too
    columns = Columns.of(shares.SPREAD, np.ones(len(SIZES)), 8 * LONG_BLOCK / SIZES, _CHANCES)

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, len(self.columns.share))
        _count(blocks.data, blocks.start, blocks.size, _CHANCES, tally)
        return tally

    def criticality(self, score: Score) -> float:
        return -math.inf  # it makes no bit easy to guess

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        chance, size = _CHANCES[column], SIZES[column]
        what = (
            "uneven, as from a bias that drifts"
            if rate < chance
            else "even, as if blocks were screened or balanced"
        )
        return f"spread of {size}", (
            f"the output is too {what}: the ones in {size:,} bits are within {SLACKS[column]} of"
            f" half {how_often(rate, chance)}"
        )


@kernel
def _count(data: Bytes, start: int, size: int, chances: np.ndarray, tally: Tally) -> None:
    steps = size // _STEP
    for row in range(len(tally)):
        for column in range(len(SIZES)):
            trials = 8 * _STEP * steps // SIZES[column]
            tally[row, EXCESS, column], tally[row, TRIALS, column] = (
                -trials * chances[column],
                trials,
            )
        whole = np.uint64(0)
        for step in range(steps):
            words = popcount(view(load(data, start + row * size + step * _STEP, _STEP), np.uint64))
            short = (
                pick(words, 0, 4, 16)
                + pick(words, 1, 4, 16)
                + pick(words, 2, 4, 16)
                + pick(words, 3, 4, 16)
            )
            longer = (
                pick(short, 0, 4, 4)
                + pick(short, 1, 4, 4)
                + pick(short, 2, 4, 4)
                + pick(short, 3, 4, 4)
            )
            _add_hits(short, 0, tally, row)
            _add_hits(longer, 2, tally, row)
            _add_hits(splat(total(longer), 1), 4, tally, row)
            whole += total(longer)
        if size == LONG_BLOCK:
            _add_hits(splat(whole, 1), 6, tally, row)


@inline
def _add_hits(ones: Lanes, first: int, tally: Tally, row: int) -> None:
    for column in (first, first + 1):
        above_least = ones - (
            SIZES[column] // 2 - SLACKS[column]
        )  # unsigned, so too few wrap round
        tally[row, EXCESS, column] += popcount(
            as_mask((ones ^ ones) + 2 * SLACKS[column] >= above_least)
        )
