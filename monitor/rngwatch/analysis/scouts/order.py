"""The orders in which firmware and wires may have put a generator's bits.

An order is a number: the bit at place i of a 64-bit word came at place i XOR that number.
"""

import numpy as np

from rngwatch.support.jit import inline

AS_WRITTEN = 0
WORDS = {
    7: "each byte's bits reversed",
    8: "the bytes of each 16-bit word swapped",
    24: "the bytes of each 32-bit word swapped",
    56: "the bytes of each 64-bit word swapped",
    15: "each 16-bit word's bits reversed",
    31: "each 32-bit word's bits reversed",
    63: "each 64-bit word's bits reversed",
}
# For each power of two, the places whose number lacks it.
_LOWER = np.array([sum(1 << i for i in range(64) if not i >> k & 1) for k in range(6)], np.uint64)


@inline
def reordered(word: np.uint64, order: int) -> np.uint64:
    """Return a word's bits in another order. Doing so twice gives them back."""
    for power in range(6):
        if order >> power & 1:
            places = np.uint64(1 << power)
            word = (word & _LOWER[power]) << places | (word >> places) & _LOWER[power]
    return word
