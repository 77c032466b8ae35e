"""The multi Markov model with counting prediction estimate (section 6.3.9)."""

import numpy as np

from rngwatch.entropy.sp800_90b.contexts import Numbers, single_symbols
from rngwatch.entropy.sp800_90b.prediction import Masks, as_masks, prediction_estimate
from rngwatch.entropy.sp800_90b.scoreboard import Scoreboard
from rngwatch.entropy.sp800_90b.symbols import alphabet_size
from rngwatch.support.jit import Bytes, kernel
from rngwatch.support.simd import as_mask, load

_ORDERS = 16
_MOST_ENTRIES = 100_000  # pairs of a context and a successor, in each order's table


def multi_mmc(symbols: Bytes) -> float:
    alphabet = alphabet_size(symbols)
    hits, misses = np.zeros((2, -(-len(symbols) // 64), _ORDERS), np.uint64)
    if alphabet == 2:
        leads, is_entry = np.zeros(2 << _ORDERS, np.int32), np.zeros(2 << _ORDERS, np.uint8)
        padded, found = np.pad(symbols, (0, 64)), np.zeros((_ORDERS, 64), np.int32)
        _guess_bits(padded, _MOST_ENTRIES, leads, is_entry, found, hits, misses)
    else:
        _guess_symbols(symbols, alphabet, hits, misses)
    outcomes = Scoreboard(_ORDERS).follow(hits, misses)
    return prediction_estimate(*outcomes, range(2, len(symbols)), alphabet)


def _guess_symbols(symbols: Bytes, alphabet: int, hits: Masks, misses: Masks) -> None:
    contexts, guessed = single_symbols(symbols, alphabet), ~hits[:, 0]
    for index in range(_ORDERS):
        entries = contexts.longer(symbols, alphabet, _MOST_ENTRIES)
        guesses, support = contexts.guess(entries, symbols)
        guessed &= as_masks(support > 0)  # NIST's tool asks no order above one that has no guess
        if not guessed.any():
            break
        right = as_masks(guesses == symbols)
        hits[:, index], misses[:, index], contexts = guessed & right, guessed & ~right, entries


@kernel
def _guess_bits(
    bits: Bytes,
    room: int,
    leads: Numbers,
    is_entry: Bytes,
    found: Numbers,
    hits: Masks,
    misses: Masks,
) -> None:
    """Guess bits by tables of all contexts, of which only the highest order's can fill up.

    A context's lead is twice its ones less its zeros, plus 1 once it has an entry.
    """
    past = np.int64(0)
    for word in range(len(hits)):
        for place in range(64):
            bit = np.int64(bits[np.uint64(64 * word + place)])
            entry = np.uint64((2 * past + bit) & ((2 << _ORDERS) - 1))
            if room and not is_entry[entry] and 64 * word + place >= _ORDERS:
                is_entry[entry], room = 1, room - 1
            for index in range(_ORDERS):
                context = np.uint64(2 << index | past & ((2 << index) - 1))
                lead = found[index, place] = leads[context]
                counts = np.int64(is_entry[entry]) if index == _ORDERS - 1 else 1
                if word or place > index:
                    leads[context] = (lead | counts) + counts * (4 * bit - 2)
            past = 2 * past + bit
        ones = as_mask(load(bits, 64 * word, 64) == 1)
        for index in range(_ORDERS):
            lanes = load(found, 64 * index, 64)
            guessed, right = ~as_mask(lanes == 0), ones ^ as_mask(lanes >> 31 == 1)
            hits[word, index], misses[word, index] = guessed & right, guessed & ~right
