"""Tells a UDP sender that has changed its port from a second sender at the same address.

A new port's datagrams wait a moment. If the old ports speak meanwhile, it is another sender, and
otherwise a restart, which inherits a stream. Should the port that it displaced speak after all,
the newcomer moves to a stream of its own.
"""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from rngwatch.sources.base import numbered
from rngwatch.sources.handover import HANDOVER_SECONDS
from rngwatch.sources.url import host_of

MAX_ADDRESSES = 65_536
MAX_STREAMS_AN_ADDRESS = 1024
_REMEMBERED_PORTS = 256
# More ports than this that spoke only once mean a sender that opens a socket for each datagram.
_FEW_PORTS = 16
_VACANT_SECONDS = 10.0
_MOST_WAITING_BYTES = 16 * 2**20
_BYTES_AN_ENTRY = 256

Peer = tuple[str, int]


@dataclass
class _Stream:
    name: str
    speaker: Peer
    heard: float
    contested: bool = False  # its speaker came back after being displaced


@dataclass(eq=False)
class _Address:
    name: str
    streams: list[_Stream] = field(default_factory=list)
    current: dict[Peer, _Stream] = field(default_factory=dict)
    displaced: dict[Peer, _Stream] = field(default_factory=dict)
    returned: set[Peer] = field(default_factory=set)

    def stream_of(self, peer: Peer, now: float, to_come: Counter[Peer] | None = None) -> str:
        """Return the peer's stream. `to_come` counts the datagrams known to follow this one."""
        stream = self.current.get(peer) or self._seat(peer, now, to_come or Counter())
        stream.heard = now
        return stream.name

    def is_challenged_by(self, peer: Peer) -> bool:
        return peer not in self.current and bool(self.streams) and len(self.displaced) < _FEW_PORTS

    def _seat(self, peer: Peer, now: float, to_come: Counter[Peer]) -> _Stream:
        alive = [stream for stream in self.streams if to_come[stream.speaker]]
        for each in alive:
            each.heard = now
        stream = self.displaced.pop(peer, None)
        # Among many one-off ports some recur by chance, so there one return proves nothing.
        is_back = peer in self.returned or len(self.displaced) < _FEW_PORTS
        if stream and is_back and not stream.contested:
            stream.contested = True
        elif len(alive) == len(self.streams) or (stream and is_back):
            stream = self._vacant(peer, now)
        else:
            if stream:
                self.returned.add(peer)
            stream = min(self.streams, key=lambda each: (to_come[each.speaker], each.heard))
            stream.contested = False
        self._hand_over(stream, peer)
        return stream

    def _quietest(self) -> _Stream:
        return min(self.streams, key=lambda stream: stream.heard)

    def _vacant(self, peer: Peer, now: float) -> _Stream:
        count = len(self.streams)
        if count >= MAX_STREAMS_AN_ADDRESS or (
            count and now - self._quietest().heard > _VACANT_SECONDS
        ):
            return self._quietest()
        self.streams.append(_Stream(numbered(self.name, count + 1), peer, now))
        return self.streams[-1]

    def _hand_over(self, stream: _Stream, peer: Peer) -> None:
        if self.current.pop(stream.speaker, None):
            self.displaced[stream.speaker] = stream
        if len(self.displaced) > _REMEMBERED_PORTS:
            forgotten = next(iter(self.displaced))
            del self.displaced[forgotten]
            self.returned.discard(forgotten)
        stream.speaker = peer
        self.current[peer] = stream


class UdpSenders:
    """The senders to one UDP socket, and the stream of each."""

    def __init__(self, deliver: Callable[[str, bytes], None], name: str | None = None) -> None:
        """With a `name`, all senders count as being at one address of that name."""
        named = _Address(name) if name else None
        self._address = lru_cache(MAX_ADDRESSES)(lambda host: named or _Address(host_of(host)))
        self._deliver = deliver
        self._waiting: dict[_Address, deque[tuple[Peer, bytes, float]]] = {}
        self._waiting_bytes = 0

    def take(self, peer: Peer, payload: bytes, now: float) -> None:
        address = self._address(peer[0])
        if address not in self._waiting:
            if not address.is_challenged_by(peer):
                self._deliver(address.stream_of(peer, now), payload)
                return
            self._waiting[address] = deque()
            self._release_later(address, now)
        self._waiting[address].append((peer, payload, now))
        self._waiting_bytes += len(payload) + _BYTES_AN_ENTRY
        if self._waiting_bytes > _MOST_WAITING_BYTES:
            self.flush()

    def flush(self) -> None:
        for address in list(self._waiting):
            self._release(address, patient=False)

    def _release_later(self, address: _Address, came: float) -> None:
        delay = came + HANDOVER_SECONDS - time.monotonic()
        asyncio.get_running_loop().call_later(delay, self._release, address)

    def _release(self, address: _Address, patient: bool = True) -> None:
        """Deliver what waits; if `patient`, up to a new port that has not yet waited its time."""
        waiting = self._waiting.get(address, deque())
        to_come = Counter(peer for peer, _, _ in waiting)
        # Among many one-off ports some recur by chance.
        telling = sum(count == 1 for count in to_come.values()) < _FEW_PORTS
        while waiting:
            peer, payload, came = waiting[0]
            is_recent = time.monotonic() - came < HANDOVER_SECONDS
            if patient and is_recent and address.is_challenged_by(peer):
                self._release_later(address, came)
                return
            waiting.popleft()
            to_come[peer] -= 1
            self._waiting_bytes -= len(payload) + _BYTES_AN_ENTRY
            self._deliver(address.stream_of(peer, came, to_come if telling else None), payload)
        self._waiting.pop(address, None)
