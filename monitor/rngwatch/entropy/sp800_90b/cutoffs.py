"""The cutoffs of the two health tests (section 4.4), and how they fare on a capture."""

from dataclasses import dataclass

import numpy as np

from rngwatch.analysis.predictors.adaptive_proportion import window_samples
from rngwatch.analysis.predictors.repetition_count import repetition_cutoff
from rngwatch.support.binomial import quantile
from rngwatch.support.jit import Bytes


@dataclass(frozen=True)
class Firings:
    """How often each health test fails: once for a run, and once for a window."""

    repetition_count: int
    adaptive_proportion: int


@dataclass(frozen=True)
class Cutoffs:
    """The counts at which the health tests fail."""

    repetition_count: int
    adaptive_proportion: int
    window: int

    @property
    def proportion_delay(self) -> int | None:
        """The most stuck samples before the adaptive proportion test fails, if it can."""
        if self.adaptive_proportion > self.window:
            return None
        return self.window - 1 + self.adaptive_proportion  # stuck just after a window's first

    def firings(self, samples: Bytes) -> Firings:
        changes = np.concatenate([[True], samples[1:] != samples[:-1], [True]])
        runs = np.diff(np.flatnonzero(changes))
        starts = np.arange(0, len(samples), self.window)
        like_first = samples == samples[starts].repeat(self.window)[: len(samples)]
        counts = np.add.reduceat(like_first, starts, dtype=np.int16)
        return Firings(
            int(np.count_nonzero(runs >= self.repetition_count)),
            int(np.count_nonzero(counts >= self.adaptive_proportion)),
        )


def cutoffs_for(min_entropy: float, width: int, alpha: float) -> Cutoffs:
    """Return the cutoffs by the standard's formulas, which are what a laboratory checks.

    >>> cutoffs_for(4.1, 8, 2**-30)
    Cutoffs(repetition_count=9, adaptive_proportion=67, window=512)
    """
    window = window_samples(width)
    proportion = 1 + quantile(window, 2**-min_entropy, alpha)
    return Cutoffs(repetition_cutoff(min_entropy, alpha), proportion, window)
