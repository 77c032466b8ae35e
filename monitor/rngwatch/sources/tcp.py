"""TCP, listening or connecting, with or without TLS."""

import asyncio
import socket
from collections.abc import AsyncIterator

from rngwatch.config.fields import setting
from rngwatch.config.units import SIZES
from rngwatch.sources.acceptor import MAX_CONNECTIONS, Acceptor
from rngwatch.sources.base import Intake
from rngwatch.sources.retry import keep_trying
from rngwatch.sources.security import TlsOptions
from rngwatch.sources.sockets import (
    CONNECT_SECONDS,
    SocketReader,
    bind,
    is_address,
    port_clash,
    read_server,
    write_all,
)
from rngwatch.sources.url import Url, host_of
from rngwatch.support.errors import UserError


class TcpListener(TlsOptions):
    max_connections: int = setting(MAX_CONNECTIONS, between=SIZES)

    @property
    def loses_while_closed(self) -> bool:
        return True

    def feeds(self, stream: str) -> bool:
        return super().feeds(stream) if self.stream_name else is_address(stream)

    def check(self) -> None:
        super().check()
        self.url.require_host_and_port()
        if self.uses_tls and not self.cert_file:
            raise UserError("listening with TLS needs cert_file")

    def clash(self, other: Url) -> str | None:
        return port_clash(self.url, other) if other.scheme in ("tcp", "tls") else None

    async def run(self, intake: Intake) -> None:
        tls = self.server_tls()
        with await bind(self.url, socket.SOCK_STREAM) as listening:
            if self.stream_name:
                intake.expect(self.stream_name)
            await Acceptor(listening, self._stream_of, self.max_connections, tls).run(intake)

    async def publish(self, messages: AsyncIterator[bytes]) -> None:
        self.url.require_host_and_port()
        async with asyncio.timeout(CONNECT_SECONDS):
            _, writer = await asyncio.open_connection(
                self.url.host, self.url.port, ssl=self.client_tls()
            )
        await write_all(writer, messages)

    def _stream_of(self, peer: tuple[str, int]) -> str:
        return self.stream_name or host_of(peer[0])


class TcpClient(TlsOptions):
    @property
    def own_stream(self) -> str:
        return self.stream_name or self.url.address

    @property
    def loses_while_closed(self) -> bool:
        return True

    def check(self) -> None:
        super().check()
        self.url.require_host_and_port()

    def claims(self) -> set[str]:
        return {f"the server {self.url.machine} port {self.url.port}"}

    async def run(self, intake: Intake) -> None:
        stream = self.own_stream
        intake.expect(stream)
        await keep_trying(intake, lambda _: read_server(intake, stream, self._connect))

    async def _connect(self) -> tuple[asyncio.Transport, SocketReader]:
        return await asyncio.get_running_loop().create_connection(
            SocketReader, self.url.host, self.url.port or 0, ssl=self.client_tls()
        )
