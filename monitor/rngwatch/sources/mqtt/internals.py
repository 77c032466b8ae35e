"""paho's client, made cheap for each message. Only this file uses paho's private names.

The benchmark `mqtt_internals` measures what each override saves.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from rngwatch.sources.reading import READ_SIZE
from rngwatch.sources.retry import Down

_ANSWERS = {1: b"\x40\2", 2: b"\x50\2"}  # PUBACK and PUBREC, by QoS
_LONGEST_HEADER = 2**17  # a topic of up to 65,535 bytes, the packet id and properties
_MALFORMED = "the broker sent a malformed message"
_NOT_MQTT = "what answers on this port is not MQTT; check the port, and mqtt:// or mqtts://"
_AHEAD = 4096
"""Little, since each read lets go of the GIL: in a flood, that is when the analysis runs."""


class Refused(Down):
    """The broker's refusal of a connection, with its reason."""

    def __init__(self, reason: ReasonCode) -> None:
        super().__init__(f"the broker said: {reason}")


class Message(NamedTuple):
    topic: str
    payload: bytes
    qos: int
    packet_id: int
    retained: bool
    resent: bool


class FastPaho(paho.Client):
    """A client that calls `take` with each message, which is acknowledged only by `answer`.

    At QoS 2 paho would keep a message until its PUBREL, and so lose it with the connection.
    """

    def __init__(self, take: Callable[[Message], None], max_message: int, **options: Any) -> None:
        super().__init__(CallbackAPIVersion.VERSION2, reconnect_on_failure=False, **options)
        self.on_message = lambda _, __, m: take(
            Message(m.topic, bytes(m.payload), 0, m.mid, m.retain, m.dup)  # paho answers these
        )
        self._take = take
        self._kept = max_message + _LONGEST_HEADER + 1
        self._held = memoryview(b"")
        self._acknowledgements = bytearray()
        self._is_greeted = False

    @property
    def has_more(self) -> bool:
        """Whether bytes wait that the selector cannot see: read ahead, or decrypted by TLS."""
        sock = self.socket()
        return bool(sock and (self._held or (hasattr(sock, "pending") and sock.pending())))

    def answer(self, qos: int, packet_id: int) -> None:
        """Have the next `acknowledge` include this message."""
        self._acknowledgements += _ANSWERS[qos] + packet_id.to_bytes(2)

    def acknowledge(self) -> None:
        """Queue a whole batch's acknowledgements for one write, where paho makes one each."""
        if self._acknowledgements and self.socket():
            self._packet_queue(paho.PUBACK, bytes(self._acknowledgements), 0, 1)
        self._acknowledgements.clear()

    def _sock_recv(self, bufsize: int) -> Any:
        """Read ahead, where paho would ask the socket for each byte of a header.

        It would also hold a message of up to 256 MB. One that is cut here is still over the limit.
        """
        del self._in_packet["packet"][self._kept :]
        held = self._held or memoryview(super()._sock_recv(min(max(bufsize, _AHEAD), READ_SIZE)))
        if not self._is_greeted and held:
            if held[0] not in (paho.CONNACK, paho.DISCONNECT):
                raise Down(_NOT_MQTT)  # or paho would wait for the rest of a packet
            self._is_greeted = True
        self._held = held[bufsize:]
        return held[:bufsize]

    def _handle_connack(self) -> MQTTErrorCode:
        """Raise a refusal in 3.1.1's codes. paho hides two, and on MQTT 5 cannot read four."""
        packet = self._in_packet["packet"]
        if len(packet) == 2 and 0 < packet[1] < 128:
            raise Refused(paho.convert_connack_rc_to_reason_code(cast(Any, packet[1])))
        return super()._handle_connack()

    def _handle_publish(self) -> MQTTErrorCode:
        """Parse a message, where paho copies its payload five times and builds large tables."""
        flags, packet = self._in_packet["command"], self._in_packet["packet"]
        qos, packet_id = flags >> 1 & 3, 0
        if qos > 2:
            raise Down(_MALFORMED)
        at = 2 + int.from_bytes(packet[:2])
        topic = packet[2:at].decode(errors="backslashreplace")
        if qos:
            packet_id, at = int.from_bytes(packet[at : at + 2]), at + 2
        if self.protocol == paho.MQTTv5:
            at = _after_properties(packet, at)
        payload = bytes(memoryview(packet)[at:])
        self._take(Message(topic, payload, qos, packet_id, bool(flags & 1), bool(flags & 8)))
        return paho.MQTT_ERR_SUCCESS


def _after_properties(packet: bytearray, at: int) -> int:
    """Return where the properties end. Their length has seven bits to a byte (MQTT 5, 1.5.5)."""
    length = 0
    for index, byte in enumerate(packet[at : at + 4]):
        length |= (byte & 127) << 7 * index
        if byte < 128:
            return at + index + 1 + length
    raise Down(_MALFORMED)
