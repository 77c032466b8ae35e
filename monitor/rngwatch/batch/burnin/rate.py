"""Holds a unit to the minimum rate. A rate that is in doubt neither passes nor fails."""

import math
from collections.abc import Iterator

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.batch.burnin.unit import Unit
from rngwatch.batch.verdict import Reason, Verdict
from rngwatch.config.units import scaled
from rngwatch.status import RATE_TIMEOUTS

LEAST_UPTIME = 1.0


def is_untimed(unit: Unit) -> bool:
    """Return whether it is held to a rate, and too little of it has been timed to tell."""
    return bool(unit.settings.watch.min_rate) and unit.record.timing.uptime < LEAST_UPTIME


def rate_reasons(unit: Unit, finished: bool, age: float) -> Iterator[Reason]:
    """Yield what its rate holds against a pass. Until `finished`, its mean may yet recover.

    `age` is the seconds since the run's first start, gaps included.
    """
    timing, least = unit.record.timing, unit.settings.watch.min_rate
    if is_untimed(unit) and finished and unit.bits:
        yield _reason(unit, "inconclusive", "its bits came in too short a time to give a rate")
    if not least or is_untimed(unit):
        return
    mean, lowest = timing.timed_bits / timing.uptime, timing.lowest_rate
    slowest = mean if lowest is None else min(mean, lowest)
    minimum = f"the minimum rate of {_rate(least)}"
    if slowest < least:
        has_slow_stretch = lowest is not None and (
            _at_most(unit, lowest, RATE_TIMEOUTS * unit.timeout) < least
        )
        is_certain = has_slow_stretch or _at_most(unit, mean, timing.uptime) < least
        is_final = finished or has_slow_stretch
        phrase = f"too slow{'' if is_final else ' so far'}: {_rate(slowest)}, below {minimum}"
        if not is_certain:
            phrase += "; the link or a busy machine may be the cause"
        yield _reason(unit, "fail" if is_certain and is_final else "inconclusive", phrase)
    elif not finished:
        return
    elif (usual := unit.curves.usual_rate()) is not None and usual < least:
        phrase = (
            f"its rate is in doubt: {_rate(usual)} for much of the time, below {minimum};"
            " bits that piled up on their way may have raised its mean"
        )
        yield _reason(unit, "inconclusive", phrase)
    elif timing.held_back > timing.uptime / 2 and timing.timed_bits < least * age:
        phrase = "its rate is in doubt: the analysis never caught up with what had piled up"
        yield _reason(unit, "inconclusive", phrase)
    elif timing.timed_bits / (timing.uptime + timing.uptime_error) < least:
        phrase = f"its rate is in doubt: {_rate(mean)} is too near {minimum} for so short a timing"
        yield _reason(unit, "inconclusive", phrase)


def _at_most(unit: Unit, rate: float, seconds: float) -> float:
    """Return the highest rate of the unit's own that could be measured as `rate` over `seconds`."""
    timing, transport = unit.record.timing, unit.record.transport
    share = (1 - transport.loss) * (1 - (timing.uptime_error + timing.held_back) / seconds)
    return rate / share if share > 0 and not transport.doubt else math.inf


def _rate(rate: float) -> str:
    return scaled(rate, "bit/s")


def _reason(unit: Unit, verdict: Verdict, phrase: str) -> Reason:
    return Reason(
        verdict, phrase, Alarm("silence", "warning", "rate", unit.bits, unit.bits, phrase)
    )
