"""Units that stand out from their batch. That is a hint to look closer, and decides nothing."""

import math
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

from rngwatch.batch.report.model import UnitResult
from rngwatch.batch.report.readings import BYTE_DEVIATION
from rngwatch.config.units import scaled

LEAST_UNITS = 4
DEVIATIONS = 5
_MAD_TO_DEVIATION = 1.4826


class _Value(NamedTuple):
    value: float
    noise: float  # by which it would differ between identical units


def _rate(unit: UnitResult) -> _Value | None:
    return _Value(unit.rate, 0.02 * unit.rate) if unit.rate else None


def _mean(unit: UnitResult) -> _Value | None:
    ent = unit.figures.ent
    if not ent or ent.mean is None:
        return None
    return _Value(ent.mean, BYTE_DEVIATION / math.sqrt(ent.bytes))


def _correlation(unit: UnitResult) -> _Value | None:
    ent = unit.figures.ent
    if not ent or ent.serial_correlation is None:
        return None
    return _Value(ent.serial_correlation, 1 / math.sqrt(ent.bytes))


def _entropy(unit: UnitResult) -> _Value | None:
    entropy = unit.figures.entropy
    if not entropy:
        return None
    return _Value(entropy.width * entropy.ctw, entropy.width / math.sqrt(entropy.bits))


_FIGURES: list[tuple[str, Callable[[UnitResult], _Value | None], Callable[[float], str]]] = [
    ("rate", _rate, lambda rate: scaled(rate, "bit/s")),
    ("mean byte", _mean, "{:.2f}".format),
    ("serial correlation", _correlation, "{:.4f}".format),
    ("entropy", _entropy, "{:.4f}".format),
]


def standing_out(units: Sequence[UnitResult]) -> dict[str, list[str]]:
    """Return phrases on what stands out, by unit. The median is not moved by the outliers."""
    found: dict[str, list[str]] = {}
    for title, read, show in _FIGURES:
        values = {unit.stream: figure for unit in units if (figure := read(unit))}
        if len(values) < LEAST_UNITS:
            continue
        middle = median(value for value, _ in values.values())
        spread = _MAD_TO_DEVIATION * median(abs(value - middle) for value, _ in values.values())
        for name, (value, noise) in values.items():
            if abs(value - middle) > DEVIATIONS * max(spread, noise):
                phrase = f"{title} {show(value)} (batch median {show(middle)})"
                found.setdefault(name, []).append(phrase)
    return found
