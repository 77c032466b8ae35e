"""What a predictor is: blocks in, a tally out, and words for what it finds."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Columns, Floats, Tally, divergence
from rngwatch.analysis.finding import Effect, Finding, Measurement, Nature, Size
from rngwatch.analysis.history import History

CRITICAL_ENTROPY = 0.98
CRITICAL_BIAS = 2**-CRITICAL_ENTROPY - 0.5


@dataclass(frozen=True)
class Score:
    """One column's tally over a stretch of the stream."""

    column: int
    excess: float
    trials: float
    nats: float  # of evidence against p₀
    onset_bit: int
    at_bit: int


class Guesser(ABC):
    """Guesses bits or samples from their past alone, or abstains."""

    family: str
    columns: Columns
    nature = Nature.FIXED_RULE
    effect = Effect.OTHER
    sporadic = False
    guessed_bits = 1  # in each trial

    @abstractmethod
    def describe(self, column: int, rate: float) -> tuple[str, str]:
        """A short name for the column, and what it means that it hit at this rate."""

    def criticality(self, score: Score) -> float:
        """Standard errors by which the score puts the min-entropy under `CRITICAL_ENTROPY`."""
        chance, trials = float(self.columns.chance[score.column]), max(score.trials, 1)
        if chance == 0.5:  # where it abstains, it might as well toss a coin
            beyond = abs(score.excess) - CRITICAL_BIAS * (score.at_bit - score.onset_bit)
            return 2 * beyond / math.sqrt(trials)
        # From the likelihood, since rare hits are far from normal.
        rate, critical = chance + score.excess / trials, chance**CRITICAL_ENTROPY
        return math.copysign(math.sqrt(2 * trials * divergence(rate, critical)), rate - critical)

    def min_entropy(self, column: int, rate: float, trials: float) -> Measurement | None:
        """Return the min-entropy that a hit rate shows, if the column guesses every sample."""
        return None

    def effect_of(self, column: int) -> Effect:
        return self.effect

    def ones_a_hit(self, column: int) -> float:
        """Return the most by which one hit too many moves the count of ones."""
        return 0 if self.effect_of(column) is Effect.CORRELATION else max(1, self.guessed_bits / 2)


class Predictor(Guesser):
    """A guesser that tallies block by block. One with a fixed rule takes blocks of any size."""

    block_bytes = LONG_BLOCK
    learns = False  # whether it must see every block, even while it rests

    @abstractmethod
    def tally(self, blocks: Blocks) -> Tally:
        """Return one row for each block. Columns that are not used may hold anything finite."""

    def forget(self) -> None:
        """Drop what was learned."""

    def finding(self, score: Score, history: History) -> Finding:
        """Return what a score that has just crossed says."""
        return explain(self, score)


def explain(predictor: Guesser, score: Score) -> Finding:
    """Return the finding that a score makes."""
    columns, column = predictor.columns, score.column
    chance, bits = float(columns.chance[column]), max(score.at_bit - score.onset_bit, 1)
    rate = min(max(chance + score.excess / max(score.trials, 1), 0), 1)
    touched = score.trials * (1 if chance == 0.5 else predictor.guessed_bits * max(rate, chance))
    return Finding(
        predictor.family,
        *predictor.describe(column, rate),
        onset_bit=score.onset_bit,
        at_bit=score.at_bit,
        nats=score.nats + math.log(columns.share[column]),
        nature=predictor.nature,
        effect=predictor.effect_of(column),
        size=Size(
            divergence=score.trials * float(divergence(rate, chance)) / bits,
            footprint=min(1, touched / bits),
            lean=abs(score.excess) * predictor.ones_a_hit(column) / bits,
        ),
        criticality=predictor.criticality(score),
        sporadic=predictor.sporadic,
        value=int(score.excess > 0),
        min_entropy=predictor.min_entropy(column, rate, score.trials),
    )


def log_likelihood(predictor: Guesser, score: Score, sums: Floats) -> Floats:
    """Return the evidence for the score's hit rate, at each of a column's running sums."""
    chance = predictor.columns.chance[score.column]
    rate = np.clip(chance + score.excess / max(score.trials, 1), chance / 100, 0.99)
    hits = sums[:, EXCESS] + chance * sums[:, TRIALS]
    misses = sums[:, TRIALS] - hits
    walk: Floats = hits * math.log(rate / chance) + misses * math.log((1 - rate) / (1 - chance))
    return walk


def how_often(rate: float, chance: float = 0.5) -> str:
    """Put a hit rate into words, with enough digits to show the difference."""
    digits = max(1, 1 - math.floor(math.log10(100 * abs(rate - chance) + 1e-9)))
    return f"{100 * rate:.{digits}f}% of the time (expected {100 * chance:.3g}%)"
