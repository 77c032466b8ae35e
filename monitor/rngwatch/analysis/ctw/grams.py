"""Counts of each bit after each context: all that a context tree learns from its input."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import Bytes, as_bytes, kernel

Packed = bytes | bytearray | memoryview | Bytes
# grams[context, bit], where the context's newest bit is in its lowest place.
Grams = NDArray[np.int64]


def count_grams(packed: Packed, depth: int, bits: int | None = None, start: int = 0) -> Grams:
    """Count the bits from position `start` up to `bits` that have `depth` bits before them."""
    data = as_bytes(packed)
    bits = 8 * len(data) if bits is None else int(bits)
    if not 0 <= bits <= 8 * len(data):  # kernels check no index
        raise ValueError(f"{len(data)} bytes do not hold {bits} bits")
    counts = np.zeros(2 << depth, np.int64)
    _count(data, max(start, depth) - depth, max(start, depth), bits, counts)
    return counts.reshape(-1, 2)


def shorten(grams: Grams, depth: int) -> Grams:
    """Return the counts of the same bits by their last `depth` bits of context only."""
    shorter: Grams = grams.reshape(-1, 1 << depth, 2).sum(axis=0)
    return shorter


@kernel
def _count(packed: Bytes, first: int, start: int, stop: int, counts: Grams) -> None:
    mask = len(counts) - 1
    recent = 0
    for index in range(first >> 3, (stop + 7) >> 3):
        recent = (recent << 8) | packed[index]
        if start <= 8 * index <= stop - 8:
            for place in range(8):
                counts[np.uint64((recent >> place) & mask)] += 1
        else:
            for position in range(max(start, 8 * index), min(stop, 8 * index + 8)):
                counts[(recent >> (7 - (position & 7))) & mask] += 1
