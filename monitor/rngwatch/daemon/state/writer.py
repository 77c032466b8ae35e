"""Gathers changes on the event loop, and writes them in a thread until that succeeds."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

from rngwatch.status import WriterStatus
from rngwatch.support.errors import UserError

log = logging.getLogger(__name__)

GATHER_SECONDS = 0.02
RETRY_SECONDS = 1.0
REMIND_SECONDS = 60.0
FLUSH_SECONDS = 5.0

Key = TypeVar("Key")
Value = TypeVar("Value")


class Writer(Generic[Key, Value]):
    """A queue of changes by key, and the thread that writes them.

    What waits is bounded by what its users hold: a key's newer value replaces the older, and
    deleting one that never reached the disk leaves nothing.
    """

    def __init__(
        self, name: str, write: Callable[[dict[Key, Value | None]], None], stored: Iterable[Key]
    ) -> None:
        """`write` is given values by key, with None for those to delete."""
        self._name = name
        self._write = write
        # Its own, since look-ups and connections to dead hosts can fill the loop's threads.
        self._thread = ThreadPoolExecutor(1, "state")
        self._stored = set(stored)
        self._pending: dict[Key, Value | None] = {}
        self._writing: dict[Key, Value | None] = {}
        self._task: asyncio.Task[None] | None = None
        self._failures = 0
        self._complained_at: float | None = None

    def put(self, key: Key, value: Value) -> None:
        self._pending[key] = value
        self._wake()

    def delete(self, key: Key) -> None:
        if key in self._stored or key in self._writing:
            self._pending[key] = None
            self._wake()
        else:
            self._pending.pop(key, None)

    async def close(self, release: Callable[[], None] = lambda: None) -> None:
        """Write what waits, and then call `release`. A disk that hangs is not awaited."""
        if self._task:
            seconds = FLUSH_SECONDS if self._complained_at is None else 2 * RETRY_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(self._task, seconds)
        if unsaved := self.status().pending:
            log.error("state %s: stopping with changes unsaved: %d", self._name, unsaved)
        released = asyncio.wrap_future(self._thread.submit(release))
        self._thread.shutdown(wait=False)
        await asyncio.wait([released], timeout=RETRY_SECONDS)

    def status(self) -> WriterStatus:
        pending = len(self._pending) + len(self._writing)
        return WriterStatus(self._name, self._complained_at is None, pending, self._failures)

    def _wake(self) -> None:
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while self._pending:
            self._writing, self._pending = self._pending, {}
            try:
                await asyncio.wrap_future(self._thread.submit(self._write, self._writing))
            except (OSError, sqlite3.Error, UserError) as error:
                self._failed(error)
                await asyncio.sleep(RETRY_SECONDS)
            else:
                self._succeeded()
                await asyncio.sleep(GATHER_SECONDS)

    def _succeeded(self) -> None:
        for key, value in self._writing.items():
            (self._stored.discard if value is None else self._stored.add)(key)
        self._writing = {}
        if self._complained_at is not None:
            log.info("state %s: saving again, and all that waited is saved", self._name)
        self._complained_at = None

    def _failed(self, error: Exception) -> None:
        merged, self._writing = self._writing | self._pending, {}
        self._pending = {k: v for k, v in merged.items() if v is not None or k in self._stored}
        self._failures += 1
        now = time.monotonic()
        if self._complained_at is None or now - self._complained_at >= REMIND_SECONDS:
            self._complained_at = now
            log.error(
                "state %s: cannot be saved: %s. Monitoring goes on, but a restart would lose"
                " what is unsaved (%d so far)",
                *(self._name, _explain(error), len(self._pending)),
            )


def _explain(error: Exception) -> str:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_IOERR_WRITE:
        return "a write failed; the disk may be full, or a quota or file-size limit reached"
    return str(error.strerror if isinstance(error, OSError) else error)
