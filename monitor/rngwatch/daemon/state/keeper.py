"""Joins the state and the notifications to the daemon."""

import asyncio
from itertools import count

from rngwatch.daemon.config import Config
from rngwatch.daemon.state.excerpts import ExcerptFiles
from rngwatch.daemon.state.records import Records
from rngwatch.daemon.state.store import Store
from rngwatch.outputs.notifications.notifier import Notifier
from rngwatch.status import IncidentEvent, ReceiverStatus, WriterStatus
from rngwatch.support.errors import UserError

_EVENTS_A_BREATH = 100


class Keeper:
    """A Listener. An event and its notifications are saved in one transaction, so no restart
    finds an active alarm that nobody will be told of."""

    def __init__(self, config: Config) -> None:
        """Opens the state folder. Raises UserError."""
        self._settings = settings = config.state
        self._events = count(1)
        self._store = Store(settings.state)
        saved = self._store.open()
        self.past = saved.events
        self.records = Records(self._store, saved, config.limits.streams)
        self._files = None
        if settings.state and settings.keep_bytes:
            self._files = ExcerptFiles(settings.state)
            self.records.excerpts = self._files, settings.keep_bytes
        self._notifier = Notifier(config.notify, self._store)
        self._notifier.restore(saved.undelivered)
        self._notifier.deliver()

    async def notify(self, event: IncidentEvent) -> None:
        self._store.save_event(event)
        self._notifier.take(event)
        if next(self._events) % _EVENTS_A_BREATH == 0:
            await asyncio.sleep(0)  # a whole fleet may fall silent at once

    def check(self, config: Config) -> None:
        """Raises UserError unless `configure` can take it."""
        if config.state != self._settings:
            raise UserError("state: another folder, or a change of keep_bytes, needs a restart")

    def configure(self, config: Config) -> None:
        self.records.limit = config.limits.streams
        self._notifier.configure(config.notify)

    async def close(self) -> None:
        self.records.close()
        await self._notifier.close()
        if self._files:
            await self._files.writer.close()
        await self._store.close()

    def receivers(self) -> tuple[ReceiverStatus, ...]:
        return tuple(self._notifier.statuses())

    def writers(self) -> tuple[WriterStatus, ...]:
        writers = self._store.writer, self._files and self._files.writer
        return tuple(writer.status() for writer in writers if writer)
