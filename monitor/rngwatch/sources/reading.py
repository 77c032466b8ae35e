"""Reading byte streams without stalling the event loop."""

import asyncio
import fcntl
import math
import os
import queue
import stat
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, suppress

from rngwatch.sources.base import Intake
from rngwatch.sources.retry import Down
from rngwatch.support.files import wait_until_readable

Chunks = AsyncGenerator[bytes, None]

READ_SIZE = 2**18
_PACED_READS_A_SECOND = 20
_IDLE_CHECK_SECONDS = 1.0
_SMALLEST_READ = 32
_READ_SECONDS = 0.1


class Broken(Down):
    """A connection ended by an error, so that bytes on their way may be lost."""


async def feed(intake: Intake, stream: str, chunks: Chunks) -> None:
    """Hand over one sender's bytes. The stream is claimed only once there are some."""
    async with aclosing(chunks):
        first = await anext(chunks, None)
        if first is None:
            return
        connection = intake.connect(stream)
        if connection is None:
            raise Down("its stream was refused, as a limit is reached")
        try:
            await connection.send(first)
            async for chunk in chunks:
                await connection.send(chunk)
        except Broken as error:
            intake.lost(stream, f"the connection broke: {error}")
            raise
        finally:
            connection.close()


async def readable(fd: int, timeout_seconds: float | None = None) -> bool:
    """Wait for data or its end; False if the time ran out first."""
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(fd, ready.set)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                await ready.wait()
    finally:
        loop.remove_reader(fd)
    return ready.is_set()


async def polled(
    fd: int, when_idle: Callable[[], None] | None = None, size: int = READ_SIZE
) -> Chunks:
    """Read a pipe, socket or terminal to its end. `when_idle` may raise to give up."""
    with suppress(OSError, AttributeError):  # only a pipe on Linux can grow
        fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, READ_SIZE)
    while True:
        if not await readable(fd, _IDLE_CHECK_SECONDS if when_idle else None) and when_idle:
            when_idle()
            continue
        try:
            chunk = os.read(fd, size)
        except BlockingIOError:
            continue
        if not chunk:
            return
        yield chunk


async def threaded(fd: int, size: int = READ_SIZE) -> Chunks:
    """Read a file or device to its end, in a thread that neither cancelling nor exit waits for."""
    loop = asyncio.get_running_loop()
    wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()
    results: asyncio.Queue[bytes | OSError] = asyncio.Queue()

    def answer(result: bytes | OSError) -> None:
        with suppress(RuntimeError):  # the loop closed during the read
            loop.call_soon_threadsafe(results.put_nowait, result)

    def serve(own_fd: int) -> None:
        try:
            reads = _reads(own_fd, size)
            while wanted.get():
                answer(next(reads))
        except OSError as error:
            answer(error)
        finally:
            os.close(own_fd)

    # The thread has its own descriptor, so the caller can close `fd` during a read that hangs.
    threading.Thread(target=serve, args=[os.dup(fd)], name="read", daemon=True).start()
    try:
        while True:
            wanted.put(True)
            result = await results.get()
            if isinstance(result, OSError):
                raise result
            if not result:
                return
            yield result
    finally:
        wanted.put(False)


def _reads(fd: int, most: int) -> Iterator[bytes]:
    """Yield one read after another, of a device in sizes that take about _READ_SECONDS.

    /dev/hwrng returns only when it has all that was asked for, which can take minutes.
    """
    least = min(_SMALLEST_READ, most) if stat.S_ISCHR(os.fstat(fd).st_mode) else most
    size = least
    while True:
        started = time.monotonic()
        try:
            chunk = os.read(fd, size)
        except BlockingIOError:  # as on a standard input that was handed over non-blocking
            wait_until_readable(fd)
            continue
        if (overrun := (time.monotonic() - started) / _READ_SECONDS) > 1:
            size = max(size >> math.ceil(math.log2(overrun)), least)
        elif overrun < 0.5 and len(chunk) == size:
            size = min(2 * size, most)
        yield chunk


def read_size(rate: float | None) -> int:
    """Return the bytes to take at a time, so that `rate` bits a second flow evenly."""
    return min(READ_SIZE, max(1, int(rate / 8 / _PACED_READS_A_SECOND))) if rate else READ_SIZE


async def paced(chunks: Chunks, rate: float | None) -> Chunks:
    """Yield at most `rate` bits a second. Time lost to a stall is not made up in a burst."""
    due = time.monotonic()
    async with aclosing(chunks):
        async for chunk in chunks:
            yield chunk
            now = time.monotonic()
            if rate:
                due = max(due + 8 * len(chunk) / rate, now - 1 / _PACED_READS_A_SECOND)
            await asyncio.sleep(due - now)
