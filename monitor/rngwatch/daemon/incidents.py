"""Alarms as an operator meets them: with an identity and times, and without flapping."""

import time
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from rngwatch.analysis.alarms.alarm import Alarm, Change, Kind
from rngwatch.status import Ending, Incident, IncidentEvent

REOPEN_WITHIN = 600.0
LONGEST_HOLD = 3600.0


@dataclass
class _Latest:
    """The newest incident of one kind. Times are monotonic."""

    incident: Incident
    held_until: float
    fault_present: bool = True
    reopens_until: float = 0.0


class Incidents:
    """One stream's incidents. At most one of each kind is active."""

    def __init__(self, stream: str, hold: float, publish: Callable[[IncidentEvent], None]) -> None:
        self.hold = hold
        self.counts: Counter[Kind] = Counter()
        self._stream = stream
        self._publish = publish
        self._latest: dict[Kind, _Latest] = {}

    def latest(self) -> tuple[Incident, ...]:
        """The newest of each kind, active or cleared."""
        return tuple(entry.incident for entry in self._latest.values())

    def active(self, kind: Kind) -> Incident | None:
        entry = self._latest.get(kind)
        return entry.incident if entry and entry.incident.cleared is None else None

    def present(self, alarm: Alarm, onset: float, now: float, related: bool = True) -> None:
        """The fault is there. Unless `related`, it is not the one that cleared last."""
        entry = self._latest.get(alarm.kind)
        if entry and entry.incident.cleared is None:
            entry.fault_present = True
            self._revise(entry, alarm, onset)
        elif entry and related and now < entry.reopens_until:
            self._reopen(entry, alarm, now)
        else:
            incident = Incident(uuid.uuid4().hex, self._stream, alarm, onset, time.time())
            self._latest[alarm.kind] = _Latest(incident, now + self.hold)
            self.counts[alarm.kind] += 1
            self._announce("opened", incident)

    def absent(self, kind: Kind) -> None:
        """The fault has gone. Its incident clears at the first tick after its hold."""
        if entry := self._latest.get(kind):
            entry.fault_present = False

    def tick(self, now: float) -> None:
        for entry in self._latest.values():
            if (
                entry.incident.cleared is None
                and not entry.fault_present
                and now >= entry.held_until
            ):
                entry.reopens_until = now + REOPEN_WITHIN
                self._end(entry, "cleared")

    def end_all(self, how: Ending) -> None:
        for entry in self._latest.values():
            entry.reopens_until = 0.0
            if entry.incident.cleared is None:
                self._end(entry, how)

    def restore(self, incident: Incident, now: float) -> None:
        """Carry on an incident from before a restart, without announcing it again."""
        self._latest[incident.alarm.kind] = _Latest(incident, now + self.hold)
        self.counts[incident.alarm.kind] += 1

    def _revise(self, entry: _Latest, alarm: Alarm, onset: float) -> None:
        old = entry.incident.alarm
        escalated = (old.severity, alarm.severity) == ("warning", "critical")
        alarm = replace(alarm, at_bit=old.at_bit, severity=_worse(old, alarm).severity)
        if alarm != old:
            onset = entry.incident.onset if alarm.onset_bit == old.onset_bit else onset
            entry.incident = replace(entry.incident, alarm=alarm, onset=onset)
            self._announce("escalated" if escalated else "updated", entry.incident)

    def _reopen(self, entry: _Latest, alarm: Alarm, now: float) -> None:
        reopenings = entry.incident.reopenings + 1
        alarm = replace(alarm, at_bit=entry.incident.alarm.at_bit)
        entry.incident = replace(entry.incident, alarm=alarm, cleared=None, reopenings=reopenings)
        entry.fault_present = True
        # Each return doubles the hold, so a fault that flaps soon stays one active alarm.
        entry.held_until = now + max(
            self.hold, min(self.hold * 2 ** min(reopenings, 20), LONGEST_HOLD)
        )
        self._announce("reopened", entry.incident)

    def _end(self, entry: _Latest, change: Change | Ending) -> None:
        entry.incident = replace(entry.incident, cleared=time.time())
        self._announce(change, entry.incident)

    def _announce(self, change: Change | Ending, incident: Incident) -> None:
        self._publish(IncidentEvent(change, incident, time.time()))


def _worse(old: Alarm, new: Alarm) -> Alarm:
    return old if old.severity == "critical" else new
