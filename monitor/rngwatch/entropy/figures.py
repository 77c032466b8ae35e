"""The three entropy figures of a stretch of bits."""

from dataclasses import dataclass

from rngwatch.analysis.models.samples.summary import SampleSummary


@dataclass(frozen=True)
class Figure:
    """One entropy estimate, in bits per bit."""

    value: float | None  # None where the method does not apply
    ideal: float | None = None  # what fair bits of the same length typically score
    low: float | None = None  # the 95% interval, where there is one
    high: float | None = None
    note: str = ""  # how the value was reached, or why there is none


@dataclass(frozen=True)
class EntropyFigures:
    bits: int
    sample_bits: int | None
    nearest_neighbour: Figure
    ctw: Figure
    min_entropy: Figure
    samples: SampleSummary | None = None  # if wider than a bit, and too many to be read back
    searched_bits: int = 0  # those in which neighbours were sought
