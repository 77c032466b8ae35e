"""Learns a baseline from finite inputs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rngwatch.analysis.history import History
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.capture import Capture
from rngwatch.analysis.models.baseline.file import digest, save
from rngwatch.analysis.models.baseline.gauges import CODE_LENGTH, ONES, REPEATS
from rngwatch.analysis.models.baseline.learning import least_floor
from rngwatch.analysis.models.baseline.training import UnfitCaptureError, require_quiet, train
from rngwatch.analysis.models.baseline.tree import MOST_COST
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.formats.input import Input
from rngwatch.formats.numbering import Break
from rngwatch.support.errors import UserError
from rngwatch.support.jit import as_bytes
from rngwatch.support.shown import Shown
from rngwatch.support.text import printable

_SHOWN = (
    (CODE_LENGTH, MOST_COST, "Entropy (code length), bits a bit"),
    (ONES, 100, "Ones, %"),
    (REPEATS, 100, "Bits that repeat the last, %"),
)


@dataclass(repr=False)
class LearnedBaseline(Shown):
    """What a healthy raw source looks like. It holds rates and chances, never bits."""

    model: Baseline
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
            "entropy": self.model.entropy,
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        model = self.model
        captures = f" in {model.captures} captures" if model.captures > 1 else ""
        lines = [
            f"{self.path}: written" if self.path else "baseline: not saved",
            f"Learned from {model.bits:,} bits{captures}; digest {digest(model)}.",
        ]
        for name, scale, title in _SHOWN:
            limits = model.limits[name]
            usual, low, high = (
                scale * max(rate, 0) for rate in (limits.usual, limits.low, limits.high)
            )
            lines.append(f"{title}: {usual:.3g}, healthy from {low:.3g} to {high:.3g}.")
        return "\n  ".join(map(printable, lines + self.notes))


def learn_baseline(sources: Sequence[Input], sample_bits: int | None) -> LearnedBaseline:
    captures = []
    try:
        for source in sources:
            captures.append(_read_capture(source, sample_bits))
        model = train(captures, sample_bits)
    except UnfitCaptureError as error:
        unfit = sources[len(captures) if error.index is None else error.index]
        raise UserError(f"{printable(unfit.name)}: cannot be a baseline, as {error}") from None
    notes = [f"{source.name}: {note}" for source in sources for note in source.notes]
    return LearnedBaseline(model, notes)


def _read_capture(source: Input, sample_bits: int | None) -> Capture:
    """Return what is kept of the input. All of it is searched for stuck and replayed bytes."""
    capture, history, repeats = Capture(sample_bits), History(), SharedRepeats()
    detectors = least_floor(sample_bits).detectors(repeats.join(""), repeats)
    breaks: list[Break] = []
    source.on_break = breaks.append
    for chunk in source:
        packed = as_bytes(chunk)
        capture.add(packed, joined=bool(breaks))
        breaks.clear()
        while len(packed):
            piece, packed = packed[: history.room], packed[history.room :]
            history.append(piece, 8 * len(piece))
            require_quiet(detectors, history)
    if source.decoder.doubt:
        raise UserError(f"{source.name}: {source.decoder.doubt}")
    if source.decoder.tally.too_many:
        trouble = "much of it does not decode, or is out of sequence"
        raise UserError(f"{source.name}: {trouble}. {source.decoder.tally.describe()}")
    return capture
