"""All that a run knows of one unit."""

import copy
import math
import time
from dataclasses import dataclass, field, replace

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.batch.burnin.attendance import Attendance, Pause
from rngwatch.batch.burnin.delivery import Delivery
from rngwatch.batch.burnin.examination import Examination, Findings
from rngwatch.batch.report.figures import FigureMeter, Figures
from rngwatch.daemon.config import StreamSettings
from rngwatch.daemon.state.records import ACKNOWLEDGED_WITHIN
from rngwatch.daemon.timeline import Point, Timeline
from rngwatch.status import StreamStatus


@dataclass
class UnitRecord:
    """The part that a checkpoint holds."""

    listed_as: str | None = None
    complete: bool = False
    twin: str | None = None  # another unit that began with the same bytes
    attendance: Attendance = field(default_factory=Attendance)
    delivery: Delivery = field(default_factory=Delivery)
    findings: Findings = field(default_factory=Findings)
    points: list[list[float | None]] = field(default_factory=list)


class Unit:
    """A worker thread sets `examination`. All else happens on the event loop."""

    def __init__(self, name: str, settings: StreamSettings, record: UnitRecord) -> None:
        self.name = name
        self.record = record
        self.examination: Examination | None = None
        self.status: StreamStatus | None = None
        self.heard_since_resume = False
        self.is_recording = False  # a file, whose end is no stall
        self.timeline = Timeline(
            Point(*(math.nan if value is None else value for value in point))
            for point in record.points
        )
        self._settings = settings
        self._settled = self._settling = record.findings.starts
        self._settling_since = -math.inf
        self._bits_heard = record.findings.bits
        self._backlog: int | None = None  # bytes from before the clock ran, which give no rate

    @property
    def settings(self) -> StreamSettings:
        return self.examination.settings if self.examination else self._settings

    @property
    def timeout(self) -> float:
        return self.settings.watch.silence_timeout or math.inf

    @property
    def spoke(self) -> bool:
        return self.record.attendance.joined is not None

    @property
    def bits(self) -> int:
        return self.examination.total_bits if self.examination else self.record.findings.bits

    @property
    def weighed_bits(self) -> int:
        return (self.examination or self.record.findings).weighed_bits

    @property
    def quality_alarms(self) -> list[tuple[Alarm, float]]:
        return (self.examination or self.record.findings).alarms

    def frozen(self) -> UnitRecord:
        """A copy of what the event loop owns. The findings are to be added by another thread."""
        return replace(
            self.record,
            attendance=copy.deepcopy(self.record.attendance),
            delivery=copy.deepcopy(self.record.delivery),
            points=[
                [None if math.isnan(value) else round(value, 5) for value in point]
                for point in self.timeline.even_points()
            ],
        )

    def findings(self) -> Findings:
        """It may wait for a worker."""
        return self.examination.findings() if self.examination else self.record.findings

    def settled_findings(self) -> Findings:
        """Without the newest fingerprints, whose bytes a broker may give again after a crash."""
        findings, now = self.findings(), time.monotonic()
        if now - self._settling_since >= ACKNOWLEDGED_WITHIN:
            self._settled, self._settling = self._settling, findings.starts
            self._settling_since = now
        return replace(findings, starts=self._settled)

    def figures(self) -> Figures:
        if self.examination:
            return self.examination.meter.figures()
        return FigureMeter(None, self.record.findings.totals).figures()

    def speaks(self, status: StreamStatus) -> bool:
        """Status lines are no sign of life once there have been bits; a backlog of ours is."""
        before = self.status
        arrived = status.received_bytes != (before.received_bytes if before else 0)
        if not self.bits:
            return arrived
        if before and before.buffered_bytes:
            return self.bits != self._bits_heard or _handled(status) == _handled(before)
        return arrived and self.bits != self._bits_heard

    def observe(self, status: StreamStatus, elapsed: float, forgiven: float) -> None:
        """`forgiven` seconds of its silence do not count if this is its return after a resume."""
        record = self.record
        if not record.complete:
            complete = bool(self.examination and self.examination.complete)
            record.delivery.add(status, self.status, record.attendance.silent_for)
            if self.speaks(status):
                self._hear(status, elapsed, forgiven)
            if self.spoke:
                self.timeline.record(Point.of(status, elapsed))
            record.complete = complete
        self.status = status

    def _hear(self, status: StreamStatus, elapsed: float, forgiven: float) -> None:
        attendance, bits = self.record.attendance, self.bits
        if not self.heard_since_resume:
            attendance.forgive(forgiven)
            self._backlog = status.received_bytes
        timed = None if self._backlog is not None else bits - self._bits_heard
        attendance.hear(Pause(elapsed, time.time(), bits), timed, self.timeout)
        if self._backlog is not None and _handled(status) >= self._backlog:
            self._backlog = None
        self._bits_heard, self.heard_since_resume = bits, True


def _handled(status: StreamStatus) -> int:
    return status.analysed_bytes + status.dropped_bytes
