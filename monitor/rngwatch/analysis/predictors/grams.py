"""Counts each block's 9-bit patterns and byte values, for the families that read them.

One increment counts a 12-bit pattern, which holds four 9-bit patterns, so a byte takes two.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Tally, scratch_tally
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import Lanes, convert, load, pick, splat, store, view, word_at

Counts = NDArray[np.uint16]  # enough for blocks of up to 8,191 bytes

DEPTH = 8
CONTEXTS = 1 << DEPTH
# Rows that lie a power of two apart would compete for the same lines of the cache.
_PADDING = 16
_PATTERNS = 1 << 12
# Behind the two tables of 12-bit patterns lie the shorter ones that they are folded into.
_NEWEST_TEN, _OLDEST_TEN, _NINE = (2 * _PATTERNS + 1024 * table for table in range(3))


class Grams(NamedTuple):
    # A guess of 1 after each context. A context of d bits, newest lowest, is column 2ᵈ + its value.
    contexts: Tally
    values: Tally  # a guess of each byte value


def count_grams(blocks: Blocks) -> Grams:
    grams = Grams(
        scratch_tally(blocks.count, 2 * CONTEXTS + _PADDING, "contexts"),
        scratch_tally(blocks.count, 256 + _PADDING, "values"),
    )
    counts = scratch((_NINE + 2 * CONTEXTS,), np.uint16, "patterns")
    _count(blocks.data, blocks.start, blocks.size, counts, *grams)
    return grams


@kernel
def _count(
    data: Bytes, start: int, size: int, counts: Counts, contexts: Tally, values: Tally
) -> None:
    """Tally each block. `counts` is zeros: room for the patterns that end a byte, then its half."""
    for row in range(len(contexts)):
        _count_patterns(data, start + row * size, size, counts)
        _tally_values(counts, size, values, row)
        _fold_patterns(counts)
        _tally_contexts(counts, contexts, row)


@inline
def _count_patterns(data: Bytes, start: int, size: int, counts: Counts) -> None:
    mask = np.uint64(_PATTERNS - 1)
    for index in range(size >> 2):
        word = word_at(data, start + 4 * index - 4)
        for place in range(0, 32, 8):
            counts[(word >> np.uint64(place)) & mask] += 1
            counts[np.uint64(_PATTERNS) + ((word >> np.uint64(place + 4)) & mask)] += 1


@inline
def _tally_values(counts: Counts, size: int, values: Tally, row: int) -> None:
    stride = values.shape[2]
    for value in range(0, 256, 32):
        seen = load(counts, value, 32)
        for older in range(256, _PATTERNS, 256):
            seen += load(counts, older + value, 32)
        store(values, (2 * row + EXCESS) * stride + value, convert(seen, np.float32) - size / 256)
        store(values, (2 * row + TRIALS) * stride + value, splat(np.float32(size), 32))


@inline
def _fold_patterns(counts: Counts) -> None:
    """Empty the 12-bit counts into 10-bit ones, and sum those into 9-bit ones.

    Adding neighbours drops a pattern's newest bits, and a smaller modulus drops its oldest.
    """
    zero = splat(np.uint16(0), 64)
    for index in range(0, 1024, 64):
        newest = zero
        for at in range(index, _PATTERNS, 1024):
            twelve = load(counts, at, 64) + load(counts, _PATTERNS + at, 64)
            store(counts, at, zero)
            store(counts, _PATTERNS + at, zero)
            store(counts, _OLDEST_TEN + at // 4, _in_fours(twelve))
            newest += twelve
        store(counts, _NEWEST_TEN + index, newest)
    for index in range(0, 512, 64):
        nine = _tens(counts, index) + _tens(counts, 512 + index)
        store(counts, _NINE + index, nine)
    for index in range(0, 512, 32):
        nine = load(counts, _NINE + index, 32) + _in_twos(_tens(counts, 2 * index))
        store(counts, _NINE + index, nine)


@inline
def _tens(counts: Counts, index: int) -> Lanes:
    return load(counts, _NEWEST_TEN + index, 64) + load(counts, _OLDEST_TEN + index, 64)


@inline
def _in_twos(counts: Lanes) -> Lanes:
    pairs = view(counts, np.uint32)
    return convert(pairs + (pairs >> 16), np.uint16)


@inline
def _in_fours(counts: Lanes) -> Lanes:
    fours = view(counts, np.uint64)
    fours += fours >> 32
    return convert(fours + (fours >> 16), np.uint16)


@inline
def _tally_contexts(counts: Counts, contexts: Tally, row: int) -> None:
    excess, trials = (2 * row + EXCESS) * contexts.shape[2], (2 * row + TRIALS) * contexts.shape[2]
    for context in range(0, CONTEXTS, 16):
        pairs: Lanes = load(counts, _NINE + 2 * context, 32)
        zeros = convert(pick(pairs, 0, 2, 16), np.float32)
        ones = convert(pick(pairs, 1, 2, 16), np.float32)
        store(contexts, excess + CONTEXTS + context, (ones - zeros) * 0.5)
        store(contexts, trials + CONTEXTS + context, ones + zeros)
    _sum_shorter_contexts(contexts, excess)
    _sum_shorter_contexts(contexts, trials)


@inline
def _sum_shorter_contexts(contexts: Tally, first: int) -> None:
    """Fill in each context as the sum of the two that are one older bit longer."""
    count = CONTEXTS // 2
    while count >= 16:
        for at in range(first + count, first + 2 * count, 16):
            store(contexts, at, load(contexts, at + count, 16) + load(contexts, at + 2 * count, 16))
        count //= 2
    sixteen = load(contexts, first + 16, 16)
    eight = pick(sixteen, 0, 1, 8) + pick(sixteen, 8, 1, 8)
    four = pick(eight, 0, 1, 4) + pick(eight, 4, 1, 4)
    two = pick(four, 0, 1, 2) + pick(four, 2, 1, 2)
    store(contexts, first + 8, eight)
    store(contexts, first + 4, four)
    store(contexts, first + 2, two)
    store(contexts, first + 1, pick(two, 0, 1, 1) + pick(two, 1, 1, 1))
