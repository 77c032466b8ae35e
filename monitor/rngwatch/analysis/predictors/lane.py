"""Guesses a constant, only at one position of each word: catches a bad bus line."""

import itertools
import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, how_often
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Effect
from rngwatch.analysis.predictors import shares
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.simd import as_condition, convert, load, pick, select, splat, store, word_at

USUAL_WIDTHS = (64, 48, 32, 24, 16, 12, 8, 6, 4, 3, 2)  # the divisors of 192
_PAIRED_WIDTH = 8  # two lines of a byte-wide bus often fail together
Table = NDArray[np.int64]


@dataclass(frozen=True)
class _Layout:
    """Where each lane lies in a row: the columns and, behind them, each position of the period."""

    columns: Columns
    lanes: list[tuple[int, int]]  # (width, position) of the first columns; pairs come after them
    period: int  # words, after which the positions of every width come round again
    folds: Table  # (target column, width, source column, source width), sources first
    pairs: Table  # (target column, one lane's column, the other's, 1 if alike or −1 if opposite)


class Lane(Predictor):
    family = "lane"
    effect = Effect.LANE

    def __init__(self, widths: tuple[int, ...] = USUAL_WIDTHS, share: float = shares.LANE) -> None:
        self._layout = _layout(widths, share)
        self.columns = self._layout.columns
        self.lanes = self._layout.lanes

    def tally(self, blocks: Blocks) -> Tally:
        layout, width = self._layout, len(self.columns.share)
        tally = scratch_tally(blocks.count, width + 64 * layout.period + 16)
        _count(blocks.data, blocks.start, blocks.size, blocks.position, layout.period, width, tally)
        _combine(tally, layout.folds, layout.pairs)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        if column < len(self.lanes):
            return describe_lane(*self.lanes[column], rate)
        _, one, other, alike = self._layout.pairs[column - len(self.lanes)]
        (width, first), (_, second) = self.lanes[one], self.lanes[other]
        subject = f"positions {first} and {second} of each {width}-bit word (0 comes first)"
        guess = "ones" if alike > 0 else "a one and a zero, in that order,"
        return f"lanes {first} and {second} of {width}", (
            f"{subject} are {guess} {how_often(rate)}, as from two bad bus lines"
        )


def describe_lane(width: int, position: int, ones: float) -> tuple[str, str]:
    return f"lane {position} of {width}", (
        f"position {position} of each {width}-bit word (0 comes first) is a one"
        f" {how_often(ones)}, as from a bad bus line"
    )


@cache
def _layout(widths: tuple[int, ...], share: float) -> _Layout:
    lanes = [(width, position) for width in widths for position in range(width)]
    paired = [column for column, (width, _) in enumerate(lanes) if width == _PAIRED_WIDTH]
    choices = itertools.product(itertools.combinations(paired, 2), (1, -1))
    pairs = [(len(lanes) + index, *two, alike) for index, (two, alike) in enumerate(choices)]
    # Each width has the same share, or four times that if it is a usual size of word.
    weights = [(4 if width in (8, 16, 32, 64) else 1) / width for width, _ in lanes]
    weights += [2 / len(pairs) for _ in pairs]
    coverage = [1 / width for width, _ in lanes] + [2 / _PAIRED_WIDTH for _ in pairs]
    columns = Columns.of(share, weights, 8 * LONG_BLOCK * np.array(coverage))
    period = math.lcm(64, *widths) // 64
    first_column = {64 * period: len(columns.share)}
    folds = []
    for width in widths:
        source = min(wider for wider in first_column if wider % width == 0)
        first_column[width] = lanes.index((width, 0))
        folds.append((first_column[width], width, first_column[source], source))
    return _Layout(columns, lanes, period, np.array(folds), np.array(pairs, int).reshape(-1, 4))


@kernel
def _count(
    data: Bytes, start: int, size: int, position: int, period: int, first: int, tally: Tally
) -> None:
    """The ones at each position of the period. A block holds at most 255 periods."""
    stride = tally.shape[2]
    for row in range(len(tally)):
        for phase in range(period):
            ones, words = splat(np.uint8(0), 64), 0
            for index in range(8 * phase, size, 8 * period):
                ones = select(
                    as_condition(word_at(data, start + row * size + index)), ones + 1, ones
                )
                words += 1
            column = first + 64 * (((position + row * size) // 8 + phase) % period)
            excess = convert(pick(ones, 63, -1, 64), np.float32) - words / 2
            store(tally, (2 * row + EXCESS) * stride + column, excess)
            store(tally, (2 * row + TRIALS) * stride + column, splat(np.float32(words), 64))


@kernel
def _combine(tally: Tally, folds: Table, pairs: Table) -> None:
    for fold in range(len(folds)):
        for half_row in range(2 * len(tally)):
            _fold(tally, half_row * tally.shape[2], folds, fold)
    for row in range(len(tally)):
        for pair in range(len(pairs)):
            target, one = np.uint64(pairs[pair, 0]), np.uint64(pairs[pair, 1])
            other, alike = np.uint64(pairs[pair, 2]), np.float32(pairs[pair, 3])
            tally[row, EXCESS, target] = tally[row, EXCESS, one] + alike * tally[row, EXCESS, other]
            tally[row, TRIALS, target] = tally[row, TRIALS, one] + tally[row, TRIALS, other]


@inline
def _fold(tally: Tally, first: int, folds: Table, fold: int) -> None:
    """Sum a wider word's lanes into a narrower one's. What spills over is overwritten later."""
    target, width = first + folds[fold, 0], folds[fold, 1]
    source, source_width = first + folds[fold, 2], folds[fold, 3]
    for done in range(0, width, 16):
        lanes, part = load(tally, source + done, 16), width
        while part < source_width:
            lanes += load(tally, source + part + done, 16)
            part += width
        store(tally, target + done, lanes)
