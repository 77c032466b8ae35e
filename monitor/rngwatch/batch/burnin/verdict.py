"""A unit's verdict and its reason. It passes only if there is nothing to say against it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rngwatch.analysis.alarms.alarm import Alarm, Severity
from rngwatch.analysis.alarms.diagnosis import alarm_for
from rngwatch.analysis.predictors.boots import repeated_boot, twin_finding
from rngwatch.batch.burnin.attendance import Pause
from rngwatch.batch.burnin.plan import Plan
from rngwatch.batch.burnin.tray import Tray
from rngwatch.batch.burnin.unit import Unit
from rngwatch.batch.check import Verdict
from rngwatch.batch.report.wording import duration, percent, sentence
from rngwatch.config.units import scaled

_LEAST_LAST_PAUSE = 2.0
_UNUSUAL_WAITS = 10


class Objection(NamedTuple):
    verdict: Verdict
    phrase: str
    alarm: Alarm | None = None  # unless the daemon has raised one for it
    pause: Pause | None = None


def decide(objections: list[Objection], finished: bool) -> tuple[Verdict, str]:
    for verdict in ("fail", "inconclusive"):
        if phrases := [each.phrase for each in objections if each.verdict == verdict]:
            return verdict, " ".join(map(sentence, phrases))
    if not finished:
        return "inconclusive", "The run was interrupted, with nothing against this unit so far."
    return "pass", "No fault found."


def objections(unit: Unit, tray: Tray, finished: bool) -> list[Objection]:
    plan = tray.plan
    if not unit.spoke:
        phrase = "never spoke: no data came from it"
        return [Objection("inconclusive", phrase, _silence("timeout", 0, phrase))]
    found = [*_quality(unit), *_pauses(unit, plan, finished), *_delivery(unit, plan)]
    return found + (
        [*_last_pause(unit, tray), *_rate(unit), *_length(unit, plan)] if finished else []
    )


def missing_bits(unit: Unit, plan: Plan) -> int:
    expect = unit.settings.expect
    wanted = max(plan.bits_needed(expect), plan.planned_bits(expect) or 0)
    return max(0, wanted - unit.weighed_bits)


def _quality(unit: Unit) -> Iterator[Objection]:
    if unit.quality_alarms:
        yield Objection("fail", unit.quality_alarms[0][0].summary)
    elif unit.record.twin:
        finding = twin_finding(unit.record.twin, unit.bits)
        yield Objection("fail", finding.statement, alarm_for(finding))
    elif unit.record.delivery.replayed_from_start:
        phrase = "after a pause it repeated all its messages from the first, as from a fixed seed"
        yield Objection("fail", phrase, alarm_for(repeated_boot(0, unit.bits, phrase)))


def _pauses(unit: Unit, plan: Plan, finished: bool) -> Iterator[Objection]:
    attendance, allowed = unit.record.attendance, plan.settings.max_downtime
    quiet = attendance.quiet
    if quiet and not unit.record.complete and quiet.seconds >= unit.timeout:
        if unit.is_recording:
            phrase = "its recording ended before the run did; judge a file with --for-bits"
            yield _paused("inconclusive", phrase, quiet)
            return
        beyond = quiet.own_seconds >= max(unit.timeout, allowed - attendance.own_downtime)
        phrase = f"stalled after {duration(quiet.start)}: no data for the last "
        phrase += duration(quiet.seconds) + _whose(quiet.own_seconds >= unit.timeout)
        # Until it is heard after a resume, it may only be slow to boot.
        certain = beyond and (finished or unit.heard_since_resume)
        yield _paused("fail" if certain else "inconclusive", phrase, quiet)
    elif attendance.downtime > allowed:
        own = attendance.own_downtime > allowed
        longest = max(attendance.pauses, key=lambda each: each.own_seconds if own else each.seconds)
        phrase = (
            f"{'stalled' if own else 'was not heard'} for {duration(attendance.downtime)} in all,"
            f" where --max-downtime allows {duration(allowed)}{_whose(own)}"
        )
        yield _paused("fail" if own else "inconclusive", phrase, longest)


def _last_pause(unit: Unit, tray: Tray) -> Iterator[Objection]:
    """Too short for a stall so far, but the run ended before that could be told."""
    attendance = unit.record.attendance
    quiet, unusual = attendance.quiet, _UNUSUAL_WAITS * attendance.longest_wait
    if not quiet or unit.record.complete or not quiet.seconds < unit.timeout < math.inf:
        return
    if quiet.seconds - tray.silent_for >= max(_LEAST_LAST_PAUSE, unusual):
        phrase = f"may have stalled: it fell silent {duration(quiet.seconds)} before the end"
        yield _paused("inconclusive", phrase, quiet)


def _whose(own: bool) -> str:
    return "" if own else "; its source was down, or all units fell silent together"


def _paused(verdict: Verdict, phrase: str, pause: Pause) -> Objection:
    return Objection(verdict, phrase, _silence("timeout", pause.at_bit, phrase), pause)


def _delivery(unit: Unit, plan: Plan) -> Iterator[Objection]:
    delivery, allowed = unit.record.delivery, plan.settings.max_loss
    if delivery.loss > allowed:
        yield Objection(
            "inconclusive",
            f"{percent(delivery.loss)} of its messages were lost on the way, where --max-loss"
            f" allows {percent(allowed)}",
        )
    if delivery.doubt:
        yield Objection("inconclusive", delivery.doubt)


def _rate(unit: Unit) -> Iterator[Objection]:
    attendance, delivery = unit.record.attendance, unit.record.delivery
    least = unit.settings.watch.min_rate
    rates = [rate for rate in (attendance.rate, attendance.lowest_rate) if rate is not None]
    if least and rates and min(rates) < least:
        phrase = (
            f"too slow: {scaled(min(rates), 'bit/s')}, below the minimum rate of"
            f" {scaled(least, 'bit/s')}"
        )
        explained = delivery.doubt or min(rates) >= least * (1 - delivery.loss)
        alarm = _silence("rate", unit.bits, phrase)
        yield Objection("inconclusive" if explained else "fail", phrase, alarm)


def _length(unit: Unit, plan: Plan) -> Iterator[Objection]:
    joined = unit.record.attendance.joined or 0
    timed = plan.planned_bits(unit.settings.expect) is None
    if timed and joined > plan.grace_seconds + plan.settings.max_downtime:
        yield Objection("inconclusive", f"joined late, {duration(joined)} into the run")
    if missing := missing_bits(unit, plan):
        yield Objection("inconclusive", f"too few bits: it needs {missing:,} more")


def _silence(predictor: str, at_bit: int, phrase: str) -> Alarm:
    severity: Severity = "critical" if predictor == "timeout" else "warning"
    return Alarm("silence", severity, predictor, at_bit, at_bit, phrase)
