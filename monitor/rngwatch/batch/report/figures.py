"""The figures that inform a reader and decide nothing: rngtest's, ent's and the entropy."""

import math
from dataclasses import dataclass, replace
from typing import Any

from rngwatch.config.analysis import AnalysisSettings
from rngwatch.daemon.timeline import Point
from rngwatch.entropy.ent import Ent, EntFigures
from rngwatch.entropy.fips import Fips, FipsFigures
from rngwatch.entropy.window import EntropyWindow
from rngwatch.formats.words import Packed


@dataclass(frozen=True)
class Entropy:
    """The entropy figures in bits a bit, over the latest `bits` bits."""

    bits: int
    nearest_neighbour: float | None
    ctw: float | None
    min_entropy: float | None
    ideal_min_entropy: float | None

    def on(self, point: Point) -> Point:
        values = (self.nearest_neighbour, self.ctw, self.min_entropy)
        nearest, ctw, least = (math.nan if value is None else value for value in values)
        return point._replace(nearest_neighbour=nearest, ctw=ctw, min_entropy=least)


@dataclass(frozen=True)
class Figures:
    fips: FipsFigures | None = None
    ent: EntFigures | None = None
    entropy: Entropy | None = None

    def shown_for(self, settings: AnalysisSettings) -> "Figures":
        """Return the figures without FIPS 140-2's if this is raw noise, which fails by design."""
        is_raw = settings.min_entropy or settings.baseline or settings.learn is not None
        return replace(self, fips=None) if is_raw else self

    def ending(self, points: list[Point]) -> list[Point]:
        """Return the timeline with this entropy at its last point that brought bits."""
        moving = [index for index, point in enumerate(points) if point.rate]
        last = moving[-1] if moving else len(points) - 1
        return [
            self.entropy.on(point) if self.entropy and index == last else point
            for index, point in enumerate(points)
        ]


class FigureMeter:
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

    def entropy(self) -> Entropy | None:
        if not (found := self._window.estimate()):
            return None
        least = found.min_entropy
        return Entropy(
            found.bits, found.nearest_neighbour.value, found.ctw.value, least.value, least.ideal
        )

    def figures(self) -> Figures:
        if not self._ent.size:
            return Figures()
        return Figures(self._fips.figures(), self._ent.figures(), self.entropy())
