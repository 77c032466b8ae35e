"""Each stream's rate, entropy and evidence over time, more coarsely the longer ago."""

import asyncio
import math
import struct
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from rngwatch.status import Snapshot, StreamStatus

RECENT_TIERS = ((1, 120), (10, 180), (300, 144))
"""Seconds a point, and points kept: two minutes, half an hour and half a day."""
LIFE_POINTS = 256
STREAMS_A_SECOND = 250
"""A larger fleet is sampled less often, so that sampling costs the same."""

_STORED = struct.Struct("d5f")


class Point(NamedTuple):
    """A stretch that ends at `time`: its mean rate, lowest entropies and highest evidence.

    A figure that is not known is NaN.
    """

    time: float
    rate: float
    nearest_neighbour: float = math.nan
    ctw: float = math.nan
    min_entropy: float = math.nan
    evidence: float = math.nan

    @classmethod
    def of(cls, stream: StreamStatus, time: float) -> "Point":
        has_stopped = any(
            each.alarm.kind == "silence" and each.alarm.predictor != "rate"
            for each in stream.active
            if each.id not in stream.held
        )
        entropy = None if has_stopped else stream.entropy  # out of date by then
        figures = (entropy.nearest_neighbour, entropy.ctw, entropy.min_entropy) if entropy else ()
        values = [math.nan if figure.value is None else figure.value for figure in figures]
        evidence = max(stream.evidence.values(), default=math.nan)
        return cls(time, stream.rate, *values)._replace(evidence=evidence)


class Timeline:
    """One stream's points, in at most 20 kB however long it runs. Times are on any clock."""

    def __init__(self, points: Iterable[Point] = ()) -> None:
        self._recent = [_Tier(step) for step, _ in RECENT_TIERS]
        self._life = _Tier(1)
        self._latest = -math.inf
        for point in points:
            self.record(point)

    def record(self, point: Point) -> None:
        """Add a point, unless it is no later than the last."""
        if point.time <= self._latest:
            return
        self._latest = point.time
        for tier, (_, kept) in zip(self._recent, RECENT_TIERS, strict=True):
            tier.add(point)
            tier.keep_last(kept)
        self._life.add(point)
        while len(self._life) > LIFE_POINTS:
            self._life = _Tier(2 * self._life.step, self._life.points())

    def points(self) -> list[Point]:
        """Return all points, each stretch as finely as it is still known."""
        points: list[Point] = []
        for tier in sorted([*self._recent, self._life], key=lambda tier: tier.step):
            older = tier.points()
            if points:
                # A coarse point takes the place of the fine ones that it covers in part.
                ends = [point.time for point in older if point.time < points[0].time]
                older = older[: len(ends) + 1] if ends else []
            points = older + [p for p in points if not older or p.time > older[-1].time]
        return points

    def even_points(self) -> list[Point]:
        """Return at most `LIFE_POINTS` points in even steps from the start, as for a report."""
        return self._life.points()


class _Tier:
    """One point for each `step` seconds in which there were any."""

    __slots__ = ("_merged", "_stored", "step")

    def __init__(self, step: float, points: Iterable[Point] = ()) -> None:
        self.step = step
        self._stored = bytearray()
        self._merged = 0
        for point in points:
            self.add(point)

    def __len__(self) -> int:
        return len(self._stored) // _STORED.size

    def add(self, point: Point) -> None:
        if self._stored:
            last = _STORED.unpack_from(self._stored, -_STORED.size)
            if last[0] // self.step == point.time // self.step:
                self._merged += 1
                _STORED.pack_into(
                    self._stored,
                    -_STORED.size,
                    point.time,
                    last[1] + (point.rate - last[1]) / self._merged,
                    *map(_lowest, last[2:5], point[2:5]),
                    -_lowest(-last[5], -point.evidence),
                )
                return
        self._stored += _STORED.pack(*point)
        self._merged = 1

    def keep_last(self, count: int) -> None:
        del self._stored[: -count * _STORED.size]

    def points(self) -> list[Point]:
        return [Point(*values) for values in _STORED.iter_unpack(self._stored)]


def _lowest(one: float, other: float) -> float:
    return other if other < one or math.isnan(one) else one


class Timelines:
    """A timeline for each of a daemon's streams. A step of the wall clock does not disturb them."""

    def __init__(self) -> None:
        self._by_stream: dict[str, Timeline] = {}
        self._began = time.time()

    def points(self, stream: str) -> list[Point]:
        """Return a stream's points, with Unix times."""
        timeline, offset = self._by_stream.get(stream), time.time() - time.monotonic()
        return [p._replace(time=p.time + offset) for p in timeline.points()] if timeline else []

    async def keep(self, take_snapshot: Callable[[], Awaitable[Snapshot]]) -> None:
        """Sample the streams until cancelled."""
        since = self._began
        while True:
            taken = time.time()
            streams, now = (await take_snapshot()).streams, time.monotonic()
            self._by_stream = {s.name: self._by_stream.get(s.name) or Timeline() for s in streams}
            for index, stream in enumerate(streams, 1):
                self._by_stream[stream.name].record(_sample(stream, now, since))
                if index % 100 == 0:
                    await asyncio.sleep(0)
            since = taken
            await asyncio.sleep(max(1, len(streams) / STREAMS_A_SECOND))


def _sample(stream: StreamStatus, now: float, since: float) -> Point:
    """Return the stream's point, at full evidence if it alarmed `since`: evidence then restarts."""
    point = Point.of(stream, now)
    alarmed = any(i.alarm.kind == "quality" and i.opened >= since for i in stream.incidents)
    return point._replace(evidence=1) if alarmed else point
