"""The daemon's CPU time on one fast TCP stream, on tiny messages and on a fleet."""

import os
import socket
import tempfile
import time

import psutil
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.benchmarks.timing import print_table, run_timed
from tests.programs import RNGWATCH, free_port
from tests.running import daemon_process, fetch, wait_for
from tests.servers import mosquitto

FAST_BYTES = 2**30
SECONDS = 10


def cpu_seconds(daemon):
    return sum(psutil.Process(daemon.process.pid).cpu_times()[:2])


def one_tcp_stream():
    port = free_port()
    with tempfile.NamedTemporaryFile() as file:
        for _ in range(FAST_BYTES >> 24):
            file.write(os.urandom(2**24))
        file.flush()
        check = run_timed([*RNGWATCH, "check", file.name]).cpu_seconds
        with daemon_process(f"tcp://127.0.0.1:{port}") as daemon:
            with socket.create_connection(("127.0.0.1", port)) as sender:
                file.seek(0)
                sender.sendfile(file)
            wait_for(lambda: daemon.scrape().total("analysed_bytes_total") == FAST_BYTES)
            used = cpu_seconds(daemon)
    rows = [["check", f"{check:.2f}", 1], ["run, over TCP", f"{used:.2f}", f"{check / used:.2f}"]]
    print_table(["1 GiB, start-up included", "CPU seconds", "speed ÷ check"], rows)


def paced_messages(streams, messages_a_second, size):
    with mosquitto() as broker, daemon_process(f"{broker.url}/rng/#") as daemon:
        client = Client(CallbackAPIVersion.VERSION2)
        client.connect("127.0.0.1", broker.port)

        def publish(seconds):
            started = time.monotonic()
            for number in range(seconds * messages_a_second):
                client.publish(f"rng/{number % streams}", os.urandom(size))
                if number % 20 == 0:
                    time.sleep(max(0, started + number / messages_a_second - time.monotonic()))

        publish(SECONDS)
        before = cpu_seconds(daemon)
        publish(SECONDS)
        cores = (cpu_seconds(daemon) - before) / SECONDS
        started = time.perf_counter()
        fetch(f"{daemon.url}/metrics")
        scrape_seconds = time.perf_counter() - started
        time.sleep(1)
        missed = 2 * SECONDS * messages_a_second * size
        missed -= daemon.scrape().total("analysed_bytes_total")
        memory = psutil.Process(daemon.process.pid).memory_info().rss
    figures = [f"{cores:.2f}", f"{memory / 1e6:,.0f}", f"{scrape_seconds:.2f}", f"{missed:,.0f}"]
    return [streams, messages_a_second, size, *figures]


def main():
    one_tcp_stream()
    header = [
        "MQTT streams",
        "messages/s",
        "bytes each",
        "cores",
        "MB",
        "scrape, s",
        "bytes missed",
    ]
    print_table(header, [paced_messages(1, 5000, 1), paced_messages(2000, 2000, 1024)])


if __name__ == "__main__":
    main()
