"""Decides which incident events are worth a notification, and queues each for every receiver."""

import asyncio
import json
import logging
import math
import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from rngwatch.analysis.alarms.alarm import Kind
from rngwatch.config.notify import NotifySettings
from rngwatch.daemon.config import Config
from rngwatch.daemon.damping import Holds
from rngwatch.daemon.events import Sink
from rngwatch.outputs.notifications.outbox import Outbox
from rngwatch.outputs.notifications.payload import payload
from rngwatch.status import Incident, IncidentEvent, Journal, Notification, ReceiverStatus

log = logging.getLogger(__name__)

FLUSH_SECONDS = 3.0
_EVERYONE = ""
"""The receiver of an all-clear that is being withheld."""

_Fault = tuple[str, Kind]
"""A stream's name and a kind of alarm."""


class Notifier(Sink):
    """The sender of notifications.

    An incident's first all-clear is sent at once. Once its fault has come back, the next is
    withheld for `settle`, so any amount of flapping costs two more notifications.
    """

    def __init__(self, settings: NotifySettings, journal: Journal) -> None:
        self._settings = settings
        self._journal = journal
        self._outboxes = {
            name: Outbox(name, receiver, journal) for name, receiver in settings.receivers.items()
        }
        self._numbers = count()
        self._told: dict[_Fault, Incident] = {}
        """The incidents that the receivers believe to be active."""
        self._withheld: dict[_Fault, Notification] = {}
        self._holds: Holds[_Fault] = Holds()

    def restore(self, undelivered: list[Notification]) -> None:
        """Send what an earlier run left, oldest first, and any all-clear that it withheld."""
        self._numbers = count(undelivered[-1].number + 1 if undelivered else 0)
        for each in undelivered:
            if each.receiver in self._outboxes:
                self._outboxes[each.receiver].put(each)
        strays = [each for each in undelivered if each.receiver not in self._outboxes]
        for each in strays:
            self._journal.discard(each)
            if each.receiver == _EVERYONE:
                self._queue(each.body)
        for name in sorted({each.receiver for each in strays} - {_EVERYONE}):
            log.warning("%s: no longer configured, so what was undelivered is dropped", name)
        self._deliver()

    def configure(self, config: Config) -> None:
        """Apply a reloaded config. A receiver that keeps its name keeps its queue."""
        self._settings = settings = config.notify
        for name in self._outboxes.keys() - settings.receivers.keys():
            self._outboxes.pop(name).abandon()
        for name, receiver in settings.receivers.items():
            self._outboxes.setdefault(name, Outbox(name, receiver, self._journal)).redirect(
                receiver
            )
        self._deliver()

    def notify(self, event: IncidentEvent) -> None:
        if event.change == "updated":
            return
        incident = event.incident
        fault = incident.stream, incident.alarm.kind
        if fault in self._withheld:
            self._release(fault, send=self._told[fault].id != incident.id)
        told = self._told.get(fault)
        if event.change == "cleared" and incident.reopenings and self._settings.settle:
            self._told.setdefault(fault, incident)
            self._withheld[fault] = Notification(next(self._numbers), _EVERYONE, _body(event))
            self._journal.keep(self._withheld[fault])
            self._holds.start(fault, time.monotonic())
        elif incident.cleared is not None:
            self._told.pop(fault, None)
            self._send(_body(event))
        elif not told or (told.alarm.severity, incident.alarm.severity) == ("warning", "critical"):
            self._told[fault] = incident
            self._send(_body(replace(event, change="escalated") if told else event))

    def tick(self, now: float) -> None:
        for fault in self._holds.expire(now, lambda _: self._settings.settle):
            self._release(fault, send=True)

    async def close(self) -> None:
        """Send what is withheld, as nothing can reopen any more, and let the receivers take it."""
        self.tick(math.inf)
        await asyncio.gather(*(outbox.close(FLUSH_SECONDS) for outbox in self._outboxes.values()))

    def receivers(self) -> Iterable[ReceiverStatus]:
        return (outbox.status() for outbox in self._outboxes.values())

    def _release(self, fault: _Fault, send: bool) -> None:
        all_clear = self._withheld.pop(fault)
        self._holds.cancel(fault)
        self._journal.discard(all_clear)
        if send:
            del self._told[fault]
            self._send(all_clear.body)

    def _send(self, body: str) -> None:
        self._queue(body)
        self._deliver()

    def _queue(self, body: str) -> None:
        for name, outbox in self._outboxes.items():
            notification = Notification(next(self._numbers), name, body)
            self._journal.keep(notification)
            outbox.put(notification)

    def _deliver(self) -> None:
        for outbox in self._outboxes.values():
            outbox.deliver()


def _body(event: IncidentEvent) -> str:
    return json.dumps(payload(event))
