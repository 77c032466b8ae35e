"""Guesses the XOR of some earlier bits: the one kind of rule behind three scouts."""

import copy
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Tally, scratch_tally
from rngwatch.analysis.finding import Effect
from rngwatch.analysis.scouts.order import AS_WRITTEN, reordered
from rngwatch.analysis.scouts.rule import BLOCK, Rule, Stretch, rule_columns
from rngwatch.support.jit import Bytes, as_bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import (
    Lanes,
    byteswap,
    load,
    popcount,
    shift_in,
    splat,
    store,
    total,
    view,
    word_at,
)

Words = NDArray[np.uint64]

EVERY_LANE = 2**64 - 1
_BLOCK_WORDS = BLOCK // 8


class Relation(NamedTuple):
    """In the `lanes` of each 64 bits, a bit is the XOR of those at the `lags`, or its opposite."""

    lags: tuple[int, ...]  # ascending
    order: int = AS_WRITTEN
    lanes: int = EVERY_LANE  # a mask, the first bit in the top place
    opposite: bool = False

    @property
    def reach(self) -> int:
        """The bytes before a block that it reads."""
        return self.lags[-1] // 64 * 8 + 16

    def misses(self, blocks: Blocks) -> Words:
        """Return the blocks' words with a one wherever the guess is wrong, or would be."""
        data, start = blocks.data, blocks.start
        if self.order != AS_WRITTEN:
            words = scratch((self.reach // 8 + blocks.count * _BLOCK_WORDS,), np.uint64, "order")
            _reorder(data, start - self.reach, self.order, words)
            data, start = as_bytes(words.view(np.uint8)), self.reach
        misses = scratch((blocks.count * _BLOCK_WORDS,), np.uint64, "misses")
        _compare(data, start, np.array(self.lags), np.uint64(EVERY_LANE * self.opposite), misses)
        return misses

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        _count(self.misses(blocks), np.uint64(self.lanes), tally)
        return tally

    def strength(self, stretch: Stretch, lags: Sequence[int] = ()) -> float:
        """Return its hits less its misses as a share of both; with other `lags`, if given."""
        relation = self._replace(lags=tuple(lags) or self.lags)
        excess, trials = (
            relation.tally(stretch.blocks(relation.reach))[:, :, 0].sum(axis=0).tolist()
        )
        return float(2 * excess / max(trials, 1))

    def with_sign(self, stretch: Stretch) -> "Relation":
        """Return it, or its opposite if that holds more often."""
        return self._replace(opposite=self.opposite != (self.strength(stretch) < 0))


class XorRule(Rule):
    """A bet on a relation."""

    effect = Effect.CORRELATION

    def __init__(self, relation: Relation) -> None:
        self.key = self.relation = relation
        self.reach = relation.reach
        self.columns = rule_columns(trials=_BLOCK_WORDS * relation.lanes.bit_count())

    def tally(self, blocks: Blocks) -> Tally:
        return self.relation.tally(blocks)


def reorder(stretch: Stretch, order: int) -> Stretch:
    """Return the stretch with its bits in another order."""
    if order == AS_WRITTEN:
        return stretch
    ordered, words = copy.copy(stretch), np.empty(len(stretch.data) // 8, np.uint64)
    _reorder(stretch.data, 0, order, words)
    ordered.data = as_bytes(words.view(np.uint8))
    return Stretch(ordered, stretch.first + stretch.size, stretch.size)


def stands_out(deviations: float, candidates: int) -> bool:
    """Return whether the best of so many candidates is beyond what chance usually gives."""
    return deviations > math.sqrt(2 * math.log(candidates))


@kernel
def _reorder(data: Bytes, start: int, order: int, words: Words) -> None:
    for index in range(len(words)):
        words[index] = byteswap(reordered(word_at(data, start + 8 * index), order))


@kernel
def _compare(
    data: Bytes, start: int, lags: NDArray[np.int64], flip: np.uint64, misses: Words
) -> None:
    for index in range(0, len(misses), _BLOCK_WORDS):
        words = _block(data, start + 8 * index) ^ flip
        for tap in range(len(lags)):
            back, places = start + 8 * index - (lags[tap] >> 3), np.uint64(lags[tap] & 7)
            older, newer = _block(data, back - 8), _block(data, back)
            words = words ^ shift_in(older, newer, splat(places, _BLOCK_WORDS))
        store(misses, index, words)


@inline
def _block(data: Bytes, start: int) -> Lanes:
    return byteswap(view(load(data, start, BLOCK), np.uint64))


@kernel
def _count(misses: Words, lanes: np.uint64, tally: Tally) -> None:
    trials = _BLOCK_WORDS * np.int64(popcount(lanes))
    for row in range(len(tally)):
        wrong = np.int64(total(popcount(load(misses, row * _BLOCK_WORDS, _BLOCK_WORDS) & lanes)))
        tally[row, EXCESS, 0], tally[row, TRIALS, 0] = trials / 2 - wrong, trials
