"""A unit's charts along its run."""

import math
from collections.abc import Callable

from rngwatch.batch.report.drawing import Axis, Chart
from rngwatch.batch.report.model import Report, UnitResult
from rngwatch.config.units import scaled

_TIME_UNITS = ((86_400 * 4, 86_400, "d"), (3 * 3600, 3600, "h"), (180, 60, "min"), (0, 1, "s"))


def evidence_chart(report: Report, unit: UnitResult) -> Chart | None:
    """Return the chart of the evidence.

    Evidence restarts after an alarm, so the samples may have missed it at the threshold.
    """
    series = [(point.time, point.evidence) for point in unit.points]
    series += [(seen.place, 1) for seen in unit.alarms if seen.alarm.kind == "quality"]
    up = Axis(0, 1, {0: "0%", 0.5: "50%", 1: "100%"})
    if chart := _chart(report, unit, {"evidence": sorted(series)}, up):
        chart.add_level("threshold", 1)
    return chart


def entropy_chart(report: Report, unit: UnitResult) -> Chart | None:
    series = {
        name: [(point.time, getattr(point, name)) for point in unit.points]
        for name in ("ctw", "min_entropy")
    }
    values = [y for points in series.values() for _, y in points if not math.isnan(y)]
    low = next((low for low in (0.98, 0.9, 0.8, 0.5) if min(values, default=0) >= low), 0)
    width = unit.figures.entropy.width if unit.figures.entropy else 1
    up = Axis(low, 1, {value: f"{width * value:.2f}" for value in (low, (low + 1) / 2, 1)})
    return _chart(report, unit, series, up)


def _chart(
    report: Report, unit: UnitResult, series: dict[str, list[tuple[float, float]]], up: Axis
) -> Chart | None:
    chart = Chart(_bit_axis(unit) if report.watched is None else _time_axis(report.watched), up)
    for style, points in series.items():
        chart.add_line(style, (point for point in points if not math.isnan(point[1])))
    if not chart.paths:
        return None
    for gap in report.gaps:
        chart.add_upright("gap", gap.place)
    for seen in unit.alarms:
        chart.add_pointer("alarm", seen.place)
    return chart


def _bit_axis(unit: UnitResult) -> Axis:
    """Return an axis of bits, which is labelled in the unit that positions are told in."""
    size = unit.counted_bits
    if size == 1:
        return _in_units(unit.bits, 1, lambda bits: scaled(bits, "bit"))
    return _in_units(unit.bits, size, lambda samples: scaled(samples, "").strip())


def _time_axis(seconds: float) -> Axis:
    size, name = next(each[1:] for each in _TIME_UNITS if seconds >= each[0])
    return _in_units(seconds, size, lambda count: f"{count:g} {name}")


def _in_units(end: float, size: int, label: Callable[[float], str]) -> Axis:
    ticks = Axis.between(0, (end or 1) / size, label).ticks
    return Axis(0, end or 1, {size * count: text for count, text in ticks.items()})
