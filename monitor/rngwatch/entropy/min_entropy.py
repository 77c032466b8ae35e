"""Min-entropy from the hit rate of the best predictor."""

import math
from dataclasses import dataclass

from scipy.special import bdtrik, entr

from rngwatch.entropy.figures import Figure

_AS_GOOD = 5e-5


@dataclass(frozen=True)
class Contest:
    """Predictors that each made the same number of guesses, of `width` bits each."""

    hit_rates: dict[str, float]
    guesses: int
    width: int

    def entropy(self, hit_rate: float) -> float:
        """Return the min-entropy in bits per bit that a hit rate shows, at most 1."""
        return math.log2(1 / max(hit_rate, 2.0**-self.width)) / self.width

    def ideal(self, predictors: int) -> float:
        """Return the median min-entropy that the luckiest of so many predictors gives fair bits."""
        # Beyond this many guesses the binomial's quantile loses accuracy, and it is normal anyway.
        guesses, chance = min(self.guesses, 10**9), 2.0**-self.width
        luck = (bdtrik(0.5 ** (1 / predictors), guesses, chance) + 0.5) / guesses - chance
        few_hits = guesses * chance < 0.5
        return 1.0 if few_hits else self.entropy(chance + luck * math.sqrt(guesses / self.guesses))


def binary_entropy(chance: float) -> float:
    return float(entr(chance) + entr(1 - chance)) / math.log(2)


def min_entropy(contests: list[Contest]) -> Figure:
    """Return the lowest figure of any predictor. Of equally good ones, the first is named."""
    entries = [
        (contest.entropy(rate), name, rate, "bits" if contest.width == 1 else "samples")
        for contest in contests
        for name, rate in contest.hit_rates.items()
    ]
    lowest = min(entries)[0]
    value, name, rate, unit = next(entry for entry in entries if entry[0] <= lowest + _AS_GOOD)
    ideal = min(contest.ideal(len(contest.hit_rates)) for contest in contests)
    note = f"the best predictor ({name}) guessed {100 * rate:#.4g}% of the {unit}"
    return Figure(value, ideal, note=note)
