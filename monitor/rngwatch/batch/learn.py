"""Learns a baseline from finite inputs."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from rngwatch.analysis.history import History
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.capture import Capture
from rngwatch.analysis.models.baseline.file import digest, save
from rngwatch.analysis.models.baseline.fitness import (
    OddCaptureError,
    UnfitCaptureError,
    require_quiet,
)
from rngwatch.analysis.models.baseline.learning import least_floor
from rngwatch.analysis.models.baseline.training import train
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.config.analysis import MAX_DEPTH
from rngwatch.entropy.contexts import ContextCounts
from rngwatch.entropy.sketches import sketch
from rngwatch.formats.input import Input
from rngwatch.formats.numbering import Break
from rngwatch.support.errors import UserError
from rngwatch.support.jit import as_bytes
from rngwatch.support.shown import Shown
from rngwatch.support.text import printable


@dataclass(repr=False)
class LearnedBaseline(Shown):
    """What a healthy raw source looks like. It holds rates and chances, never bits."""

    model: Baseline
    code_length: float  # in bits a bit, as `rngwatch entropy` gives it
    notes: list[str]
    path: Path | None = None  # where it was last saved

    def save(self, path: str | os.PathLike[str]) -> Self:
        """Write the file that `--baseline` reads. Only another baseline is overwritten."""
        if not isinstance(path, str | os.PathLike):
            raise UserError(f"expected a path to save to, not {type(path)}")
        save(self.model, Path(path))
        self.path = Path(path)
        return self

    def to_dict(self) -> dict[str, Any]:
        """Return the line of `rngwatch learn --json`."""
        return {
            "baseline": self.path and str(self.path),
            "digest": digest(self.model),
            "bits": self.model.bits,
            "captures": self.model.captures,
            "sample_bits": self.model.sample_bits,
            "entropy": self.code_length,
            "min_entropy": self.model.min_entropy,
            "floor": self.model.floor.min_entropy,
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        model = self.model
        captures = f" in {model.captures} captures" if model.captures > 1 else ""
        lines = [
            f"{self.path}: written" if self.path else "baseline: not saved",
            f"Learned from {model.bits:,} bits{captures}; digest {digest(model)}.",
        ]
        width = model.counted_bits
        unit = "sample" if width > 1 else "bit"
        lines += [
            f"Code length {width * self.code_length:.3g} bits a {unit}; min-entropy"
            f" {model.min_entropy:.3g}, and critical under {model.floor.min_entropy:.3g}.",
            *(sketch(model.samples.summary) if model.samples else _bit_ranges(model)),
        ]
        return "\n  ".join(map(printable, lines + self.notes))


def _bit_ranges(model: Baseline) -> Iterator[str]:
    ones_and_repeats = model.checks[1].figures.T
    titles = "Ones", "Bits that repeat the last"
    for title, (usual, low, high, *_) in zip(titles, ones_and_repeats.clip(0, 1), strict=True):
        yield f"{title}: {usual:.1%}, healthy from {low:.1%} to {high:.1%}."


def learn_baseline(
    sources: Sequence[Input], sample_bits: int | None, limit: int | None, force: bool
) -> LearnedBaseline:
    """Return the baseline of each input's first `limit` bits. With `force`, odd ones get a note."""
    captures = []
    oddities: dict[int, str] = {}

    def note_odd(index: int, reason: str) -> None:
        oddities.setdefault(index, f"{sources[index].name}: learned from, though {reason}.")

    try:
        for source in sources:
            captures.append(_read_capture(source, sample_bits, limit))
        model = train(captures, sample_bits, note_odd if force else None)
    except UnfitCaptureError as error:
        unfit = sources[len(captures) if error.index is None else error.index]
        advice = "; give --force to go on even so" if isinstance(error, OddCaptureError) else ""
        problem = f"cannot be a baseline, as {error}{advice}"
        raise UserError(f"{printable(unfit.name)}: {problem}") from None
    notes = [f"{source.name}: {note}" for source in sources for note in source.notes]
    return LearnedBaseline(model, _code_length(captures, sample_bits), [*oddities.values(), *notes])


def _code_length(captures: Sequence[Capture], sample_bits: int | None) -> float:
    contexts = ContextCounts(MAX_DEPTH, sample_bits)
    for capture in captures:
        packed = as_bytes(np.concatenate([packed for packed, _ in capture.stretches()]))
        contexts.add(packed, 8 * len(packed), 0)
    return round(contexts.result().code_length.value or 0, 7)


def _read_capture(source: Input, sample_bits: int | None, limit: int | None) -> Capture:
    """Return what is kept of the input. All of it is searched for stuck and replayed bytes."""
    capture, history, repeats = Capture(sample_bits), History(), SharedRepeats()
    detectors = least_floor(sample_bits).detectors(repeats.join(""), repeats)
    breaks: list[Break] = []
    source.on_break = breaks.append
    most = limit // 8 if limit else sys.maxsize
    for chunk in source:
        packed = as_bytes(chunk)[: most - capture.size]
        capture.add(packed, joined=bool(breaks))
        breaks.clear()
        while len(packed):
            piece, packed = packed[: history.room], packed[history.room :]
            history.append(piece, 8 * len(piece))
            require_quiet(detectors, history, sample_bits)
        if capture.size == most:
            break
    if source.decoder.doubt:
        raise UserError(f"{source.name}: {source.decoder.doubt}")
    if source.decoder.tally.too_many:
        trouble = "much of it does not decode, or is out of sequence"
        raise UserError(f"{source.name}: {trouble}. {source.decoder.tally.describe()}")
    return capture
