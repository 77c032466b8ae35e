"""Builds a burn-in's report from its tray."""

import re
import time
from dataclasses import replace

from rngwatch.batch.burnin.plan import CATCH_CHANCE
from rngwatch.batch.burnin.rate import is_untimed
from rngwatch.batch.burnin.setup import Setup
from rngwatch.batch.burnin.timing import MOST_PAUSES, Pause
from rngwatch.batch.burnin.tray import Tray
from rngwatch.batch.burnin.unit import Unit
from rngwatch.batch.burnin.verdict import PauseReason, missing_bits, reasons_against
from rngwatch.batch.report.model import Report, SeenAlarm, Sitting, Stretch, UnitResult
from rngwatch.batch.report.wording import duration
from rngwatch.batch.verdict import Reason
from rngwatch.config.labels import Labels
from rngwatch.support.text import counted

_INTERRUPTED = Reason(
    "inconclusive", "the run was interrupted, with nothing against this unit so far"
)
_UNTIMED = Reason("inconclusive", "the run was interrupted before this unit's rate was timed")


def in_order(units: list[Unit]) -> list[Unit]:
    """Return the units sorted as people count: u2 before u10."""
    return sorted(units, key=lambda unit: re.sub(r"\d+", lambda n: n[0].zfill(30), unit.name))


def make_report(setup: Setup, tray: Tray, finished: bool) -> Report:
    """Return the report. The daemon must have stopped."""
    tray.find_twins()
    return Report(
        "burn-in",
        labels_of_run(setup.labels, tray.stored.sittings),
        tray.stored.started,
        time.time(),
        setup.shown_settings,
        setup.baselines,
        CATCH_CHANCE,
        [_unit_result(unit, tray, finished) for unit in in_order(tray.units)],
        finished,
        tray.elapsed,
        tray.stored.gaps,
        tray.stored.sittings,
    )


def reported_reasons(unit: Unit, tray: Tray, finished: bool) -> list[Reason]:
    """Return what stands against a pass. In an interrupted run something always does."""
    found = reasons_against(unit, tray, finished)
    return found if found or finished else [_UNTIMED if is_untimed(unit) else _INTERRUPTED]


def labels_of_run(latest: Labels, sittings: list[Sitting]) -> Labels:
    """Return the labels with the stations and operators of all sittings."""
    stations = dict.fromkeys(each.station for each in sittings if each.station)
    operators = dict.fromkeys(each.operator for each in sittings if each.operator)
    return replace(
        latest, station=", ".join(stations) or None, operator=", ".join(operators) or None
    )


def _unit_result(unit: Unit, tray: Tray, finished: bool) -> UnitResult:
    plan, record, expect = tray.plan, unit.record, unit.settings.expect
    found = reported_reasons(unit, tray, finished)
    result = UnitResult(
        stream=unit.name,
        bits=unit.bits,
        reasons=found,
        counted_bits=expect.counted_bits,
        catch_chance=CATCH_CHANCE,
        serial=tray.listing.get(record.listed_as or ""),
        alarms=_alarms(unit, found, tray),
        more_bits_needed=missing_bits(unit, plan),
        notes=_notes(unit, tray),
    )
    if not unit.bits:
        return result
    budget = plan.budget(unit.bits, expect)
    sensitivity = expect.sensitivity(unit.weighed_bits, budget, CATCH_CHANCE)
    silence = 0 if record.complete else record.timing.silent_for
    return replace(
        result,
        smallest_bias=sensitivity.smallest_bias,
        smallest_fault=sensitivity.smallest_fault,
        budget=budget,
        rate=record.timing.rate,
        loss=record.transport.loss,
        downtime=record.timing.downtime + silence * (silence >= unit.timeout),
        figures=unit.figures(),
        points=unit.points(),
        rates=unit.curves.rates(record.timing.joined or 0),
        silences=_silences(unit, found),
        min_rate=unit.settings.watch.min_rate,
    )


def _alarms(unit: Unit, found: list[Reason], tray: Tray) -> list[SeenAlarm]:
    """Return the alarms of quality in the order of their bits, and then the rest by time."""
    alarms = [SeenAlarm(alarm, when) for alarm, when in unit.quality_alarms]
    for alarm, when in unit.record.transport.alarms.values():
        alarms.append(SeenAlarm(alarm, when, (_place(when, tray),) * 2))
    for reason in found:
        if not (raised := reason.alarm) or any(raised == seen.alarm for seen in alarms):
            continue
        if isinstance(reason, PauseReason):
            alarms.append(SeenAlarm(raised, reason.pause.time, _stretch(reason.pause)))
        elif raised.kind == "quality":
            alarms.append(SeenAlarm(raised))
        else:
            alarms.append(SeenAlarm(raised, None, _too_slow(unit) or (0, tray.elapsed)))
    return sorted(alarms, key=lambda seen: seen.stretch or (-1, seen.alarm.at_bit))


def _too_slow(unit: Unit) -> Stretch | None:
    """Return the stretch in which it was too slow, unless that was so of its whole run."""
    timing, least = unit.record.timing, unit.settings.watch.min_rate
    if least and timing.rate and timing.rate >= least:
        return unit.curves.slowest(least, timing.joined or 0)
    return None


def _silences(unit: Unit, found: list[Reason]) -> list[Stretch]:
    """Return the pauses that are downtime or a reason, and a long wait for its first data."""
    timing = unit.record.timing
    pauses = [*timing.pauses, *(each.pause for each in found if isinstance(each, PauseReason))]
    if timing.quiet and timing.silent_for >= unit.timeout and not unit.record.complete:
        pauses.append(timing.quiet)
    late = [(0.0, timing.joined)] if timing.joined and timing.joined >= unit.timeout else []
    return sorted({*late, *map(_stretch, pauses)})


def _stretch(pause: Pause) -> Stretch:
    return pause.start, pause.start + pause.seconds


def _place(when: float, tray: Tray) -> float:
    """Return a Unix time on the run's clock, counted back from the end of its sitting."""
    ends = [(gap.resumed, gap.stopped, gap.place) for gap in tray.stored.gaps]
    stopped, place = next(
        (end[1:] for end in ends if when < end[0]), (tray.observed_at, tray.elapsed)
    )
    return max(0, place - max(0, stopped - when))


def _notes(unit: Unit, tray: Tray) -> list[str]:
    notes, timing = [], unit.record.timing
    if tray.listing and not unit.record.listed_as:
        notes.append("It is not on the list of expected units.")
    if 0 < timing.downtime <= tray.plan.settings.max_downtime:
        pauses = counted(len(timing.pauses), "pause")
        notes.append(f"It made {pauses} of {duration(timing.downtime)}, within the allowance.")
    if len(timing.pauses) == MOST_PAUSES:
        notes.append(f"Only its first {MOST_PAUSES} pauses are charted.")
    if unit.status and unit.status.progress.assumed_format:
        notes.append(unit.status.progress.assumed_format)
    return notes
