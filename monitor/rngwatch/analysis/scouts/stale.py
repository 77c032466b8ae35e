"""Finds a word that now and then repeats the one a fixed distance before, as from a FIFO."""

import numpy as np

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Tally, scratch_tally
from rngwatch.analysis.finding import Effect, Nature
from rngwatch.analysis.predictors.words import CELL, CELL_CHANCE, four_in_a_row, how_many_words
from rngwatch.analysis.scouts.rule import BLOCK, Rule, Stretch, rule_columns
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.simd import as_mask, load

FURTHEST = 1024  # bytes
_NEAREST = 3  # any nearer is a run, and 4 and 8 have a predictor


class StaleWord(Rule):
    """Guesses, for each cell, that 4 bytes in a row of it equal those a distance before."""

    family = "frame"
    nature, effect = Nature.WHOLE_WORD, Effect.PATTERN
    sporadic = True
    guessed_bits = 32
    columns = rule_columns(CELL_CHANCE, BLOCK / CELL)

    def __init__(self, distance: int) -> None:
        self.key = self.reach = distance

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        _count(blocks.data, blocks.start, self.reach, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return f"word repeated after {8 * self.reach} bits", (
            f"a 32-bit word repeats the one {self.reach:,} bytes before it {how_many_words(rate)}"
        )


def search(stretch: Stretch) -> StaleWord | None:
    distance = _commonest(stretch.data, stretch.start + FURTHEST, stretch.size - FURTHEST)
    return StaleWord(distance) if distance not in (0, 4, 8) else None


@kernel
def _commonest(data: Bytes, start: int, size: int) -> int:
    best, most = 0, 0
    for distance in range(_NEAREST, FURTHEST + 1):
        hits = _hits(data, start, size, distance)
        if hits > most:
            best, most = distance, hits
    return best


@kernel
def _count(data: Bytes, start: int, distance: int, tally: Tally) -> None:
    cells = BLOCK // CELL
    for row in range(len(tally)):
        hits = _hits(data, start + row * BLOCK, BLOCK, distance)
        tally[row, EXCESS, 0], tally[row, TRIALS, 0] = hits - cells * CELL_CHANCE, cells


@inline
def _hits(data: Bytes, start: int, size: int, distance: int) -> int:
    hits = 0
    for at in range(start, start + size, 64):
        runs = four_in_a_row(as_mask(load(data, at, 64) == load(data, at - distance, 64)))
        if runs:
            for cell in range(0, 64, CELL):
                hits += int((runs >> np.uint64(cell)) & np.uint64(0xFFFF) != 0)
    return hits
