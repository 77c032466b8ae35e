"""Where the marks of a chart go. The page's template draws them as SVG."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from rngwatch.batch.report.model import Report, UnitResult
from rngwatch.config.units import scaled

WIDTH, HEIGHT = 340, 104
LEFT, RIGHT, TOP, BOTTOM = 36, 328, 8, 86

Tick = tuple[float, str]
_TIME_UNITS = ((86_400 * 4, 86_400, "d"), (3 * 3600, 3600, "h"), (180, 60, "min"), (0, 1, "s"))


@dataclass(frozen=True)
class Line:
    name: str
    path: str
    last: tuple[float, float]


@dataclass(frozen=True)
class Chart:
    lines: list[Line]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    alarms: list[float]
    gaps: list[float]
    threshold: float | None = None


def evidence_chart(report: Report, unit: UnitResult) -> Chart | None:
    """Return the chart of the evidence.

    Evidence restarts after an alarm, so the samples may have missed it at the threshold.
    """
    series = [(point.time, min(point.evidence, 1)) for point in unit.points]
    series += [(seen.place, 1) for seen in unit.alarms if seen.alarm.kind == "quality"]
    return _chart(report, unit, {"evidence": sorted(series)}, (0, 1), "{:.0%}".format, 1)


def entropy_chart(report: Report, unit: UnitResult) -> Chart | None:
    series = {
        name: [(point.time, getattr(point, name)) for point in unit.points]
        for name in ("ctw", "min_entropy")
    }
    values = [y for points in series.values() for _, y in points if not math.isnan(y)]
    low = next((low for low in (0.98, 0.9, 0.8, 0.5) if min(values, default=0) >= low), 0)
    return _chart(report, unit, series, (low, 1), "{:.2f}".format)


def _chart(
    report: Report,
    unit: UnitResult,
    series: dict[str, list[tuple[float, float]]],
    limits: tuple[float, float],
    label: Callable[[float], str],
    threshold: float | None = None,
) -> Chart | None:
    end = (unit.bits if report.watched is None else report.watched) or 1
    low, high = limits

    def x(place: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * min(place / end, 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (min(value, high) - low) / (high - low), 1)

    lines = []
    for name, points in series.items():
        if known := [(x(place), y(value)) for place, value in points if not math.isnan(value)]:
            lines.append(Line(name, " ".join(f"{a:g},{b:g}" for a, b in known), known[-1]))
    if not lines:
        return None
    return Chart(
        lines,
        [(x(place), text) for place, text in _ticks(end, timed=report.watched is not None)],
        [(y(value), label(value)) for value in (low, (low + high) / 2, high)],
        [x(seen.place) for seen in unit.alarms],
        [x(gap.place) for gap in report.gaps],
        y(threshold) if threshold else None,
    )


def _ticks(end: float, timed: bool) -> list[Tick]:
    size, name = next(unit[1:] for unit in _TIME_UNITS if end >= unit[0]) if timed else (1, "")
    rough = end / size / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    values = [step * index for index in range(int(end / size / step + 1e-9) + 1)]
    return [(size * each, f"{each:g} {name}" if timed else scaled(each, "bit")) for each in values]
