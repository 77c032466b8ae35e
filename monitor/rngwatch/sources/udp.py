"""UDP datagrams, a stream for each sender."""

import asyncio
import socket
import struct
import sys
import time
from typing import ClassVar

from rngwatch.sources.base import Intake
from rngwatch.sources.model import Size, SourceModel
from rngwatch.sources.reading import readable
from rngwatch.sources.retry import keep_trying
from rngwatch.sources.sockets import bind, ports_clash
from rngwatch.sources.udp_senders import Senders

_LARGEST_DATAGRAM = 65_535
_BATCH = 256
_GATHER_SECONDS = 0.001
# Linux: SO_MEMINFO gives nine counters, of which the last is SK_MEMINFO_DROPS.
_SO_MEMINFO = 55
_DROPS = struct.Struct("32xI")


class UdpListener(SourceModel):
    redelivers: ClassVar[bool] = True

    receive_buffer: Size = 8 * 2**20

    def check(self) -> None:
        self.require_host_and_port()

    def clash(self, other: SourceModel) -> str | None:
        if isinstance(other, UdpListener) and ports_clash(self.url, other.url):
            return "both listen on the same port"
        return None

    async def run(self, intake: Intake) -> None:
        with await bind(self.url, socket.SOCK_DGRAM) as bound:
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, min(self.receive_buffer, 2**30))
            if self.stream_name:
                intake.expect(self.stream_name)
            senders = Senders(intake.deliver, self.stream_name)
            try:
                await keep_trying(intake, lambda _: _receive(intake, bound, senders))
            finally:
                senders.flush()


async def _receive(intake: Intake, bound: socket.socket, senders: Senders) -> None:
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
