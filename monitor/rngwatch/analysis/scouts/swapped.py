"""Finds copies of earlier output whose bytes or bits are in another order."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Tally, scratch_tally
from rngwatch.analysis.finding import Effect, Nature
from rngwatch.analysis.history import PAST_BYTES
from rngwatch.analysis.predictors.match import SLOT_BITS, SPREAD
from rngwatch.analysis.scouts.order import WORDS, reordered
from rngwatch.analysis.scouts.rule import BLOCK, OutrightRule, Stretch, rule_columns
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import popcount, word_at

Places = NDArray[np.uint16]

_CHANCE = 2.0**-32
_ORDERS = tuple(WORDS)


class SwappedCopy(OutrightRule):
    """Guesses the start of each word from what followed the word before, in its other order."""

    family = "match"
    nature, effect = Nature.EXACT_REPEAT, Effect.DETERMINED
    sporadic = learns = True
    guessed_bits = 32
    columns = rule_columns(_CHANCE, BLOCK / 8)

    def __init__(self, order: int, offset: int) -> None:
        """Its words start at positions that are `offset` modulo 8."""
        self.key, self.order, self.offset = order, order, offset
        self._places = np.zeros(1 << SLOT_BITS, np.uint16)

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        behind = -self.offset % 8  # so that the last word ends within the block
        start, position = blocks.start - behind, (blocks.position - behind) % PAST_BYTES
        # A word that began before its block is not judged, since a search may have seen its start.
        _count(blocks.data, start, position, self.order, int(behind > 0), self._places, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return "disguised copy", (
            f"the output repeats itself: about {100 * rate:.2g}% of it is a copy of earlier bytes,"
            f" with {WORDS[self.order]}"
        )


def search(stretch: Stretch) -> SwappedCopy | None:
    places = scratch((1 << SLOT_BITS,), np.uint16, "swapped")
    places.fill(0)
    order, at = _find(stretch.data, stretch.start, stretch.size, places)
    return SwappedCopy(order, (stretch.origin + at) % 8) if order else None


@kernel
def _find(data: Bytes, start: int, size: int, places: Places) -> tuple[int, int]:
    """Return an order, and an offset from which three words are a copy in that order."""
    for at in range(start + 8, start + size - 24):
        places[_slot(word_at(data, at - 8))] = at - 8
        word = word_at(data, at)
        for order in _ORDERS:
            key = reordered(word, order)
            there = int(np.int64(places[_slot(key)]))
            if word_at(data, there) == key and _is_copy(data, at, there, order):
                return order, at
    return 0, 0


@inline
def _is_copy(data: Bytes, at: int, there: int, order: int) -> bool:
    """Gross noise, and words that read the same both ways, match by chance."""
    for done in (0, 8, 16):
        word = word_at(data, at + done)
        ones, changes = popcount(word), popcount(word ^ word >> np.uint64(1))
        if not (16 <= ones <= 48 and 16 <= changes <= 48):
            return False
        if not word != reordered(word, order) == word_at(data, there + done):
            return False
    return True


@inline
def _slot(word: np.uint64) -> np.uint64:
    slot: np.uint64 = word * SPREAD >> np.uint64(64 - SLOT_BITS)
    return slot


@kernel
def _count(
    data: Bytes, start: int, position: int, order: int, unjudged: int, places: Places, tally: Tally
) -> None:
    """`places` has, modulo 2¹⁶, the position after each 8 bytes."""
    trials = BLOCK // 8 - unjudged
    for row in range(len(tally)):
        hits = 0
        for done in range(row * BLOCK, (row + 1) * BLOCK, 8):
            for back in range(8, 16):
                places[_slot(word_at(data, start + done - back - 8))] = position + done - back
            there = places[_slot(reordered(word_at(data, start + done - 8), order))]
            distance = max(8, (position + done - there) & (PAST_BYTES - 1))
            guess = reordered(word_at(data, max(0, start + done - distance)), order)
            if done % BLOCK >= 8 * unjudged:
                hits += (guess ^ word_at(data, start + done)) >> np.uint64(32) == 0
        tally[row, EXCESS, 0], tally[row, TRIALS, 0] = hits - _CHANCE * trials, trials
