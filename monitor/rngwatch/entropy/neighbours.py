"""How close each string is to its nearest neighbours, for every β at once (Timofeev, equation 9).

Whatever β is, the k-th nearest string is the one at the k-th smallest XOR distance. So the common
prefixes' total and a histogram of cells, for each k, give r(k) for any metric of the family.
"""

import numpy as np
from numpy.typing import NDArray

from rngwatch.entropy.metric import CELLS, TAIL_BITS, Floats, bonuses
from rngwatch.entropy.sorting import Words, sort_strings
from rngwatch.support.jit import Bytes, allocating_kernel, inline, kernel
from rngwatch.support.simd import leading_zeros, trailing_zeros

Counts = NDArray[np.int64]

STRING_BITS = 128  # the paper's m
# Prime, so that strings start at every position of a sample or word.
STRIDE = 31
RANKS = 9

# A tally has a row for each rank k = 1 to RANKS. Its columns are the histogram of cells, the total
# length of the common prefixes, and the number of strings that equal their k-th neighbour.
PREFIX, TIED, COLUMNS = CELLS, CELLS + 1, CELLS + 2


def string_count(bits: int) -> int:
    return max((bits - STRING_BITS) // STRIDE + 1, 0)


def cut_strings(data: Bytes, bits: int) -> Words:
    """Return the first and second words of the strings in `data`, as two rows."""
    count = string_count(bits)
    words = np.zeros(len(data) // 8 + 2, ">u8")
    words.view(np.uint8)[: len(data)] = data
    strings = np.empty((2, count), np.uint64)
    _cut(words.astype(np.uint64), strings)
    return strings


def tally_neighbours(strings: Words) -> Counts:
    """Return the tally of how close each string is to its neighbours, by rank.

    There must be more than RANKS strings. Tallies of separate sets may be added.
    """
    high, low = strings.copy()
    sort_strings(high, low)
    steps = np.zeros((RANKS + 1, COLUMNS), np.int64)
    _visit_forks(high, low, steps)
    return steps.cumsum(axis=0)[:RANKS]


def strings_in(tally: Counts) -> Counts:
    count: Counts = tally[..., 0, :CELLS].sum(axis=-1)
    return count


def inverse_entropies(tally: Counts, beta: Floats) -> Floats:
    """Return η for k = 1 to RANKS − 1 (equation 10), scaled to estimate 1/h with h in bits."""
    closeness = tally[..., PREFIX] + tally[..., :CELLS] @ bonuses(beta)
    r = closeness / strings_in(tally)[..., None]
    eta: Floats = -np.diff(r) * np.arange(1, RANKS) * np.log(2)
    return eta


@inline
def _word_at(first: np.uint64, second: np.uint64, offset: int) -> np.uint64:
    """Return the 64 bits that start `offset` bits, 0 to 63, into two words."""
    return (first << np.uint64(offset)) | (second >> np.uint64(1) >> np.uint64(63 - offset))


@kernel
def _cut(words: Words, strings: Words) -> None:
    for index in range(strings.shape[1]):
        at, offset = (index * STRIDE) >> 6, (index * STRIDE) & 63
        strings[0, index] = _word_at(words[at], words[at + 1], offset)
        strings[1, index] = _word_at(words[at + 1], words[at + 2], offset)


@inline
def _common_prefix(high: Words, low: Words, index: int) -> np.int64:
    """Return the length of the prefix that the string at `index` shares with the one before."""
    first = high[index - 1] ^ high[index]
    second = low[index - 1] ^ low[index]
    return np.int64(leading_zeros(first) if first else np.uint64(64) + leading_zeros(second))


@inline
def _tail(high: Words, low: Words, index: int, offset: int) -> np.uint64:
    """Return the TAIL_BITS bits of a string from `offset`, with zeros past its end."""
    if offset < 64:
        word = _word_at(high[index], low[index], offset)
    else:
        word = low[index] << np.uint64(offset - 64) if offset < STRING_BITS else np.uint64(0)
    return word >> np.uint64(64 - TAIL_BITS)


@inline
def _meet(
    high: Words, low: Words, own: range, other: range, prefix: int, cells: Counts, steps: Counts
) -> None:
    """Tally a fork's `other` strings as the next nearest to each string on its `own` side.

    `steps` is the tally's difference from one rank to the next.
    """
    nearer = len(own) - 1
    if nearer >= RANKS:
        return
    last = min(nearer + len(other), RANKS)
    for column, amount in ((PREFIX, prefix), (TIED, int(prefix == STRING_BITS))):
        steps[nearer, column] += amount * len(own)
        steps[last, column] -= amount * len(own)
    for cell in range(CELLS):
        cells[cell] = 0
    taken = np.uint64(0)  # a flag for each of the other strings' tails
    for index in other:
        tail = _tail(high, low, index, prefix + 1)
        cells[tail] += 1
        taken |= np.uint64(1) << tail
    # The truncated metric (equation 7) gives no credit for bits past the end.
    past_end = np.uint64((1 << min(max(prefix + 1 + TAIL_BITS - STRING_BITS, 0), TAIL_BITS)) - 1)
    for index in own:
        tail = _tail(high, low, index, prefix + 1) | past_end
        rank, left = nearer, _by_cell(taken, tail)
        while rank < last:
            cell = trailing_zeros(left)
            steps[np.uint64(rank), cell] += 1
            rank = min(rank + cells[tail ^ cell], last)
            steps[np.uint64(rank), cell] -= 1
            left &= left - np.uint64(1)


@inline
def _by_cell(flags: np.uint64, tail: np.uint64) -> np.uint64:
    """Return flags of tails as those of their cells: each moves to its place XOR `tail`."""
    for bit, lower in (1, 0x5555), (2, 0x3333), (4, 0x0F0F), (8, 0x00FF):
        distance, stay = tail & np.uint64(bit), np.uint64(lower)
        flags = (flags & stay) << distance | (flags & ~stay) >> distance
    return flags


@allocating_kernel
def _visit_forks(high: Words, low: Words, steps: Counts) -> None:
    """Tally the neighbours at every fork of the strings' trie.

    Sorted strings are its leaves (proposition 2), with a fork between each two.
    """
    count = len(high)
    cells = np.empty(CELLS, np.int64)
    # The forks whose right side is still growing: where that starts, and their common prefix.
    starts = np.empty(STRING_BITS + 2, np.int64)
    prefixes = np.empty(STRING_BITS + 2, np.int64)
    starts[0], prefixes[0], top = 0, -2, 0
    for stop in range(1, count + 1):
        prefix = _common_prefix(high, low, stop) if stop < count else -1
        while prefixes[top] >= prefix:
            left, right = range(starts[top - 1], starts[top]), range(starts[top], stop)
            _meet(high, low, left, right, prefixes[top], cells, steps)
            _meet(high, low, right, left, prefixes[top], cells, steps)
            top -= 1
        top += 1
        starts[top], prefixes[top] = stop, prefix
