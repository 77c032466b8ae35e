"""The LZ78Y prediction estimate (section 6.3.10)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rngwatch.entropy.sp800_90b.contexts import Numbers, single_symbols
from rngwatch.entropy.sp800_90b.prediction import as_masks, prediction_estimate
from rngwatch.entropy.sp800_90b.symbols import alphabet_size
from rngwatch.support.jit import Bytes

_ORDERS = 16
_DICTIONARY_SIZE = 65_536  # contexts, of all orders together
_FIRST_STRETCH = 1 << 13  # symbols; good bytes fill the dictionary within it
_NEVER = np.iinfo(np.int32).max


def lz78y(symbols: Bytes) -> float:
    """Return the estimate. The best supported guess wins, and of equals that of the higher order.

    No context has more support than a shorter one within it. So an order is worked out only as
    far as the one below it still matched the best support, which on most input is not far.
    """
    alphabet = alphabet_size(symbols)
    last_turn = _last_turn(symbols, alphabet)
    hits, best = np.zeros(len(symbols), np.bool_), np.ones(len(symbols), np.int32)
    contexts, stretch = single_symbols(symbols, alphabet), symbols
    for order in range(1, _ORDERS + 1):
        longer = contexts.longer(stretch, alphabet)
        guesses, support = contexts.guess(longer, stretch, _ORDERS)
        matches = support >= best[: len(stretch)]
        if not matches.any():
            break
        stop = len(stretch) - int(matches[::-1].argmax())
        wins, numbers = matches[:stop], contexts.numbers[:stop]
        if last_turn is not None:
            offered = numbers[_ORDERS : _ORDERS + last_turn // _ORDERS + 1]
            is_known = _turns(_first_places(offered, contexts.count + 1), order) <= last_turn
            wins = wins if is_known[1:].all() else wins & is_known[numbers]
        np.copyto(hits[:stop], guesses[:stop] == stretch[:stop], where=wins)
        np.copyto(best[:stop], support[:stop], where=wins)
        contexts, stretch = longer, stretch[:stop]
    masks = as_masks(hits)
    return prediction_estimate(masks, ~masks, range(_ORDERS + 1, len(symbols)), alphabet)


def _last_turn(symbols: Bytes, alphabet: int) -> int | None:
    """Return the turn of the context that fills the dictionary, if one does."""
    length = _FIRST_STRETCH
    while True:
        stretch = symbols[:length]
        by_order = _of_bits(stretch) if alphabet == 2 else _of_symbols(stretch, alphabet)
        turns = np.concatenate([_turns(first[first < _NEVER], order) for order, first in by_order])
        if len(turns) >= _DICTIONARY_SIZE:
            return int(np.sort(turns)[_DICTIONARY_SIZE - 1])
        if length >= len(symbols):
            return None
        length *= 4


def _turns(first_places: Numbers, order: int) -> NDArray[np.int64]:
    """Return when contexts are offered to the dictionary: at each symbol, the longest first."""
    return _ORDERS * first_places.astype(np.int64) + _ORDERS - order


def _of_symbols(symbols: Bytes, alphabet: int) -> Iterator[tuple[int, Numbers]]:
    """Yield each order with the first places of its contexts."""
    contexts = single_symbols(symbols, alphabet)
    for order in range(1, _ORDERS + 1):
        yield order, _first_places(contexts.numbers[_ORDERS:-1], contexts.count + 1)
        contexts = contexts.longer(symbols, alphabet)


def _of_bits(bits: Bytes) -> Iterator[tuple[int, Numbers]]:
    """Yield the same from one pass: a context first comes with one of the two that extend it."""
    contexts: NDArray[np.integer[Any]] = bits[:-1].astype(np.uint16)
    for length in 1, 2, 4, 8:
        contexts = contexts[:-length] << length | contexts[length:]
    first = _first_places(contexts, 1 << _ORDERS)
    for order in range(_ORDERS, 0, -1):
        yield order, first
        first = first.reshape(2, -1).min(axis=0)


def _first_places(contexts: NDArray[np.integer[Any]], count: int) -> Numbers:
    first = np.full(count, _NEVER, np.int32)
    np.minimum.at(first, contexts, np.arange(len(contexts), dtype=np.int32))
    return first
