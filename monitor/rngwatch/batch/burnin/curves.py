"""What a unit's charts are drawn from: its evidence and entropy by bit, and its rate by time."""

import math
from itertools import accumulate, groupby, pairwise
from statistics import median

from rngwatch.batch.report.model import Stretch
from rngwatch.daemon.timeline import Point, Timeline
from rngwatch.status import StreamStatus, Timing

StoredPoints = list[list[float | None]]

_LEAST_SECONDS = 1.0  # over which a rate is taken
_LEAST_WAITS = 4  # so that a message more or less hardly moves it
_FEWEST_LAST_RATES = 5


class Curves:
    """A unit's two timelines, in bounded memory. Rates come from the totals that are judged."""

    def __init__(
        self, by_time: StoredPoints, by_bit: StoredPoints | None, bits: int, timing: Timing
    ) -> None:
        timed = _restored(by_time)
        self.by_time = Timeline(timed)
        self.by_bit = Timeline(_at_bits(timed, bits) if by_bit is None else _restored(by_bit))
        self._timed = timing.uptime, timing.timed_bits

    def record(self, status: StreamStatus, bits: int, timing: Timing, heard_at: float) -> None:
        self.by_bit.record(Point.of(status, bits))
        seconds, timed_bits = timing.uptime - self._timed[0], timing.timed_bits - self._timed[1]
        if seconds >= max(_LEAST_SECONDS, _LEAST_WAITS * timing.longest_wait):
            self.by_time.record(Point(heard_at, timed_bits / seconds))
            self._timed = timing.uptime, timing.timed_bits

    def rates(self, since: float) -> list[tuple[float, float]]:
        """Return times and rates. Each rate is of the time before it, the first from `since` on."""
        rates = [(point.time, point.rate) for point in self.by_time.even_points()]
        return [(since, rates[0][1]), *rates] if rates else []

    def usual_rate(self) -> float | None:
        """Return the lower median rate of the run and of its last part, which no rush moves."""
        rates = [point.rate for point in self.by_time.even_points()]
        last = rates[-max(_FEWEST_LAST_RATES, len(rates) // 4) :]
        return min(median(rates), median(last)) if rates else None

    def slowest(self, least: float, since: float) -> Stretch | None:
        """Return the longest stretch in which the rate was under the `least`."""
        steps = groupby(pairwise(self.rates(since)), lambda step: step[1][1] < least)
        runs = [list(run) for is_slow, run in steps if is_slow]
        stretches = [(run[0][0][0], run[-1][1][0]) for run in runs]
        return max(stretches, key=lambda each: each[1] - each[0], default=None)


def stored(timeline: Timeline) -> StoredPoints:
    return [
        [None if math.isnan(value) else round(value, 5) for value in point]
        for point in timeline.even_points()
    ]


def _restored(points: StoredPoints) -> list[Point]:
    return [Point(*(math.nan if value is None else value for value in point)) for point in points]


def _at_bits(timed: list[Point], bits: int) -> list[Point]:
    """Place by their rates the points of a checkpoint that has them only by time."""
    steps = pairwise([Point(0, 0), *timed])
    sums = list(accumulate(point.rate * (point.time - before.time) for before, point in steps))
    return [
        point._replace(time=bits * total / sums[-1])
        for point, total in zip(timed, sums, strict=True)
        if total
    ]
