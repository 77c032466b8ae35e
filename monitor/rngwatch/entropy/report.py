"""Entropy figures as text and as JSON."""

from typing import Any

from rngwatch.entropy.figures import EntropyFigures, Figure

_ADVICE = (
    "Use min-entropy to size an extractor, and the other two to compare sources and track drift.\n"
    "None of them is an SP 800-90B assessment."
)


def as_record(figures: EntropyFigures) -> dict[str, Any]:
    width = _width(figures)
    record: dict[str, Any] = {"bits": figures.bits, "sample_bits": figures.sample_bits}
    for key in ("nearest_neighbour", "ctw", "min_entropy"):
        figure: Figure = getattr(figures, key)
        numbers = {"value": figure.value}
        if figure is figures.nearest_neighbour:
            numbers |= {"low": figure.low, "high": figure.high}
        numbers["ideal"] = figure.ideal
        if width:
            numbers["per_sample"] = _times(figure.value, width)
        record[key] = {name: x and round(x, 7) for name, x in numbers.items()}
        record[key]["note"] = figure.note
    return record


def as_text(figures: EntropyFigures) -> str:
    width = _width(figures)
    per_sample = ["per sample", "ideal"] if width else []
    rows = [["", "bits per bit", "95% interval", "ideal", *per_sample]]
    notes = []
    for name, figure in [
        ("Nearest neighbour", figures.nearest_neighbour),
        ("CTW code length", figures.ctw),
        ("Min-entropy", figures.min_entropy),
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
    return "\n".join([*table, "", *notes, ideal, _ADVICE])


def _width(figures: EntropyFigures) -> int | None:
    return figures.sample_bits if figures.sample_bits != 1 else None


def _times(value: float | None, factor: int) -> float | None:
    return None if value is None else value * factor


def _number(value: float | None, places: int = 4) -> str:
    return "-" if value is None else f"{value:.{places}f}"
