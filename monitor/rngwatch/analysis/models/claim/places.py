"""Guesses each bit from its place in a word: sees samples in bits that were given no width."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Nature
from rngwatch.analysis.predictors.grams import count_grams
from rngwatch.analysis.predictors.lane import Lane
from rngwatch.support.jit import kernel

_WIDTHS = (64, 48)  # every usual width of word divides one of them
PLACES = [
    *((f"place of {width}", f"the commoner bit at its place among {width}") for width in _WIDTHS),
    ("place in the byte", "what usually follows the bits before it in its byte"),
]
_FADE = np.float32(1 - 1 / 256)  # a block


class Places(Predictor):
    """The excess of each of `PLACES` over a coin's hits, for `BitGuesses` to judge."""

    family = "lane"
    nature = Nature.LEARNED_RULE
    columns = Columns.of(0, [1] * len(PLACES), 8 * LONG_BLOCK)

    def __init__(self) -> None:
        self._lane = Lane(_WIDTHS)
        self._leads = [np.zeros(cells, np.float32) for cells in (*_WIDTHS, 255)]

    def tally(self, blocks: Blocks) -> Tally:
        lanes, beginnings = self._lane.tally(blocks), scratch_tally(blocks.count, 512, "beginnings")
        _by_beginning(blocks.shared(count_grams).values, beginnings)
        tally = scratch_tally(blocks.count, NARROW)
        for column, (cells, first) in enumerate([(lanes, 0), (lanes, _WIDTHS[0]), (beginnings, 1)]):
            _follow(cells, first, self._leads[column], tally, column)
        return tally

    def forget(self) -> None:
        for leads in self._leads:
            leads.fill(0)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return PLACES[column]


@kernel
def _by_beginning(values: Tally, beginnings: Tally) -> None:
    """Tally a guess of 1 after each beginning of a byte. One of d bits is column 2ᵈ + its value."""
    for row in range(len(values)):
        counts = beginnings[row, 1 - EXCESS]
        for value in range(256):
            counts[256 + value] = values[row, EXCESS, value]
        for node in range(255, 0, -1):
            zeros, ones = counts[2 * node], counts[2 * node + 1]
            counts[node], beginnings[row, EXCESS, node] = zeros + ones, (ones - zeros) / 2


@kernel
def _follow(
    cells: Tally, first: int, leads: NDArray[np.float32], tally: Tally, column: int
) -> None:
    """Guess in each cell the way that it has leaned in the blocks before."""
    for row in range(len(tally)):
        excess = np.float32(0)
        for cell in range(len(leads)):
            lean = cells[row, EXCESS, first + cell]
            excess += np.sign(leads[cell]) * lean
            leads[cell] = leads[cell] * _FADE + lean
        tally[row, EXCESS, column] = excess
