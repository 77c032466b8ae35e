"""Evidence that falls short of an alarm, but is too rare for a finite input to pass.

A healthy input shows any of it with a chance under 1 in `ODDS`. Half of that chance goes to what
the detectors would have found under a laxer budget, and half to the tallies of the whole input.
"""

import math
from dataclasses import dataclass

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK
from rngwatch.analysis.cusum.bank import tuning
from rngwatch.analysis.cusum.tallies import Columns, Floats
from rngwatch.analysis.finding import Finding

ODDS = 1e6
_MARGIN = 1.5  # times the least that a fault could take, which is what an alarm usually does


@dataclass(frozen=True)
class Suspicion:
    """A fault that may be there, and about how many more bits would prove it if it goes on."""

    statement: str
    more_bits_needed: int

    @classmethod
    def of(cls, finding: Finding, budget: float) -> "Suspicion":
        """Events that lie far apart are taken to go on at their rate over the whole input."""
        bits = finding.at_bit - (0 if finding.sporadic else finding.onset_bit)
        divergence = finding.size.divergence * (finding.at_bit - finding.onset_bit) / bits
        needed = _MARGIN * math.log(max(budget * divergence, 1)) / divergence
        more = float(f"{max(needed - bits, bits / 4):.2g}")
        return cls(f"{finding.statement}, since about bit {finding.onset_bit:,}", math.ceil(more))


def lax_budget(bits: int) -> float:
    """Return the budget under which so many healthy bits alarm with half that chance."""
    return 2 * ODDS * max(bits, 8 * LONG_BLOCK)


def suspect_columns(columns: Columns, blocks: int, excess: Floats, trials: Floats) -> list[int]:
    """Return the columns whose totals are too rare.

    Each side of a column is one bet from the first bit to the last. It is tuned to the faintest
    fault that so many blocks could show, and so by nothing in the bits themselves.
    """
    with np.errstate(divide="ignore"):
        thresholds = np.log(2 * ODDS * (1 + columns.two_sided) / columns.share)
    suspects = []
    for column in np.flatnonzero(columns.nats(excess, trials) >= thresholds).tolist():
        divergence = thresholds[[column]] / (blocks * columns.trials[column])
        side = int(math.copysign(1, excess[column]))
        gain, cost = tuning(columns.chance[column], side, divergence)
        if gain * excess[column] - cost * trials[column] >= thresholds[column]:
            suspects.append(column)
    return suspects
