"""How far a run and its units have come, for the terminal and the live page."""

from typing import get_args

from rngwatch.batch.burnin.results import in_order, reported_reasons
from rngwatch.batch.burnin.tray import Tray
from rngwatch.batch.burnin.unit import Unit
from rngwatch.batch.burnin.verdict import missing_bits, reasons_against
from rngwatch.batch.verdict import Result, Verdict
from rngwatch.status import Standing, UnitState

WORST_FIRST: tuple[UnitState, ...] = get_args(UnitState)
_STATE_OF: dict[Verdict, UnitState] = {
    "fail": "failed",
    "inconclusive": "inconclusive",
    "pass": "passed",
}


def standing_so_far(unit: Unit, tray: Tray) -> Standing:
    if not unit.spoke:
        return Standing("unheard")
    if found := reasons_against(unit, tray, finished=False):
        result = Result(stream=unit.name, bits=unit.bits, reasons=found)
        return Standing("failed" if result.verdict == "fail" else "in doubt", result.reason)
    return Standing("done" if unit.record.complete else "running")


def final_standing(unit: Unit, tray: Tray, finished: bool) -> Standing:
    """Return the verdict that the report gives."""
    result = Result(
        stream=unit.name, bits=unit.bits, reasons=reported_reasons(unit, tray, finished)
    )
    return Standing(_STATE_OF[result.verdict], result.reason if result.reasons else "")


def worst_first(standings: dict[Unit, Standing]) -> list[tuple[Unit, Standing]]:
    rows = [(unit, standings[unit]) for unit in in_order(list(standings))]
    return sorted(rows, key=lambda row: WORST_FIRST.index(row[1].state))


def unit_progress(unit: Unit, tray: Tray) -> float:
    """Return the share that it has given of the bits that a pass takes."""
    return unit.bits / ((unit.bits + missing_bits(unit, tray.plan)) or 1)


def run_progress(tray: Tray) -> float:
    """Return the share of the run that is done: of its time, or of its slowest unit's bits."""
    timed = tray.elapsed / tray.plan.seconds if tray.plan.seconds else 0
    shares = [unit_progress(unit, tray) for unit in _awaited(tray)]
    return min(1, max(timed, min(shares, default=0)))


def seconds_left(tray: Tray) -> float | None:
    """Return the time until the run ends at the present rates, if that is known."""
    ends = [max(0, tray.plan.seconds - tray.elapsed)] if tray.plan.seconds else []
    waits = [seconds_needed(unit, tray) for unit in _awaited(tray)]
    if waits and None not in waits:
        ends.append(max(wait or 0 for wait in waits))
    return min(ends, default=None)


def seconds_needed(unit: Unit, tray: Tray) -> float | None:
    """Return the time until it has given the bits that a pass takes, if its rate is known."""
    missing, rate = missing_bits(unit, tray.plan), unit.record.timing.rate
    return missing / rate if rate else (None if missing else 0)


def _awaited(tray: Tray) -> list[Unit]:
    """Return the units whose bits decide when the run ends."""
    counted = (unit for unit in tray.units if tray.plan.planned_bits(unit.settings.expect))
    return [unit for unit in counted if unit.spoke and not unit.quality_alarms]
