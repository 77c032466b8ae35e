"""64 simulated units that publish to a broker, some of them faulty."""

import threading
from contextlib import contextmanager
from itertools import count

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
def publishing(port):
    """They go on whether or not anyone listens."""
    stop = threading.Event()
    thread = threading.Thread(target=_publish, args=(port, stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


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
