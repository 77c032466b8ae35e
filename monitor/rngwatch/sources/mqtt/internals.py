"""paho's client, made cheap for each message. Only this file uses paho's private names.

The benchmark `mqtt_internals` measures what each override saves.
"""

import time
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
_BATCH_BYTES = 2**20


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
    """A client whose `loop_read` calls `take` with each message, until that returns False.

    A message is acknowledged only by `answer`. At QoS 2 paho would keep it until its PUBREL, and
    so lose it with the connection.
    """

    def __init__(self, take: Callable[[Message], bool], max_message: int, **options: Any) -> None:
        super().__init__(CallbackAPIVersion.VERSION2, reconnect_on_failure=False, **options)
        self.has_more = False
        """Whether bytes may wait that the selector cannot see: read ahead, or decrypted by TLS."""
        self._take = take
        self._kept = max_message + _LONGEST_HEADER + 1
        self._held = bytearray()
        self._cut = 0  # bytes that were left out of the first packet held
        self._acknowledgements = bytearray()
        self._is_greeted = False

    def answer(self, qos: int, packet_id: int) -> None:
        """Have the next `acknowledge` include this message."""
        self._acknowledgements += _ANSWERS[qos] + packet_id.to_bytes(2)

    def acknowledge(self) -> None:
        """Queue a whole batch's acknowledgements for one write, where paho makes one each."""
        if self._acknowledgements and self.socket():
            self._packet_queue(paho.PUBACK, bytes(self._acknowledgements), 0, 1)
        self._acknowledgements.clear()

    def _packet_read(self) -> MQTTErrorCode:
        """Read a batch of packets, where paho asks the socket for each byte of one's header."""
        self.has_more, room = True, _BATCH_BYTES
        while self._sock:
            if body := self._first_body():
                flags = self._held[0]
                if flags & 0xF0 != paho.PUBLISH:
                    if code := self._leave_to_paho(flags, *body):
                        return code
                elif not self._take(self._message(flags, *body)):
                    break
            elif room <= 0:
                break
            elif size := self._receive():
                room -= size
            elif size is None:
                self.has_more = False
                break
            else:
                return paho.MQTT_ERR_CONN_LOST
        return paho.MQTT_ERR_AGAIN

    def _receive(self) -> int | None:
        """Return the bytes read: 0 at the connection's end, and None if nothing waits."""
        try:
            data = self._sock_recv(READ_SIZE)
        except BlockingIOError:
            return None
        except OSError:
            return 0
        if data and not self._is_greeted and data[0] not in (paho.CONNACK, paho.DISCONNECT):
            raise Down(_NOT_MQTT)  # or it would wait for the rest of a packet
        self._is_greeted, self._last_msg_in = True, time.monotonic()
        self._held += data
        return len(data)

    def _first_body(self) -> tuple[int, int] | None:
        """Return where the body of the first packet held starts and ends, if all of it has come.

        paho would hold a message of up to 256 MB. One that is cut here is still over the limit.
        """
        held = self._held
        if not (body := _sized_part(held, 1)):
            return None
        start, end = body[0], body[1] - self._cut
        if end <= len(held):
            self._cut = 0
            return start, end
        self._cut += max(0, len(held) - start - self._kept)
        del held[start + self._kept :]
        return None

    def _leave_to_paho(self, flags: int, start: int, end: int) -> MQTTErrorCode:
        """Remove the first packet held, which is no message, and have paho handle it."""
        packet = self._in_packet
        packet["command"], packet["remaining_length"] = flags, end - start
        packet["packet"] = self._held[start:end]
        del self._held[:end]
        return self._packet_handle()

    def _message(self, flags: int, start: int, end: int) -> Message:
        """Remove the first packet held as a message. paho would copy its payload five times."""
        held, qos, packet_id = self._held, flags >> 1 & 3, 0
        at = start + 2 + int.from_bytes(held[start : start + 2])
        topic = held[start + 2 : at].decode(errors="backslashreplace")
        if qos:
            packet_id, at = int.from_bytes(held[at : at + 2]), at + 2
        if self._protocol == paho.MQTTv5:
            at = properties[1] if (properties := _sized_part(held, at)) else end + 1
        if qos > 2 or at > end:
            raise Down(_MALFORMED)
        payload = bytes(memoryview(held)[at:end])
        del held[:end]
        return Message(topic, payload, qos, packet_id, bool(flags & 1), bool(flags & 8))

    def _handle_connack(self) -> MQTTErrorCode:
        """Raise a refusal in 3.1.1's codes. paho hides two, and on MQTT 5 cannot read four."""
        packet = self._in_packet["packet"]
        if len(packet) == 2 and 0 < packet[1] < 128:
            raise Refused(paho.convert_connack_rc_to_reason_code(cast(Any, packet[1])))
        return super()._handle_connack()


def _sized_part(data: bytearray, at: int) -> tuple[int, int] | None:
    """Return the start and end of a part whose length is written at `at`, if that is complete.

    A length has seven bits in each of up to four bytes (MQTT 5, 1.5.5).
    """
    length = 0
    for shift in 0, 7, 14, 21:
        if at >= len(data):
            return None
        byte, at = data[at], at + 1
        length |= (byte & 127) << shift
        if byte < 128:
            return at, at + length
    raise Down(_MALFORMED)
