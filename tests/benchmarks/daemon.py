"""The daemon on fast streams, in CPU time beside `check`, start-up included.

Each row is the best of three rounds, or of as many as the argument says.
"""

import os
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from tests.benchmarks.timing import print_table, run_timed
from tests.load import HOST, fair_bytes, totals
from tests.programs import RNGWATCH, free_port
from tests.running import daemon_process, wait_for
from tests.servers import mosquitto
from tests.sources.mqtt.wire import Publisher

SIZE = 2**30
MESSAGE = 2**16
_POLL_SECONDS = 0.2


def send_part(port, path, start, size):
    with socket.create_connection((HOST, port)) as sender, path.open("rb") as file:
        sender.sendfile(file, start, size)


@contextmanager
def over_tcp(path, streams):
    port, size = free_port(), SIZE // streams
    with daemon_process(f"tcp://{HOST}:{port}") as daemon, ThreadPoolExecutor() as senders:
        send = partial(send_part, port, path, size=size)
        yield daemon, lambda: list(senders.map(send, range(0, SIZE, size)))


@contextmanager
def over_mqtt(path, lead):
    """The publisher waits after each `lead` bytes, until no more than that are unjudged."""

    def is_within_lead(sent):
        return sent - totals(daemon.url)["analysed_bytes_total"] <= lead

    def send():
        with Publisher(broker.port) as publisher, path.open("rb") as file:
            while message := file.read(MESSAGE):
                publisher.publish([("rng/a", message)])
                if file.tell() % lead == 0:
                    wait_for(partial(is_within_lead, file.tell()))

    with mosquitto() as broker, daemon_process(f"{broker.url}/rng/#") as daemon:
        yield daemon, send


def measure(setting):
    """CPU seconds in all, cores busy under the load, and bytes dropped."""
    with setting as (daemon, send):
        started, at_start = time.monotonic(), daemon.cpu_seconds
        send()

        def all_taken():
            time.sleep(_POLL_SECONDS)
            sums = totals(daemon.url)
            return sums["analysed_bytes_total"] + sums["dropped_bytes_total"] == SIZE and sums

        sums = wait_for(all_taken)
        used, elapsed = daemon.cpu_seconds, time.monotonic() - started
    return used, (used - at_start) / elapsed, sums["dropped_bytes_total"]


def one_round(path):
    check = run_timed([*RNGWATCH, "check", path])
    return {
        "`check`": (check.cpu_seconds, check.cpu_seconds / check.wall_seconds, 0),
        "one TCP stream": measure(over_tcp(path, 1)),
        "two TCP streams": measure(over_tcp(path, 2)),
        "MQTT, 64 KiB at QoS 1, up to 64 MiB ahead": measure(over_mqtt(path, 2**25)),
        "the same, all in one burst": measure(over_mqtt(path, SIZE)),
    }


def seconds_until_ready():
    started = time.monotonic()
    with daemon_process(f"tcp://{HOST}:{free_port()}") as daemon:
        return [f"{time.monotonic() - started:.1f}", f"{daemon.cpu_seconds:.1f}"]


def main(rounds="3"):
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        starts = [[kind, *seconds_until_ready()] for kind in ("first", "later")]
        print_table(["start of `run`", "seconds until ready", "CPU seconds"], starts)
        path, noise = Path(folder, "fair"), fair_bytes()
        with path.open("wb") as file:
            file.writelines(noise(2**24) for _ in range(SIZE >> 24))
        results = [one_round(path) for _ in range(int(rounds))]
    rows, check = [], min(result["`check`"][0] for result in results)
    for label in results[0]:
        seconds, cores, dropped = zip(*(result[label] for result in results), strict=True)
        figures = min(seconds), check / min(seconds), max(cores)
        rows.append([label, *(f"{figure:.2f}" for figure in figures), f"{sum(dropped):,.0f}"])
    print_table(["1 GiB", "CPU seconds", "speed ÷ `check`", "cores busy", "bytes dropped"], rows)


if __name__ == "__main__":
    main()
