"""What followed each context, order by order: the counts of MultiMMC and LZ78Y."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import Bytes, kernel

Numbers = NDArray[np.int32]
_NUMBER_BITS = 27  # a slot holds a tuple's key above its number, so up to 2²⁷ symbols fit
_GOLDEN = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class Contexts:
    """The tuples of one length, numbered from 1 as they first occur.

    `numbers[i]` is that of the tuple which ends just before symbol i, or 0 if there is none.
    """

    numbers: Numbers
    count: int

    def longer(self, symbols: Bytes, alphabet: int, most: int | None = None) -> "Contexts":
        """Return the tuples that are one symbol longer; only the first `most`, if that is given."""
        most = min(most or len(symbols), self.count * alphabet)
        numbers, slot_bits = np.zeros(len(symbols) + 1, np.int32), (3 * most).bit_length()
        slots = np.zeros(1 << slot_bits, np.int64)
        return Contexts(numbers, _number(self.numbers, symbols, most, slots, slot_bits, numbers))

    def guess(self, longer: "Contexts", symbols: Bytes, start: int = 0) -> tuple[Bytes, Numbers]:
        """Return for each symbol the commonest successor of its context so far, and its count.

        Counting begins at `start`, and takes only the tuples in `longer`. Ties go to the larger.
        """
        guesses, support = np.zeros(len(symbols), np.uint8), np.zeros(len(symbols), np.int32)
        best, counts = np.zeros(self.count + 1, np.int64), np.zeros(longer.count + 1, np.int32)
        pairs = longer.numbers[1:]
        _guess(self.numbers, pairs, symbols, start, best, counts, guesses, support)
        return guesses, support


def single_symbols(symbols: Bytes, alphabet: int) -> Contexts:
    return Contexts(np.ones(len(symbols), np.int32), 1).longer(symbols, alphabet)


@kernel
def _number(
    shorter: Numbers,
    symbols: Bytes,
    most: int,
    slots: NDArray[np.int64],
    slot_bits: int,
    numbers: Numbers,
) -> int:
    count = 0
    for place in range(len(symbols)):
        if not shorter[place]:
            continue
        key = np.int64(shorter[place]) << 8 | symbols[place]
        slot = np.uint64(key) * np.uint64(_GOLDEN) >> np.uint64(64 - slot_bits)
        while slots[slot] and slots[slot] >> _NUMBER_BITS != key:
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        if count < most and not slots[slot]:
            count += 1
            slots[slot] = key << _NUMBER_BITS | count
        numbers[place + 1] = slots[slot] & ((1 << _NUMBER_BITS) - 1)
    return count


@kernel
def _guess(
    contexts: Numbers,
    pairs: Numbers,
    symbols: Bytes,
    start: int,
    best: NDArray[np.int64],
    counts: Numbers,
    guesses: Bytes,
    support: Numbers,
) -> None:
    for place in range(start, len(symbols)):
        at = np.uint64(place)
        context, pair = np.uint64(contexts[at]), np.uint64(pairs[at])
        guesses[at], support[at] = best[context] & 255, best[context] >> 8
        if pair:
            counts[pair] += 1
            best[context] = max(best[context], np.int64(counts[pair]) << 8 | symbols[at])
