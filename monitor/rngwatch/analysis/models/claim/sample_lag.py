"""A predictor of the sample k back, which catches fast sampling, crosstalk and short cycles."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Tally, scratch_tally
from rngwatch.analysis.models.claim.claimed import Guess
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.claim.sample_guesses import SampleGuesses
from rngwatch.analysis.models.samples.splitter import PAST_SAMPLES, Values
from rngwatch.support.jit import Bytes, kernel
from rngwatch.support.simd import convert, load, pick, select, splat, store

_LAST_LANE = PAST_SAMPLES - 1
_PART = 128  # samples, whose hits fit a lane of 8 bits


class SampleLag(SampleGuesses):
    family = "lag"

    def __init__(self, floor: Floor, share: float) -> None:
        guesses = [
            Guess(f"lag {lag}", f"the sample {lag} before" if lag > 1 else "the last sample")
            for lag in range(1, PAST_SAMPLES + 1)
        ]
        super().__init__(floor, guesses, share)

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, PAST_SAMPLES)
        values, bounds = blocks.shared(self._unpack)
        # A vector holds twice as many bytes.
        narrowest = values.astype(np.uint8) if self.floor.width <= 8 else values
        _count(narrowest, bounds, self.floor.chance, tally)
        return tally


@kernel
def _count(values: Values | Bytes, bounds: NDArray[np.int64], chance: float, tally: Tally) -> None:
    for row in range(len(tally)):
        start, stop, hits = bounds[row], bounds[row + 1], splat(np.float32(0), PAST_SAMPLES)
        for first in range(start, stop, _PART):
            part = splat(values.dtype.type(0), PAST_SAMPLES)
            for index in range(first, min(first + _PART, stop)):
                earlier = load(values, index - PAST_SAMPLES, PAST_SAMPLES)
                part = select(earlier == values[np.uint64(index)], part + 1, part)
            hits += convert(part, np.float32)
        trials = stop - start
        by_lag = pick(hits, _LAST_LANE, -1, PAST_SAMPLES)
        store(tally, (2 * row + EXCESS) * PAST_SAMPLES, by_lag - chance * trials)
        store(tally, (2 * row + TRIALS) * PAST_SAMPLES, splat(np.float32(trials), PAST_SAMPLES))
