"""What a report says, whatever its form. Times are Unix seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Literal, get_args

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.batch.report.figures import Figures
from rngwatch.batch.verdict import Result, Verdict, worst
from rngwatch.config.labels import Labels
from rngwatch.daemon.timeline import Point

Stretch = tuple[float, float]  # from and to, in seconds watched

CAVEATS = (
    "A pass on whitened output does not vouch for the noise source: a hash can hide a dead one.",
    "This report is no certification. No test of the output can show a generator to be secure.",
)


@dataclass(frozen=True)
class SeenAlarm:
    alarm: Alarm
    time: float | None = None
    stretch: Stretch | None = None  # of an alarm that is about time, and not about bits


@dataclass(frozen=True, kw_only=True)
class UnitResult(Result):
    """A result with all else that a report shows of its unit or file."""

    serial: str | None = None
    alarms: Sequence[SeenAlarm] = ()
    budget: float | None = None
    rate: float | None = None
    loss: float | None = None
    downtime: float | None = None
    figures: Figures = field(default_factory=Figures)
    points: Sequence[Point] = ()  # by bit
    rates: Sequence[tuple[float, float]] = ()  # by seconds watched
    silences: Sequence[Stretch] = ()
    min_rate: float | None = None


@dataclass(frozen=True)
class Gap:
    """A time in which rngwatch was not running. `place` is the time watched until then."""

    stopped: float
    resumed: float
    place: float


@dataclass(frozen=True)
class Sitting:
    """Where and by whom a run was started or resumed, as far as is known."""

    station: str | None = None
    operator: str | None = None


@dataclass(frozen=True)
class Report:
    command: Literal["burn-in", "check"]
    labels: Labels
    started: float
    ended: float
    settings: Mapping[str, str]
    baselines: Mapping[str, str]  # digests, by file
    catch_chance: float
    units: Sequence[UnitResult]
    finished: bool = True
    watched: float | None = None  # seconds
    gaps: Sequence[Gap] = ()
    sittings: Sequence[Sitting] = ()  # of a burn-in: one more than its gaps
    version: str = field(default_factory=lambda: version("rngwatch"))

    @property
    def counts(self) -> dict[str, int]:
        verdicts = [unit.verdict for unit in self.units]
        return {verdict: verdicts.count(verdict) for verdict in get_args(Verdict)}

    @property
    def verdict(self) -> Verdict:
        return worst(unit.verdict for unit in self.units) if self.units else "inconclusive"


def utc(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
