"""Entropy figures as text and as JSON."""

from dataclasses import dataclass
from typing import Any

from rngwatch.entropy.figures import EntropyFigures, Figure
from rngwatch.support.shown import Shown
from rngwatch.support.text import printable

_ADVICE = (
    "Use min-entropy to size an extractor, and the other two to compare sources and track drift.\n"
    "None of them is an SP 800-90B assessment."
)


@dataclass(frozen=True, repr=False)
class EntropyResult(Shown, EntropyFigures):
    """The three entropy figures of one input, in bits per bit."""

    stream: str
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return the line of `rngwatch entropy --json`."""
        width = _width(self)
        record: dict[str, Any] = {
            "stream": self.stream,
            "bits": self.bits,
            "sample_bits": self.sample_bits,
        }
        for key in ("nearest_neighbour", "ctw", "min_entropy"):
            figure: Figure = getattr(self, key)
            numbers = {"value": figure.value}
            if figure is self.nearest_neighbour:
                numbers |= {"low": figure.low, "high": figure.high}
            numbers["ideal"] = figure.ideal
            if width:
                numbers["per_sample"] = _times(figure.value, width)
            record[key] = {name: x and round(x, 7) for name, x in numbers.items()}
            record[key]["note"] = figure.note
        return record | {"notes": list(self.notes)}

    def __str__(self) -> str:
        width = _width(self)
        per_sample = ["per sample", "ideal"] if width else []
        rows = [["", "bits per bit", "95% interval", "ideal", *per_sample]]
        notes = []
        for name, figure in [
            ("Nearest neighbour", self.nearest_neighbour),
            ("CTW code length", self.ctw),
            ("Min-entropy", self.min_entropy),
        ]:
            interval = "" if figure.low is None else f"{figure.low:.4f} to {figure.high:.4f}"
            rows.append([name, _number(figure.value), interval, _number(figure.ideal)])
            if width:
                rows[-1] += [_number(_times(x, width), 3) for x in (figure.value, figure.ideal)]
            verdict = " does not apply" if figure.value is None else ""
            notes.append(f"{name}{verdict}: {figure.note}.")
        sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["   ".join(map(str.ljust, row, sizes)).rstrip() for row in rows]
        ideal = "Ideal is what a perfect source of this length typically scores."
        heading = map(printable, [f"{self.stream}: {self.bits:,} bits", *self.notes])
        return "\n".join([*heading, "", *table, "", *notes, ideal, _ADVICE])


def _width(figures: EntropyFigures) -> int | None:
    return figures.sample_bits if figures.sample_bits != 1 else None


def _times(value: float | None, factor: int) -> float | None:
    return None if value is None else value * factor


def _number(value: float | None, places: int = 4) -> str:
    return "-" if value is None else f"{value:.{places}f}"
