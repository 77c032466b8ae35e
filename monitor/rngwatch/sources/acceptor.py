"""Accepts connections and gives each sender a stream."""

import asyncio
import errno
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from rngwatch.sources.base import Intake
from rngwatch.sources.handover import StreamNumbering
from rngwatch.sources.reading import feed, readable
from rngwatch.sources.retry import Down, keep_trying
from rngwatch.sources.sockets import CONNECT_SECONDS, SocketReader, raise_file_limit, read_buffer

MAX_CONNECTIONS = 20_000
_SPARE_FILES = 128


class Acceptor:
    """A listening socket's accept loop, and the connections that it has accepted."""

    def __init__(
        self,
        listening: socket.socket,
        stream_of: Callable[[Any], str],
        max_connections: int,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._listening = listening
        self._stream_of = stream_of
        self._max_connections = min(max_connections, raise_file_limit() - _SPARE_FILES)
        self._tls = tls
        self._buffer = read_buffer()
        self._names: WeakValueDictionary[str, StreamNumbering] = WeakValueDictionary()
        self._senders: set[asyncio.Task[None]] = set()

    async def run(self, intake: Intake) -> None:
        try:
            await keep_trying(intake, self._accept)
        finally:
            for sender in self._senders:
                sender.cancel()
            await asyncio.gather(*self._senders, return_exceptions=True)

    async def _accept(self, intake: Intake) -> None:
        intake.set_up(True)
        while await readable(self._listening.fileno()):
            try:
                connection, peer = self._listening.accept()
            except OSError as error:
                if error.errno in (errno.EAGAIN, errno.ECONNABORTED):
                    continue
                raise
            if len(self._senders) >= self._max_connections:
                intake.refuse("too_many_connections")
                connection.close()
                continue
            sender = asyncio.create_task(self._serve(intake, connection, self._stream_of(peer)))
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)

    async def _serve(self, intake: Intake, connection: socket.socket, name: str) -> None:
        try:
            transport, reader = await asyncio.get_running_loop().connect_accepted_socket(
                lambda: SocketReader(self._buffer),
                connection,
                ssl=self._tls,
                ssl_handshake_timeout=CONNECT_SECONDS if self._tls else None,
            )
        except OSError:
            intake.refuse("handshake_failed")
            connection.close()
            return
        numbering = self._names.setdefault(name, StreamNumbering(name))
        try:
            async with numbering.stream_for(connection, reader, intake) as stream:
                with suppress(Down):  # one sender's end is no failure of the listener
                    await feed(intake, stream, reader.chunks())
        finally:
            transport.abort()
