"""The rates that a baseline of wide samples records.

They show the samples' mean, their spread, their correlation and each of their low bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, WIDE, Tally, scratch_tally
from rngwatch.analysis.finding import Nature
from rngwatch.analysis.models.baseline.gauges import HIGH_TAIL, LOW_TAIL, Counter, Gauge, Leeway
from rngwatch.analysis.models.samples.splitter import Samples, SampleSplitter, Values
from rngwatch.analysis.models.samples.summary import SampleSummary
from rngwatch.analysis.models.samples.windows import Windows, reaches
from rngwatch.analysis.predictors.lane import Lane
from rngwatch.support.jit import inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import Lanes, as_mask, load, low_bits, popcount

# The shares of the samples below each edge: sixteenths, within two ranges of rare values.
QUANTILES = np.linspace(0, 1, 17).clip(0.001, 0.999)
LAGS = WIDE
ECHOES = "bit_echo"  # the family of a counter whose gross changes are critical
_ECHOING_BITS = 4  # a higher one shows in the steps and the histogram
_ECHO_BLOCKS = 4
_WORD = 64  # samples that are compared at once


@dataclass(frozen=True)
class SampleProfile:
    """What a baseline knows of its samples, besides its gauges' rates."""

    summary: SampleSummary
    edges: list[int]  # at the `QUANTILES`, counted from the lowest value
    near_rates: list[float]  # at which the linear predictor's windows hit
    longest_runs: list[int]  # the most samples for which each bit, the lowest first, stood still


def sample_counters(profile: SampleProfile) -> list[Counter]:
    summary = profile.summary
    unpack = SampleSplitter(len(summary.ones))
    counters = [
        _ranges(unpack, profile.edges, summary.flip),
        _steps(unpack),
        _rises(unpack, summary),
    ]
    # The higher bits follow the mean and the spread, and are only watched for sticking.
    if low := [bit for bit in range(unpack.width) if 2 << bit <= summary.noise]:
        counters += [_bits(unpack.width, low), _echoes(unpack, low[:_ECHOING_BITS])]
    return counters


def _ranges(unpack: SampleSplitter, edges: Sequence[int], flip: int) -> Counter:
    """Return the counter of the samples in each range, and in the two tails that show the mean."""
    cuts = [cut - flip for cut in (0, *edges, 1 << unpack.width)]
    ranges = [(low, high - 1) for low, high in pairwise(cuts)]
    tails = {
        LOW_TAIL: (cuts[0], ranges[:2][-1][1]),
        HIGH_TAIL: (ranges[-2:][0][0], cuts[-1] - 1),
    }
    named = {f"values {low} to {high}": (low, high) for low, high in ranges} | tails
    ends = list(named.values())
    gauges = [
        Gauge(
            name,
            column,
            f"{{}} of the samples lie from {low:,} to {high:,}",
            chance=0,
            coverage=1 / unpack.width,
            leeway=Leeway.TAIL if name in tails else Leeway.RANGE,
            values=high - low + 1,
        )
        for column, (name, (low, high)) in enumerate(named.items())
    ]
    windows = Windows(ends, unpack.width, np.zeros(WIDE))
    return Counter(
        "histogram", lambda blocks: windows.tally(blocks.shared(unpack)), unpack.block_bytes, gauges
    )


def _steps(unpack: SampleSplitter) -> Counter:
    gauges = [
        Gauge(
            f"steps within {reach}",
            column,
            f"{{}} of the samples lie within {reach:,} of the one before",
            chance=0,
            coverage=1 / unpack.width,
            reach=1,
            leeway=Leeway.STEPS,
        )
        for column, reach in enumerate(reaches(unpack.width))
    ]
    windows = Windows.around_zero(unpack.width, np.zeros(WIDE))

    def count(blocks: Blocks) -> Tally:
        values, bounds = blocks.shared(unpack)
        steps = scratch(values.shape, np.uint16, "steps")
        np.subtract(values[1:], values[:-1], out=steps[1:])
        return windows.tally(Samples(steps, bounds))

    return Counter("spread", count, unpack.block_bytes, gauges)


def _rises(unpack: SampleSplitter, summary: SampleSummary) -> Counter:
    """Return the counter of correlation. Whether samples rise depends on no offset and no gain."""
    gauges = [
        Gauge(
            f"correlation {lag}",
            lag - 1,
            f"a sample rises or falls as the one {lag} before it did {{}} of the time",
            coverage=1 / unpack.width,
            reach=lag + 1,
            leeway=Leeway.LAG,
        )
        for lag in range(1, LAGS + 1)
    ]
    count = partial(_tally_rises, unpack, summary.flip)
    return Counter("correlation", count, unpack.block_bytes, gauges)


def _bits(width: int, bits: list[int]) -> Counter:
    gauges = [
        Gauge(
            f"bit {bit}",
            width - 1 - bit,
            f"bit {bit} is a one {{}} of the time",
            coverage=1 / width,
        )
        for bit in bits
    ]
    return Counter("lane", Lane((width,)).tally, LONG_BLOCK, gauges, Nature.FIXED_RULE)


def _echoes(unpack: SampleSplitter, bits: list[int]) -> Counter:
    """Return the counter of low bits that follow the sample before: a clock, or crosstalk."""
    width = unpack.width
    gauges = [
        Gauge(
            f"bit {bit} after bit {other}",
            bit * width + other,
            f"bit {bit} equals bit {other} of the sample before {{}} of the time",
            coverage=1 / width,
            reach=1,
        )
        for bit in bits
        for other in range(width)
    ]

    def count(blocks: Blocks) -> Tally:
        return blocks.shared(tally_echoes)

    def tally_echoes(blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, _ECHOING_BITS * width, "echoes")
        planes = scratch((width,), np.uint64, "planes")
        _count_echoes(*blocks.shared(unpack), len(bits), planes, tally)
        return tally

    return Counter(ECHOES, count, _ECHO_BLOCKS * unpack.block_bytes, gauges)


def _tally_rises(unpack: SampleSplitter, flip: int, blocks: Blocks) -> Tally:
    values, bounds = blocks.shared(unpack)
    tally = scratch_tally(blocks.count, LAGS)
    _count_rises(values, bounds, flip, tally)
    return tally


@kernel
def _count_rises(values: Values, bounds: NDArray[np.int64], flip: int, tally: Tally) -> None:
    for row in range(len(tally)):
        start, stop = bounds[row], bounds[row + 1]
        for lag in range(LAGS):
            tally[row, EXCESS, lag], tally[row, TRIALS, lag] = (stop - start) / 2, stop - start
        older = _rising(values, start - LAGS, flip) << np.uint64(_WORD - LAGS)
        for first in range(start, stop, _WORD):
            rises, counted = _rising(values, first, flip), low_bits(stop - first)
            for lag in range(LAGS):
                earlier = rises << np.uint64(lag + 1) | older >> np.uint64(_WORD - 1 - lag)
                tally[row, EXCESS, lag] -= np.float32(popcount((rises ^ earlier) & counted))
            older = rises


@inline
def _rising(values: Values, first: int, flip: int) -> np.uint64:
    """Return which of a word of samples lie above the one before, the first in the lowest place."""
    rises: np.uint64 = as_mask(
        load(values, first, _WORD) ^ flip > load(values, first - 1, _WORD) ^ flip
    )
    return rises


@kernel
def _count_echoes(
    values: Values, bounds: NDArray[np.int64], bits: int, planes: NDArray[np.uint64], tally: Tally
) -> None:
    """`planes` is room for each bit's plane of the samples before."""
    width = len(planes)
    for row in range(len(tally)):
        start, stop = bounds[row], bounds[row + 1]
        for column in range(bits * width):
            tally[row, EXCESS, column] = (stop - start) / 2
            tally[row, TRIALS, column] = stop - start
        for first in range(start, stop, _WORD):
            counted = low_bits(stop - first)
            now, before = load(values, first, _WORD), load(values, first - 1, _WORD)
            for other in range(width):
                planes[other] = _plane(before, other) & counted
            for bit in range(bits):
                plane, excess = _plane(now, bit) & counted, tally[row, EXCESS, bit * width :]
                for other in range(width):
                    excess[other] -= np.float32(popcount(plane ^ planes[other]))


@inline
def _plane(samples: Lanes, bit: int) -> np.uint64:
    """Return one bit of each sample, the first sample's in the lowest place."""
    plane: np.uint64 = as_mask(samples & 1 << bit > 0)
    return plane
