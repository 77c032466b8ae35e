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
from rngwatch.support.processor import REGISTER_BYTES, REGISTER_WORDS
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import (
    Lanes,
    count_ones,
    first_words,
    load,
    splat,
    store,
    total,
    view,
)

Words = NDArray[np.uint64]

_NEAR = 63  # lags 1 to 63 take shifts; the rest are whole words
LAGS = [*range(1, _NEAR + 1), *(1 << power for power in range(6, (8 * PAST_BYTES).bit_length()))]
_COUNT = len(LAGS)
_STEP = 512  # bytes that every lag is compared with in turn
_BEFORE = REGISTER_BYTES
_COPY = _BEFORE + _STEP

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
    changes = scratch((_COUNT, REGISTER_WORDS), np.uint64, "changes")
    delayed = scratch((8, _COPY), np.uint8, "delayed")
    _count(blocks.data, blocks.start, blocks.size, blocks.known, delayed, changes, tally)
    return tally


@kernel
def _count(
    data: Bytes, start: int, size: int, known: int, delayed: Bytes, changes: Words, tally: Tally
) -> None:
    """Tally each block. `changes` is zeros: room for the bits that differ, in a register a lag."""
    for row in range(len(tally)):
        for done in range(0, size, _STEP):
            first = start + row * size + done
            _delay(data, first, delayed)
            if size - done >= _STEP:  # as a constant, so that the masks vanish
                _compare(data, first, _STEP, delayed, changes)
            else:
                _compare(data, first, size - done, delayed, changes)
        for column in range(_COUNT):
            # A lag that reaches back before the stream would only repeat the sign's guesses.
            reaches = column < _NEAR or 8 << (column - _NEAR) <= known + row * size
            differing = np.int64(total(load(changes, REGISTER_WORDS * column, REGISTER_WORDS)))
            tally[row, EXCESS, column] = reaches * (4 * size - differing)
            tally[row, TRIALS, column] = reaches * 8 * size
            store(changes, REGISTER_WORDS * column, splat(np.uint64(0), REGISTER_WORDS))


@inline
def _delay(data: Bytes, start: int, delayed: Bytes) -> None:
    """Copy a step, and the bytes before it, 0 to 7 bits late. Any lag is then whole bytes."""
    for index in range(0, _COPY, REGISTER_BYTES):
        newer = load(data, start - _BEFORE + index, REGISTER_BYTES)
        older = load(data, start - _BEFORE + index - 1, REGISTER_BYTES)
        store(delayed, index, newer)
        for bits in range(1, 8):
            store(delayed, bits * _COPY + index, newer >> bits | older << 8 - bits)


@inline
def _compare(data: Bytes, start: int, size: int, delayed: Bytes, changes: Words) -> None:
    words = _words(data, start, size)
    for column in range(_NEAR):
        whole_bytes, bits = (column + 1) >> 3, (column + 1) & 7
        _add(changes, column, words ^ _words(delayed, bits * _COPY + _BEFORE - whole_bytes, size))
    for column in range(_NEAR, _COUNT):
        earlier = max(start - (8 << (column - _NEAR)), 0)  # a lag that reaches further abstains
        _add(changes, column, words ^ _words(data, earlier, size))


@inline
def _words(data: Bytes, start: int, size: int) -> Lanes:
    return first_words(view(load(data, start, _STEP), np.uint64), size)


@inline
def _add(changes: Words, column: int, differences: Lanes) -> None:
    at = REGISTER_WORDS * column
    store(changes, at, load(changes, at, REGISTER_WORDS) + count_ones(differences))
