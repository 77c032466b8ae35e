"""A unit's figures as a page shows them: each with its meaning, and its healthy range."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from scipy.special import chdtri, ndtri, pdtrik

from rngwatch.batch.report.entropy import Entropy
from rngwatch.batch.report.model import UnitResult
from rngwatch.batch.report.wording import duration, per_sample, percent
from rngwatch.config.units import scaled
from rngwatch.entropy.ent import EntFigures
from rngwatch.entropy.fips import FipsFigures

OUTSIDE = 1e-4  # the chance that a perfect source's figure lies outside its healthy range
BYTE_DEVIATION = 73.9  # of a uniform byte
_LEAST_BYTES = 20 * 256  # for which the ranges of the byte figures hold


@dataclass(frozen=True)
class Reading:
    title: str
    value: str
    meaning: str
    healthy: str = ""
    is_outside: bool = False


def readings(unit: UnitResult) -> list[Reading]:
    figures = unit.figures
    return [
        *_amounts(unit),
        *(_entropies(figures.entropy) if figures.entropy else ()),
        *(_byte_figures(figures.ent, figures.is_raw) if figures.ent else ()),
        *([_fips(figures.fips)] if figures.fips and figures.fips.blocks else ()),
    ]


def _amounts(unit: UnitResult) -> Iterator[Reading]:
    size = unit.counted_bits
    samples = f"in {unit.bits // size:,} samples of {size} bits" if size > 1 else ""
    yield Reading("Bits judged", f"{unit.bits:,}", samples)
    if unit.rate is not None:
        least = f"; the minimum is {scaled(unit.min_rate, 'bit/s')}" if unit.min_rate else ""
        yield Reading("Rate", scaled(unit.rate, "bit/s"), f"the mean, without downtime{least}")
    if unit.loss is not None:
        yield Reading("Loss", percent(unit.loss), "messages lost on the way")
    if unit.downtime is not None:
        yield Reading("Downtime", duration(unit.downtime), "in pauses that count as silence")


def _entropies(entropy: Entropy) -> Iterator[Reading]:
    least, low, high, ideal, ctw, nearest = (
        per_sample(value, entropy.width)
        for value in (
            *(entropy.min_entropy, entropy.min_entropy_low, entropy.min_entropy_high),
            *(entropy.ideal_min_entropy, entropy.ctw, entropy.nearest_neighbour),
        )
    )
    unit = "bits a sample" if entropy.width > 1 else "bits a bit"
    yield Reading("Min-entropy", least, f"{unit}; 95% interval {low} to {high}; ideal {ideal}")
    yield Reading("Code length", ctw, f"{unit} after compression; ideal {entropy.width}")
    words = f"{unit}, from how far strings match; ideal {entropy.width}"
    is_missing = entropy.nearest_neighbour is None
    yield Reading("Nearest neighbour", nearest, "does not apply here" if is_missing else words)


def _byte_figures(ent: EntFigures, is_raw: bool) -> Iterator[Reading]:
    """Yield ent's figures. Raw noise is not meant to be uniform, so it has no healthy ranges."""
    few, many = chdtri(255, [1 - OUTSIDE / 2, OUTSIDE / 2])
    # The entropy's shortfall is the G statistic over 2n ln 2, and G is distributed as χ² is.
    lowest, highest = (8 - each / (2 * ent.bytes * math.log(2)) for each in (many, few))
    error = -ndtri(OUTSIDE / 2) / math.sqrt(ent.bytes)
    means = 127.5 - BYTE_DEVIATION * error, 127.5 + BYTE_DEVIATION * error
    places = max(6, len(str(ent.bytes)) - 1)
    for title, value, form, meaning, (low, high) in [
        ("Byte entropy", ent.entropy, f".{places}f", "bits a byte", (lowest, highest)),
        ("Chi-square", ent.chi_square, ",.1f", "unevenness of the byte counts", (few, many)),
        ("Mean byte", ent.mean, ".3f", "moves with a bias", means),
        (
            "Serial correlation",
            ent.serial_correlation,
            ".6f",
            "of each byte with the next",
            (-error, error),
        ),
    ]:
        if value is None:
            yield Reading(title, "–", "undefined, since the bytes never change")
        elif is_raw or ent.bytes < _LEAST_BYTES:
            why = "raw noise has no healthy range" if is_raw else "too few bytes for a range"
            yield Reading(title, format(value, form), f"{meaning}; {why}")
        else:
            healthy = f"{low:{form}} to {high:{form}}"
            yield Reading(title, format(value, form), meaning, healthy, not low <= value <= high)


def _fips(fips: FipsFigures) -> Reading:
    most = math.ceil(pdtrik(1 - OUTSIDE, fips.expected_failures))
    failed = [
        f"{test.replace('_', ' ')} test {count:,}"
        for test, count in fips.failures_by_test.items()
        if count
    ]
    return Reading(
        "FIPS 140-2 failures",
        f"{fips.failures:,} of {fips.blocks:,}",
        "blocks of 20,000 bits" + f": {', '.join(failed)}" * bool(failed),
        f"0 to {most:,}",
        fips.failures > most,
    )
