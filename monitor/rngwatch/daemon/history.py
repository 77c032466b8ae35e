"""The latest incidents, past and active, in bounded memory."""

from collections.abc import Iterable

from rngwatch.daemon.events import Sink
from rngwatch.status import IncidentEvent

KEPT = 5000


class AlarmHistory(Sink):
    """The last event of each incident, which also says how it ended. `past` is oldest first."""

    def __init__(self, past: Iterable[IncidentEvent], kept: int = KEPT) -> None:
        self._kept = kept
        self._by_id: dict[str, IncidentEvent] = {}
        for event in past:
            self.notify(event)

    def notify(self, event: IncidentEvent) -> None:
        self._by_id.pop(event.incident.id, None)
        self._by_id[event.incident.id] = event
        if len(self._by_id) > self._kept:
            del self._by_id[next(iter(self._by_id))]

    def latest(self, stream: str | None = None) -> list[IncidentEvent]:
        """Return the events of one stream or of all, the incident that opened last first."""
        events = (e for e in self._by_id.values() if stream in (None, e.incident.stream))
        return sorted(events, key=lambda event: -event.incident.opened)
