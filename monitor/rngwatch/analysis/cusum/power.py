"""How small a bias a run of some length catches, and how long a run a bias takes.

A CUSUM is never below the plain sum from the run's start, so the bias is caught if that sum ends
above the threshold. That errs on the safe side. Its spread is taken as normal, which no alarm
rests on.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rngwatch.analysis.cusum.bank import tunings
from rngwatch.analysis.cusum.tallies import Columns, Floats


@dataclass(frozen=True)
class Sensitivity:
    """What a run without an alarm shows."""

    smallest_bias: float  # that would have been caught, as a difference of two chances
    smallest_fault: str  # the same, as the subject of "… would have been caught"
    more_bits_needed: int  # to have caught the serious fault
    serious_fault: str


class BiasPower:
    """The power of a column that guesses at every bit. `spread` is one hit's deviation."""

    def __init__(
        self,
        columns: Columns,
        block_bits: int,
        budget: float,
        chance: float,
        column: int = 0,
        spread: float = 0.5,
    ) -> None:
        gain, cost, offset = tunings(columns, block_bits)[:, 0, :, column].T
        # The excess of hits that each CUSUM needs is fixed + slope × bits.
        self._fixed: Floats = np.maximum(offset + math.log(budget), 1) / gain
        self._slope: Floats = cost / gain
        self._luck = NormalDist().inv_cdf(chance) * spread  # to be allowed for, per √bits

    def smallest_bias(self, bits: int) -> float:
        """The least |P(1) − ½| that `bits` bits catch with the given chance; ½ if none."""
        if bits <= 0:
            return 0.5
        needed = self._fixed / bits + self._slope + self._luck / math.sqrt(bits)
        return min(float(needed.min()), 0.5)

    def bits_needed(self, bias: float) -> int:
        drift = bias - self._slope
        fixed, drift = self._fixed[drift > 0], drift[drift > 0]
        roots = (self._luck + np.sqrt(self._luck**2 + 4 * drift * fixed)) / (2 * drift)
        return math.ceil(float(roots.min()) ** 2)
