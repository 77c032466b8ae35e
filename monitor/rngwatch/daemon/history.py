"""The latest incidents, past and active, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable

from rngwatch.analysis.alarms.alarm import Kind
from rngwatch.daemon.events import Sink
from rngwatch.status import IncidentEvent

KEPT = 5000
"""Of each kind, so that an outage cannot push out the quality alarms."""


class AlarmHistory(Sink):
    """The last event of each incident, which also says how it ended. `past` is oldest first."""

    def __init__(self, past: Iterable[IncidentEvent], kept: int = KEPT) -> None:
        self._kept = kept
        self._by_kind: defaultdict[Kind, dict[str, IncidentEvent]] = defaultdict(dict)
        for event in past:
            self.notify(event)

    def notify(self, event: IncidentEvent) -> None:
        by_id = self._by_kind[event.incident.alarm.kind]
        by_id.pop(event.incident.id, None)
        by_id[event.incident.id] = event
        if len(by_id) > self._kept:
            del by_id[next(iter(by_id))]

    def latest(self, stream: str | None = None) -> list[IncidentEvent]:
        """Return the events of one stream or of all, the incident that opened last first."""
        kept = (event for by_id in self._by_kind.values() for event in by_id.values())
        events = (e for e in kept if stream in (None, e.incident.stream))
        return sorted(events, key=lambda event: -event.incident.opened)
