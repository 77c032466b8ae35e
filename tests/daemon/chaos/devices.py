"""Generators on real sockets, each of which writes down what it sends."""

import json
import select
import socket
import struct
import time
from dataclasses import dataclass

import numpy as np

from tests.daemon.rig import reset
from tests.load import HOST
from tests.sources.mqtt.wire import mqtt_connection, publish_packet

WORD = 8
"""Bytes that are too many to be equal by chance, so that a word names its message."""
MESSAGE_BYTES = 65 * WORD
"""No divisor of a block, so that a stream nearly always has bytes that await judgment."""
MOST_UNNUMBERED_RESENDS = 100
"""Past 128, the manual lets repeats that nothing explains be the generator's."""


@dataclass
class Message:
    number: int
    data: bytes
    is_faulty: bool
    sent_at: float | None = None
    """None until the device has reason to think that it went out."""

    @property
    def words(self):
        return words_of(self.data)


def words_of(data):
    return np.frombuffer(data, np.uint64, len(data) // WORD).tolist()


class Device:
    """A generator and its link. Subclasses say how to connect, and how to send one payload."""

    def __init__(self, name, port, seed, numbered):
        self.name, self.port, self.numbered = name, port, numbered
        self.messages = []
        self.broke_at = None
        self.is_quiet = False
        self.connection = None
        self._random = np.random.default_rng(seed)
        self._resent = 0
        # After a restart of the daemon, a resend from the very start is just what a generator
        # with a fixed seed would send, and must be taken for that.
        self._resent_until = 2

    def send(self):
        """Send the next message, or try again the one that failed."""
        if self.is_quiet:
            return
        if not self.messages or self.messages[-1].sent_at:
            self._generate()
        began = time.time()
        if self._try(self.messages[-1]):
            self.messages[-1].sent_at = began

    def resend(self, count):
        """Send the latest messages again, as after a lost acknowledgement. None goes thrice."""
        if not self.numbered:
            count = min(count, MOST_UNNUMBERED_RESENDS - self._resent)
        first = max(self._resent_until, len(self.messages) - count)
        for message in [] if self.is_quiet else self.messages[first:]:
            self._resent += self._try(message)
        self._resent_until = max(first, len(self.messages))

    def lose(self, count):
        """Send messages that the network loses."""
        for _ in range(0 if self.is_quiet else count):
            self._generate().sent_at = time.time()

    def hang_up(self, how=socket.socket.close):
        if self.connection:
            how(self.connection)
            self.connection = None

    def _generate(self):
        data = np.frombuffer(self._random.bytes(MESSAGE_BYTES), np.uint8).copy()
        if self.broke_at:
            data[3::4] = 0  # not the first, which a new connection needs to be no text
        self.messages.append(Message(len(self.messages), data.tobytes(), bool(self.broke_at)))
        return self.messages[-1]

    def _try(self, message):
        try:
            self.connection = self.connection or self._connect()
            self._transmit(message)
        except OSError:
            self.hang_up()
            return False
        return True

    def _payload(self, message):
        return message.number.to_bytes(4) * self.numbered + message.data


class Tcp(Device):
    """Bare bytes, or if numbered, lines of JSON with a device id."""

    def resend(self, count):
        if self.numbered:  # Bare bytes have no messages, so a repeat is the generator's.
            super().resend(count)

    def cut(self, count):
        """Lose what is on its way, and then the connection."""
        if self.connection:
            self.lose(count)
            self.hang_up(reset)

    def _connect(self):
        connection = socket.create_connection((HOST, self.port))
        # A start that reads as a line of text would be skipped as a banner, and rightly.
        while not self.numbered and self.messages[-1].data[0] < 128:
            self._generate()
        return connection

    def _transmit(self, message):
        if select.select([self.connection], [], [], 0)[0]:  # The daemon speaks only to hang up.
            raise ConnectionResetError
        record = {"device": self.name, "seq": message.number, "data": message.data.hex()}
        line = json.dumps(record).encode() + b"\n"
        self.connection.sendall(line if self.numbered else self.messages[-1].data)


class Udp(Device):
    def _connect(self):
        return socket.socket(socket.AF_INET, socket.SOCK_DGRAM)

    def _transmit(self, message):
        self.connection.sendto(self._payload(message), (HOST, self.port))


class Mqtt(Device):
    def _connect(self):
        return mqtt_connection(self.port)

    def _transmit(self, message):
        self.connection.sendall(publish_packet(self.name, self._payload(message), message.number))
        if not self.connection.recv(4, socket.MSG_WAITALL):
            raise ConnectionResetError


class MqttAtMostOnce(Mqtt):
    """At QoS 0. The answer to a ping shows that the broker has read the message."""

    def _transmit(self, message):
        body = struct.pack("!H", len(self.name)) + self.name.encode() + self._payload(message)
        header = bytes([0x30, 128 | len(body) % 128, len(body) // 128])
        self.connection.sendall(header + body + b"\xc0\0")
        if not self.connection.recv(2, socket.MSG_WAITALL):
            raise ConnectionResetError


class Nats(Device):
    def _connect(self):
        connection = socket.create_connection((HOST, self.port))
        connection.sendall(b'CONNECT {"verbose": false}\r\n')
        return connection

    def _transmit(self, message):
        payload, answer = self._payload(message), b""
        self.connection.sendall(
            b"PUB %s %d\r\n%s\r\nPONG\r\nPING\r\n" % (self.name.encode(), len(payload), payload)
        )
        while b"PONG\r\n" not in answer:
            if not (more := self.connection.recv(4096)):
                raise ConnectionResetError
            answer += more
