"""All that a run knows of one unit."""

import copy
import math
import time
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.batch.burnin.analysis import SavedAnalysis, UnitAnalysis
from rngwatch.batch.burnin.curves import Curves, StoredPoints, stored
from rngwatch.batch.burnin.timing import UnitTiming
from rngwatch.batch.burnin.transport import TransportTotals
from rngwatch.batch.report.figures import FigureMeter, Figures
from rngwatch.daemon.config import StreamSettings
from rngwatch.daemon.state.record import ACKNOWLEDGED_WITHIN
from rngwatch.daemon.timeline import Point
from rngwatch.status import StreamStatus, Timing


@dataclass
class UnitRecord:
    """What a checkpoint holds of a unit. The aliases are the keys in its JSON."""

    listed_as: str | None = None
    complete: bool = False  # it has given its planned bits, or bits after the planned time
    twin: str | None = None  # another unit that began with the same bytes
    timing: Annotated[UnitTiming, Field(alias="attendance")] = field(default_factory=UnitTiming)
    transport: Annotated[TransportTotals, Field(alias="delivery")] = field(
        default_factory=TransportTotals
    )
    findings: SavedAnalysis = field(default_factory=SavedAnalysis)
    points: StoredPoints = field(default_factory=list)  # by time
    points_by_bit: StoredPoints | None = None


class Unit:
    """One generator under test. A worker sets `analysis`; all else happens on the event loop."""

    def __init__(self, name: str, settings: StreamSettings, record: UnitRecord) -> None:
        self.name = name
        self.record = record
        self.analysis: UnitAnalysis | None = None
        self.status: StreamStatus | None = None
        self.is_recording = False  # a file, whose end is no stall
        bits = record.findings.bits
        self.curves = Curves(record.points, record.points_by_bit, bits, record.timing)
        self._settings = settings
        self._settled = self._settling = record.findings
        self._settling_since = -math.inf
        self._added: StreamStatus | None = None  # the last whose timing is in the record

    @property
    def settings(self) -> StreamSettings:
        return self.analysis.settings if self.analysis else self._settings

    @property
    def timeout(self) -> float:
        return self.settings.watch.silence_timeout or math.inf

    @property
    def spoke(self) -> bool:
        return self.record.timing.joined is not None

    @property
    def heard_since_resume(self) -> bool:
        return self._added is not None

    @property
    def bits(self) -> int:
        return self.analysis.total_bits if self.analysis else self.record.findings.bits

    @property
    def weighed_bits(self) -> int:
        return (self.analysis or self.record.findings).weighed_bits

    @property
    def quality_alarms(self) -> list[tuple[Alarm, float]]:
        return (self.analysis or self.record.findings).alarms

    @property
    def _has_all_bits(self) -> bool:
        """Whether it is complete, and whatever else it sends is turned away."""
        return self.record.complete and (not self.analysis or self.analysis.complete)

    def frozen(self) -> UnitRecord:
        """Return a copy of what the event loop owns. Another thread adds the findings."""
        return replace(
            self.record,
            timing=copy.deepcopy(self.record.timing),
            transport=copy.deepcopy(self.record.transport),
            points=stored(self.curves.by_time),
            points_by_bit=stored(self.curves.by_bit),
        )

    def findings(self) -> SavedAnalysis:
        """Return its analysis so far, as it is saved. This may wait for a worker."""
        return self.analysis.findings() if self.analysis else self.record.findings

    def settled_findings(self) -> SavedAnalysis:
        """Return `findings` without the newest bytes' fingerprints and evidence.

        A broker may give those bytes again after a crash, and they must not count twice.
        """
        findings, now = self.findings(), time.monotonic()
        if now - self._settling_since >= ACKNOWLEDGED_WITHIN:
            self._settled, self._settling = self._settling, findings
            self._settling_since = now
        settled = findings if self._has_all_bits else self._settled
        return replace(
            findings,
            starts=settled.starts,
            pyramids=settled.pyramids,
            weighed_bits=settled.weighed_bits,
        )

    def figures(self) -> Figures:
        """Return the figures of the whole run. No more bits may come."""
        saved, settings = self.record.findings, self.settings
        if self.analysis:
            figures = self.analysis.meter.figures(self.analysis.end_sitting())
        else:
            figures = FigureMeter(None, saved.totals).figures(saved.entropy)
        return figures.shown_for(settings.analysis, settings.expect)

    def points(self) -> list[Point]:
        points = self.curves.by_bit.even_points()
        return self.analysis.meter.ending(points) if self.analysis else points

    def has_spoken(self, status: StreamStatus) -> bool:
        """Return whether the stream has shown life. Status lines do not, once it has given bits."""
        gave_bits = self.spoke and self.bits
        return bool(status.first_data and (status.progress.bits or not gave_bits))

    def awaits_worker(self, status: StreamStatus) -> bool:
        """Return whether a new analysis has data that nothing has looked at. That is no pause."""
        is_untouched = not self.status or status.analysed_bytes == self.status.analysed_bytes
        return bool(status.buffered_bytes and not status.progress.bits and is_untouched)

    def observe(self, status: StreamStatus, elapsed: float, forgiven: float) -> None:
        """Add the stream's totals. Its return after a resume may be `forgiven` seconds late."""
        record, analysis = self.record, self.analysis
        if not self._has_all_bits:
            record.transport.add(status, self.status, record.timing.silent_for)
        if not record.complete:
            self._add_timing(status, elapsed, forgiven)
            if self.spoke:
                timing = record.timing
                self.curves.record(status, self.bits, timing, elapsed - timing.silent_for)
            # A worker may be ahead of the status, whose totals must cover the last bit.
            if analysis and analysis.complete and status.progress.bits >= analysis.bits:
                record.complete = True
        self.status = status

    def _add_timing(self, status: StreamStatus, elapsed: float, forgiven: float) -> None:
        timing = self.record.timing
        if self._added and self._added.first_data == status.first_data:
            before = self._added.timing
        elif self.has_spoken(status):  # for the first time, or since a resume or a reset
            timing.rejoin(0 if self._added else forgiven, self.timeout)
            before = Timing(downtime=status.timing.downtime)
        else:
            return
        timing.add(status.timing, before, self.timeout)
        timing.heard(status.silent_for, elapsed, self.bits, self.timeout)
        self._added = status
