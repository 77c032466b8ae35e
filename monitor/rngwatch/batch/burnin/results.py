"""Builds a burn-in's report from its tray."""

import re
import time
from dataclasses import replace

from rngwatch.batch.burnin.plan import CATCH_CHANCE
from rngwatch.batch.burnin.setup import Setup
from rngwatch.batch.burnin.tray import Tray
from rngwatch.batch.burnin.unit import Unit
from rngwatch.batch.burnin.verdict import PauseReason, missing_bits, reasons_against
from rngwatch.batch.report.model import Report, SeenAlarm, UnitResult
from rngwatch.batch.report.wording import duration
from rngwatch.batch.verdict import Reason
from rngwatch.support.text import counted

_INTERRUPTED = Reason(
    "inconclusive", "the run was interrupted, with nothing against this unit so far"
)


def in_order(units: list[Unit]) -> list[Unit]:
    """Return the units sorted as people count: u2 before u10."""
    return sorted(units, key=lambda unit: re.sub(r"\d+", lambda n: n[0].zfill(30), unit.name))


def make_report(setup: Setup, tray: Tray, finished: bool) -> Report:
    """Return the report. The daemon must have stopped."""
    tray.find_twins()
    return Report(
        "burn-in",
        setup.labels,
        tray.stored.started,
        time.time(),
        setup.shown_settings,
        setup.baselines,
        CATCH_CHANCE,
        [_unit_result(unit, tray, finished) for unit in in_order(tray.units)],
        finished,
        tray.elapsed,
        tray.stored.gaps,
    )


def _unit_result(unit: Unit, tray: Tray, finished: bool) -> UnitResult:
    plan, record, expect = tray.plan, unit.record, unit.settings.expect
    found = reasons_against(unit, tray, finished)
    result = UnitResult(
        stream=unit.name,
        bits=unit.bits,
        reasons=found if found or finished else [_INTERRUPTED],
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
    )


def _alarms(unit: Unit, found: list[Reason], tray: Tray) -> list[SeenAlarm]:
    raised = [*unit.quality_alarms, *unit.record.transport.alarms.values()]
    alarms = [SeenAlarm(alarm, when, _place(when, tray)) for alarm, when in raised]
    for reason in found:
        if reason.alarm and isinstance(reason, PauseReason):
            alarms.append(SeenAlarm(reason.alarm, reason.pause.time, reason.pause.start))
        elif reason.alarm and all(reason.alarm != alarm for alarm, _ in raised):
            alarms.append(SeenAlarm(reason.alarm, None, tray.elapsed))
    return sorted(alarms, key=lambda seen: (seen.alarm.kind != "quality", seen.place))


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
    if unit.status and unit.status.progress.assumed_format:
        notes.append(unit.status.progress.assumed_format)
    return notes
