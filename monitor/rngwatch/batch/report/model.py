"""What a report says, whatever its form. Times are Unix seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Literal, get_args

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.batch.check import Verdict
from rngwatch.batch.report.figures import Figures
from rngwatch.config.labels import Labels
from rngwatch.daemon.timeline import Point

CAVEATS = (
    "A pass on whitened output does not vouch for the noise source: a whitener hides a dying one.",
    "This report is no certification. No test of the output can show a generator to be secure.",
)


@dataclass(frozen=True)
class SeenAlarm:
    alarm: Alarm
    time: float | None = None
    place: float = 0.0  # on the axis of the unit's charts


@dataclass(frozen=True)
class UnitReport:
    stream: str
    verdict: Verdict
    reason: str
    bits: int
    serial: str | None = None
    alarms: Sequence[SeenAlarm] = ()
    smallest_bias: float | None = None
    smallest_fault: str | None = None  # the subject of "… would have been caught"
    more_bits_needed: int = 0
    budget: float | None = None
    rate: float | None = None
    loss: float | None = None
    downtime: float | None = None
    figures: Figures = field(default_factory=Figures)
    points: Sequence[Point] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Gap:
    """rngwatch was not running. `place` is the time watched until then."""

    stopped: float
    resumed: float
    place: float


@dataclass(frozen=True)
class Report:
    command: Literal["burn-in", "check"]
    labels: Labels
    started: float
    ended: float
    settings: Mapping[str, str]
    baselines: Mapping[str, str]  # digests, by file
    catch_chance: float
    units: Sequence[UnitReport]
    finished: bool = True
    watched: float | None = None  # seconds
    gaps: Sequence[Gap] = ()
    version: str = field(default_factory=lambda: version("rngwatch"))

    @property
    def counts(self) -> dict[str, int]:
        verdicts = [unit.verdict for unit in self.units]
        return {verdict: verdicts.count(verdict) for verdict in get_args(Verdict)}

    @property
    def verdict(self) -> Verdict:
        counts = self.counts
        if counts["fail"]:
            return "fail"
        return "pass" if counts["pass"] and not counts["inconclusive"] else "inconclusive"


def utc(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
