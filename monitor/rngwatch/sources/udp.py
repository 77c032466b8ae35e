"""UDP datagrams, a stream for each sender."""

import asyncio
import socket
import struct
import sys
import time
from collections.abc import AsyncIterator
from typing import ClassVar

from rngwatch.config.fields import setting
from rngwatch.config.units import SIZES, parse_bytes
from rngwatch.sources.base import Intake, Source
from rngwatch.sources.reading import readable
from rngwatch.sources.retry import keep_trying
from rngwatch.sources.sockets import bind, is_address, port_clash, resolve
from rngwatch.sources.udp_senders import UdpSenders
from rngwatch.sources.url import Url
from rngwatch.support.errors import UserError

_LARGEST_DATAGRAM = 65_535
_LARGEST_OVER_IPV4 = 65_507
_BATCH = 256
_GATHER_SECONDS = 0.001
# Linux: SO_MEMINFO gives nine counters, of which the last is SK_MEMINFO_DROPS.
_SO_MEMINFO = 55
_DROPS = struct.Struct("32xI")


class UdpListener(Source):
    redelivers: ClassVar[bool] = True
    message_bytes: ClassVar[int] = 1024  # fits any path's MTU
    sending_rate: ClassVar[float | None] = 1e7  # nothing holds a UDP sender back

    receive_buffer: int = setting(8 * 2**20, parse=parse_bytes, between=SIZES)

    @property
    def loses_while_closed(self) -> bool:
        return True

    def feeds(self, stream: str) -> bool:
        return super().feeds(stream) if self.stream_name else is_address(stream)

    def check(self) -> None:
        self.url.require_host_and_port()

    def clash(self, other: Url) -> str | None:
        return port_clash(self.url, other) if other.scheme == "udp" else None

    async def run(self, intake: Intake) -> None:
        with await bind(self.url, socket.SOCK_DGRAM) as bound:
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, min(self.receive_buffer, 2**30))
            if self.stream_name:
                intake.expect(self.stream_name)
            senders = UdpSenders(intake.deliver, self.stream_name)
            try:
                await keep_trying(intake, lambda _: _receive(intake, bound, senders))
            finally:
                senders.flush()

    async def publish(self, messages: AsyncIterator[bytes]) -> None:
        self.check()
        family, address = await resolve(self.url, socket.SOCK_DGRAM)
        with socket.socket(family, socket.SOCK_DGRAM) as sender:
            sender.connect(address)
            async for message in messages:
                if len(message) > _LARGEST_OVER_IPV4:
                    raise UserError(f"a datagram holds at most {_LARGEST_OVER_IPV4:,} bytes")
                sender.send(message)


async def _receive(intake: Intake, bound: socket.socket, senders: UdpSenders) -> None:
    drops = _kernel_drops(bound)
    intake.set_up(True)
    while await readable(bound.fileno()):
        now, size = time.monotonic(), 0
        for _ in range(_BATCH):
            try:
                payload, peer = bound.recvfrom(_LARGEST_DATAGRAM)
            except BlockingIOError:
                # Waking for each small datagram costs more than the datagram.
                await asyncio.sleep(_GATHER_SECONDS if size < _LARGEST_DATAGRAM // 8 else 0)
                break
            size += len(payload)
            if payload:
                senders.take(peer, payload, now)
        before, drops = drops, _kernel_drops(bound)
        if drops != before:
            intake.lost(None, "datagrams overflowed the kernel's receive buffer")


def _kernel_drops(bound: socket.socket) -> int:
    if sys.platform != "linux":
        return 0
    return int(_DROPS.unpack(bound.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _DROPS.size))[0])
