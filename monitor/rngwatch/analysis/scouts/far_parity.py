"""Tries every small set of taps, for a register with more noise than Berlekamp–Massey can bear."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.predictors.grams import DEPTH
from rngwatch.analysis.predictors.parity import describe_parity
from rngwatch.analysis.scouts import linear
from rngwatch.analysis.scouts.order import AS_WRITTEN
from rngwatch.analysis.scouts.rule import Rule, Stretch
from rngwatch.analysis.scouts.xor import Relation, Words, XorRule, reorder, stands_out
from rngwatch.support.jit import Bytes, kernel
from rngwatch.support.processor import REGISTER_WORDS
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import (
    as_mask,
    lane,
    load,
    popcount,
    shift_in,
    splat,
    word_at,
)

REACHES = {2: 256, 3: 64, 4: 128}  # bits, for each number of taps
_MOST_WORDS = {2: 2048, 3: 1024, 4: 4}  # that each set is tried on
_LANES = 4 * REGISTER_WORDS


class FarParity(XorRule):
    family = "far_parity"

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return describe_parity(self.relation.lags, 1 - rate if self.relation.opposite else rate)


def search(taps: int, order: int, stretch: Stretch) -> Rule | None:
    reach = REACHES[taps]
    words = min(_MOST_WORDS[taps], (8 * stretch.size - reach) // 64)
    shifted = scratch((words * (reach + _LANES + 2),), np.uint64, "shifted").reshape(words, -1)
    ordered, prefixes = reorder(stretch, order), _prefixes(taps)
    _shift(ordered.data, ordered.start + ordered.size, reach, shifted)
    distance, prefix, last = _best(shifted, prefixes, reach)
    if not stands_out(distance / (4 * math.sqrt(words)), math.comb(reach, taps)):
        return None
    lags = (*prefixes[prefix, 4 - taps :].tolist(), last)
    relation = Relation(lags, order).with_sign(stretch)
    if register := linear.register(relation, stretch):
        return linear.noisy(order, stretch) or register  # these taps may be only a multiple
    strength = relation.strength(stretch)
    if order != AS_WRITTEN or last <= DEPTH:  # there is a predictor for each near parity
        return None
    if any(abs(relation.strength(stretch, [lag])) >= strength for lag in lags):
        return None
    return FarParity(relation)


@cache
def _prefixes(taps: int) -> NDArray[np.int16]:
    """Return every choice of all taps but the last, padded in front with a column of zeros."""
    reach = REACHES[taps]
    chosen = np.arange(1, reach, dtype=np.int16)[:, None]
    for _ in range(taps - 2):  # in front of each choice, every lag that is lower than its first
        starts = np.searchsorted(chosen[:, 0], np.arange(1, reach), "right")
        firsts = np.arange(1, reach, dtype=np.int16).repeat(len(chosen) - starts)
        chosen = np.column_stack([firsts, np.concatenate([chosen[at:] for at in starts])])
    padded = np.pad(chosen, ((0, 0), (4 - taps, 0)), constant_values=reach + _LANES + 1)
    return np.ascontiguousarray(padded, np.int16)


@kernel
def _shift(data: Bytes, stop: int, reach: int, shifted: Words) -> None:
    """Give each of the last words a row: the word at each lag, and then zeros."""
    for row in range(len(shifted)):
        for lag in range(shifted.shape[1]):
            back = stop - 8 * (row + 1) - (min(lag, reach) >> 3)
            word = shift_in(word_at(data, back - 8), word_at(data, back), np.uint64(lag & 7))
            shifted[row, lag] = word if lag <= reach else np.uint64(0)


@kernel
def _best(shifted: Words, prefixes: NDArray[np.int16], reach: int) -> tuple[int, int, int]:
    """Return how far from half the best set's misses lie, its prefix, and its last tap."""
    words, width = shifted.shape
    best, best_prefix, best_last = 0, 0, 0
    for prefix in range(len(prefixes)):
        one, two, three = prefixes[prefix, 0], prefixes[prefix, 1], prefixes[prefix, 2]
        for first in range(three + 1, reach + 1, _LANES):
            misses = splat(np.uint64(0), _LANES)
            for row in range(words):
                known = shifted[row, 0] ^ shifted[row, np.uint64(one)]
                known ^= shifted[row, np.uint64(two)] ^ shifted[row, np.uint64(three)]
                misses += popcount(load(shifted, row * width + first, _LANES) ^ known)
            # Unsigned, so one comparison sees both sides.
            if as_mask(misses - (32 * words - best) > 2 * best):
                for index in range(min(_LANES, reach + 1 - first)):
                    distance = abs(np.int64(lane(misses, index)) - 32 * words)
                    if distance > best:
                        best, best_prefix, best_last = distance, prefix, first + index
    return best, best_prefix, best_last
