"""What every predictor under a floor has in common: its p₀, and how it reports."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rngwatch.analysis.cusum.predictor import Guesser, Predictor, Score
from rngwatch.analysis.cusum.tallies import Columns
from rngwatch.analysis.finding import Measurement
from rngwatch.analysis.models.claim.floor import Floor

_SURE = 0.9  # a guess of several values that may hit this often proves nothing


class Guess(NamedTuple):
    name: str
    words: str  # what is guessed
    values: int = 1  # how many values count as a hit


class AgainstFloor(Guesser):
    """A guesser for which only too many hits are a fault, and that fault is always critical."""

    floor: Floor

    def criticality(self, score: Score) -> float:
        return math.inf

    def min_entropy(self, column: int, rate: float, trials: float) -> Measurement:
        error = math.sqrt((1 - rate) / max(rate * trials, 1)) / math.log(2)
        return Measurement(self._shown(column, rate), error)

    def broken(self, column: int, rate: float, guess: str) -> str:
        """Return the sentence for a guess that hits too often."""
        seen = self._shown(column, rate)
        digits = max(2, 1 - math.floor(math.log10(max(self.floor.min_entropy - seen, 1e-6))))
        return (
            f"the min-entropy is only {seen:.{digits}f} bits a sample ({self.floor}):"
            f" guessing {guess} is right {100 * rate:.{digits + 2}g}% of the time"
        )

    def _shown(self, column: int, rate: float) -> float:
        lost = math.log2(max(rate / self.columns.chance[column], 1))
        return max(self.floor.min_entropy - lost, 0)


class Claimed(AgainstFloor, Predictor):
    """A predictor under a floor, which guesses every sample."""

    def __init__(
        self,
        floor: Floor,
        guesses: list[Guess],
        share: float,
        samples: int,
        chances: Sequence[float] = (),
    ) -> None:
        """Make a column for each guess, with `samples` a block and the `chances` of the floor."""
        self.floor, self.guesses = floor, guesses
        chances = chances or [guess.values * floor.chance for guess in guesses]
        used = (each.values == 1 or p < _SURE for each, p in zip(guesses, chances, strict=True))
        self.columns = claimed_columns(tuple(chances), tuple(used), share, samples)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        guess = self.guesses[column]
        return guess.name, self.broken(column, rate, guess.words)

    def _shown(self, column: int, rate: float) -> float:
        """A baseline may allow a window less than its values' chances, for their unequal widths."""
        proved = abs(math.log2(max(rate, 1e-9) / self.guesses[column].values))
        return proved if proved < self.floor.min_entropy else super()._shown(column, rate)


@lru_cache(maxsize=256)
def claimed_columns(
    chances: tuple[float, ...], used: tuple[bool, ...], share: float, samples: int
) -> Columns:
    chance = np.where(used, chances, _SURE)
    return Columns.of(share, used, samples, chance, two_sided=False, strongest=96, strengths=4)
