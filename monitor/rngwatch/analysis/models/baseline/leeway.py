"""How far beyond its learned range each rate may go before that is a warning.

Where the source gets easier to guess, a rate may move by the drift allowance. Where it does not,
only a gross change counts.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rngwatch.analysis.models.baseline.gauges import Gauge, Leeway
from rngwatch.analysis.models.baseline.ranges import HealthyRange

_GROSS = 0.06  # of one trial's standard deviation: 3 points for a rate near 50%
_GROSS_SHARE = 0.1  # of the code length
_GROSS_SURPRISES = 8  # times its range, which is wide for an oscillator that wanders
_GROSS_ODDS = 10.0  # that a sample lies in a tail: the mean has moved by 1.3 spreads
_STEP_DRIFT = 2.25  # times the allowance, for small steps: the noise may then fall by twice it
_GROSS_FALL = 0.5**0.5  # of small steps: the noise has grown by two fifths
_GROSS_VALUE = 0.6  # times its lowest rate, under which a byte value is being lost


def with_leeway(
    gauges: Sequence[Gauge], learned: Mapping[str, HealthyRange], drift: float
) -> dict[str, HealthyRange]:
    """Return the limits of one counter's gauges. `drift` is in trials' standard deviations."""
    near = [_drifted(gauge, learned[gauge.name], drift) for gauge in gauges]
    ranges = [
        each.high / gauge.values
        for gauge, each in zip(gauges, near, strict=True)
        if gauge.leeway in (Leeway.RANGE, Leeway.RARE_VALUE)
    ]
    leads = [_lead(gauge, each) for gauge, each in zip(gauges, near, strict=True)]
    limits = {}
    for index, (gauge, each) in enumerate(zip(gauges, near, strict=True)):
        low, high = _ends(gauge, each, max(ranges, default=0), max(leads[index // 2 :]))
        limits[gauge.name] = replace(each, low=low, high=high)
    return limits


def _drifted(gauge: Gauge, learned: HealthyRange, drift: float) -> HealthyRange:
    move = drift * (
        learned.usual if gauge.leeway is Leeway.CODE_LENGTH else _deviation(learned.usual)
    )
    if gauge.leeway is Leeway.RARE_VALUE:
        return replace(learned, low=_GROSS_VALUE * learned.low, high=learned.high + move)
    if gauge.leeway is Leeway.SURPRISES:
        move += _GROSS_SURPRISES * (learned.high - learned.usual)
    move *= _STEP_DRIFT if gauge.leeway is Leeway.STEPS else 1
    return replace(learned, low=learned.low - move, high=learned.high + move)


def _ends(gauge: Gauge, near: HealthyRange, densest: float, lead: float) -> tuple[float, float]:
    """`lead` is the most that this lag, a later one or one half as long lies from chance."""
    low, high, chance = near.low, near.high, gauge.chance
    match gauge.leeway:
        case Leeway.TO_CHANCE:
            gross, own = _GROSS * _deviation(near.usual), _lead(gauge, near)
            return max(low - gross, chance - own), min(high + gross, chance + own)
        case Leeway.LAG:  # a frequency that drifts turns each lag's agreement round
            return chance - lead, chance + lead
        case Leeway.RARE_VALUE:
            return low, densest
        case Leeway.CODE_LENGTH:
            return low, high + _GROSS_SHARE * near.usual
        case Leeway.STEPS:
            return min(low, _GROSS_FALL * low), high
        case Leeway.RANGE:
            return -1, densest * gauge.values
        case Leeway.TAIL:
            return -1, _at_odds(high, _GROSS_ODDS)
        case Leeway.SURPRISES:
            return -1, high


def _lead(gauge: Gauge, limits: HealthyRange) -> float:
    return max(limits.high - gauge.chance, gauge.chance - limits.low)


def _deviation(rate: float) -> float:
    return math.sqrt(max(rate * (1 - rate), 0))


def _at_odds(rate: float, times: float) -> float:
    return rate * times / (1 + rate * (times - 1)) if 0 < rate < 1 else rate
