"""The latest incidents, past and active, in bounded memory."""

from collections.abc import Iterable

from rngwatch.status import IncidentEvent

KEPT = 5000


class AlarmHistory:
    """A Listener that keeps the last event of each incident, which also says how it ended."""

    def __init__(self, kept: int = KEPT) -> None:
        self._kept = kept
        self._by_id: dict[str, IncidentEvent] = {}

    async def notify(self, event: IncidentEvent) -> None:
        self.fill([event])

    def fill(self, events: Iterable[IncidentEvent]) -> None:
        """Take events, oldest first, such as those that an earlier run stored."""
        for event in events:
            self._by_id.pop(event.incident.id, None)
            self._by_id[event.incident.id] = event
            if len(self._by_id) > self._kept:
                del self._by_id[next(iter(self._by_id))]

    def latest(self, stream: str | None = None) -> list[IncidentEvent]:
        """Of one stream or of all, the incident that opened last first."""
        events = (e for e in self._by_id.values() if stream in (None, e.incident.stream))
        return sorted(events, key=lambda event: -event.incident.opened)
