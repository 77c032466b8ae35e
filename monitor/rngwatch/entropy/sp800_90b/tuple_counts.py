"""How often tuples of each length recur, from the sorted suffixes of the symbols."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rngwatch.entropy.sp800_90b.symbols import alphabet_size
from rngwatch.support.jit import Bytes, kernel
from rngwatch.support.simd import leading_zeros

Counts = NDArray[np.int64]
Lengths = NDArray[np.int32]
_COMMON = 35  # occurrences from which a tuple's share is trusted


@dataclass(frozen=True)
class TupleCounts:
    """Counts for each length, from 1 to that of the longest repeated substring."""

    symbols: int
    commonest: Counts  # occurrences of the commonest tuple
    pairs: Counts  # pairs of places at which equal tuples start

    @property
    def longest_common(self) -> int:
        """The length at which the t-tuple estimate ends, and after which the LRS one begins."""
        return int(np.count_nonzero(self.commonest >= _COMMON))


def count_tuples(symbols: Bytes) -> TupleCounts:
    start = symbols[: len(symbols) // 16 + 64]  # a long repeat there spares sorting all in vain
    shared = None if _shared_by_windows(start) is None else _shared_by_windows(symbols)
    if shared is None:
        from pydivsufsort import divsufsort, kasai

        shared = kasai(symbols, divsufsort(symbols))
    size = int(shared.max()) + 1
    commonest, pairs = np.zeros(size, np.int64), np.zeros(size, np.int64)
    _count_groups(shared, np.empty((size + 1, 3), np.int32), commonest, pairs)
    # What holds for a length holds for all shorter ones.
    return TupleCounts(
        len(symbols), np.maximum.accumulate(commonest[:0:-1])[::-1], pairs[:0:-1].cumsum()[::-1]
    )


def _shared_by_windows(symbols: Bytes) -> Lengths | None:
    """Return the length that each sorted suffix shares with the next, if 64 bits tell all apart.

    That is several times faster than a suffix array.
    """
    width = (alphabet_size(symbols) - 1).bit_length()
    span = 64 // width
    windows = np.empty(len(symbols), np.uint64)
    _fill_windows(symbols, width, windows)
    short = windows[:-span:-1].tolist()
    windows.sort()
    shared = np.zeros(len(symbols), np.int32)
    _compare_windows(windows, (np.arange(65) // width).astype(np.int32), shared)
    # The last suffixes are padded with zeros. Each belongs before all that it is a prefix of.
    for length, window in enumerate(short, 1):
        place = int(windows.searchsorted(np.uint64(window))) + short[: length - 1].count(window)
        around = shared[max(place - 1, 0) : place + 1]
        np.minimum(around, length, out=around)
    return shared if shared.max() < span else None


@kernel
def _fill_windows(symbols: Bytes, width: int, windows: NDArray[np.uint64]) -> None:
    window, down, up = np.uint64(0), np.uint64(width), np.uint64(64 - width)
    for place in range(len(symbols) - 1, -1, -1):
        window = np.uint64(symbols[np.uint64(place)]) << up | window >> down
        windows[np.uint64(place)] = window


@kernel
def _compare_windows(windows: NDArray[np.uint64], symbols_in: Lengths, shared: Lengths) -> None:
    for place in range(len(windows) - 1):
        shared[place] = symbols_in[leading_zeros(windows[place] ^ windows[place + 1])]


@kernel
def _count_groups(shared: Lengths, stack: Lengths, commonest: Counts, pairs: Counts) -> None:
    """Count each group of neighbouring suffixes under the length that they share exactly.

    The stack holds the groups that are open, by rising length: the length, the group's first
    suffix, and the last suffix whose pairs with the earlier ones are counted.
    """
    top, length, first, counted = np.uint64(0), 0, 0, 0
    for place in range(len(shared)):
        start, following = place, shared[place]
        while length and length >= following:
            pairs[np.uint64(length)] += (counted - first + 1) * (place - counted)
            commonest[np.uint64(length)] = max(commonest[np.uint64(length)], place - first + 1)
            start, top = first, top - np.uint64(1)
            length, first, counted = stack[top, 0], stack[top, 1], stack[top, 2]
        if following:
            stack[top, 0], stack[top, 1], stack[top, 2] = length, first, counted
            top, length, first, counted = top + np.uint64(1), following, start, place
