"""Load for a daemon that runs as a program, and what it made of it."""

import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

import numpy as np

from tests.running import fetch
from tests.sources.mqtt.wire import Publisher

HOST = "127.0.0.1"


def fair_bytes():
    """A function from a size to that many new bytes, far quicker than the system's generator."""
    random = np.random.PCG64()
    return lambda size: random.random_raw(-(-size // 8)).tobytes()[:size]


def totals(url):
    """Each metric summed over its labels, quickly enough for a fleet. Alarms are by kind."""
    sums = Counter()
    for line in fetch(f"{url}/metrics").splitlines():
        if not line.startswith("#"):
            series, _, value = line.removeprefix("rngwatch_").rpartition(" ")
            name = series.partition("{")[0]
            if name == "alarms_total":
                name = series.split('"')[-2] + "_alarms"
            sums[name] += float(value)
    return sums


def publish_rounds(port, streams, size, rounds, seconds_a_round=0):
    """In each round every stream sends one MQTT message, at QoS 1 and evenly spread."""
    noise, started = fair_bytes(), time.monotonic()
    with Publisher(port) as publisher:
        for number in range(rounds * streams):
            publisher.publish([(f"rng/{number % streams}", noise(size))])
            if (early := started + number * seconds_a_round / streams - time.monotonic()) > 0:
                time.sleep(early)


@contextmanager
def in_background(*senders):
    """Each is called with an event that tells it to stop, and again if its connection fails."""
    stop = threading.Event()

    def keep_sending(send):
        while not stop.is_set():
            with suppress(OSError):
                send(stop)
            stop.wait(0.02)

    threads = [threading.Thread(target=keep_sending, args=[s], daemon=True) for s in senders]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(10)
