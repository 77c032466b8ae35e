"""A named pipe or standard output, and the bytes that wait for its reader."""

import asyncio
import contextlib
import logging
import os
from collections import deque
from collections.abc import Callable
from pathlib import Path

from rngwatch.config.daemon import STANDARD_OUTPUT
from rngwatch.support.errors import UserError

log = logging.getLogger(__name__)

BACKLOG_BYTES = 16 * 2**20
HOLD_BYTES = 8 * 2**20
"""A sender is held back from this backlog on. The rest is room for what it has already sent."""
STEP_BYTES = 2**20
PATIENCE_SECONDS = 10.0
"""The time that a reader has to take one step, before a live sender stops waiting for it."""
FLUSH_SECONDS = 3.0
_STDOUT = 1


class Outlet:
    """A bounded backlog, which is written as the reader takes it and never blocks the loop."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.owner: str | None = None
        self.written = 0
        """The bytes of its present owner that have gone out."""
        self._queue: deque[memoryview] = deque()
        self.queued = 0
        self._fd: int | None = None
        self._waiting = self._reader_lags = False
        self._changed = asyncio.Event()
        if path != STANDARD_OUTPUT:
            _make_pipe(path)
        elif os.isatty(_STDOUT):
            raise UserError("forward: standard output is a terminal; pipe it to a reader")
        else:
            self._fd = os.dup(_STDOUT)
            os.set_blocking(self._fd, False)

    @property
    def has_reader(self) -> bool:
        return self._fd is not None

    @property
    def is_backed_up(self) -> bool:
        """Whether senders should wait. None does for a reader that has shown that it lags."""
        return self.queued > HOLD_BYTES and not self._reader_lags

    def write(self, data: bytes) -> int:
        """Queue as much of the data as fits in the backlog, and return how much that is."""
        if data := data[: BACKLOG_BYTES - self.queued]:
            self._queue.append(memoryview(data))
            self.queued += len(data)
            self.pump()
        return len(data)

    async def wait_for_room(self, *, without_limit: bool) -> None:
        """Wait until the reader has caught up, or has not kept up for PATIENCE_SECONDS.

        A reader such as rngd takes only what it needs, and must not stop the watch of a device.
        """
        while self.queued > HOLD_BYTES - STEP_BYTES and not self._is_gone:
            goal = max(self.queued - STEP_BYTES, 0)
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    while self.queued > goal and not self._is_gone:
                        self._changed.clear()
                        await self._changed.wait()
            except TimeoutError:
                if not (without_limit and self.has_reader):
                    self._reader_lags = True
                    return

    def pump(self) -> None:
        """Write what the reader takes now. Called on each tick too, to notice a new reader."""
        if self._fd is None and self.path != STANDARD_OUTPUT:
            with contextlib.suppress(OSError):  # No reader yet.
                if self.path.is_fifo():
                    self._fd = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
        try:
            while self._queue and self._fd is not None:
                self._advance(os.write(self._fd, self._queue[0]))
            self._wait_for_reader(False)
        except BlockingIOError:
            self._wait_for_reader(True)
        except OSError as error:
            log.warning("forwarding to %s stopped: %s", self.path, error.strerror)
            self._disconnect()

    def discard(self) -> int:
        """Drop the backlog, and return its size."""
        size = self.queued
        self._queue.clear()
        self._shrink(size)
        return size

    def recall(self) -> int:
        """Empty the pipe, and return how many bytes it held. Standard output gives none back."""
        if self.has_reader and self.path != STANDARD_OUTPUT:
            with contextlib.suppress(OSError):
                reader = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
                try:
                    return len(os.read(reader, BACKLOG_BYTES))
                finally:
                    os.close(reader)
        return 0

    async def flush(self, is_patient: Callable[[], bool]) -> None:
        """Give a reader a moment to take the backlog, and longer for as long as `is_patient`."""
        self.pump()
        loop = asyncio.get_running_loop()
        deadline = loop.time() + FLUSH_SECONDS
        while self.queued and self.has_reader and (is_patient() or loop.time() < deadline):  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    def close(self) -> None:
        self.discard()
        self._disconnect()

    @property
    def _is_gone(self) -> bool:
        """Whether the reader has left, and no other can come."""
        return self.path == STANDARD_OUTPUT and not self.has_reader

    def _advance(self, count: int) -> None:
        self.written += count
        self._shrink(count)
        if rest := self._queue.popleft()[count:]:
            self._queue.appendleft(rest)

    def _shrink(self, count: int) -> None:
        self.queued -= count
        self._reader_lags &= self.queued > HOLD_BYTES - STEP_BYTES
        self._changed.set()

    def _wait_for_reader(self, waiting: bool) -> None:
        if waiting != self._waiting and self._fd is not None:
            self._waiting = waiting
            loop = asyncio.get_running_loop()
            loop.add_writer(self._fd, self.pump) if waiting else loop.remove_writer(self._fd)

    def _disconnect(self) -> None:
        self._wait_for_reader(False)
        if self._fd is not None:
            # Standard output's mode is shared with whoever else holds it.
            os.set_blocking(self._fd, True)
            os.close(self._fd)
            self._fd = None
            self._changed.set()


def _make_pipe(path: Path) -> None:
    try:
        os.mkfifo(path, 0o600)
    except FileExistsError:
        if not path.is_fifo():
            raise UserError(f"forward: {path} exists and is not a named pipe") from None
    except OSError as error:
        raise UserError(f"forward: cannot make the pipe {path}: {error.strerror}") from None
