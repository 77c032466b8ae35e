"""One receiver's queue: bounded, delivered in order, and retried."""

import asyncio
import contextlib
import logging
import time
from collections import OrderedDict
from dataclasses import replace

from rngwatch.config.notify import Receiver, Send
from rngwatch.outputs.notifications.backlog import Waiting, overtaker
from rngwatch.outputs.notifications.refusal import Refusal
from rngwatch.sources.retry import Down, explain, stop_if_cancelled
from rngwatch.status import Journal, Notification, ReceiverStatus
from rngwatch.support.backoff import Backoff
from rngwatch.support.errors import UserError, describe_crash
from rngwatch.support.text import counted

log = logging.getLogger(__name__)

CAPACITY = 10_000
FIRST_DELAY = 0.25
LONGEST_DELAY = 15.0
LONGEST_GATHERING = 5
"""In multiples of the receiver's `gather`, for when no lull comes."""


class Outbox:
    """The notifications that wait for one receiver, and their delivery."""

    def __init__(self, name: str, receiver: Receiver, journal: Journal) -> None:
        self._receiver = receiver
        self._journal = journal
        self._status = ReceiverStatus(name)
        self._queue: OrderedDict[Waiting, None] = OrderedDict()
        self._delivering: asyncio.Task[None] | None = None
        self._backoff = Backoff(FIRST_DELAY, LONGEST_DELAY)
        self._closing = asyncio.Event()
        self._failure: str | None = None
        self._overflowing = False

    def put(self, notification: Notification) -> None:
        """Queue a notification. If full, drop the oldest: the newest tell how things stand."""
        if len(self._queue) >= CAPACITY:
            if not self._overflowing:
                log.error("%s: its queue is full, so the oldest are dropped", self._status.name)
            self._overflowing = True
            self._status.dropped += self._remove([self._oldest])
        self._queue[Waiting.of(notification)] = None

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
        if count := self._remove(list(self._queue)):
            log.warning("%s: removed with %d undelivered", self._status.name, count)

    async def close(self, seconds: float) -> None:
        """Make one last attempt if the receiver seems to be up."""
        self._closing.set()
        if self._delivering:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._delivering, 0 if self._failure else seconds)
        if self._queue:
            log.warning("%s: stopping with %d undelivered", self._status.name, len(self._queue))

    def status(self) -> ReceiverStatus:
        return replace(self._status, up=self._failure is None, queued=len(self._queue))

    @property
    def _oldest(self) -> Waiting:
        return next(iter(self._queue))

    async def _run(self) -> None:
        while self._queue:
            try:
                await self._send_all()
            except Exception as error:
                stop_if_cancelled()
                self._note_failure(error)
                if isinstance(error, Refusal) and error.wait:
                    await asyncio.sleep(error.wait)
                await self._backoff.wait()
        self._overflowing = False

    async def _send_all(self) -> None:
        async with self._receiver.session() as send:
            while self._queue:
                if self._receiver.gather_seconds:
                    await self._until_lull()
                    batch = list(self._queue)
                    bodies = ",".join(each.notification.body for each in batch)
                    await self._attempt(send, batch, f"[{bodies}]")
                else:
                    await self._send_oldest(send)
                if self._failure:
                    log.info("%s: delivering again", self._status.name)
                self._failure = None
                self._backoff.reset()

    async def _until_lull(self) -> None:
        """Wait until no more notifications come, so that a burst makes one message."""
        lull = self._receiver.gather_seconds
        latest = self._oldest.since + LONGEST_GATHERING * lull
        while not self._closing.is_set():
            newest = next(reversed(self._queue))
            if (left := min(newest.since + lull, latest) - time.monotonic()) <= 0:
                return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._closing.wait()

    async def _send_oldest(self, send: Send) -> None:
        """Send the oldest. If it is stuck, send those that may pass it until one fails too."""
        oldest = self._oldest
        try:
            await self._attempt(send, [oldest], oldest.notification.body)
        except Refusal as refusal:
            if refusal.is_rejection and oldest.is_stuck and oldest in self._queue:
                while other := overtaker(self._queue):
                    await self._attempt(send, [other], other.notification.body)
            raise

    async def _attempt(self, send: Send, batch: list[Waiting], body: str) -> None:
        try:
            await send(body.encode())
        except Refusal as refusal:
            if refusal.is_rejection:
                self._note_rejection(batch, refusal)
            raise
        stop_if_cancelled()
        self._status.sent += len(batch)
        self._remove(batch)

    def _note_rejection(self, batch: list[Waiting], refusal: Refusal) -> None:
        for each in batch:
            each.rejections += 1
        if count := self._remove([e for e in batch if e.is_stuck and not e.is_critical]):
            log.error(
                "%s: gave up on %s: %s", self._status.name, counted(count, "warning"), refusal
            )
            self._status.dropped += count
            self._backoff.reset()

    def _note_failure(self, error: Exception) -> None:
        expected = isinstance(error, Down | UserError | OSError)
        failure = explain(error) if expected else f"it crashed\n{describe_crash(error)}"
        if failure != self._failure:
            wait = error.wait if isinstance(error, Refusal) else 0
            again = f"is tried again in {wait:,.0f} s, as asked" if wait else "is tried again"
            log.warning("%s: delivery failed, and %s: %s", self._status.name, again, failure)
        self._failure = failure
        self._status.failures += 1

    def _remove(self, batch: list[Waiting]) -> int:
        """Remove those that a full queue has not dropped meanwhile, and return their number."""
        present = [each for each in batch if each in self._queue]
        for each in present:
            del self._queue[each]
            self._journal.discard(each.notification)
        return len(present)
