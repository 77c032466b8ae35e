"""Quantities and settings as a reader likes to see them."""

from collections.abc import Iterable, Mapping

from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.file import digest
from rngwatch.analysis.models.expectation import Expectation
from rngwatch.config.analysis import AnalysisSettings


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.2g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min" + f" {rest} s" * bool(rest)
    hours, rest = divmod(minutes, 60)
    return f"{hours:,} h" + f" {rest} min" * bool(rest)


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.3g}'):g}%"


def settings_text(values: Mapping[str, object]) -> dict[str, str]:
    """Return those of the values that are set, as text."""
    return {
        key: f"{value:.12g}" if isinstance(value, float) else str(value)
        for key, value in values.items()
        if value is not None and value is not False
    }


def baseline_digests(used: Iterable[tuple[AnalysisSettings, Expectation]]) -> dict[str, str]:
    return {
        str(settings.baseline): digest(expect)
        for settings, expect in used
        if isinstance(expect, Baseline)
    }


def sentence(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:].removesuffix(".") + "."
