"""Berlekamp and Massey's algorithm: the shortest linear recurrence that some bits follow.

Beside each polynomial it keeps that polynomial's product with the bits, whose ones are the
discrepancies. So it jumps from one to the next, and its only operation is a shift and an XOR.
"""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.scouts.rule import Stretch
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import load, shift_in, splat, store, trailing_zeros

Words = NDArray[np.uint64]

# The work holds three pairs: the present one, the one from before the length last grew, and a
# spare. A row has zeros in its first half, to shift in, and then bit i in word i ÷ 64.
_POLYNOMIAL, _PRODUCT = 0, 1
_LANES = 8


def recurrence(
    stretch: Stretch, starts: range, stride: int, count: int, margin: int
) -> tuple[int, tuple[int, ...]]:
    """Return the first of the starting bits that gives a recurrence, and its lags in bits.

    From each start it takes up to `count` bits, `stride` apart. A recurrence must hold for `margin`
    more than it took to find. If there is none, the lags are empty and the start is past the end.
    """
    half = count // 64 + 2 * _LANES
    work = scratch((12 * half,), np.uint64, "recurrence").reshape(3, 2, 2 * half)
    origin = 8 * stretch.start
    first, last = origin + starts.start, origin + starts.stop
    start, pair, length = _first(
        stretch.data, first, last, starts.step, stride, count, margin, work
    )
    words = work[pair, _POLYNOMIAL, half:].astype("<u8").view(np.uint8)
    taps = np.flatnonzero(np.unpackbits(words, bitorder="little")[1 : length + 1]) + 1
    return start - origin, tuple((stride * taps).tolist())


@kernel
def _first(
    data: Bytes, first: int, last: int, step: int, stride: int, count: int, margin: int, work: Words
) -> tuple[int, int, int]:
    for start in range(first, last, step):
        _begin(data, start, stride, count, work)
        pair, length = _solve(count, margin, work)
        if length:
            return start, pair, length
    return last, 0, 0


@inline
def _begin(data: Bytes, start: int, stride: int, count: int, work: Words) -> None:
    half = work.shape[2] // 2
    for index in range(0, work.size - _LANES + 1, _LANES):
        store(work, index, splat(np.uint64(0), _LANES))
    store(work, work.size - _LANES, splat(np.uint64(0), _LANES))
    for index in range((count + 63) // 64):
        word = np.uint64(0)
        for place in range(min(64, count - 64 * index)):
            bit = np.uint64(start + (64 * index + place) * stride)
            word |= (
                np.uint64(data[bit >> np.uint64(3)]) >> (~bit & np.uint64(7)) & np.uint64(1)
            ) << np.uint64(place)
        work[0, _PRODUCT, half + index] = work[1, _PRODUCT, half + index] = word
    work[0, _POLYNOMIAL, half] = work[1, _POLYNOMIAL, half] = 1


@inline
def _solve(count: int, margin: int, work: Words) -> tuple[int, int]:
    """Return the pair that holds the recurrence, and its length, which is 0 if there is none."""
    present, earlier, spare = 0, 1, 2
    length, grew_at, at = 0, -1, -1
    while True:
        at = _next_discrepancy(work, present, at + 1, count)
        if at - 2 * length >= margin:
            return present, length
        if at == count:
            return present, 0
        grows = 2 * length <= at
        target, length = (spare, at + 1 - length) if grows else (present, length)
        pairs, gap = (target, present, earlier), at - grew_at
        _add_shifted(work, pairs, _POLYNOMIAL, gap, 0, length)
        _add_shifted(work, pairs, _PRODUCT, gap, at, count)
        if grows:
            present, earlier, spare, grew_at = spare, present, earlier, at


@inline
def _next_discrepancy(work: Words, pair: int, at: int, count: int) -> int:
    half = work.shape[2] // 2
    while at < count:
        word = work[pair, _PRODUCT, half + (at >> 6)] >> np.uint64(at & 63)
        if word != 0:
            return min(count, at + int(np.int64(trailing_zeros(word))))
        at = (at | 63) + 1
    return count


@inline
def _add_shifted(
    work: Words, pairs: tuple[int, int, int], row: int, gap: int, first: int, last: int
) -> None:
    """Set the first pair's row to the second's plus the third's × x^gap, between two bits."""
    width = work.shape[2]
    target = (2 * pairs[0] + row) * width + width // 2
    own = (2 * pairs[1] + row) * width + width // 2
    other = (2 * pairs[2] + row) * width + width // 2 + (-gap >> 6)
    places = splat(np.uint64(-gap & 63), _LANES)
    for index in range(first >> 6, (last >> 6) + 1, _LANES):
        low, high = load(work, other + index, _LANES), load(work, other + index + 1, _LANES)
        store(work, target + index, load(work, own + index, _LANES) ^ shift_in(high, low, places))
