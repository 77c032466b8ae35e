"""Alarms as an operator meets them: with an identity and times, and without flapping."""

import time
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from rngwatch.analysis.alarms.alarm import Alarm, Change, Kind
from rngwatch.config.notify import REOPEN_WITHIN
from rngwatch.daemon.damping import Holds
from rngwatch.status import Ending, Incident, IncidentEvent

LONGEST_HOLD = 3600.0
SPANS_KEPT = 32


class Incidents:
    """One stream's incidents. At most one of each kind is active. `now` is monotonic."""

    def __init__(self, stream: str, hold: float, publish: Callable[[IncidentEvent], None]) -> None:
        self.hold = hold
        self.counts: Counter[Kind] = Counter()
        self.reopenings: Counter[Kind] = Counter()
        self._stream = stream
        self._publish = publish
        self._latest: dict[Kind, Incident] = {}
        self._holds: Holds[Kind] = Holds()
        self._reopens_until: dict[Kind, float] = {}

    def latest(self) -> tuple[Incident, ...]:
        """Return the newest of each kind, active or cleared."""
        return tuple(self._latest.values())

    def active(self, kind: Kind) -> Incident | None:
        incident = self._latest.get(kind)
        return incident if incident and incident.cleared is None else None

    def held(self) -> tuple[str, ...]:
        """Return the ids of the active incidents whose fault has gone."""
        gone = self._latest.keys() - self._holds.lasting
        return tuple(incident.id for kind in gone if (incident := self.active(kind)))

    def present(self, alarm: Alarm, onset: float, now: float, related: bool = True) -> None:
        """Note that a fault is there. Unless `related`, it is not the one that cleared last."""
        kind = alarm.kind
        self._holds.lasting.add(kind)
        if active := self.active(kind):
            self._revise(active, alarm, onset)
        elif related and now < self._reopens_until.get(kind, now):
            self._holds.start(kind, now)
            self.reopenings[kind] += 1
            self._change("reopened", _reopened(self._latest[kind], alarm))
        else:
            incident = Incident(uuid.uuid4().hex, self._stream, alarm, onset, time.time())
            self.restore(incident, now)
            self._change("opened", incident)

    def absent(self, kind: Kind) -> None:
        """Note that a fault has gone. Its incident clears at the first tick after its hold."""
        self._holds.lasting.discard(kind)

    def tick(self, now: float) -> None:
        for kind in self._holds.expire(now, self._hold_of):
            self._reopens_until[kind] = now + REOPEN_WITHIN
            self._change("cleared", replace(self._latest[kind], cleared=time.time()))

    def end_all(self, how: Ending) -> None:
        self._reopens_until.clear()
        for kind, incident in self._latest.items():
            self._holds.cancel(kind)
            if incident.cleared is None:
                self._change(how, replace(incident, cleared=time.time()))

    def restore(self, incident: Incident, now: float) -> None:
        """Make an incident active without announcing it, as one from before a restart."""
        kind = incident.alarm.kind
        self._latest[kind] = incident
        self._reopens_until.pop(kind, None)
        self._holds.start(kind, now)
        self._holds.lasting.add(kind)
        self.counts[kind] += 1

    def _hold_of(self, kind: Kind) -> float:
        """Return the hold, doubled for each return, so that flapping soon stays one alarm."""
        # A restored incident begins with the plain hold.
        returns = self._latest[kind].reopenings if kind in self._reopens_until else 0
        return max(self.hold, min(self.hold * 2.0 ** min(returns, 20), LONGEST_HOLD))

    def _revise(self, incident: Incident, alarm: Alarm, onset: float) -> None:
        old = incident.alarm
        severity = old.severity if old.severity == "critical" else alarm.severity
        alarm = replace(alarm, at_bit=old.at_bit, severity=severity)
        if alarm.kind == "silence":  # Its onset is known at once, and no later look sharpens it.
            alarm = replace(alarm, onset_bit=old.onset_bit)
        if alarm != old:
            # A stop shows first as a low rate, whose window began before the stop did.
            was_stop = (old.predictor, alarm.predictor) == ("rate", "timeout")
            is_sharper = was_stop and onset <= incident.opened
            onset = onset if is_sharper or alarm.onset_bit != old.onset_bit else incident.onset
            change: Change = "updated" if severity == old.severity else "escalated"
            self._change(change, replace(incident, alarm=alarm, onset=onset))

    def _change(self, change: Change | Ending, incident: Incident) -> None:
        self._latest[incident.alarm.kind] = incident
        self._publish(IncidentEvent(change, incident, time.time()))


def _reopened(old: Incident, alarm: Alarm) -> Incident:
    now = time.time()
    span = old.reopened or old.opened, old.cleared or now
    return replace(
        old,
        alarm=replace(alarm, at_bit=old.alarm.at_bit),
        cleared=None,
        reopenings=old.reopenings + 1,
        earlier_spans=(*old.earlier_spans, span)[-SPANS_KEPT:],
        reopened=now,
    )
