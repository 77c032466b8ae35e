"""Guesses what followed when these few bits last came: catches words that recur, and copies
that are shifted or inverted.

It reads the changes x[n] ⊕ x[n−1], which are fair if the bits are, and alike in an inverted copy.
An anchor is the first change in a 64-bit word to follow eight bits without one. The changes after
it are a key, whose slot in a table guesses those after the key. No two guesses overlap.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, Score, explain
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Effect, Finding, Nature
from rngwatch.analysis.history import PAST_BYTES, SPAN_BYTES, History, bits_before
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.match import repeat_finding
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import (
    Lanes,
    as_mask,
    leading_zeros,
    low_bits,
    prefetch,
    shift_in,
    splat,
    store,
    trailing_zeros,
    words_at,
)

Words = NDArray[np.uint64]
Positions = NDArray[np.int64]

QUIET_BITS, KEY_BITS, GUESS_BITS = 8, 18, 28  # with the anchor they fit in a 64-bit word
_CHANCE = 2.0**-GUESS_BITS
_SEEN_BITS = QUIET_BITS + 2 + KEY_BITS + GUESS_BITS
_FILLED = 1 << GUESS_BITS
_SPACING = 2 ** (QUIET_BITS + 1)  # bits between anchors, about
_LONGEST_WORD = 192  # bits; a longer repeat is a copy
# Words from a set too large to be in sight are caught while far fewer guesses hit than this.
_REPLAY_RATE = 1 / 32
_MEASURED = 1024  # bits on each side, to tell which it is


class ShortRepeat(Predictor):
    """Its table is one stream's part of the memory that all share, and shrinks as they grow."""

    family = "short_repeat"
    nature, effect = Nature.EXACT_REPEAT, Effect.DETERMINED
    sporadic = learns = True
    guessed_bits = GUESS_BITS
    columns = Columns.of(
        shares.SHORT_REPEAT,
        [1],
        8 * LONG_BLOCK / _SPACING,
        _CHANCE,
        two_sided=False,
        strongest=24,
        strengths=8,
    )

    def __init__(self, shared: SharedRepeats | None = None) -> None:
        self._shared = shared
        self._table = np.zeros(0, np.uint32)
        self._free_bit = 0  # from where an anchor's guess would not overlap the last
        self._hits = [0]  # the anchors of the latest hits

    def tally(self, blocks: Blocks) -> Tally:
        slots = self._shared.short_slots if self._shared else 1 << KEY_BITS
        if len(self._table) != slots:
            self._table = np.resize(self._table, slots).copy()  # or it would keep the larger one
        # A word behind, so that each guess ends within the block.
        anchors, changes = _anchors(blocks.data, blocks.start - 8, blocks.count * blocks.size)
        anchors += 8 * (blocks.position - blocks.start)
        tally = scratch_tally(blocks.count, NARROW)
        first_bit, block_bits = 8 * (blocks.position - 8), max(8 * blocks.size, 1)
        self._free_bit, hits = _guess(
            anchors, changes, self._free_bit, first_bit, block_bits, self._table, tally
        )
        if hits:
            self._hits = [self._hits[-1], *anchors[:hits].tolist()]
        return tally

    def criticality(self, score: Score) -> float:
        return math.inf

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return "short repeat", (
            f"words recur, as from a small set of values or seeds: at about 1 in"
            f" {1 / max(rate, _CHANCE):,.0f} places, the next {_SEEN_BITS} bits have come before"
        )

    def finding(self, score: Score, history: History) -> Finding:
        """Tell words that recur from a copy, by how far the last hit's repeat reaches."""
        # Words may have come from a small set long before two were the same.
        finding = replace(explain(self, score), earliest_bit=0)
        anchor = max((hit for hit in self._hits if hit < score.at_bit - 64), default=0)
        if anchor < 8 * history.first or not (earlier := _earlier(history, anchor)):
            return finding if score.excess < _REPLAY_RATE * score.trials else self._far_copy(score)
        before, after, inverted = _extent(history, anchor, earlier, score.at_bit)
        if before + after <= _LONGEST_WORD:
            return finding
        start, distance = anchor - before, anchor - earlier
        ways = ["inverted"] * inverted + [f"shifted by {distance % 8} bits"] * bool(distance % 8)
        statement = (
            f"the output repeats itself: the bits from about bit {start:,} are a copy of those"
            f" {distance:,} bits earlier{', ' * bool(ways)}{' and '.join(ways)}"
        )
        copy = repeat_finding(statement, start, score.at_bit, before + after)
        return replace(copy, family=self.family, predictor="disguised copy" if ways else "match")

    def _far_copy(self, score: Score) -> Finding:
        statement = "the output repeats itself: the bits are a copy of others that came long before"
        copy = repeat_finding(statement, score.onset_bit, score.at_bit, _SEEN_BITS)
        return replace(copy, family=self.family, predictor="disguised copy")


def _anchors(data: Bytes, start: int, size: int) -> tuple[Positions, Words]:
    """Return each anchor's bit in `data`, and the changes of its key and guess."""
    most = (SPAN_BYTES + PAST_BYTES) // 8
    anchors, changes = scratch((most,), np.int64, "short"), scratch((most,), np.uint64, "short")
    count = _find_anchors(data, start, size, scratch((64,), np.uint64, "marks"), anchors, changes)
    return anchors[:count], changes[:count]


def _earlier(history: History, anchor: int) -> int:
    """Return the latest anchor in sight that has the same key and guess as this one, or 0."""
    first = history.first - history.origin
    anchors, changes = _anchors(history.data, first, (anchor // 64 + 1) * 8 - history.first)
    alike = anchors[:-1][changes[:-1] == changes[-1]] if len(anchors) else anchors
    return int(alike[-1]) + 8 * history.origin if len(alike) else 0


def _extent(history: History, anchor: int, earlier: int, at_bit: int) -> tuple[int, int, bool]:
    """Return for how many bits two places agree before and after them, and if one is inverted."""
    before, after = min(_MEASURED, earlier - 8 * history.first), min(_MEASURED, at_bit - anchor)

    def bits(middle: int) -> Bytes:
        packed = history.between((middle - before) // 8, (middle + after + 7) // 8)
        return np.unpackbits(packed)[(middle - before) % 8 :][: before + after]

    differences = bits(anchor) ^ bits(earlier)
    changed = differences != differences[before]
    back, forth = (
        int(np.append(part, True).argmax()) for part in (changed[:before][::-1], changed[before:])
    )
    return back, forth, bool(differences[before])


@kernel
def _find_anchors(
    data: Bytes, start: int, size: int, marks: Words, anchors: Positions, changes: Words
) -> int:
    count = 0
    for first in range(start, start + size, 512):
        unmarked = np.uint64(0)
        for word in range(0, 64, 8):
            eight = _anchor_marks(data, first + 8 * word)
            store(marks, word, eight)
            unmarked |= as_mask(eight == 0) << np.uint64(word)
        marked = ~unmarked & low_bits((start + size - first) // 8)
        while marked:
            word = int(np.int64(trailing_zeros(marked)))
            marked &= marked - np.uint64(1)
            anchor = 8 * first + int(64 * word + np.int64(leading_zeros(marks[word])))
            bits = bits_before(data, anchor + 1 + KEY_BITS + GUESS_BITS)
            anchors[count] = anchor
            changes[count] = (bits ^ bits >> np.uint64(1)) & low_bits(KEY_BITS + GUESS_BITS)
            count += 1
    return count


@inline
def _anchor_marks(data: Bytes, start: int) -> Lanes:
    """Return 8 words, with a one at each change that follows `QUIET_BITS` without any."""
    words, older = words_at(data, start), words_at(data, start - 8)
    changes, older_changes = words ^ _after(older, words, 1), older ^ older >> 1
    lately, older_lately = changes, older_changes
    for places in (1, 2, 4):
        lately, older_lately = (
            lately | _after(older_lately, lately, places),
            older_lately | older_lately >> places,
        )
    return changes & (_after(older_lately, lately, 1) ^ ~np.uint64(0))


@inline
def _after(older: Lanes, newer: Lanes, places: int) -> Lanes:
    return shift_in(older, newer, splat(np.uint64(places), 8))


@kernel
def _guess(
    anchors: Positions,
    changes: Words,
    free_bit: int,
    first_bit: int,
    block_bits: int,
    table: NDArray[np.uint32],
    tally: Tally,
) -> tuple[int, int]:
    """Return the new `free_bit`, and the number of hits, whose anchors are left in front."""
    slots, index, all_hits = np.uint64(len(table) - 1), 0, 0
    for row in range(len(tally)):
        hits = trials = 0
        while index < len(anchors) and anchors[index] < first_bit + (row + 1) * block_bits:
            prefetch(
                table, changes[min(index + 16, len(anchors) - 1)] >> np.uint64(GUESS_BITS) & slots
            )
            slot = changes[index] >> np.uint64(GUESS_BITS) & slots
            seen = np.uint32(changes[index] & np.uint64(_FILLED - 1) | np.uint64(_FILLED))
            if anchors[index] >= free_bit:
                free_bit, trials = anchors[index] + GUESS_BITS, trials + 1
                if table[slot] == seen:
                    anchors[all_hits + hits], hits = anchors[index], hits + 1
                table[slot] = seen
            index += 1
        tally[row, EXCESS, 0], tally[row, TRIALS, 0] = hits - trials * _CHANCE, trials
        all_hits += hits
    return free_bit, all_hits
