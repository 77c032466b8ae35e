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
