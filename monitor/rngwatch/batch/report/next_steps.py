"""What to do about a unit that did not simply pass."""

from rngwatch.analysis.alarms.alarm import Alarm, causes_of
from rngwatch.analysis.predictors.boots import PREDICTOR as BOOT
from rngwatch.batch.report.model import Report, UnitResult
from rngwatch.batch.verdict import Reason

_LINK = "Check the link and the format settings, and test it again."


def next_step(report: Report, unit: UnitResult) -> str:
    """Return a sentence or two for each kind of reason that decides the verdict."""
    deciding = [each for each in unit.reasons if each.verdict == unit.verdict or each.is_hint]
    return " ".join(dict.fromkeys(_step(report, unit, reason) for reason in deciding))


def _step(report: Report, unit: UnitResult, reason: Reason) -> str:
    alarm = reason.alarm
    if reason.is_hint:
        return "First make sure that it was read rightly."
    if reason.verdict == "pass":
        return "This warning was allowed by --fail-on critical. See whether it grows."
    if alarm and alarm.kind == "quality":
        return _for_quality(alarm, unit.figures.is_raw)
    if alarm and alarm.kind == "silence":
        return _for_silence(alarm, unit, report.finished)
    if not report.finished:
        return "Resume the run."
    if not alarm and unit.more_bits_needed:
        return f"Test it again with at least {unit.bits + unit.more_bits_needed:,} bits."
    if report.command == "check":
        return "Check the file and the format settings, or capture it again."
    return _LINK if alarm or unit.loss else "Test it again, connected for the whole run."


def _for_silence(alarm: Alarm, unit: UnitResult, finished: bool) -> str:
    if alarm.predictor == "rate" and finished and unit.verdict != "fail":
        return "Test it again for longer, on a link and a machine with room to spare."
    if alarm.predictor == "rate":
        return "Check its clock, its supply and the capacity of its link, and test it again."
    if not unit.bits:
        return "Check its power, its cable and the name that it sends under, and test it again."
    if unit.verdict == "fail":
        return "Test it in another slot. If it stalls there too, reject it."
    return "Check the source, and the tray's power and network, and test it again."


def _for_quality(alarm: Alarm, is_raw: bool) -> str:
    cause = causes_of(alarm)[0]
    if cause.predictor == BOOT:
        return "Do not use its output. Check how its firmware is seeded at power-up."
    if cause.predictor == "match" and not cause.distance_bits:
        return (
            "Do not use the output of either. Check that one source was not recorded twice,"
            " and then how both are seeded."
        )
    if cause.predictor == "match":
        return "Do not use its output. Look for a buffer that is sent twice, or a short cycle."
    part = "noise source, amplifier and supply" if is_raw else "hardware and firmware"
    return f"Do not use its output. Check the format settings, and then its {part}."
