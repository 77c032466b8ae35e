"""The pictures of samples: their histogram, their spectrum and each bit's share of ones."""

import math
from collections.abc import Iterable

from rngwatch.analysis.models.samples.summary import FRAME, SampleSummary
from rngwatch.batch.report.drawing import Axis, Chart

Summaries = dict[str, SampleSummary]  # by style
_LEAST_POWER = 1e-6


def pictures(own: SampleSummary, baseline: SampleSummary | None = None) -> dict[str, Chart]:
    """Return the charts by their titles, each with the baseline's samples on the same axes."""
    both = {"baseline": baseline, "samples": own} if baseline else {"samples": own}
    return {
        "Histogram: share of the samples at each value": _histogram(both),
        "Spectrum: dB, by cycles a sample": _spectrum(both),
        "Share of ones in each bit, the lowest first": _ones(both),
    }


def _histogram(both: Summaries) -> Chart:
    """Return shares for each value, not each bin, since the two may differ in their bins."""
    lines = {
        style: _steps(each.lowest - 0.5, each.bin_width, each.histogram)
        for style, each in both.items()
    }
    values, shares = zip(*(point for line in lines.values() for point in line), strict=True)
    chart = Chart(
        Axis.between(min(values) - 2, max(values) + 2, "{:,.0f}".format),
        Axis.between(0, 1.05 * max(shares), lambda share: f"{100 * share:.3g}%", 3),
    )
    for style, line in lines.items():
        chart.add_line(style, [(line[0][0], 0), *line, (line[-1][0], 0)])
    return chart


def _spectrum(both: Summaries) -> Chart:
    """Leave out the first frequency, which holds the mean."""
    lines = {
        style: [10 * math.log10(max(power, _LEAST_POWER)) for power in each.spectrum[1:-1]]
        for style, each in both.items()
    }
    levels = [level for line in lines.values() for level in line]
    chart = Chart(
        Axis.between(0, 0.5, "{:.1f}".format),
        Axis.between(min(levels) - 10, max(levels) + 10, "{:.0f}".format, 4),
    )
    for style, line in lines.items():
        chart.add_line(style, ((place / FRAME, level) for place, level in enumerate(line, 1)))
    return chart


def _ones(both: Summaries) -> Chart:
    width = len(both["samples"].ones)
    chart = Chart(
        Axis(-0.5, width - 0.5, {bit: str(bit) for bit in range(width)}),
        Axis(0, 1, {0: "0%", 0.5: "50%", 1: "100%"}),
    )
    for style, each in both.items():
        chart.add_line(style, _steps(-0.5, 1, each.ones))
    return chart


def _steps(start: float, width: int, shares: Iterable[float]) -> list[tuple[float, float]]:
    return [
        (start + width * (place + side), share / width)
        for place, share in enumerate(shares)
        for side in (0, 1)
    ]
