"""The plan's limits, applied to a unit's totals: each one that it breaks is a reason."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.analysis.alarms.case import alarm_for
from rngwatch.analysis.predictors.boots import repeated_boot, twin_finding
from rngwatch.batch.burnin.plan import Plan
from rngwatch.batch.burnin.rate import rate_reasons
from rngwatch.batch.burnin.timing import Pause
from rngwatch.batch.burnin.tray import Tray
from rngwatch.batch.burnin.unit import Unit
from rngwatch.batch.report.wording import duration, percent
from rngwatch.batch.verdict import Reason


@dataclass(frozen=True, kw_only=True)
class PauseReason(Reason):
    """A reason that is one pause, by which the report dates its alarm."""

    pause: Pause


def reasons_against(unit: Unit, tray: Tray, finished: bool) -> list[Reason]:
    """Return what stands against a pass. Length is judged only once `finished`."""
    plan = tray.plan
    if not unit.spoke:
        return [Reason.from_alarm(_silence(0, "never spoke: no data came from it"))]
    found = [*_quality(unit), *_pauses(unit, tray, finished), *_transport(unit, plan)]
    age = tray.observed_at - tray.stored.started
    found += rate_reasons(unit, finished or unit.record.complete, age)
    if not finished:
        return found
    return [*found, *_length(unit, plan)] or [*_last_pause(unit)]


def missing_bits(unit: Unit, plan: Plan) -> int:
    expect = unit.settings.expect
    wanted = max(plan.bits_needed(expect), plan.planned_bits(expect) or 0)
    return max(0, wanted - unit.weighed_bits)


def _quality(unit: Unit) -> Iterator[Reason]:
    if unit.quality_alarms:
        yield Reason.from_alarm(unit.quality_alarms[0][0])
    elif unit.record.twin:
        yield Reason.from_alarm(alarm_for(twin_finding(unit.record.twin, unit.bits)))
    elif unit.record.transport.replayed_from_start:
        phrase = "after a pause it repeated all its messages from the first, as from a fixed seed"
        yield Reason.from_alarm(alarm_for(repeated_boot(0, unit.bits, phrase)))


def _pauses(unit: Unit, tray: Tray, finished: bool) -> Iterator[Reason]:
    timing, allowed = unit.record.timing, tray.plan.settings.max_downtime
    quiet = timing.quiet
    if quiet and not unit.record.complete and quiet.seconds >= unit.timeout:
        if unit.is_recording:
            phrase = "its recording ended before the run did; judge a file with --for-bits"
            yield _paused("inconclusive", phrase, quiet)
            return
        # After the planned end, the tray may have been switched off.
        overtime = max(0, tray.elapsed - (tray.plan.seconds or math.inf))
        beyond = quiet.own_seconds - overtime >= max(unit.timeout, allowed - timing.own_downtime)
        phrase = f"stalled after {duration(quiet.start)}: no data for the last "
        phrase += duration(quiet.seconds) + _whose(quiet.own_seconds >= unit.timeout)
        # Until it is heard after a resume, it may only be slow to boot.
        certain = beyond and (finished or unit.heard_since_resume)
        yield _paused("fail" if certain else "inconclusive", phrase, quiet)
    elif timing.downtime > allowed:
        own = timing.own_downtime > allowed
        longest = max(timing.pauses, key=lambda each: each.own_seconds if own else each.seconds)
        phrase = (
            f"{'stalled' if own else 'was not heard'} for {duration(timing.downtime)} in all,"
            f" where --max-downtime allows {duration(allowed)}{_whose(own)}"
        )
        yield _paused("fail" if own else "inconclusive", phrase, longest)


def _last_pause(unit: Unit) -> Iterator[Reason]:
    """Yield the pause of a unit that has not shown that it lived to the run's end."""
    if not unit.record.complete and (quiet := unit.record.timing.quiet):
        phrase = f"may have stalled: it gave no bits after {duration(quiet.start)}"
        yield _paused("inconclusive", phrase, quiet)


def _whose(own: bool) -> str:
    return "" if own else "; its source was down, or all units fell silent together"


def _paused(verdict: Literal["fail", "inconclusive"], phrase: str, pause: Pause) -> Reason:
    return PauseReason(verdict, phrase, _silence(pause.at_bit, phrase), pause=pause)


def _transport(unit: Unit, plan: Plan) -> Iterator[Reason]:
    transport, allowed = unit.record.transport, plan.settings.max_loss
    if transport.loss > allowed:
        yield Reason(
            "inconclusive",
            f"{percent(transport.loss)} of its messages were lost on the way, where --max-loss"
            f" allows {percent(allowed)}",
        )
    if transport.doubt:
        yield Reason("inconclusive", transport.doubt)


def _length(unit: Unit, plan: Plan) -> Iterator[Reason]:
    joined = unit.record.timing.joined or 0
    timed = plan.planned_bits(unit.settings.expect) is None
    if timed and joined > plan.grace_seconds + plan.settings.max_downtime:
        yield Reason("inconclusive", f"joined late, {duration(joined)} into the run")
    if missing := missing_bits(unit, plan):
        yield Reason("inconclusive", f"too few bits: it needs {missing:,} more")


def _silence(at_bit: int, phrase: str) -> Alarm:
    return Alarm("silence", "critical", "timeout", at_bit, at_bit, phrase)
