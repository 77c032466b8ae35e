"""A unit's charts: of its bits along their positions, and of its rate along the run's time."""

import math
from collections.abc import Callable

from rngwatch.analysis.alarms.alarm import Cause, causes_of
from rngwatch.batch.report.drawing import Axis, Chart
from rngwatch.batch.report.model import Report, UnitResult
from rngwatch.config.units import scaled

_TIME_UNITS = ((86_400 * 4, 86_400, "d"), (3 * 3600, 3600, "h"), (180, 60, "min"), (0, 1, "s"))


def evidence_chart(unit: UnitResult) -> Chart | None:
    """Return the chart of the evidence, which stays at the threshold for as long as a fault does.

    The evidence itself restarts after an alarm, and the first of two clones gathers none.
    """
    held = [(_shown_from(cause), _end(cause, unit)) for cause in _causes(unit)]
    series: list[tuple[float, float]] = [(bit, 1) for stretch in held for bit in stretch]
    series += [
        (point.time, point.evidence)
        for point in unit.points
        if not any(start <= point.time <= end for start, end in held)
    ]
    up = Axis(0, 1, {0: "0%", 0.5: "50%", 1: "100%"})
    if chart := _along_bits(unit, {"evidence": sorted(series)}, up):
        chart.add_level("threshold", 1)
    return chart


def entropy_chart(unit: UnitResult) -> Chart | None:
    series = {
        name: [(point.time, getattr(point, name)) for point in unit.points]
        for name in ("ctw", "min_entropy")
    }
    values = [y for points in series.values() for _, y in points if not math.isnan(y)]
    low = next((low for low in (0.98, 0.9, 0.8, 0.5) if min(values, default=0) >= low), 0)
    width = unit.figures.entropy.width if unit.figures.entropy else 1
    up = Axis(low, 1, {value: f"{width * value:.2f}" for value in (low, (low + 1) / 2, 1)})
    return _along_bits(unit, series, up)


def rate_chart(report: Report, unit: UnitResult) -> Chart:
    """Return the chart of the rate, which has no line where the unit was silent."""
    top = max([unit.min_rate or 1, *(rate for _, rate in unit.rates)])
    chart = Chart(_time_axis(report.watched or 0), Axis.between(0, 1.15 * top, _count, 3))
    series = [
        (time, rate)
        for time, rate in unit.rates
        if not any(start < time < end for start, end in unit.silences)
    ]
    for start, end in unit.silences:
        series.append(((start + end) / 2, math.nan))
        chart.add_band("silent", start, end)
    chart.add_line("rate", sorted(series))
    if unit.min_rate:
        chart.add_level("threshold", unit.min_rate)
    for gap in report.gaps:
        chart.add_upright("gap", gap.place)
    for seen in unit.alarms:
        if seen.stretch:
            chart.add_pointer("alarm", seen.stretch[0])
            if seen.alarm.predictor == "rate":
                chart.add_band("fault", *seen.stretch)
    return chart


def _causes(unit: UnitResult) -> list[Cause]:
    alarms = (seen.alarm for seen in unit.alarms if seen.alarm.kind == "quality")
    return [cause for alarm in alarms for cause in causes_of(alarm)]


def _shown_from(cause: Cause) -> int:
    """Return the bit from which a fault is proved. A copy is, wherever it was noticed."""
    return cause.onset_bit if cause.predictor == "match" else cause.at_bit


def _end(cause: Cause, unit: UnitResult) -> int:
    return unit.bits if cause.end_bit is None else max(cause.end_bit, _shown_from(cause))


def _along_bits(
    unit: UnitResult, series: dict[str, list[tuple[float, float]]], up: Axis
) -> Chart | None:
    chart = Chart(_in_units(unit.bits, unit.counted_bits, _count), up)
    for style, points in series.items():
        chart.add_line(style, (point for point in points if not math.isnan(point[1])))
    if not chart.paths:
        return None
    for cause in _causes(unit):
        chart.add_band("fault", cause.onset_bit, _end(cause, unit))
        chart.add_pointer("alarm", _shown_from(cause))
    return chart


def _time_axis(seconds: float) -> Axis:
    size, name = next(each[1:] for each in _TIME_UNITS if seconds >= each[0])
    return _in_units(seconds, size, lambda count: f"{count:g} {name}")


def _in_units(end: float, size: int, label: Callable[[float], str]) -> Axis:
    ticks = Axis.between(0, (end or 1) / size, label).ticks
    return Axis(0, end or 1, {size * count: text for count, text in ticks.items()})


def _count(count: float) -> str:
    return scaled(count, "").strip()
