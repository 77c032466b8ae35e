"""Guesses the XOR of a subset of the last 8 bits: catches weak whiteners."""

from collections.abc import Sequence

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, how_often
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Effect
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.grams import CONTEXTS, DEPTH, count_grams
from rngwatch.support.jit import inline, kernel
from rngwatch.support.simd import Lanes, load, partners, select, splat, store

_LANES = np.arange(16, dtype=np.uint32)


def _lags(subset: int) -> list[int]:
    return [place + 1 for place in range(DEPTH) if subset >> place & 1]


# Short formulas are likelier. Those of no bit and of one belong to the sign and the lags.
_WEIGHTS = [(count > 1) / 2**count for count in map(int.bit_count, range(CONTEXTS))]


class Parity(Predictor):
    family = "parity"
    effect = Effect.CORRELATION
    columns = Columns.of(shares.PARITY, _WEIGHTS, 8 * LONG_BLOCK)

    def tally(self, blocks: Blocks) -> Tally:
        grams = blocks.shared(count_grams)
        tally = scratch_tally(blocks.count, grams.values.shape[2])
        _transform(grams.contexts, 8 * blocks.size, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return describe_parity(_lags(column), rate)


def describe_parity(taps: Sequence[int], rate: float) -> tuple[str, str]:
    *firsts, last = lags = [str(lag) for lag in taps]
    return f"parity {','.join(lags)}", (
        f"each bit equals the XOR of the bits {', '.join(firsts)} and {last} before it"
        f" {how_often(rate)}"
    )


@kernel
def _transform(contexts: Tally, bits: int, tally: Tally) -> None:
    """Tally each subset, as the Walsh transform of the contexts' excess of zeros."""
    stride = tally.shape[2]
    for row in range(len(tally)):
        source = (2 * row + EXCESS) * contexts.shape[2] + CONTEXTS
        first = (2 * row + EXCESS) * stride
        for index in range(0, CONTEXTS, 16):
            store(tally, first + index, _within_vector(load(contexts, source + index, 16) * -1))
            store(tally, (2 * row + TRIALS) * stride + index, splat(np.float32(bits), 16))
        for step in (16, 32, 64, 128):
            for index in range(0, CONTEXTS, 16):
                if not index & step:
                    low, high = (
                        load(tally, first + index, 16),
                        load(tally, first + index + step, 16),
                    )
                    store(tally, first + index, low + high)
                    store(tally, first + index + step, low - high)


@inline
def _within_vector(values: Lanes) -> Lanes:
    values = _butterfly(values, partners(values, 1), 1)
    values = _butterfly(values, partners(values, 2), 2)
    values = _butterfly(values, partners(values, 4), 4)
    return _butterfly(values, partners(values, 8), 8)


@inline
def _butterfly(own: Lanes, partner: Lanes, step: int) -> Lanes:
    return select((load(_LANES, 0, 16) & step) == 0, partner + own, partner - own)
