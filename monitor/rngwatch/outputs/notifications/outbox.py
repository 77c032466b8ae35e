"""One receiver's queue: bounded, delivered in order, and retried."""

import asyncio
import contextlib
import logging
from collections import deque
from dataclasses import replace

from rngwatch.config.notify import Receiver
from rngwatch.sources.retry import Down, explain, stop_if_cancelled
from rngwatch.status import Journal, Notification, ReceiverStatus
from rngwatch.support.backoff import Backoff
from rngwatch.support.errors import UserError, describe_crash

log = logging.getLogger(__name__)

CAPACITY = 10_000
FIRST_DELAY = 0.25
LONGEST_DELAY = 15.0
REJECTIONS = 3
"""After so many a notification is given up, or it would hold back all that follow."""


class Rejected(Down):
    """The receiver works, and objects to this one notification."""


class Outbox:
    """The notifications that wait for one receiver."""

    def __init__(self, name: str, receiver: Receiver, journal: Journal) -> None:
        self._receiver = receiver
        self._journal = journal
        self._status = ReceiverStatus(name)
        self._queue: deque[Notification] = deque()
        self._delivering: asyncio.Task[None] | None = None
        self._backoff = Backoff(FIRST_DELAY, LONGEST_DELAY)
        self._failure: str | None = None
        self._rejections = 0
        self._overflowing = False

    def put(self, notification: Notification) -> None:
        """Queue a notification. If full, drop the oldest: the newest tell how things stand."""
        if len(self._queue) >= CAPACITY:
            if not self._overflowing:
                log.error("%s: its queue is full, so the oldest are dropped", self._status.name)
            self._overflowing = True
            self._status.dropped += 1
            self._remove_first()
        self._queue.append(notification)

    def deliver(self) -> None:
        """Work through the queue in the background."""
        if self._queue and (not self._delivering or self._delivering.done()):
            self._delivering = asyncio.create_task(self._run())

    def redirect(self, receiver: Receiver) -> None:
        """Hand the queue to a receiver's new settings."""
        if receiver != self._receiver:
            self._receiver = receiver
            self._backoff.reset()
            if self._delivering:
                self._delivering.cancel()
                self._delivering = None

    def abandon(self) -> None:
        if self._delivering:
            self._delivering.cancel()
        if self._queue:
            log.warning("%s: removed with %d undelivered", self._status.name, len(self._queue))
        while self._queue:
            self._remove_first()

    async def close(self, seconds: float) -> None:
        """Make one last attempt if the receiver seems to be up."""
        if self._delivering:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._delivering, 0 if self._failure else seconds)
        if self._queue:
            log.warning("%s: stopping with %d undelivered", self._status.name, len(self._queue))

    def status(self) -> ReceiverStatus:
        return replace(self._status, up=self._failure is None, queued=len(self._queue))

    async def _run(self) -> None:
        while self._queue:
            try:
                await self._send_all()
            except Exception as error:
                stop_if_cancelled()
                self._note_failure(error)
                await self._backoff.wait()

    async def _send_all(self) -> None:
        async with self._receiver.session() as send:
            while self._queue:
                first = self._queue[0]
                await send(first.body.encode())
                stop_if_cancelled()
                if self._failure:
                    log.info("%s: delivering again", self._status.name)
                self._status.sent += 1
                self._failure = None
                self._backoff.reset()
                if self._queue[0] is first:  # unless a full queue dropped it meanwhile
                    self._remove_first()
        self._overflowing = False

    def _note_failure(self, error: Exception) -> None:
        expected = isinstance(error, Down | UserError | OSError)
        failure = explain(error) if expected else f"it crashed\n{describe_crash(error)}"
        if failure != self._failure:
            log.warning("%s: delivery failed, and is tried again: %s", self._status.name, failure)
        self._failure = failure
        self._status.failures += 1
        self._rejections += isinstance(error, Rejected)
        if self._rejections >= REJECTIONS:
            log.error("%s: gave up on a notification: %s", self._status.name, failure)
            self._status.dropped += 1
            self._backoff.reset()
            self._remove_first()

    def _remove_first(self) -> None:
        self._rejections = 0
        self._journal.discard(self._queue.popleft())
