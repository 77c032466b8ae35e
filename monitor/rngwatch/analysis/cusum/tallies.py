"""Tallies: for each block, the hits and trials of a predictor's guesses, side by side."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rngwatch.support.scratch import scratch

# tally[block, EXCESS, column] is hits − p₀ × trials, which keeps its precision in long sums.
Tally = NDArray[np.float32]
Floats = NDArray[np.float64]
EXCESS, TRIALS = 0, 1

NARROW, WIDE = 4, 32  # a tally has NARROW columns, or a multiple of WIDE
NARROW_ROW = 2 * NARROW
LEVELS = 24  # the last sums 4²³ blocks: centuries of any generator


def scratch_tally(rows: int, stride: int, purpose: str = "") -> Tally:
    return scratch((rows, 2, stride), np.float32, purpose)


@dataclass(frozen=True, eq=False)
class Columns:
    """The guesses that a predictor tallies side by side. All streams share one such object."""

    chance: Floats  # p₀: the most that a healthy source lets the guess hit
    trials: Floats  # about how many guesses a block holds
    share: Floats  # of the budget; 0 for a column that is not used
    two_sided: bool  # whether too few hits are a fault too
    strongest: float  # nats a block of the strongest fault that gets a CUSUM of its own
    strengths: int  # CUSUMs a side at the lowest level, each for a quarter of the last one's nats
    levels: int

    @classmethod
    def of(
        cls,
        share: float,
        weights: ArrayLike,
        trials: ArrayLike,
        chance: ArrayLike = 0.5,
        two_sided: bool = True,
        strongest: float = 12.0,
        strengths: int = 2,
        levels: int = LEVELS,
    ) -> "Columns":
        """Divide `share` between the columns by `weights`, and pad them to a tally's width."""
        weights = np.asarray(weights, float)
        used = len(weights)
        spare = (0, NARROW - used if used <= NARROW else -used % WIDE)
        chance, trials = (np.pad(np.broadcast_to(v, used), spare, "edge") for v in (chance, trials))
        shares = np.pad(share * weights / weights.sum(), spare)
        return cls(
            chance.astype(float),
            trials.astype(float),
            shares,
            two_sided,
            strongest,
            strengths,
            levels,
        )

    def nats(self, excess: Floats, trials: Floats) -> Floats:
        """ln of how much likelier each column's tally is at its own hit rate than at p₀."""
        chance, count = self.chance, np.maximum(trials, 1e-9)
        if not self.two_sided:
            excess = np.maximum(excess, 0)
        return count * divergence(chance + excess / count, chance)


def divergence(rate: Floats | float, chance: Floats | float) -> Floats:
    """Return the nats a trial by which hits at this rate lie from hits with this chance."""
    rate = np.minimum(np.maximum(rate, 1e-15), 1 - 1e-15)  # np.clip is slow on one number
    nats: Floats = rate * np.log(rate / chance) + (1 - rate) * np.log((1 - rate) / (1 - chance))
    return np.maximum(nats, 0)
