"""A named pipe or standard output, written without ever waiting for its reader."""

import asyncio
import contextlib
import logging
import os
from collections import deque
from pathlib import Path

from rngwatch.config.daemon import STANDARD_OUTPUT
from rngwatch.support.errors import UserError

log = logging.getLogger(__name__)

BACKLOG_BYTES = 16 * 2**20
FLUSH_SECONDS = 3.0
_STDOUT = 1


class Outlet:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.owner: str | None = None
        self.written = 0
        self._queue: deque[memoryview] = deque()
        self._queued = 0
        self._fd: int | None = None
        self._waiting = False
        if path != STANDARD_OUTPUT:
            _make_pipe(path)
        elif os.isatty(_STDOUT):
            raise UserError("forward: standard output is a terminal; pipe it to a reader")
        else:
            self._fd = os.dup(_STDOUT)
            os.set_blocking(self._fd, False)

    def write(self, data: bytes) -> None:
        """Queue as much of the data as fits in the backlog."""
        if data := data[: BACKLOG_BYTES - self._queued]:
            self._queue.append(memoryview(data))
            self._queued += len(data)
            self.pump()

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

    def discard(self, *, from_pipe_too: bool = False) -> None:
        """Take back what has not been read. Standard output cannot give back what it holds."""
        self._queue.clear()
        self._queued = 0
        if from_pipe_too and self._fd is not None and self.path != STANDARD_OUTPUT:
            with contextlib.suppress(OSError):
                reader = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
                try:
                    self.written -= len(os.read(reader, BACKLOG_BYTES))
                finally:
                    os.close(reader)

    async def flush(self) -> None:
        """Give a reader a moment to take the backlog."""
        self.pump()
        loop = asyncio.get_running_loop()
        deadline = loop.time() + FLUSH_SECONDS
        while self._queue and self._fd is not None and loop.time() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    def close(self) -> None:
        self.discard()
        self._disconnect()

    def _advance(self, count: int) -> None:
        self.written += count
        self._queued -= count
        if rest := self._queue.popleft()[count:]:
            self._queue.appendleft(rest)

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


def _make_pipe(path: Path) -> None:
    try:
        os.mkfifo(path, 0o600)
    except FileExistsError:
        if not path.is_fifo():
            raise UserError(f"forward: {path} exists and is not a named pipe") from None
    except OSError as error:
        raise UserError(f"forward: cannot make the pipe {path}: {error.strerror}") from None
