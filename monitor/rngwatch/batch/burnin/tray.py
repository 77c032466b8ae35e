"""The units of a run and the run's own clock, kept up to date from the daemon's snapshots."""

import threading

from rngwatch.analysis.predictors.boots import shared_starts
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.analysis.stream import Analysis
from rngwatch.batch.burnin.analysis import SavedAnalysis, UnitAnalysis
from rngwatch.batch.burnin.checkpoint import Checkpoint
from rngwatch.batch.burnin.listing import Listing, listed_as
from rngwatch.batch.burnin.plan import Plan
from rngwatch.batch.burnin.unit import Unit, UnitRecord
from rngwatch.daemon.config import Config, StreamSettings
from rngwatch.daemon.inbox import SENDER_HIGH_WATER
from rngwatch.daemon.state.record import Record
from rngwatch.status import Snapshot, StreamStatus

JOIN_SECONDS = 5.0
"""The time for which a run of so many bits waits for further units, if none were listed."""
_UNUSUAL_WAITS = 10  # without a silence timeout, so many of a unit's longest make a stall


class Tray:
    """A run's units and its clock, which starts with the first data, also after a resume."""

    def __init__(self, config: Config, plan: Plan, listing: Listing, stored: Checkpoint) -> None:
        self.plan, self.listing, self.stored = plan, listing, stored
        self.elapsed = self._resumed_at = self._newest_at = stored.elapsed
        self.running = False
        self.observed_at = stored.saved
        self._config = config
        self._waited = 0.0
        self._lock = threading.Lock()
        self._units = {
            name: Unit(name, config.settings_alone(name), record)
            for name, record in stored.units.items()
            if record.timing.joined is not None
        }
        claimed = {unit.record.listed_as for unit in self._units.values()}
        for name in listing.keys() - claimed:
            self._unit(name)

    @property
    def units(self) -> list[Unit]:
        with self._lock:
            return list(self._units.values())

    def named(self, name: str) -> Unit | None:
        return self._units.get(name)

    def examine(
        self, name: str, settings: StreamSettings, repeats: SharedRepeats, record: Record
    ) -> Analysis:
        """Return a unit's new analysis, in a worker thread. A reset loses nothing."""
        unit = self._unit(name)
        if before := unit.analysis:
            before.end_sitting()
        earlier = unit.findings()
        unit.is_recording = record.is_recording
        if record.is_recording:  # it is read from its start again
            earlier = SavedAnalysis(alarms=earlier.alarms)
        record.boots = earlier.boots(bytes.fromhex(self.stored.key))
        unit.analysis = UnitAnalysis(
            name,
            settings,
            repeats,
            self.plan,
            record.boots,
            earlier,
            lambda: not (record.is_recording or self.finished),
        )
        if before and earlier.entropy:
            unit.analysis.entropy.has_sitting = before.entropy.has_sitting
        return unit.analysis

    def observe(self, snapshot: Snapshot, seconds: float) -> list[str]:
        """Advance the clock by `seconds`, and return the stand-ins that are no longer needed."""
        self.observed_at = snapshot.time
        streams = {self._unit(status.name): status for status in snapshot.streams}
        if self.running:
            self.elapsed += seconds
            down = {source.name for source in snapshot.sources if not source.up}
            outage = self._all_fell_silent()
            for unit in self.units:
                if unit in streams and unit.awaits_worker(streams[unit]):
                    continue
                # Until it has been heard, it is not known which source is the unit's.
                source = streams[unit].source if unit in streams else None
                unit.record.timing.wait(
                    seconds, outage or (source in down if source else bool(down))
                )
        else:
            self._waited += seconds
            self.running = any(unit.has_spoken(status) for unit, status in streams.items())
        forgiven = min(self.elapsed - self._resumed_at, self.plan.grace_seconds)
        for unit, status in streams.items():
            spoke = unit.spoke
            unit.observe(status, self.elapsed, forgiven)
            if unit.spoke and not spoke:
                self._newest_at = self.elapsed
            unit.record.complete |= self._has_outlasted(unit, status)
        self._hurry(streams)
        return self._match_listing(set(streams))

    @property
    def finished(self) -> bool:
        plan, units = self.plan, self.units
        if plan.seconds and self.elapsed >= plan.seconds:
            return not any(map(self._may_outlast, units))
        if not any(unit.record.complete for unit in units) and plan.seconds:
            return False
        if not self.running:
            return bool(units) and all(unit.record.complete for unit in units)
        open_to_more = not self.listing and self.elapsed - self._newest_at < JOIN_SECONDS
        return not open_to_more and all(map(self._is_done, units))

    @property
    def deserted(self) -> bool:
        """Whether no unit has been heard for as long as the run was still to last."""
        patience = self.plan.seconds or self.plan.grace_seconds + self.plan.settings.max_downtime
        return not self.running and self._waited >= patience

    def find_twins(self) -> None:
        """Mark the clones that were heard in different sittings, which the daemon cannot see."""
        units = {unit.name: unit for unit in self.units}
        starts = {name: unit.findings().boots(b"").starts for name, unit in units.items()}
        for name, twin in shared_starts(starts).items():
            units[name].record.twin = twin

    def _unit(self, name: str) -> Unit:
        with self._lock:
            if name not in self._units:
                record = UnitRecord(listed_as=name if name in self.listing else None)
                self._units[name] = Unit(name, self._config.settings_alone(name), record)
            return self._units[name]

    def _hurry(self, streams: dict[Unit, StreamStatus]) -> None:
        """Spare units the entropy figures, well before a sender is held back or data is dropped."""
        limits = self._config.limits
        live = {
            unit: each.buffered_bytes for unit, each in streams.items() if not unit.is_recording
        }
        is_crowded = sum(live.values()) > limits.total_buffer / 4
        most = min(SENDER_HIGH_WATER, limits.stream_buffer) / 2
        for unit, waiting in live.items():
            if unit.analysis:
                unit.analysis.entropy.hurried = is_crowded or waiting > most

    def _has_outlasted(self, unit: Unit, status: StreamStatus) -> bool:
        """Return whether bits have come since a timed run's end: the only proof that it lived."""
        if not (self.plan.seconds and status.last_bits and self._is_timed(unit)):
            return False
        return self.elapsed - max(0, self.observed_at - status.last_bits) >= self.plan.seconds

    def _may_outlast(self, unit: Unit) -> bool:
        """Return whether a run whose time is up must wait for the unit's next bits."""
        record = unit.record
        if record.complete or unit.quality_alarms or record.transport.doubt:
            return False
        patience = unit.settings.watch.silence_timeout or max(
            self.plan.stall_seconds, _UNUSUAL_WAITS * record.timing.longest_wait
        )
        return bool(unit.bits) and self._is_timed(unit) and record.timing.silent_for < patience

    def _is_timed(self, unit: Unit) -> bool:
        return self.plan.planned_bits(unit.settings.expect) is None

    def _is_done(self, unit: Unit) -> bool:
        if unit.record.complete or unit.quality_alarms:
            return True
        if unit.is_recording and unit.analysis and unit.analysis.ended:
            return True
        allowed = self.plan.settings.max_downtime
        if not unit.heard_since_resume:
            return self.elapsed - self._resumed_at >= self.plan.grace_seconds + allowed
        if not unit.bits:  # what it sends does not decode
            return self.elapsed - self._newest_at >= self.plan.grace_seconds
        timeout = unit.settings.watch.silence_timeout or self.plan.stall_seconds
        return unit.record.timing.silent_for >= max(timeout, allowed)

    def _all_fell_silent(self) -> bool:
        """Return whether several units fell silent at once and none spoke since: an outage."""
        quiet = sorted(
            (unit.record.timing.silent_for, min(unit.timeout, self.plan.grace_seconds))
            for unit in self.units
            if unit.spoke and not unit.record.complete
        )
        if len(quiet) < 2:
            return False
        (latest, timeout), (second, _) = quiet[:2]
        return latest >= timeout / 2 and second - latest < timeout / 2

    def _match_listing(self, present: set[Unit]) -> list[str]:
        """Match units to their names on the list, and return the stand-ins that they replace."""
        waiting = {u.name for u in self.units if not u.spoke and not u.analysis}
        if not waiting:
            return []
        obsolete, unclaimed = [], waiting & self.listing.keys()
        for unit in self.units:
            if unit.name in waiting and not unit.record.listed_as and unit not in present:
                obsolete.append(unit.name)
            elif not unit.record.listed_as and (name := listed_as(unit.name, unclaimed)):
                unit.record.listed_as = name
                unclaimed.remove(name)
                obsolete.append(name)
        with self._lock:
            for name in obsolete:
                del self._units[name]
        return list({unit.name for unit in present}.intersection(obsolete))
