"""What the socket sources share: binding, keep-alive, and reading with back-pressure."""

import asyncio
import ipaddress
import resource
import socket
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing, suppress
from typing import Any, cast

from rngwatch.sources.base import Intake
from rngwatch.sources.reading import Broken, Chunks, feed
from rngwatch.sources.retry import Down, explain
from rngwatch.sources.url import Url
from rngwatch.support.errors import UserError

CONNECT_SECONDS = 10.0
_BUFFER_BYTES = 2**19  # a smaller one costs more wake-ups, and a larger one leaves the CPU's cache
_BACKLOG_BYTES = 2**20
# A peer that vanishes without closing is given up after 10 + 3 × 3 seconds.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 3, "TCP_KEEPCNT": 3}


def read_buffer() -> memoryview:
    """Return a buffer that all of one event loop's `SocketReader`s may share."""
    return memoryview(bytearray(_BUFFER_BYTES))


class SocketReader(asyncio.BufferedProtocol):
    """The bytes that a connection has received. StreamReader would copy each once more."""

    def __init__(self, buffer: memoryview | None = None) -> None:
        self._buffer = buffer or read_buffer()
        self._held: deque[bytes] = deque()
        self._held_bytes = 0
        self._changed = asyncio.Event()
        self._ended = False
        self._error: Exception | None = None
        self.heard = time.monotonic()

    @property
    def is_backed_up(self) -> bool:
        return self._held_bytes > _BACKLOG_BYTES

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        keep_alive(transport.get_extra_info("socket"))

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self._held.append(bytes(self._buffer[:nbytes]))
        self._held_bytes += nbytes
        self.heard = time.monotonic()
        if self.is_backed_up:
            self._transport.pause_reading()
        self._changed.set()

    def connection_lost(self, error: Exception | None) -> None:
        self._ended, self._error = True, error
        self._changed.set()

    async def chunks(self) -> Chunks:
        while self._held or not self._ended:
            if self._held:
                chunk, was_paused = self._held.popleft(), self.is_backed_up
                self._held_bytes -= len(chunk)
                if was_paused and not self.is_backed_up and not self._ended:
                    self._transport.resume_reading()
                yield chunk
            else:
                self._changed.clear()
                await self._changed.wait()
        if self._error:
            raise Broken(explain(self._error))


async def read_server(
    intake: Intake,
    stream: str,
    connect: Callable[[], Awaitable[tuple[asyncio.Transport, SocketReader]]],
) -> None:
    """Read one connection to a server that sends the bytes. It ends only by raising."""
    async with asyncio.timeout(CONNECT_SECONDS):
        transport, reader = await connect()
    try:
        intake.set_up(True)
        await feed(intake, stream, reader.chunks())
    finally:
        transport.abort()
    raise Down("the server closed the connection")


async def write_all(writer: asyncio.StreamWriter, messages: AsyncIterator[bytes]) -> None:
    with closing(writer):
        async for message in messages:
            writer.write(message)
            await writer.drain()
    await writer.wait_closed()


def keep_alive(connection: socket.socket, **overrides: int) -> None:
    if connection.family == socket.AF_UNIX or connection.fileno() < 0:
        return
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in (_KEEP_ALIVE | overrides).items():
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


async def resolve(url: Url, kind: socket.SocketKind) -> tuple[socket.AddressFamily, Any]:
    """Return the family and address: IPv4, where a name such as localhost has both."""
    found = await asyncio.get_running_loop().getaddrinfo(url.host, url.port, type=kind)
    family, *_, address = min(found, key=lambda each: each[0])
    return family, address


async def bind(url: Url, kind: socket.SocketKind) -> socket.socket:
    bound = None
    try:
        family, address = await resolve(url, kind)
        bound = socket.socket(family, kind)
        if kind == socket.SOCK_STREAM:
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
        if kind == socket.SOCK_STREAM:
            bound.listen(socket.SOMAXCONN)
    except OSError as error:
        if bound:
            bound.close()
        raise UserError(f"cannot listen on {url}: {explain(error)}") from None
    bound.setblocking(False)
    return bound


def is_address(stream: str) -> bool:
    """Return whether a stream is named after its sender's address."""
    try:
        ipaddress.ip_address(stream.partition("#")[0])
    except ValueError:
        return False
    return True


def port_clash(first: Url, second: Url) -> str | None:
    """Return why two listeners of one protocol cannot run together, if they cannot."""
    hosts = {first.machine, second.machine}
    if first.port == second.port and (len(hosts) == 1 or hosts & {"0.0.0.0", "::"}):
        return "both listen on the same port"
    return None


def raise_file_limit() -> int:
    """Raise the limit on open files and return it. The usual 1,024 is below a fleet's size."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
        return hard
    return soft
