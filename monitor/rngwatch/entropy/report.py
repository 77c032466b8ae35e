"""Entropy figures as text and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from rngwatch.analysis.models.samples.summary import SampleSummary
from rngwatch.entropy.figures import EntropyFigures, Figure
from rngwatch.entropy.sketches import sketch
from rngwatch.support.shown import Shown
from rngwatch.support.text import printable

_ADVICE = (
    "The min-entropy is what these predictors could prove, and a model of the source may give less."
    "\nUse the other two to compare sources and track drift. For SP 800-90B, run `assess`."
)


@dataclass(frozen=True, repr=False, kw_only=True)
class EntropyResult(Shown, EntropyFigures):
    """The three entropy figures of one input, in bits per bit."""

    stream: str
    notes: list[str]
    baseline: SampleSummary | None = None  # to show beside its own samples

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
            if key != "ctw":
                numbers |= {"low": figure.low, "high": figure.high}
            numbers["ideal"] = figure.ideal
            if width:
                numbers |= {_per_sample(name): _times(x, width) for name, x in numbers.items()}
            record[key] = {name: x and round(x, 7) for name, x in numbers.items()}
            record[key]["note"] = figure.note
        for key, summary in ("samples", self.samples), ("baseline_samples", self.baseline):
            record[key] = asdict(summary) if summary else None
        return record | {"notes": list(self.notes)}

    def __str__(self) -> str:
        width = _width(self)
        rows = [["", f"bits per {'sample' if width else 'bit'}", "95% interval", "ideal"]]
        notes = []
        for name, figure in [
            ("Nearest neighbour", self.nearest_neighbour),
            ("CTW code length", self.ctw),
            ("Min-entropy", self.min_entropy),
        ]:
            value, low, high, best = (
                _number(_times(x, width or 1), 3 if width else 4)
                for x in (figure.value, figure.low, figure.high, figure.ideal)
            )
            rows.append([name, value, "" if figure.low is None else f"{low} to {high}", best])
            verdict = " does not apply" if figure.value is None else ""
            notes.append(f"{name}{verdict}: {figure.note}.")
        sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["   ".join(map(str.ljust, row, sizes)).rstrip() for row in rows]
        ideal = "Ideal is what a perfect source of this length typically scores."
        pictures = [*sketch(self.samples, self.baseline), ""] if self.samples else []
        heading = map(printable, [f"{self.stream}: {self.bits:,} bits", *self.notes])
        return "\n".join([*heading, "", *table, "", *pictures, *notes, ideal, _ADVICE])


def _width(figures: EntropyFigures) -> int | None:
    return figures.sample_bits if figures.sample_bits != 1 else None


def _per_sample(name: str) -> str:
    return "per_sample" if name == "value" else f"{name}_per_sample"


def _times(value: float | None, factor: int) -> float | None:
    return None if value is None else value * factor


def _number(value: float | None, places: int = 4) -> str:
    return "-" if value is None else f"{value:.{places}f}"
