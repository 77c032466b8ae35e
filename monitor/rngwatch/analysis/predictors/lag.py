"""Guesses the bit k back: catches echoes, and crosstalk between words or buffers."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, how_often
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Effect
from rngwatch.analysis.history import PAST_BYTES
from rngwatch.analysis.predictors import shares
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import (
    Lanes,
    byteswap,
    first_words,
    load,
    pick,
    popcount,
    shift_in,
    splat,
    store,
    total,
    view,
)

_NEAR = 63  # lags 1 to 63 take shifts; the rest are whole words
LAGS = [*range(1, _NEAR + 1), *(1 << power for power in range(6, (8 * PAST_BYTES).bit_length()))]
_COUNT = len(LAGS)
_STEP = 512  # bytes that stay in registers while every lag is compared with them

# Short lags and word sizes are likelier. Lag 1 belongs to the runs predictor.
_WEIGHTS = [0 if lag == 1 else 4 if lag <= 8 or lag.bit_count() == 1 else 1 for lag in LAGS]


class Lag(Predictor):
    family = "lag"
    effect = Effect.CORRELATION
    columns = Columns.of(shares.LAG, _WEIGHTS, 8 * LONG_BLOCK)

    def tally(self, blocks: Blocks) -> Tally:
        return blocks.shared(_lag_tally)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return describe_lag(LAGS[column], rate)


def describe_lag(lag: int, rate: float) -> tuple[str, str]:
    return f"lag {lag}", f"each bit repeats the bit {lag:,} before it {how_often(rate)}"


def _lag_tally(blocks: Blocks) -> Tally:
    tally = scratch_tally(blocks.count, len(Lag.columns.share), "lags")
    changes = scratch((_COUNT, 8), np.uint64, "changes")
    _count(blocks.data, blocks.start, blocks.size, blocks.known, changes, tally)
    return tally


@kernel
def _count(
    data: Bytes, start: int, size: int, known: int, changes: NDArray[np.uint64], tally: Tally
) -> None:
    """Tally each block. `changes` is zeros: room for the bits that differ, in 8 parts a lag."""
    for row in range(len(tally)):
        for done in range(0, size, _STEP):
            if size - done >= _STEP:  # as a constant, so that the masks vanish
                _compare(data, start + row * size + done, _STEP, changes)
            else:
                _compare(data, start + row * size + done, size - done, changes)
        for column in range(_COUNT):
            # A lag that reaches back before the stream would only repeat the sign's guesses.
            reaches = column < _NEAR or 8 << (column - _NEAR) <= known + row * size
            differing = np.int64(total(load(changes, 8 * column, 8)))
            tally[row, EXCESS, column] = reaches * (4 * size - differing)
            tally[row, TRIALS, column] = reaches * 8 * size
            store(changes, 8 * column, splat(np.uint64(0), 8))


@inline
def _compare(data: Bytes, start: int, size: int, changes: NDArray[np.uint64]) -> None:
    words = _words(data, start, size)
    newer, older = byteswap(words), byteswap(_words(data, start - 8, size))
    for column in range(_NEAR):
        _add(changes, column, newer ^ shift_in(older, newer, splat(np.uint64(column + 1), 64)))
    for column in range(_NEAR, _COUNT):
        earlier = max(start - (8 << (column - _NEAR)), 0)  # a lag that reaches further abstains
        _add(changes, column, words ^ _words(data, earlier, size))


@inline
def _words(data: Bytes, start: int, size: int) -> Lanes:
    return first_words(view(load(data, start, _STEP), np.uint64), size)


@inline
def _add(changes: NDArray[np.uint64], column: int, differences: Lanes) -> None:
    counts = popcount(differences)
    half = pick(counts, 0, 1, 32) + pick(counts, 32, 1, 32)
    quarter = pick(half, 0, 1, 16) + pick(half, 16, 1, 16)
    eighth = pick(quarter, 0, 1, 8) + pick(quarter, 8, 1, 8)
    store(changes, 8 * column, load(changes, 8 * column, 8) + eighth)
