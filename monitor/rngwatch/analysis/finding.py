"""What a detector reports, and what a detector is."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from rngwatch.analysis.history import History


class Nature(Enum):
    """What sort of explanation a finding gives."""

    EXACT_REPEAT = auto()
    WHOLE_WORD = auto()
    FIXED_RULE = auto()
    LEARNED_RULE = auto()


# Between rival explanations, a simple one is worth more than its evidence, and a vague one less.
_WEIGHTS = {
    Nature.EXACT_REPEAT: 2.0,
    Nature.WHOLE_WORD: 1.3,
    Nature.FIXED_RULE: 1.0,
    Nature.LEARNED_RULE: 0.6,
}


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
    criticality: float = math.inf  # standard errors by which the fault's size exceeds critical
    sporadic: bool = False  # made of single events, which may lie far apart
    period: int = 0  # if the bits are an exact copy: of those how many bytes before

    @property
    def merit(self) -> float:
        return self.nats * _WEIGHTS[self.nature]


class Detector(Protocol):
    """Watches one stream. What it finds must not depend on how the bytes arrived."""

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        """Look at what is new. Whatever finds something then rests until `restart`."""

    def restart(self, history: History) -> None:
        """Forget all evidence. Called at the end of a span."""

    def evidence(self) -> list[tuple[str, float]]:
        """Return each family with its evidence, as a share of its threshold."""
