"""What a predictor is: blocks of bits in, a tally of hits for each of its guesses out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.detection.finding import FIXED_RULE, Finding
from monitor.detection.history import History
from monitor.scratch import scratch

# tally[block, EXCESS, column] is hits − p₀ × trials, which keeps its precision in long sums.
Tally = NDArray[np.float32]
Floats = NDArray[np.float64]
Shared = TypeVar("Shared")
EXCESS, TRIALS = 0, 1

SHORT_BLOCK, LONG_BLOCK = 32, 2048  # bytes
NARROW, WIDE = 4, 32  # a tally has NARROW columns, or a multiple of WIDE
NARROW_ROW = 2 * NARROW
CRITICAL_ENTROPY = 0.98
CRITICAL_BIAS = 2**-CRITICAL_ENTROPY - 0.5


def scratch_tally(rows: int, stride: int, purpose: str = "") -> Tally:
    return scratch((rows, 2, stride), np.float32, purpose)


class Blocks:
    """`count` blocks of `size` bytes in a history. Sizes are multiples of 8, and may be 0."""

    __slots__ = ("_shared", "count", "data", "joins", "known", "position", "size", "start")

    def __init__(self, history: History, position: int, size: int, count: int) -> None:
        self.data, self.joins = history.data, history.joins
        self.position = position  # in the stream
        self.start = position - history.origin  # in `data`
        self.known = position - history.first  # bytes of the stream that lie before, in `data`
        self.size = size
        self.count = count
        self._shared: dict[object, Any] = {}

    def shared(self, count: Callable[["Blocks"], Shared]) -> Shared:
        """`count(self)`, worked out once for all the predictors that need it."""
        if count not in self._shared:
            self._shared[count] = count(self)
        result: Shared = self._shared[count]
        return result


def cut(history: History, start: int, stop: int, size: int, partial: bool) -> Iterator[Blocks]:
    """The whole blocks between two positions and then, if asked, one of the whole words left."""
    count, rest = divmod(stop - start, size)
    if count:
        yield Blocks(history, start, size, count)
    if partial:
        yield Blocks(history, stop - rest, rest & ~7, 1)


@dataclass(frozen=True, eq=False)
class Columns:
    """The guesses that a predictor tallies side by side. All streams share one such object."""

    chance: Floats  # p₀: the most that a healthy source lets the guess hit
    trials: Floats  # about how many guesses a block holds
    share: Floats  # of the budget; 0 for a column that is not used
    two_sided: bool  # whether too few hits are a fault too
    strongest: float  # nats a block of the strongest fault that gets a CUSUM of its own
    rungs: int  # CUSUMs a side at the lowest level, each for a quarter of the last one's nats

    @classmethod
    def of(
        cls,
        share: float,
        weights: ArrayLike,
        trials: ArrayLike,
        chance: ArrayLike = 0.5,
        two_sided: bool = True,
        strongest: float = 12.0,
        rungs: int = 2,
    ) -> "Columns":
        """Divide `share` between the columns by `weights`, and pad them to a tally's width."""
        weights = np.asarray(weights, float)
        used = len(weights)
        spare = (0, NARROW - used if used <= NARROW else -used % WIDE)
        chance, trials = (np.pad(np.broadcast_to(v, used), spare, "edge") for v in (chance, trials))
        shares = np.pad(share * weights / weights.sum(), spare)
        return cls(chance.astype(float), trials.astype(float), shares, two_sided, strongest, rungs)

    def nats(self, excess: Floats, trials: Floats) -> Floats:
        """ln of how much likelier each column's tally is at its own hit rate than at p₀."""
        chance, count = self.chance, np.maximum(trials, 1e-9)
        if not self.two_sided:
            excess = np.maximum(excess, 0)
        rate = np.clip(chance + excess / count, 1e-15, 1 - 1e-15)
        each = rate * np.log(rate / chance) + (1 - rate) * np.log((1 - rate) / (1 - chance))
        nats: Floats = count * each
        return nats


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
    simplicity = FIXED_RULE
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
        """One row for each block. Columns that are not used may hold anything finite."""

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
        simplicity=predictor.simplicity,
        criticality=predictor.criticality(score),
        sporadic=predictor.sporadic,
    )


def how_often(rate: float, chance: float = 0.5) -> str:
    """With enough digits to show the difference."""
    digits = max(1, 1 - math.floor(math.log10(100 * abs(rate - chance) + 1e-9)))
    return f"{100 * rate:.{digits}f}% of the time (expected {100 * chance:.3g}%)"
