"""Tells a UDP sender that has changed its port from a second sender at the same address.

A new port is taken for a restart, and inherits a stream. If the port that it displaced speaks
again, both are alive, and the newcomer moves to a stream of its own.
"""

from dataclasses import dataclass, field
from functools import lru_cache

from monitor.sources.sockets import numbered
from monitor.sources.url import host_of

MAX_ADDRESSES = 65_536
MAX_STREAMS_AN_ADDRESS = 1024
_REMEMBERED_PORTS = 256
# More ports than this that spoke only once mean a sender that opens a socket for each datagram.
_FEW_PORTS = 16
_VACANT_SECONDS = 10.0

Peer = tuple[str, int]


@dataclass
class _Stream:
    name: str
    speaker: Peer
    heard: float
    contested: bool = False  # its speaker came back after being displaced


@dataclass
class _Address:
    name: str
    streams: list[_Stream] = field(default_factory=list)
    current: dict[Peer, _Stream] = field(default_factory=dict)
    displaced: dict[Peer, _Stream] = field(default_factory=dict)
    returned: set[Peer] = field(default_factory=set)

    def seat(self, peer: Peer, now: float) -> _Stream:
        stream = self.displaced.pop(peer, None)
        # Among many one-off ports some recur by chance, so there one return proves nothing.
        is_back = peer in self.returned or len(self.displaced) < _FEW_PORTS
        if stream and is_back and not stream.contested:
            stream.contested = True
        elif not self.streams or (stream and is_back):
            stream = self._vacant(peer, now)
        else:
            if stream:
                self.returned.add(peer)
            stream = self._quietest()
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


class Senders:
    def __init__(self, name: str | None = None) -> None:
        """With a `name`, all senders count as being at one address of that name."""
        named = _Address(name) if name else None
        self._address = lru_cache(MAX_ADDRESSES)(lambda host: named or _Address(host_of(host)))

    def stream_of(self, peer: Peer, now: float) -> str:
        address = self._address(peer[0])
        stream = address.current.get(peer) or address.seat(peer, now)
        stream.heard = now
        return stream.name
