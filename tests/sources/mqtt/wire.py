"""MQTT 3.1.1 packets on a bare socket: a publisher that costs next to no time or memory."""

import socket
import struct


def mqtt_connection(port):
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(_packet(0x10, b"\0\4MQTT\4\2\0\0\0\0"))  # clean session, no id
    assert connection.recv(4) == b"\x20\2\0\0"
    return connection


def publish_packet(topic, payload, number=0):
    """At QoS 1."""
    header = struct.pack(f"!H{len(topic)}sH", len(topic), topic.encode(), number % 65_535 + 1)
    return _packet(0x32, header + payload)


def _packet(kind, body):
    header, length = [kind], len(body)
    while length >= 128:
        header.append(128 | length % 128)
        length //= 128
    return bytes([*header, length]) + body


class Publisher:
    """Publishes at QoS 1, as far ahead of the broker's acknowledgements as `window` allows."""

    def __init__(self, port, window=1000):
        self._connection, self._window = mqtt_connection(port), window
        self._sent = self._answer_bytes = 0

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        with self._connection:
            if not error:
                self._await_answers(0)

    def publish(self, messages):
        """Pairs of topic and payload, in one write."""
        packets = [publish_packet(*pair, n) for n, pair in enumerate(messages, self._sent)]
        self._connection.sendall(b"".join(packets))
        self._sent += len(packets)
        self._await_answers(self._window)

    def _await_answers(self, open_ones):
        while self._sent - self._answer_bytes // 4 > open_ones:
            if not (answers := self._connection.recv(2**16)):
                raise ConnectionError
            self._answer_bytes += len(answers)
