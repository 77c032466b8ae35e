"""A summary of samples, drawn in text."""

import math
from collections.abc import Sequence

import numpy as np

from rngwatch.analysis.models.samples.summary import SampleSummary

_BARS = " ▁▂▃▄▅▆▇█"
_COLUMNS = 64
_LEAST_DECIBELS = 20  # that the spectrum's bars span, so that a flat one looks flat


def sketch(now: SampleSummary, usual: SampleSummary | None = None) -> list[str]:
    """Return the lines of its figures and pictures, each above that of the `usual` samples."""
    both = {"": now, "  baseline": usual} if usual else {"": now}
    summaries = list(both.values())
    rows = {
        "Samples": [*map(_figures, summaries)],
        "Histogram": _histograms(summaries),
        "Spectrum": _spectra(summaries),
        f"Ones, bit {len(now.ones) - 1} to 0": [
            " ".join(f"{100 * share:5.1f}" for share in each.ones[::-1]) + " %"
            for each in summaries
        ],
    }
    return [
        f"{name or title:<20}{line}"
        for title, lines in rows.items()
        for name, line in zip(both, lines, strict=True)
    ]


def _figures(summary: SampleSummary) -> str:
    stuck = f"; {summary.says_stuck(summary.stuck_bits)}" if summary.stuck_bits else ""
    return (
        f"mean {summary.mean:,.1f}, spread {summary.spread:,.4g} counts, of which"
        f" {summary.noise:,.4g} unforeseen; correlation {summary.correlation:.2f}{stuck}"
    )


def _histograms(summaries: Sequence[SampleSummary]) -> list[str]:
    """Draw them between the same values."""
    edges = [
        each.lowest + each.bin_width * np.arange(len(each.histogram) + 1) for each in summaries
    ]
    low, high = min(each[0] for each in edges), max(each[-1] for each in edges)
    step = max(math.ceil((high - low) / _COLUMNS), *(each.bin_width for each in summaries))
    shared = np.arange(low, high + step, step)
    return [
        f"|{_bars(np.diff(np.interp(shared, own, np.cumsum([0, *each.histogram]))))}|"
        f" {low:,} to {high - 1:,}"
        for each, own in zip(summaries, edges, strict=True)
    ]


def _spectra(summaries: Sequence[SampleSummary]) -> list[str]:
    powers = np.array([each.spectrum[1:] for each in summaries])
    decibels = 10 * np.log10(powers.reshape(len(powers), _COLUMNS, -1).max(axis=2) + 1e-6)
    span = max(np.ptp(decibels), _LEAST_DECIBELS)
    heights = decibels - decibels.max() + 1.05 * span
    return [
        f"|{_bars(each, heights.max())}| to half the sample rate, over {span:.0f} dB"
        for each in heights
    ]


def _bars(heights: np.ndarray, top: float | None = None) -> str:
    steps = np.ceil((len(_BARS) - 1) * heights / (top or heights.max()) - 1e-6)
    return "".join(_BARS[int(step)] for step in steps)
