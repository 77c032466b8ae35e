"""Guesses a zero, all-ones or repeated word: catches reads that failed or came too soon."""

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK, SHORT_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, how_often
from rngwatch.analysis.cusum.tallies import (
    EXCESS,
    NARROW,
    NARROW_ROW,
    TRIALS,
    Columns,
    Tally,
    scratch_tally,
)
from rngwatch.analysis.finding import Effect, Nature
from rngwatch.analysis.predictors import shares
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.simd import as_mask, load, low_bits, popcount, splat, store

# A stream may be joined at any byte of the device's words. So one trial is a cell of 16 bytes,
# and it hits if 4 bytes in a row, at any of 13 places in it, are as guessed.
CELL = 16
_PLACES = np.uint64(0x1FFF_1FFF_1FFF_1FFF)
CELL_CHANCE = 13 / 2**32
_EVEN_BYTES = np.uint64(0x5555_5555_5555_5555)
_SHORT_CHANCES = np.array([2**-16, 2**-16, 2**-16, 2**-8])


class LongWords(Predictor):
    family = "value"
    effect = Effect.PATTERN
    guessed_bits = 32
    block_bytes = SHORT_BLOCK
    nature = Nature.WHOLE_WORD  # or its halves, which are twice as many, would explain it better
    sporadic = True
    # One hit is worth many nats, so even rare ones are judged at the lowest level.
    columns = Columns.of(
        shares.LONG_WORDS,
        [2, 1, 1, 1],
        SHORT_BLOCK / CELL,
        CELL_CHANCE,
        two_sided=False,
        strongest=24,
        strengths=8,
    )

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        _count_long(blocks.data, blocks.start, blocks.size, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        name, what = [
            ("zero word", "a 32-bit word is all zeros"),
            ("all-ones word", "a 32-bit word is all ones"),
            ("repeated word", "a 32-bit word repeats the one before it"),
            ("word repeated after 64 bits", "a 32-bit word repeats the one 64 bits before it"),
        ][column]
        return name, f"{what} {how_many_words(rate)}"


def how_many_words(rate: float) -> str:
    """Put the share of cells that hit into words."""
    words = 1 / (1 - (1 - max(rate, CELL_CHANCE)) ** (4 / CELL))
    often = f"about once in {words:,.0f} words" if rate < 0.9 else "again and again"
    return f"{often} (expected once in billions)"


class ShortWords(Predictor):
    family = "value"
    effect = Effect.PATTERN
    guessed_bits = 16
    columns = Columns.of(
        shares.SHORT_WORDS,
        [1, 1, 1, 1],
        LONG_BLOCK / np.array([2, 2, 2, 1]),
        _SHORT_CHANCES,
        strongest=24,
        strengths=4,
    )

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        _count_short(blocks.data, blocks.start, blocks.size, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        name, what = [
            ("zero 16-bit word", "a 16-bit word is all zeros"),
            ("all-ones 16-bit word", "a 16-bit word is all ones"),
            ("repeated 16-bit word", "a 16-bit word repeats the one before it"),
            ("repeated byte", "a byte repeats the one before it"),
        ][column]
        return name, f"{what} {how_often(rate, _SHORT_CHANCES[column])}"


@inline
def _bytes_as_guessed(data: Bytes, start: int, back: int, other_back: int) -> tuple[np.uint64, ...]:
    """Masks of 64 bytes: which are zero, are 0xFF, and equal those at two distances back."""
    these = load(data, start, 64)
    return (
        as_mask(these == 0),
        as_mask(these == 255),
        as_mask(these == load(data, start - back, 64)),
        as_mask(these == load(data, start - other_back, 64)),
    )


@inline
def four_in_a_row(mask: np.uint64) -> np.uint64:
    mask &= mask >> np.uint64(1)
    return mask & (mask >> np.uint64(2)) & _PLACES


@kernel
def _count_long(data: Bytes, start: int, size: int, tally: Tally) -> None:
    cells = size // CELL
    for row in range(len(tally)):
        store(tally, NARROW_ROW * row, splat(np.float32(-cells * CELL_CHANCE), NARROW))
        store(tally, NARROW_ROW * row + NARROW, splat(np.float32(cells), NARROW))
    length = len(tally) * cells * CELL  # only a lone block may end in half a cell
    for done in range(0, length, 64):
        zero, ones, again, long_again = _bytes_as_guessed(data, start + done, 4, 8)
        hits = (
            four_in_a_row(zero),
            four_in_a_row(ones),
            four_in_a_row(again),
            four_in_a_row(long_again),
        )
        if hits[0] | hits[1] | hits[2] | hits[3]:
            for cell in range(0, min(64, length - done), CELL):
                for column in range(NARROW):
                    if (hits[column] >> np.uint64(cell)) & np.uint64(0xFFFF):
                        tally[(done + cell) // size, EXCESS, column] += 1


@kernel
def _count_short(data: Bytes, start: int, size: int, tally: Tally) -> None:
    for row in range(len(tally)):
        zeros = all_ones = words_again = bytes_again = np.uint64(0)
        for done in range(0, size, 64):
            zero, ones, word_again, byte_again = _bytes_as_guessed(
                data, start + row * size + done, 2, 1
            )
            inside = low_bits(size - done)
            zeros += _whole_words(zero & inside)
            all_ones += _whole_words(ones & inside)
            words_again += _whole_words(word_again & inside)
            bytes_again += popcount(byte_again & inside)
        hits = (zeros, all_ones, words_again, bytes_again)
        for column in range(NARROW):
            trials = size if column == 3 else size // 2
            tally[row, EXCESS, column] = hits[column] - trials * _SHORT_CHANCES[column]
            tally[row, TRIALS, column] = trials


@inline
def _whole_words(mask: np.uint64) -> np.uint64:
    count: np.uint64 = popcount(mask & (mask >> np.uint64(1)) & _EVEN_BYTES)
    return count
