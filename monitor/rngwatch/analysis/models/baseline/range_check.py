"""A predictor that judges a counter's rates against their limits, each on both sides.

A rate's excess over its limit, counted in bursts, is given to the pyramid as that of a rare event
with the same variance. By Bennett's inequality no sum of such bursts has a heavier tail.
"""

import math
from collections.abc import Mapping
from dataclasses import astuple

import numpy as np

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.power import BiasPower
from rngwatch.analysis.cusum.predictor import Predictor, Score
from rngwatch.analysis.cusum.tallies import Columns, Tally
from rngwatch.analysis.models.baseline.gauges import Counter
from rngwatch.analysis.models.baseline.ranges import HealthyRange
from rngwatch.analysis.models.claim.tally_map import TallyMap

_RARE = 2.0**-24
SIDES = UP, DOWN = 1, -1


class RangeCheck(Predictor):
    """A check that one counter's rates stay in their healthy ranges.

    It remembers nothing, so all streams with one baseline can share it.
    """

    def __init__(
        self,
        counter: Counter,
        limits: Mapping[str, HealthyRange],
        share: float,
        is_critical: bool = False,
    ) -> None:
        self.family, self.block_bytes = counter.family, counter.block_bytes
        self._is_critical = is_critical
        self.nature = counter.nature
        self.counter = counter
        # By gauge: the usual rate, its limits, a trial's variance, and the trials a bit.
        self.figures = np.transpose(
            [(*astuple(limits[each.name])[:4], each.coverage) for each in counter.gauges]
        )
        self._sides = [
            (gauge, limits[gauge.name], side) for gauge in counter.gauges for side in SIDES
        ]
        gauges, ranges, sides = zip(*self._sides, strict=True)
        bursts = np.array([each.burst for each in ranges])
        # Each real trial stands for so many trials of the rare event.
        self._stretch = np.array([each.variance for each in ranges]) / bursts**2 / _RARE
        self._weights = np.array(sides) / bursts
        self._edges = np.array(
            [each.high if side == UP else each.low for _, each, side in self._sides]
        )
        trials = self._stretch * [8 * self.block_bytes * gauge.coverage for gauge in gauges]
        self.columns = Columns.of(share, [1] * len(sides), trials, _RARE, two_sided=False)
        self._map = TallyMap(
            [gauge.column for gauge in gauges],
            len(self.columns.share),
            excess_per_excess=self._weights,
            excess_per_trial=self._weights * ([gauge.chance for gauge in gauges] - self._edges),
            excess_per_join=[-gauge.reach for gauge in gauges] / bursts,
            trials_per_trial=self._stretch,
        )

    def tally(self, blocks: Blocks) -> Tally:
        return self._map(self.counter.count(blocks), blocks)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        gauge, limits, _ = self._sides[column]
        seen = self._edges[column] + (rate - _RARE) * self._stretch[column] / self._weights[column]
        return gauge.name, f"the source has changed: {gauge.says(seen, limits.usual)}"

    def criticality(self, score: Score) -> float:
        return math.inf if self._is_critical else -math.inf

    def smallest_change(self, side: int, bits: int, budget: float, chance: float) -> float:
        """Return the least change from the first gauge's usual rate that `bits` would show."""
        column, power = self._power(side, budget, chance)
        stretch = self._stretch[column]
        beyond = power.smallest_bias(round(bits * stretch)) * stretch / abs(self._weights[column])
        return float(abs(self._edges[column] - self._sides[column][1].usual) + beyond)

    def bits_needed(self, side: int, beyond: float, budget: float, chance: float) -> int:
        """Return the bits needed to show that the first gauge's rate is `beyond` its limit."""
        column, power = self._power(side, budget, chance)
        stretch = float(self._stretch[column])
        return math.ceil(power.bits_needed(beyond * abs(self._weights[column]) / stretch) / stretch)

    def _power(self, side: int, budget: float, chance: float) -> tuple[int, BiasPower]:
        column, spread = SIDES.index(side), math.sqrt(_RARE)
        return column, BiasPower(self.columns, 8 * self.block_bytes, budget, chance, column, spread)
