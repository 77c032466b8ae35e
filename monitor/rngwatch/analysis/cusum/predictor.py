"""What a predictor is: blocks in, a tally out, and words for what it finds."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.tallies import Columns, Tally
from rngwatch.analysis.finding import Finding, Nature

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
    sporadic = False

    @abstractmethod
    def describe(self, column: int, rate: float) -> tuple[str, str]:
        """A short name for the column, and what it means that it hit at this rate."""

    def criticality(self, score: Score) -> float:
        """Standard errors by which the score puts the min-entropy under `CRITICAL_ENTROPY`."""
        chance = float(self.columns.chance[score.column])
        if chance == 0.5:  # where it abstains, it might as well toss a coin
            beyond = abs(score.excess) - CRITICAL_BIAS * (score.at_bit - score.onset_bit)
        else:
            beyond = score.excess - (chance**CRITICAL_ENTROPY - chance) * score.trials
        return float(beyond / math.sqrt(max(score.trials, 1) * chance * (1 - chance)))


class Predictor(Guesser):
    """A guesser that tallies block by block. One with a fixed rule takes blocks of any size."""

    block_bytes = LONG_BLOCK

    @abstractmethod
    def tally(self, blocks: Blocks) -> Tally:
        """Return one row for each block. Columns that are not used may hold anything finite."""

    def forget(self) -> None:
        """Drop what was learned."""


def explain(predictor: Guesser, score: Score) -> Finding:
    columns, column = predictor.columns, score.column
    rate = float(columns.chance[column]) + score.excess / max(score.trials, 1)
    return Finding(
        predictor.family,
        *predictor.describe(column, min(max(rate, 0), 1)),
        onset_bit=score.onset_bit,
        at_bit=score.at_bit,
        nats=score.nats + math.log(columns.share[column]),
        nature=predictor.nature,
        criticality=predictor.criticality(score),
        sporadic=predictor.sporadic,
    )


def how_often(rate: float, chance: float = 0.5) -> str:
    """Put a hit rate into words, with enough digits to show the difference."""
    digits = max(1, 1 - math.floor(math.log10(100 * abs(rate - chance) + 1e-9)))
    return f"{100 * rate:.{digits}f}% of the time (expected {100 * chance:.3g}%)"
