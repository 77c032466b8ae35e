"""The range that counts as healthy for a gauge, from its readings in known-good captures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rngwatch.analysis.cusum.tallies import Floats
from rngwatch.analysis.models.baseline.gauges import CODE_LENGTH, HIGH_TAIL, LOW_TAIL, ONES, Gauge
from rngwatch.analysis.models.baseline.tree import MOST_COST

STANDARD_ERRORS = 6  # of the estimate, that the range covers
PARTS = 16
_WANDERS = 3  # standard deviations of the rate from part to part, beyond chance, that it covers
_LEAST_CODE_VARIANCE = 0.01 / MOST_COST**2
_UNSEEN_EVENTS = 25  # expected, of a kind that a capture could still lack by luck
_PLACES = (ONES, "lane", LOW_TAIL, HIGH_TAIL)  # gauges of where the source stands
_LEAST_GROUPS = 32


@dataclass(frozen=True)
class HealthyRange:
    """A gauge's usual rate and its limits, in hits a trial.

    A long sum's variance is about `variance` × its trials.
    """

    usual: float
    low: float
    high: float
    variance: float
    burst: float  # about how many hits come together: 1 for independent trials, more with memory


@dataclass(frozen=True)
class Reading:
    """One gauge's measurement over one capture."""

    gauge: Gauge
    parts: Floats  # its rate in each of `PARTS` equal parts
    rate: float
    trials: float
    variance: float
    joins: int

    @property
    def unseen(self) -> float:
        """The rate of an event that a capture of this length could lack by luck."""
        return _UNSEEN_EVENTS / self.trials

    @property
    def burst(self) -> float:
        return max(1, self.variance / (self.rate * (1 - self.rate) + self.unseen))

    @property
    def part_error(self) -> float:
        return math.sqrt(self.variance * PARTS / self.trials)

    @property
    def tolerance(self) -> float:
        """The distance from the rate to its limits: for its error, and for how it wandered."""
        error = STANDARD_ERRORS * math.sqrt(self.variance / self.trials)
        wander = math.sqrt(max(self.parts.var() - 2 * self.part_error**2, 0))
        return error + _WANDERS * wander + self.unseen + self.gauge.reach * self.joins / self.trials


def readings(gauges: Sequence[Gauge], hits: Floats, trials: Floats, joins: int) -> list[Reading]:
    """Return each gauge's reading, from counts by [row, gauge] of consecutive stretches."""
    totals, starts = np.maximum(trials.sum(axis=0), 1), np.arange(PARTS) * len(hits) // PARTS
    parts = np.add.reduceat(hits, starts) / np.maximum(np.add.reduceat(trials, starts), 1)
    rates = (hits.sum(axis=0) / totals).clip(0, 1)
    least = np.where(
        [gauge.name == CODE_LENGTH for gauge in gauges], _LEAST_CODE_VARIANCE, rates * (1 - rates)
    )
    measured = _long_run_variance(hits - rates * trials) * len(hits) / totals
    variances = np.maximum(measured, least) + _UNSEEN_EVENTS / totals
    columns = zip(gauges, parts.T, rates.tolist(), totals.tolist(), variances.tolist(), strict=True)
    return [Reading(*column, joins) for column in columns]


def limits(captures: Sequence[Reading], memory: float, optimism: float) -> HealthyRange:
    """Return the healthy range that covers every capture.

    `memory` is for how many trials the source may stay in a rare state that no capture shows, and
    `optimism` how much higher the rate may be on bits that the tree was not trained on.
    """
    unseen = (memory - 1) * max(each.unseen for each in captures)
    usual = np.average([each.rate for each in captures], weights=[each.trials for each in captures])
    figures = (
        usual,
        min(each.rate - each.tolerance for each in captures),
        max(each.rate + each.tolerance for each in captures) + unseen + optimism,
        max(each.variance for each in captures) + memory * unseen,
        max(memory, *(each.burst for each in captures)),
    )
    return HealthyRange(*(float(f"{figure:.5g}") for figure in figures))


def memory_of(measured: Iterable[Reading]) -> float:
    """Return the source's memory, from how long a bit's place in the sample keeps its value.

    Independent samples give 1.
    """
    bursts = [each.burst for each in measured if each.gauge.name.startswith(_PLACES)]
    return max(1, max(bursts) / 2)


def _long_run_variance(rows: Floats) -> Floats:
    """Return one row's variance at the scale where it is largest, so that long memory counts.

    It comes from steps between neighbouring groups, less the two largest. So a change or a glitch
    in the capture stands out, and is not taken for noise.
    """
    largest, size = np.zeros(rows.shape[1]), 1
    while len(rows) >= _LEAST_GROUPS:
        steps = np.sort(np.diff(rows, axis=0) ** 2, axis=0)[:-2]
        largest = np.maximum(largest, steps.mean(axis=0) / (2 * size))
        pairs = len(rows) // 2
        rows, size = rows[: 2 * pairs : 2] + rows[1 : 2 * pairs : 2], 2 * size
    return largest
