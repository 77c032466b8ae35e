"""How incident events reach those who store or send them, without holding up the watch."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterable

from rngwatch.daemon.config import Config
from rngwatch.status import IncidentEvent, ReceiverStatus
from rngwatch.support.errors import describe_crash
from rngwatch.support.text import quoted

log = logging.getLogger(__name__)

BACKLOG = 20_000
_EVENTS_A_BREATH = 100  # a whole fleet may fall silent at once


class Sink:
    """A taker of the daemon's events. It overrides what it needs; only `close` may wait."""

    def notify(self, event: IncidentEvent) -> None:
        """Take one event."""

    def tick(self, now: float) -> None:
        """Do what is due. It is called at least once a second, with the monotonic time."""

    def configure(self, config: Config) -> None:
        """Apply a reloaded config."""

    def receivers(self) -> Iterable[ReceiverStatus]:
        """Return the status of each place that it sends to."""
        return ()

    async def close(self) -> None:
        """Finish, after the last event."""


class EventQueue:
    """A queue of events. Each goes to all sinks within one step of the event loop.

    So the state saves an event and its notifications in one transaction, and no restart finds an
    active alarm that nobody will be told of.
    """

    def __init__(self, sinks: list[Sink]) -> None:
        self.sinks = sinks
        self.lost = 0
        self._events: deque[IncidentEvent] = deque(maxlen=BACKLOG)
        self._arrived = asyncio.Event()
        self._causes: dict[str, set[str]] = {}  # that have been logged, for each active incident

    def publish(self, event: IncidentEvent) -> None:
        _log_event(event, self._has_new_cause(event))
        self.lost += len(self._events) == BACKLOG
        self._events.append(event)
        self._arrived.set()

    async def run(self) -> None:
        while await self._arrived.wait():
            self._arrived.clear()
            await self.flush()

    async def flush(self) -> None:
        while self._events:
            for _ in range(min(len(self._events), _EVENTS_A_BREATH)):
                self._hand_out(self._events.popleft())
            await asyncio.sleep(0)

    def _has_new_cause(self, event: IncidentEvent) -> bool:
        incident = event.incident
        logged = self._causes.pop(incident.id, set())
        causes = {cause.predictor for cause in incident.alarm.causes}
        if causes and incident.cleared is None:
            self._causes[incident.id] = logged | causes
        return not causes <= logged

    def _hand_out(self, event: IncidentEvent) -> None:
        for sink in self.sinks:
            try:
                sink.notify(event)
            except Exception as error:
                self.lost += 1
                log.error("%s failed\n%s", type(sink).__name__, describe_crash(error))


def _log_event(event: IncidentEvent, has_new_cause: bool) -> None:
    alarm = event.incident.alarm
    worsened = event.change in ("opened", "escalated", "reopened", "forgotten")
    # A lasting fault is updated often, and mostly in its figures alone.
    level = logging.DEBUG if event.change == "updated" and not has_new_cause else logging.INFO
    log.log(
        logging.WARNING if worsened else level,
        "stream %s: %s alarm %s (%s): %s",
        *(quoted(event.incident.stream), alarm.kind, event.change, alarm.severity, alarm.summary),
        extra={"incident_event": event},
    )
