"""Finds a bad line in a word of any width, or a byte that leans in each read."""

import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.predictor import how_often
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Tally, scratch_tally
from rngwatch.analysis.finding import Effect
from rngwatch.analysis.predictors.lane import USUAL_WIDTHS, describe_lane
from rngwatch.analysis.scouts.rule import BLOCK, Rule, Stretch, rule_columns
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import convert, load, popcount, splat, store

Counts = NDArray[np.uint16]

WORD_BITS = np.array([*range(2, 129), *range(136, 513, 8), *range(544, 1025, 32), 2048, 4096, 8192])
READ_BYTES = np.array([*range(2, 1025), 1500, 2048, 4096])
_SHORTEST_FOLD = 256  # values; a narrow width is folded at a multiple first, to fill the vectors
_USUAL_NATS = 1.0  # to name a power of two; another width costs its logarithm
_LANES = 64


class Lane(Rule):
    """Guesses a constant for one bit, or one whole byte, at a place of each `width` bits."""

    family = "lane"
    effect = Effect.LANE

    def __init__(self, width: int, place: int, bits: int, sign: int) -> None:
        self.key = self.width, self.place, self.bits, self.sign = width, place, bits, sign
        self.columns = rule_columns(trials=8 * BLOCK * bits / width)

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        first = (self.place - 8 * blocks.position) % self.width
        _count(blocks.data, 8 * blocks.start, first, self.width, self.bits, self.sign, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        ones = rate if self.sign > 0 else 1 - rate
        if self.bits == 1:
            return describe_lane(self.width, self.place, ones)
        size, place = self.width // 8, self.place // 8
        return f"byte {place} of {size}", (
            f"in byte {place:,} of each {size:,} bytes (0 comes first) a bit is a one"
            f" {how_often(ones)}" + ", as from a source that is unsettled at each read" * (size > 8)
        )


def in_words(stretch: Stretch) -> Lane | None:
    rule = _search(np.unpackbits(stretch.data[stretch.start :]), 1, WORD_BITS, stretch)
    return None if not rule or rule.width in USUAL_WIDTHS else rule  # those have a predictor


def in_reads(stretch: Stretch) -> Lane | None:
    return _search(np.bitwise_count(stretch.data[stretch.start :]), 8, READ_BYTES, stretch)


def _search(ones: Bytes, bits: int, widths: NDArray[np.int64], stretch: Stretch) -> Lane | None:
    """`ones` has the count of ones in each `bits` bits, and then zeros."""
    length = 8 * stretch.size // bits
    counts = scratch((widths[-1] + 2 * _SHORTEST_FOLD,), np.uint16, "folds")
    nats, width, place, sign = _best(ones, length, bits, widths[16 * widths <= length], counts)
    width *= bits
    return Lane(width, (8 * stretch.first + place * bits) % width, bits, sign) if nats > 2 else None


@kernel
def _best(
    ones: Bytes, length: int, bits: int, widths: NDArray[np.int64], counts: Counts
) -> tuple[float, int, int, int]:
    """Return the evidence, less the cost of naming it; the width; the place; and the sign."""
    best = (0.0, 1, 0, 0)
    for index in range(len(widths)):
        width = widths[index]
        period = width * -(-_SHORTEST_FOLD // width)
        _fold(ones, length // period, period, counts)
        trials = bits * (length // period) * (period // width)
        furthest, place = 0, 0
        for lane in range(width):
            surplus = -trials
            for at in range(lane, period, width):
                surplus += 2 * counts[np.uint64(at)]
            if abs(surplus) > abs(furthest):
                furthest, place = surplus, lane
        naming = math.log(width) + (math.log(width) if width & (width - 1) else _USUAL_NATS)
        nats = furthest**2 / (2 * trials) - naming
        if nats > best[0]:
            best = (nats, width, place, 1 if furthest > 0 else -1)
    return best


@inline
def _fold(ones: Bytes, rounds: int, period: int, counts: Counts) -> None:
    for first in range(0, period, _LANES):
        sums = splat(np.uint16(0), _LANES)
        for turn in range(rounds):
            sums += convert(load(ones, turn * period + first, _LANES), np.uint16)
        store(counts, first, sums)


@kernel
def _count(
    data: Bytes, start_bit: int, first: int, width: int, bits: int, sign: int, tally: Tally
) -> None:
    bit = start_bit + first
    for row in range(len(tally)):
        ones = trials = 0
        while bit < start_bit + 8 * BLOCK * (row + 1):
            byte = np.int64(data[np.uint64(bit >> 3)])
            ones += int(popcount(byte) if bits == 8 else byte >> (~bit & 7) & 1)
            trials, bit = trials + bits, bit + width
        tally[row, EXCESS, 0], tally[row, TRIALS, 0] = sign * (ones - trials / 2), trials
