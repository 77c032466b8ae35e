"""The figures that inform a reader and decide nothing: rngtest's, ent's and the entropy."""

import math
from dataclasses import dataclass, replace
from typing import Any

from rngwatch.analysis.models.expectation import Expectation, baseline_samples
from rngwatch.analysis.models.samples.summary import SampleSummary
from rngwatch.batch.report.entropy import Entropy
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.daemon.timeline import Point
from rngwatch.entropy.ent import Ent, EntFigures
from rngwatch.entropy.fips import Fips, FipsFigures
from rngwatch.entropy.window import EntropyWindow
from rngwatch.formats.words import Packed


@dataclass(frozen=True)
class Figures:
    fips: FipsFigures | None = None
    ent: EntFigures | None = None
    entropy: Entropy | None = None
    is_raw: bool = False
    baseline_samples: SampleSummary | None = None

    def shown_for(self, settings: AnalysisSettings, expect: Expectation) -> "Figures":
        """Return those of raw noise with its baseline's, less FIPS 140-2's, which it fails."""
        if not (settings.min_entropy or settings.baseline or settings.learn is not None):
            return self
        return replace(self, fips=None, is_raw=True, baseline_samples=baseline_samples(expect))


class FigureMeter:
    """The sums behind rngtest's and ent's figures, and the latest bytes for a curve of entropy."""

    def __init__(self, sample_bits: int | None, totals: dict[str, Any] | None = None) -> None:
        self._fips = Fips.from_totals(totals["fips"]) if totals else Fips()
        self._ent = Ent.from_totals(totals["ent"]) if totals else Ent()
        self._window = EntropyWindow(sample_bits)

    def feed(self, packed: Packed) -> None:
        self._fips.feed(packed)
        self._ent.feed(packed)
        self._window.feed(packed)

    def totals(self) -> dict[str, Any]:
        return {"fips": self._fips.totals(), "ent": self._ent.totals()}

    def with_entropy(self, point: Point) -> Point:
        """Return the point with the entropy of the latest bytes, if they are enough."""
        if not (found := self._window.estimate()):
            return point
        values = (found.nearest_neighbour.value, found.ctw.value, found.min_entropy.value)
        nearest, ctw, least = (math.nan if value is None else value for value in values)
        return point._replace(nearest_neighbour=nearest, ctw=ctw, min_entropy=least)

    def ending(self, points: list[Point]) -> list[Point]:
        """Return the points, the last of them with the entropy of the latest bytes."""
        return [*points[:-1], *map(self.with_entropy, points[-1:])]

    def figures(self, entropy: Entropy | None) -> Figures:
        if not self._ent.size:
            return Figures()
        return Figures(self._fips.figures(), self._ent.figures(), entropy)
