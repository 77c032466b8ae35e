"""Where the marks of a chart go. The page's template draws them as SVG."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import groupby

WIDTH, HEIGHT = 340, 104
LEFT, RIGHT, TOP, BOTTOM = 40, 328, 8, 86

Series = Iterable[tuple[float, float]]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]

    @staticmethod
    def between(low: float, high: float, label: Callable[[float], str], most: int = 5) -> "Axis":
        """Return an axis with ticks at round values.

        >>> Axis.between(-3, 21, "{:g}".format).ticks
        {0.0: '0', 5.0: '5', 10.0: '10', 15.0: '15', 20.0: '20'}
        """
        rough = (high - low) / most
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        return Axis(low, high, {step * count: label(step * count) for count in counts})

    def share(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0), 1)


@dataclass
class Chart:
    """Marks, which are added in the axes' units. Each has the name of its style."""

    across: Axis
    up: Axis
    paths: list[tuple[str, str]] = field(default_factory=list)

    def x(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * self.across.share(value), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * self.up.share(value), 1)

    def add_line(self, style: str, points: Series) -> None:
        """Add a line, which breaks at each NaN. A lone point is a dot."""
        for is_gap, run in groupby(points, lambda point: math.isnan(point[1])):
            if not is_gap:
                places = [f"{self.x(x):g},{self.y(y):g}" for x, y in run]
                lone = len(places) == 1
                self.paths.append((style + " dot" * lone, f"M{' '.join(places)}" + "h0" * lone))

    def add_level(self, style: str, value: float) -> None:
        self.paths.append((style, f"M{LEFT} {self.y(value):g}H{RIGHT}"))

    def add_upright(self, style: str, place: float) -> None:
        self.paths.append((style, f"M{self.x(place):g} {TOP}V{BOTTOM}"))

    def add_pointer(self, style: str, place: float) -> None:
        self.paths.append((style, f"M{self.x(place):g} {TOP}l-4 -7h8z"))

    def add_band(self, style: str, start: float, end: float) -> None:
        """Shade a stretch, behind the other marks and wide enough to be seen."""
        left = min(self.x(start), RIGHT - 1)
        right = max(self.x(end), left + 1)
        self.paths.insert(0, (style, f"M{left:g} {TOP}H{right:g}V{BOTTOM}H{left:g}z"))
