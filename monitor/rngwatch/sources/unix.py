"""Unix stream sockets, listening or connecting."""

import asyncio
import socket
from collections.abc import AsyncIterator
from pathlib import Path

from rngwatch.config.fields import setting
from rngwatch.config.units import SIZES
from rngwatch.config.values import matching
from rngwatch.sources.acceptor import MAX_CONNECTIONS, Acceptor
from rngwatch.sources.base import Intake, Source
from rngwatch.sources.retry import explain, keep_trying
from rngwatch.sources.sockets import SocketReader, read_server, write_all
from rngwatch.support.errors import UserError

_LONGEST_PATH = 107  # sun_path in unix(7), less its terminator


class _UnixSocket(Source):
    @property
    def own_stream(self) -> str:
        return self.stream_name or self.url.path

    @property
    def loses_while_closed(self) -> bool:
        return True

    def check(self) -> None:
        self.url.require_path()
        if len(bytes(Path(self.url.path))) > _LONGEST_PATH:
            raise UserError(f"the path of a Unix socket has at most {_LONGEST_PATH} bytes")

    def claims(self) -> set[str]:
        return {str(Path(self.url.path).resolve())}


class UnixListener(_UnixSocket):
    max_connections: int = setting(MAX_CONNECTIONS, between=SIZES)
    mode: str = setting("600", parse=matching("0?[0-7]{3}", "three octal digits, such as 660"))

    async def run(self, intake: Intake) -> None:
        path = Path(self.url.path)
        with socket.socket(socket.AF_UNIX) as listening:
            self._listen(listening, path)
            try:
                intake.expect(self.own_stream)
                await Acceptor(listening, lambda _: self.own_stream, self.max_connections).run(
                    intake
                )
            finally:
                path.unlink(missing_ok=True)  # noqa: ASYNC240

    async def publish(self, messages: AsyncIterator[bytes]) -> None:
        self.check()
        _, writer = await asyncio.open_unix_connection(self.url.path)
        await write_all(writer, messages)

    def _listen(self, listening: socket.socket, path: Path) -> None:
        try:
            if _is_abandoned(path):
                path.unlink()
            listening.bind(str(path))
            path.chmod(int(self.mode, 8))  # before anyone can connect
            listening.listen(socket.SOMAXCONN)
        except OSError as error:
            raise UserError(f"cannot listen on {self.url}: {explain(error)}") from None
        listening.setblocking(False)


class UnixClient(_UnixSocket):
    async def run(self, intake: Intake) -> None:
        intake.expect(self.own_stream)
        await keep_trying(intake, lambda _: read_server(intake, self.own_stream, self._connect))

    async def _connect(self) -> tuple[asyncio.Transport, SocketReader]:
        return await asyncio.get_running_loop().create_unix_connection(SocketReader, self.url.path)


def _is_abandoned(path: Path) -> bool:
    """Return whether it is a socket that a killed process left behind."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return path.is_socket()
        except OSError:
            pass
    return False
