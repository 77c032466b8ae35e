"""Reading MQTT packets with fewer system calls and copies than paho makes."""

import paho.mqtt.client as paho

from rngwatch.sources.reading import READ_SIZE
from rngwatch.sources.retry import Down

_LONGEST_HEADER = 2**17  # a topic of up to 65,535 bytes, the packet id and properties
_AHEAD = 4096
"""Little, since each read lets go of the GIL: in a flood, that is when the analysis runs."""


class ReadAhead:
    """Stands between paho and its socket, which it would ask for each byte of a header.

    paho would also hold a message of up to 256 MB. One that is cut here is still over the limit.
    """

    def __init__(self, client: paho.Client, max_message: int) -> None:
        self._client, self._receive = client, client._sock_recv
        self._kept = max_message + _LONGEST_HEADER + 1
        self._held = memoryview(b"")
        client._sock_recv = self._take  # type: ignore[method-assign, assignment]

    @property
    def has_more(self) -> bool:
        """The selector sees neither these bytes nor those that TLS has already decrypted."""
        sock = self._client.socket()
        return bool(sock and (self._held or (hasattr(sock, "pending") and sock.pending())))

    def _take(self, size: int) -> memoryview:
        del self._client._in_packet["packet"][self._kept :]
        held = self._held or memoryview(self._receive(min(max(size, _AHEAD), READ_SIZE)))
        self._held = held[size:]
        return held[:size]


def after_properties(packet: bytearray, at: int) -> int:
    """Their length comes first, seven bits to a byte (MQTT 5, 1.5.5)."""
    length = 0
    for index, byte in enumerate(packet[at : at + 4]):
        length |= (byte & 127) << 7 * index
        if byte < 128:
            return at + index + 1 + length
    raise Down("the broker sent a malformed message")
