"""The multi most common in window prediction estimate (section 6.3.7)."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.entropy.sp800_90b.prediction import Masks, as_masks, prediction_estimate
from rngwatch.entropy.sp800_90b.scoreboard import Scoreboard
from rngwatch.entropy.sp800_90b.symbols import alphabet_size
from rngwatch.support.jit import Bytes, kernel

_WINDOWS = 63, 255, 1023, 4095
_ONE = 1 << 40  # a rank holds a symbol's count in the window, its last place, and the symbol


def multi_mcw(symbols: Bytes) -> float | None:
    if len(symbols) <= _WINDOWS[-1]:
        return None
    alphabet = alphabet_size(symbols)
    hits = np.stack([_hits(symbols, alphabet, window) for window in _WINDOWS], axis=1)
    outcomes = Scoreboard(len(_WINDOWS)).follow(hits, ~hits)
    return prediction_estimate(*outcomes, range(_WINDOWS[0], len(symbols)), alphabet)


def _hits(symbols: Bytes, alphabet: int, window: int) -> Masks:
    hits = np.zeros(len(symbols), np.bool_)
    if alphabet == 2:
        _guess_majority(symbols, window, hits)
    else:
        _guess_commonest(symbols, window, np.zeros(alphabet, np.int64), hits)
    return as_masks(hits)


@kernel
def _guess_majority(bits: Bytes, window: int, hits: NDArray[np.bool_]) -> None:
    """Guess bits, which cannot tie in a window of odd length."""
    ones = np.int64(0)
    for place in range(window):
        ones += bits[place]
    for place in range(window, len(bits)):
        bit = bits[np.uint64(place)]
        hits[np.uint64(place)] = (2 * ones > window) == bit
        ones += np.int64(bit) - np.int64(bits[np.uint64(place - window)])


@kernel
def _guess_commonest(
    symbols: Bytes, window: int, ranks: NDArray[np.int64], hits: NDArray[np.bool_]
) -> None:
    best = 0
    for place in range(len(symbols)):
        symbol = symbols[place]
        if place >= window:
            hits[place] = best & 255 == symbol
            leaving = symbols[np.uint64(place - window)]
            ranks[leaving] -= _ONE
            if best & 255 == leaving:
                best = 0
                for each in range(len(ranks)):
                    best = max(best, ranks[each])
        ranks[symbol] = (ranks[symbol] & -_ONE) + _ONE + (place << 8) + symbol
        best = max(best, ranks[symbol])
