"""Anchors for the match predictor in raw noise, where 8 bytes repeat by chance.

The guess is as long as it takes to hold 64 bits of min-entropy, and the key about half as long.
A byte that stands out may be rare or absent, so each anchor is instead the place with the highest
hash in a window after the last one. Two copies of the same bytes soon fall into step.
"""

import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.history import History
from rngwatch.analysis.predictors.match import SLOT_BITS, SPREAD, swap_place
from rngwatch.analysis.predictors.shared_repeats import MOST_HITS, Words
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.simd import word_at

LONGEST_GUESS = 1 << 13  # bytes; the history must hold it, and its copy
_SHARED_SPACING = 256  # bytes between anchors that go to the shared table, about
_LEAST_STEP = 5


class NoiseAnchors:
    def __init__(self, guess_bytes: int, start: int = 0) -> None:
        self._step = max(_LEAST_STEP, guess_bytes // 4)
        self.guess_bytes, self.key_bytes = guess_bytes, 2 * self._step
        self._window = start + 8  # where the next anchor is sought, over a key's length
        self._recent = np.zeros(1 << SLOT_BITS, np.uint16)

    def scan(self, history: History, sparse: Words, hits: NDArray[np.int64]) -> tuple[int, int]:
        sparsity = 1 << max(0, math.floor(math.log2(_SHARED_SPACING / self.key_bytes)))
        self._window, hit_count, sparse_count = _scan(
            history.data,
            history.origin,
            self._window,
            history.size,
            self._step,
            self.guess_bytes,
            sparsity,
            self._recent,
            sparse,
            hits,
        )
        return hit_count, sparse_count


@kernel
def _scan(
    data: Bytes,
    origin: int,
    window: int,
    size: int,
    step: int,
    guess: int,
    sparsity: int,
    recent: NDArray[np.uint16],
    sparse: Words,
    hits: NDArray[np.int64],
) -> tuple[int, int, int]:
    """Record the anchors and hits in new bytes; return the next window and the two counts.

    The key starts at the anchor and covers the window, so no guessed byte has a say in it.
    """
    hit_count = sparse_count = 0
    key, window = 2 * step, window - origin
    while window + key <= size - origin:
        anchor = _highest(data, window, key)
        here = anchor + key
        if here + guess > size - origin:
            break
        window = anchor + step
        spread = _digest(data, anchor, here)
        there = swap_place(recent, spread, here)
        if there - key >= max(0, -origin) and _same(data, there - key, anchor, key + guess):
            hits[hit_count, 0], hits[hit_count, 1] = origin + here, origin + there
            hit_count = min(hit_count + 1, MOST_HITS)
        if (spread >> np.uint64(24)) & np.uint64(sparsity - 1) == 0:
            sparse[sparse_count, 0] = spread
            sparse[sparse_count, 1] = _digest(data, here, here + guess)
            sparse[sparse_count, 2] = origin + here
            sparse_count += 1
    return window + origin, hit_count, sparse_count


@inline
def _highest(data: Bytes, start: int, length: int) -> int:
    """Return the last of the places whose 8 preceding bytes hash highest."""
    highest, anchor = np.uint64(0), start
    for place in range(start, start + length):
        spread = word_at(data, place - 8) * SPREAD
        anchor = place if spread >= highest else anchor
        highest = max(highest, spread)
    return anchor


@inline
def _digest(data: Bytes, start: int, stop: int) -> np.uint64:
    """Return a hash of 8 bytes or more. The last word may overlap the one before."""
    digest = SPREAD
    while start < stop:
        digest = (digest ^ word_at(data, min(start, stop - 8))) * SPREAD
        digest = (digest ^ digest >> np.uint64(32)) * SPREAD
        start += 8
    return digest


@inline
def _same(data: Bytes, one: int, other: int, length: int) -> bool:
    done = 0
    while done < length:
        offset = min(done, length - 8)
        if word_at(data, one + offset) != word_at(data, other + offset):
            return False
        done += 8
    return True
