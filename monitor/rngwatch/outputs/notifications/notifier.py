"""Decides which incident events are worth a notification, and queues each for every receiver."""

import asyncio
import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count

from rngwatch.analysis.alarms.alarm import Kind, Severity
from rngwatch.config.notify import NotifySettings
from rngwatch.daemon.config import Config
from rngwatch.daemon.listeners import Listener
from rngwatch.outputs.notifications.outbox import Outbox
from rngwatch.outputs.notifications.payload import payload
from rngwatch.status import IncidentEvent, Journal, Notification, ReceiverStatus

log = logging.getLogger(__name__)

FLUSH_SECONDS = 3.0
_EVERYONE = ""
"""The receiver of an all-clear that is being withheld."""


@dataclass
class _Told:
    """An incident that the receivers believe to be active."""

    incident: str
    severity: Severity
    withheld: tuple[Notification, asyncio.TimerHandle] | None = None


class Notifier(Listener):
    """An incident's first all-clear is sent at once. Once its fault has come back, the next is
    withheld until it has lasted, so any amount of flapping costs two more notifications."""

    def __init__(self, settings: NotifySettings, journal: Journal) -> None:
        self._settings = settings
        self._journal = journal
        self._outboxes = {
            name: Outbox(name, receiver, journal) for name, receiver in settings.receivers.items()
        }
        self._numbers = count()
        self._told: dict[tuple[str, Kind], _Told] = {}

    def restore(self, undelivered: list[Notification]) -> None:
        """From an earlier run, oldest first. An all-clear that it withheld is now sent."""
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
        """A receiver that keeps its name keeps its queue."""
        self._settings = settings = config.notify
        for name in self._outboxes.keys() - settings.receivers.keys():
            self._outboxes.pop(name).abandon()
        for name, receiver in settings.receivers.items():
            self._outboxes.setdefault(name, Outbox(name, receiver, self._journal)).redirect(
                receiver
            )
        self._deliver()

    def notify(self, event: IncidentEvent) -> None:
        incident = event.incident
        if event.change == "updated":
            return
        key = incident.stream, incident.alarm.kind
        told = self._told.get(key)
        if told and told.withheld:
            self._end_wait(key, send=told.incident != incident.id)
            told = self._told.get(key)
        if event.change == "cleared" and incident.reopenings and self._settings.settle:
            self._withhold(key, event)
        elif incident.cleared is not None:
            self._told.pop(key, None)
            self._send(_body(event))
        elif not told or (told.severity, incident.alarm.severity) == ("warning", "critical"):
            self._told[key] = _Told(incident.id, incident.alarm.severity)
            self._send(_body(replace(event, change="escalated") if told else event))

    async def close(self) -> None:
        """No incident can reopen after this, so nothing is withheld any longer."""
        for key in list(self._told):
            self._end_wait(key, send=True)
        await asyncio.gather(*(outbox.close(FLUSH_SECONDS) for outbox in self._outboxes.values()))

    def receivers(self) -> Iterable[ReceiverStatus]:
        return (outbox.status() for outbox in self._outboxes.values())

    def _withhold(self, key: tuple[str, Kind], event: IncidentEvent) -> None:
        notification = Notification(next(self._numbers), _EVERYONE, _body(event))
        self._journal.keep(notification)
        timer = asyncio.get_running_loop().call_later(
            self._settings.settle, self._end_wait, key, True
        )
        told = self._told.setdefault(key, _Told(event.incident.id, event.incident.alarm.severity))
        told.withheld = notification, timer

    def _end_wait(self, key: tuple[str, Kind], send: bool) -> None:
        told = self._told[key]
        if told.withheld:
            (notification, timer), told.withheld = told.withheld, None
            timer.cancel()
            self._journal.discard(notification)
            if send:
                del self._told[key]
                self._send(notification.body)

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
