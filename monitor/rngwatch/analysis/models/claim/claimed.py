"""What every predictor under a claim has in common: its p₀, and how it reports."""

import math
from functools import lru_cache

from rngwatch.analysis.cusum.predictor import Predictor, Score
from rngwatch.analysis.cusum.tallies import Columns


class Claimed(Predictor):
    """A predictor under a claim, which guesses every sample.

    Only too many hits are a fault, and that fault is always critical.
    """

    def __init__(
        self, min_entropy: float, guesses: list[tuple[str, str]], share: float, samples: int
    ) -> None:
        """Make a column for each name and description in `guesses`, with `samples` a block."""
        self._min_entropy, self._guesses = min_entropy, guesses
        self.columns = claimed_columns(min_entropy, len(guesses), share, samples)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        name, guess = self._guesses[column]
        return name, broken_claim(guess, rate, self._min_entropy)

    def criticality(self, score: Score) -> float:
        return math.inf


def broken_claim(guess: str, rate: float, min_entropy: float) -> str:
    seen = abs(math.log2(max(rate, 2**-min_entropy)))
    digits = max(2, 1 - math.floor(math.log10(max(min_entropy - seen, 1e-6))))
    return (
        f"the min-entropy is only {seen:.{digits}f} bits a sample (claimed {min_entropy:g}):"
        f" guessing {guess} is right {100 * rate:.{digits + 2}g}% of the time"
    )


@lru_cache(maxsize=256)
def claimed_columns(min_entropy: float, count: int, share: float, samples: int) -> Columns:
    return Columns.of(
        share, [1] * count, samples, 2**-min_entropy, two_sided=False, strongest=96, strengths=4
    )
