"""How incident events reach those who store or send them, without holding up the watch."""

import asyncio
import contextlib
import logging
from collections.abc import Iterable
from typing import Protocol

from rngwatch.status import IncidentEvent
from rngwatch.support.errors import describe_crash

log = logging.getLogger(__name__)

BACKLOG = 20_000
FLUSH_SECONDS = 3.0


class Listener(Protocol):
    async def notify(self, event: IncidentEvent) -> None:
        """Take one event. It may wait: later events queue up, and only for this listener."""


class Announcer:
    """Logs each event, and queues it for each listener."""

    def __init__(self, listeners: Iterable[Listener]) -> None:
        self.lost = 0
        self._queues = [(each, asyncio.Queue[IncidentEvent](BACKLOG)) for each in listeners]

    def publish(self, event: IncidentEvent) -> None:
        _log_event(event)
        for _, queue in self._queues:
            if queue.full():
                queue.get_nowait()
                queue.task_done()
                self.lost += 1
            queue.put_nowait(event)

    async def run(self) -> None:
        await asyncio.gather(*(self._serve(*pair) for pair in self._queues))

    async def flush(self) -> None:
        """Give the listeners a moment to take what is queued."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_SECONDS):
                for _, queue in self._queues:
                    await queue.join()

    async def _serve(self, listener: Listener, queue: asyncio.Queue[IncidentEvent]) -> None:
        while True:
            event = await queue.get()
            try:
                await listener.notify(event)
            except Exception as error:
                self.lost += 1
                log.error("%s failed\n%s", type(listener).__name__, describe_crash(error))
            queue.task_done()


def _log_event(event: IncidentEvent) -> None:
    alarm = event.incident.alarm
    worsened = event.change in ("opened", "escalated", "reopened", "forgotten")
    # A lasting fault is updated often, and mostly in its figures alone.
    level = logging.DEBUG if event.change == "updated" else logging.INFO
    log.log(
        logging.WARNING if worsened else level,
        "stream %r: %s alarm %s (%s): %s",
        *(event.incident.stream, alarm.kind, event.change, alarm.severity, alarm.summary),
        extra={"incident_event": event},
    )
