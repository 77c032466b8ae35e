"""Simulated units: 64 that publish to a broker, some of them faulty, and single ones."""

import os
import pty
import socket
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count

import numpy as np

from rngwatch.simulation.catalogue import chunks
from tests.sources.mqtt.wire import Publisher

MESSAGE_BYTES, PERIOD = 4096, 0.3
FAULTS = {
    3: "bias-1e-2",
    9: "lag7-1e-2",
    14: "lane32",
    22: "replay-4k",
    31: "stuck",
    45: "cooked-tty",
}
CLONES, SILENT, STALLS, RECOVERS = (17, 50), 40, 57, 61
NAMES = [f"tray/u{number}" for number in range(1, 65)]
RIGHT = dict.fromkeys(NAMES, "pass") | {f"tray/u{SILENT}": "inconclusive"}
RIGHT |= {f"tray/u{number}": "fail" for number in (*FAULTS, *CLONES, STALLS, RECOVERS)}


@contextmanager
def _in_background(work, *arguments):
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(*arguments, stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def publishing(port):
    """They go on whether or not anyone listens."""
    return _in_background(_publish, port)


def sending(port, rate):
    """A good unit on TCP that keeps to its own clock."""
    return _in_background(_send, port, rate)


@contextmanager
def serial_port():
    """A pseudo-terminal: the unit's end of it, and the path of the other."""
    unit, port = pty.openpty()
    path = os.ttyname(port)
    os.close(port)
    with os.fdopen(unit, "wb") as file:
        yield file, path


def _send(port, rate, stop):
    rng, began, sent = np.random.default_rng(0), time.monotonic(), 0
    with socket.create_connection(("127.0.0.1", port)) as connection, suppress(ConnectionError):
        while not stop.wait(0.02):
            size = int((time.monotonic() - began) * rate / 8) - sent
            connection.sendall(rng.bytes(size))
            sent += size


def _publish(port, stop):
    units = {number: _messages(number) for number in range(1, 65) if number != SILENT}
    with Publisher(port) as publisher:
        for turn in count():
            messages = {number: next(unit) for number, unit in units.items()}
            if turn == 5:
                messages[RECOVERS] = messages[RECOVERS][:-64] + bytes(64)
            if turn > 5:
                del messages[STALLS]
            publisher.publish([(f"tray/u{number}", data) for number, data in messages.items()])
            if stop.wait(PERIOD):
                return


def _messages(number):
    seed, waiting = 0 if number in CLONES else number, b""
    for chunk in chunks(FAULTS.get(number, "fair"), onset=10**5, seed=seed):
        waiting += chunk
        while len(waiting) >= MESSAGE_BYTES:
            yield waiting[:MESSAGE_BYTES]
            waiting = waiting[MESSAGE_BYTES:]
