"""Tells a device that has reconnected from a second device at the same address.

The first must get its own stream back, although its last connection may still be draining, or be
half-open after a reboot. The second gets the name with `#2`, and so on. Where the name's stream
feeds a gate, a wrong guess would cut off the gate's reader, so the newcomer waits much longer.
"""

import asyncio
import select
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import count

from rngwatch.sources.base import Intake, numbered
from rngwatch.sources.sockets import SocketReader, keep_alive

HANDOVER_SECONDS = 1.0
FORWARDED_HANDOVER_SECONDS = 20.0  # longer than keep-alive takes to give up a peer
_IDLE_SECONDS = 1  # the least after which the kernel will send a keep-alive probe
_RIVALS_CONSIDERED = 16
_HUNG_UP = getattr(select, "POLLRDHUP", select.POLLHUP)


@dataclass(eq=False)
class _Sender:
    connection: socket.socket
    reader: SocketReader
    gone: asyncio.Event = field(default_factory=asyncio.Event)

    def may_be_leaving(self) -> bool:
        if time.monotonic() - self.reader.heard > _IDLE_SECONDS:
            # Probe now: a peer that has rebooted answers with a reset.
            keep_alive(self.connection, TCP_KEEPIDLE=_IDLE_SECONDS)
            return True
        # Its end may be queued behind bytes that are still unread.
        return self.reader.is_backed_up or self._shows(select.POLLIN | _HUNG_UP)

    async def wait(self, deadline: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await self.gone.wait()
        if self._shows(_HUNG_UP):
            await self.gone.wait()

    def _shows(self, events: int) -> bool:
        if self.connection.fileno() < 0:
            return True
        watch = select.poll()
        watch.register(self.connection, events)
        return bool(watch.poll(0))


class StreamNumbering:
    """The connections that want one stream name, each of which gets a number for it."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._senders: list[_Sender] = []
        self._numbered: dict[int, _Sender] = {}

    @asynccontextmanager
    async def stream_for(
        self, connection: socket.socket, reader: SocketReader, intake: Intake
    ) -> AsyncIterator[str]:
        now = asyncio.get_running_loop().time()
        leaving = [rival for rival in self._senders[-_RIVALS_CONSIDERED:] if rival.may_be_leaving()]
        sender, number = _Sender(connection, reader), 0
        self._senders.append(sender)
        try:
            for rival in leaving:
                await rival.wait(now + HANDOVER_SECONDS)
            first = self._numbered.get(1)
            if first and intake.is_forwarded(self._name):
                await first.wait(now + FORWARDED_HANDOVER_SECONDS)
            number = next(free for free in count(1) if free not in self._numbered)
            self._numbered[number] = sender
            yield numbered(self._name, number)
        finally:
            self._numbered.pop(number, None)
            self._senders.remove(sender)
            sender.gone.set()
