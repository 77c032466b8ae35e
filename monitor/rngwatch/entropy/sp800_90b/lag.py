"""The lag prediction estimate (section 6.3.8)."""

import numpy as np

from rngwatch.entropy.sp800_90b.prediction import Masks, prediction_estimate
from rngwatch.entropy.sp800_90b.scoreboard import Scoreboard
from rngwatch.entropy.sp800_90b.symbols import alphabet_size
from rngwatch.support.jit import Bytes, kernel
from rngwatch.support.simd import as_mask, load, low_bits

_LAGS = 128
_WORDS_AT_ONCE = 256  # so that their masks stay in the cache


def lag(symbols: Bytes) -> float:
    padded = np.pad(symbols, (_LAGS, 64))
    words = -(-len(symbols) // 64)
    scoreboard, outcomes = Scoreboard(_LAGS), []
    for first in range(0, words, _WORDS_AT_ONCE):
        hits = np.empty((min(_WORDS_AT_ONCE, words - first), _LAGS), np.uint64)
        _compare(padded, first, hits)
        outcomes.append(scoreboard.follow(hits, ~hits))
    hits, misses = np.concatenate(outcomes, axis=1)
    return prediction_estimate(hits, misses, range(1, len(symbols)), alphabet_size(symbols))


@kernel
def _compare(padded: Bytes, first_word: int, hits: Masks) -> None:
    for word in range(len(hits)):
        start = 64 * (first_word + word)
        symbols = load(padded, _LAGS + start, 64)
        for index in range(_LAGS):
            hits[word, index] = as_mask(symbols == load(padded, _LAGS + start - index - 1, 64))
        for index in range(start, _LAGS):  # these lags reach into the padding
            hits[word, index] &= ~low_bits(index + 1 - start)
