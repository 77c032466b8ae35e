"""A unit's entropy figures, as a report and a checkpoint hold them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rngwatch.analysis.models.samples.summary import SampleSummary
from rngwatch.entropy.figures import EntropyFigures

_MOST_BINS = 128


@dataclass(frozen=True)
class Entropy:
    """The entropy figures of `bits` bits, in bits a bit."""

    bits: int
    nearest_neighbour: float | None
    ctw: float
    min_entropy: float
    ideal_min_entropy: float | None
    min_entropy_low: float | None = None
    min_entropy_high: float | None = None
    nearest_neighbour_bits: int = 0  # those in which neighbours were sought
    sittings: int = 1
    sample_bits: int | None = None
    samples: SampleSummary | None = None

    @staticmethod
    def of(found: EntropyFigures | None) -> "Entropy | None":
        """Return a meter's figures, or None if it had too few bits."""
        if not found or found.ctw.value is None or found.min_entropy.value is None:
            return None
        least = found.min_entropy
        return Entropy(
            found.bits,
            found.nearest_neighbour.value,
            found.ctw.value,
            found.min_entropy.value,
            least.ideal,
            least.low,
            least.high,
            min(found.searched_bits, found.bits),
            sample_bits=found.sample_bits,
            samples=found.samples,
        )

    @property
    def width(self) -> int:
        return self.sample_bits or 1


def joined(one: Entropy | None, other: Entropy | None) -> Entropy | None:
    """Return the figures of two sittings: the lower min-entropy, and the rest weighted by bits."""
    if not one or not other:
        return one or other
    parts, bits = (one, other), one.bits + other.bits
    searched = [part for part in parts if part.nearest_neighbour_bits]
    values = [part.nearest_neighbour for part in searched if part.nearest_neighbour is not None]
    nearest = None
    if values and len(values) == len(searched):  # a sitting that repeats itself has no value
        nearest = float(np.average(values, weights=[part.bits for part in searched]))
    return replace(
        min(parts, key=lambda part: part.min_entropy),
        bits=bits,
        nearest_neighbour=nearest,
        ctw=sum(part.ctw * part.bits for part in parts) / bits,
        nearest_neighbour_bits=sum(part.nearest_neighbour_bits for part in parts),
        sittings=one.sittings + other.sittings,
        samples=_pooled(one.samples, other.samples),
    )


def _pooled(one: SampleSummary | None, other: SampleSummary | None) -> SampleSummary | None:
    if not one or not other:
        return one or other
    parts, count = (one, other), one.count + other.count
    if one.is_signed != other.is_signed:  # their values are on different scales
        return max(parts, key=lambda part: part.count)

    def average(values: list[float] | list[list[float]]) -> np.ndarray:
        return np.asarray(np.average(values, axis=0, weights=[one.count, other.count]))

    mean = float(average([part.mean for part in parts]))
    variance = float(average([part.spread**2 + (part.mean - mean) ** 2 for part in parts]))
    scatter = float(average([part.spread**2 for part in parts]))  # about their own means
    steps = float(average([(1 - part.correlation) * part.spread**2 for part in parts]))
    starts = np.concatenate([p.lowest + p.bin_width * np.arange(len(p.histogram)) for p in parts])
    shares = np.concatenate([np.multiply(part.histogram, part.count / count) for part in parts])
    # Each part's bins are aligned powers of two, so they fall whole into wider ones.
    width = max(one.bin_width, other.bin_width, 1 << int(np.ptp(starts) // _MOST_BINS).bit_length())
    bins = starts // width
    return SampleSummary(
        count,
        one.is_signed,
        mean,
        math.sqrt(variance),
        math.sqrt(average([part.noise**2 for part in parts])),
        1 - steps / scatter if scatter else 0.0,
        int(bins.min()) * width,
        width,
        np.bincount(bins - bins.min(), shares).tolist(),
        average([part.spectrum for part in parts]).tolist(),
        average([part.ones for part in parts]).tolist(),
    )
