"""Guesses a constant, only after one context of up to 8 bits: catches pattern sensitivity."""

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, how_often
from rngwatch.analysis.cusum.tallies import Columns, Tally
from rngwatch.analysis.finding import Effect
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.grams import CONTEXTS, count_grams

_DEPTHS = np.array([max(column.bit_length() - 1, 0) for column in range(2 * CONTEXTS)])


class Context(Predictor):
    family = "context"
    effect = Effect.PATTERN
    # Each depth has the same share. The empty context is the sign predictor's.
    columns = Columns.of(
        shares.CONTEXT, (_DEPTHS > 0) / 2.0**_DEPTHS, 8 * LONG_BLOCK / 2.0**_DEPTHS
    )

    def tally(self, blocks: Blocks) -> Tally:
        return blocks.shared(count_grams).contexts

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        pattern = f"{column:b}"[1:]
        return (
            f"context {pattern}",
            f"the bit after the pattern {pattern} is a one {how_often(rate)}",
        )
