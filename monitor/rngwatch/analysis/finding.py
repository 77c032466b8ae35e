"""What a detector reports, and what a detector is."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from rngwatch.analysis.history import History


class Nature(Enum):
    """What sort of explanation a finding gives, which decides between rivals."""

    FIXED_SEED = auto()
    KNOWN_GENERATOR = auto()
    MECHANISM = auto()
    EXACT_REPEAT = auto()
    WHOLE_WORD = auto()
    FIXED_RULE = auto()
    LEARNED_RULE = auto()


# A deep or simple explanation is worth more than its evidence, and a vague one less.
_WEIGHTS = {
    Nature.FIXED_SEED: 5.0,
    Nature.KNOWN_GENERATOR: 4.0,
    Nature.MECHANISM: 3.0,
    Nature.EXACT_REPEAT: 2.0,
    Nature.WHOLE_WORD: 1.3,
    Nature.FIXED_RULE: 1.0,
    Nature.LEARNED_RULE: 0.6,
}


class Effect(Enum):
    """What a fault does to the bits, which decides what other findings it can account for."""

    STUCK = auto()
    DETERMINED = auto()  # the output follows from its past: a copy, a register or a program
    BIAS = auto()
    LANE = auto()
    TONE = auto()
    CORRELATION = auto()
    PATTERN = auto()  # a value, a word or a context
    OTHER = auto()


@dataclass(frozen=True)
class Size:
    """How large a fault is, over the stretch in which it was found."""

    divergence: float = math.log(2)  # nats a bit from healthy output
    footprint: float = 1.0  # the share of the bits that it touches
    lean: float = 0.5  # the most by which it can move the share of ones


@dataclass(frozen=True)
class Measurement:
    """A figure and its standard error."""

    value: float
    error: float


@dataclass(frozen=True)
class Finding:
    """Evidence of a fault, with one explanation of it."""

    family: str
    predictor: str
    statement: str  # the alarm's sentence, up to "since about bit …"
    onset_bit: int
    at_bit: int
    nats: float  # how much of the data it explains, less the cost of naming it
    nature: Nature = Nature.FIXED_RULE
    effect: Effect = Effect.OTHER
    size: Size = Size()
    criticality: float = math.inf  # standard errors by which the fault's size exceeds critical
    sporadic: bool = False  # made of single events, which may lie far apart
    distance: int = 0  # if the bits are an exact copy: of those how many bytes before
    past_statement: str = ""  # once the fault is over, if the words then differ
    period_bits: float | None = None  # of a tone
    state_bits: int = 0  # of a register; its multiples fit too, so the shortest is the true one
    scouted: bool = False  # by a search, which looks only now and then
    earliest_bit: int | None = None  # if it may be older than the first bit that a search saw
    value: int = 0  # what is stuck, or the side that a bias is on
    min_entropy: Measurement | None = None  # of raw noise that broke its floor, in bits a sample

    @property
    def may_be_older(self) -> bool:
        return self.earliest_bit is not None

    @property
    def start_bit(self) -> int:
        """The earliest that the fault may have begun."""
        return self.onset_bit if self.earliest_bit is None else self.earliest_bit

    @property
    def weight(self) -> float:
        return _WEIGHTS[self.nature]

    @property
    def merit(self) -> float:
        return self.nats * self.weight

    @property
    def is_outright(self) -> bool:
        """Whether it says that the output can be guessed outright."""
        return self.effect in (Effect.STUCK, Effect.DETERMINED)


class Detector(Protocol):
    """Watches one stream. What it finds must not depend on how the bytes arrived."""

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        """Look at what is new. Whatever finds something then rests until `restart`."""

    def restart(self, history: History, everything: bool) -> None:
        """Start what rests afresh, or else `everything`. Called at the end of a span."""

    def evidence(self) -> list[tuple[str, float]]:
        """Return each family with its evidence, as a share of its threshold."""

    def suspicions(self, history: History) -> list[Finding]:
        """Return what nearly raised an alarm in a stream that has ended. See `suspicion.py`."""
