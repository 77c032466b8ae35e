"""A radix sort of 128-bit strings. numpy's sorts on two keys take several times as long."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import allocating_kernel, inline
from rngwatch.support.simd import leading_zeros

Words = NDArray[np.uint64]

_DIGIT_BITS = 11  # at most, so that the place of each bucket stays in the cache
_FEW = 16  # strings, which are left to an insertion sort
_U = np.uint64


@allocating_kernel
def sort_strings(high: Words, low: Words) -> None:
    """Sort strings in place, by their first words and then by their second."""
    spare = np.empty((len(high), 2), np.uint64)
    places = np.empty(1 << _DIGIT_BITS, np.int64)
    unsorted = np.empty((len(high) // _FEW + 1, 2), np.int64)  # ranges, none within another
    unsorted[0, 0], unsorted[0, 1], count = 0, len(high), 1
    while count:
        count -= 1
        start, stop = unsorted[count, 0], unsorted[count, 1]
        first = start
        for bucket in range(_deal(high[start:stop], low[start:stop], places, spare)):
            end = start + places[bucket]
            if end - first > _FEW:
                unsorted[count, 0], unsorted[count, 1] = first, end
                count += 1
            first = end
    _insert(high, low)


@inline
def _deal(high: Words, low: Words, places: NDArray[np.int64], spare: Words) -> int:
    """Order strings by the first digit in which they differ. Return how many buckets that makes.

    `places` is left with the end of each.
    """
    keys = high if _varying(high) else low
    varying = _varying(keys)
    if varying == 0:
        return 0
    width = min(64 - int(np.int64(leading_zeros(_U(len(keys))))), _DIGIT_BITS)
    up, down = leading_zeros(varying), _U(64 - width)
    for bucket in range(1 << width):
        places[bucket] = 0
    for key in keys:
        places[key << up >> down] += 1
    total = 0
    for bucket in range(1 << width):
        places[bucket], total = total, total + places[bucket]
    for index in range(len(keys)):
        digit = keys[index] << up >> down
        place = _U(places[digit])
        spare[place, 0], spare[place, 1] = high[index], low[index]
        places[digit] += 1
    for index in range(len(keys)):
        high[index], low[index] = spare[index, 0], spare[index, 1]
    return 1 << width


@inline
def _varying(words: Words) -> np.uint64:
    """Return the bits in which the words are not all alike."""
    varying = _U(0)
    for index in range(len(words)):
        varying |= words[index] ^ words[0]
    return varying


@inline
def _insert(high: Words, low: Words) -> None:
    for index in range(len(high)):
        first, second, place = high[index], low[index], index
        while place and (high[_U(place - 1)], low[_U(place - 1)]) > (first, second):
            high[_U(place)], low[_U(place)] = high[_U(place - 1)], low[_U(place - 1)]
            place -= 1
        high[_U(place)], low[_U(place)] = first, second
