"""A predictor that weighs the samples before each one: sees through hum and oscillation.

Besides the predicted value it guesses windows around it. A floor lets a window of m values hit m
times as often as one, and so many more hits show a loss far sooner.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import Tally
from rngwatch.analysis.finding import Nature
from rngwatch.analysis.models.claim.claimed import Guess
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.claim.sample_guesses import SampleGuesses
from rngwatch.analysis.models.samples.linear_fit import (
    CENTRE,
    FIXED,
    FIXED_TO,
    FLIP,
    TAPS,
    WEIGHTS,
    Singles,
    fit,
)
from rngwatch.analysis.models.samples.splitter import BLOCK_SAMPLES, Samples, Values
from rngwatch.analysis.models.samples.windows import Windows, reaches
from rngwatch.support.jit import inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import lane, load

# It is fitted to so many blocks, at every so many. A young one is fitted whenever they double.
FIT_BLOCKS, REFIT_BLOCKS = 8, 64
_AT_ONCE = 8  # taps, whose weights stay in registers


class Linear(SampleGuesses):
    family = "linear_prediction"
    nature = Nature.LEARNED_RULE

    def __init__(self, floor: Floor, share: float, chances: Sequence[float] = ()) -> None:
        guesses = [_guess(reach) for reach in reaches(floor.width)]
        super().__init__(floor, guesses, share, chances)
        self._windows = Windows.around_zero(floor.width, self.columns.chance)
        self.forget()

    def forget(self) -> None:
        self._seen = 0
        self._recent = np.zeros(FIT_BLOCKS * BLOCK_SAMPLES, np.uint16)
        self._weights = np.zeros(WEIGHTS, np.float32)
        self._weights[0] = 1

    def tally(self, blocks: Blocks) -> Tally:
        values, bounds = blocks.shared(self._unpack)
        errors = scratch(values.shape, np.uint16, "errors")
        _predict_and_learn(
            values,
            bounds,
            self.floor.width,
            self._seen,
            self._recent,
            self._weights,
            scratch((2, TAPS + BLOCK_SAMPLES), np.float32, "prediction"),
            scratch(self._recent.shape, np.float64, "fitted"),
            scratch((TAPS + 2, TAPS + 2), np.float64, "products"),
            errors,
        )
        self._seen += blocks.count
        return self._windows.tally(Samples(errors, bounds))


def _guess(reach: int) -> Guess:
    words = f"a weighted sum of the last {TAPS} samples"
    return Guess(
        "linear prediction", f"{words}, to within {reach}," if reach else words, 2 * reach + 1
    )


@kernel
def _predict_and_learn(
    values: Values,
    bounds: NDArray[np.int64],
    width: int,
    seen: int,
    recent: Values,
    weights: Singles,
    rows: Singles,
    fitted: NDArray[np.float64],
    products: NDArray[np.float64],
    errors: Values,
) -> None:
    """Give each sample's distance from its prediction, modulo 2¹⁶."""
    for row in range(len(bounds) - 1):
        start, stop, age = bounds[row], bounds[row + 1], seen + row
        if age and (age % REFIT_BLOCKS == 0 or age & (age - 1) == 0):
            count = min(age, FIT_BLOCKS) * BLOCK_SAMPLES
            fit(recent[:count], width, fitted[:count], products, weights)
        _predict(values[start - TAPS : stop], width, weights, rows[0], rows[1], errors[start:stop])
        kept, block = recent[age % FIT_BLOCKS * BLOCK_SAMPLES :], values[start:stop]
        for index in range(len(block)):
            kept[index] = block[index]


@inline
def _predict(
    values: Values, width: int, weights: Singles, centred: Singles, sums: Singles, errors: Values
) -> None:
    """Predict all but the first `TAPS` values, each from those before it."""
    flip, centre = np.uint16(weights[FLIP]), weights[CENTRE]
    fixed, fixed_to = np.int32(weights[FIXED]), np.int32(weights[FIXED_TO])
    rounding = np.float32((fixed + 1) / 2 - fixed_to)
    for index in range(len(values)):
        centred[index] = np.float32(np.uint16(values[index] ^ flip)) - centre
    for index in range(len(errors)):
        sums[index] = centre + rounding
    for first in range(0, TAPS, _AT_ONCE):
        _add_taps(centred[TAPS - _AT_ONCE - first :], weights[first:], sums[: len(errors)])
    top, guessed = np.float32((1 << width) - 1), values[TAPS:]
    for index in range(len(errors)):
        guess = np.int32(min(max(sums[index], np.float32(0)), top)) & ~fixed | fixed_to
        errors[index] = (guessed[index] ^ flip) - guess


@inline
def _add_taps(centred: Singles, weights: Singles, sums: Singles) -> None:
    """Add a few weighted samples to each sum."""
    few = load(weights, 0, _AT_ONCE)
    for index in range(np.uint64(len(sums))):
        total = sums[index]
        for tap in range(_AT_ONCE):
            total += centred[index + np.uint64(_AT_ONCE - 1 - tap)] * lane(few, tap)
        sums[index] = total
