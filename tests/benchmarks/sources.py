"""Each source through `rngwatch run`, in the daemon's CPU time, beside `rngwatch check`.

Senders that can be held back flood. The others are paced, at a share of `check`'s speed or at a
number of messages a second. An argument runs only the rows whose label contains it.
"""

import itertools
import os
import pty
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import trustme

from rngwatch.simulation.catalogue import chunks
from tests.benchmarks.timing import print_table, run_timed
from tests.load import HOST, fair_bytes, totals
from tests.programs import RNGWATCH, free_port
from tests.servers import mosquitto, nats_server
from tests.sources.mqtt.wire import mqtt_connection, publish_packet

FILE_BYTES = 2**30
WARM_UP_SECONDS = 2
SECONDS = 4
PACED_SHARE = 0.6


@dataclass
class Case:
    label: str
    url: str
    send: Callable[[threading.Event], None] = lambda stop: None
    stdin: int = subprocess.DEVNULL


def messages(stop, size=2**18, a_second=None):
    noise, started = fair_bytes(), time.monotonic()
    for number in itertools.count():
        if stop.is_set():
            return
        yield noise(size)
        if a_second:
            time.sleep(max(0, started + number / a_second - time.monotonic()))


def to_socket(connect, stop):
    with connect() as connection:
        for message in messages(stop):
            connection.sendall(message)


def to_file(path_or_fd, stop):
    with open(path_or_fd, "wb") as file:  # noqa: PTH123
        file.writelines(messages(stop))


def to_udp(port, size, a_second, stop):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for message in messages(stop, size, a_second):
            sender.sendto(message, (HOST, port))


def to_mqtt(port, size, a_second, stop):
    with mqtt_connection(port) as publisher:
        for number, message in enumerate(messages(stop, size, a_second)):
            publisher.sendall(publish_packet("rng/0", message, number))
            with suppress(BlockingIOError):
                publisher.recv(4096, socket.MSG_DONTWAIT)  # acknowledgements


def to_nats(port, size, a_second, stop):
    with socket.create_connection((HOST, port)) as publisher:
        publisher.recv(4096)
        publisher.sendall(b'CONNECT {"verbose":false}\r\n')
        for message in messages(stop, size, a_second):
            publisher.sendall(b"PUB rng.0 %d\r\n%b\r\n" % (size, message))


def socket_cases(folder, pace):
    port, authority, trust = free_port(), trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(folder / "tls.pem")
    tcp = partial(socket.create_connection, (HOST, port))

    def tls():
        return trust.wrap_socket(tcp(), server_hostname=HOST)

    def unix():
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(f"{folder}/socket")
        return connection

    yield Case("TCP", f"tcp://:{port}", partial(to_socket, tcp))
    yield Case("TLS", f"tls://:{port}?cert_file={folder}/tls.pem", partial(to_socket, tls))
    yield Case("Unix socket", f"unix://{folder}/socket", partial(to_socket, unix))
    yield Case("UDP, 32 KiB", f"udp://:{port}", partial(to_udp, port, 2**15, pace / 2**15))
    yield Case("UDP, 10,000 × 1 KiB a second", f"udp://:{port}", partial(to_udp, port, 1024, 1e4))


def broker_cases(pace):
    with mosquitto() as broker:
        url, send = f"{broker.url}/rng/#", partial(to_mqtt, broker.port)
        yield Case("MQTT, 64 KiB", url, partial(send, 2**16, pace / 2**16))
        yield Case("MQTT, 5,000 × 1 byte a second", url, partial(send, 1, 5000))
    with nats_server() as server:
        send = partial(to_nats, server.port, 2**16, pace / 2**16)
        yield Case("NATS, 64 KiB", f"{server.url}/rng.>", send)


def local_cases(folder):
    yield Case("file", f"{folder}/large")
    yield Case("device", "/dev/urandom")
    yield Case("command", "exec:cat /dev/urandom")
    os.mkfifo(folder / "pipe")
    yield Case("named pipe", f"{folder}/pipe", partial(to_file, folder / "pipe"))
    readable, writable = os.pipe()
    yield Case("standard input", "-", partial(to_file, writable), readable)
    os.close(readable)
    device, port = pty.openpty()
    yield Case("serial (pseudo-terminal)", os.ttyname(port), partial(to_file, device))


def scrape(port):
    try:
        return totals(f"http://{HOST}:{port}")
    except OSError:
        return Counter()


def measure(case):
    """Bytes analysed, bytes dropped, CPU seconds and wall seconds, once the daemon is warm."""
    port, stop = free_port(), threading.Event()

    def send():
        with suppress(OSError):  # the daemon stops first
            case.send(stop)

    command = [*RNGWATCH, "run", "--listen", f"{HOST}:{port}", case.url]
    with psutil.Popen(command, stdin=case.stdin, stderr=subprocess.DEVNULL) as daemon:

        def reading():
            sums = scrape(port)
            counts = [sums[f"{kind}_bytes_total"] for kind in ("analysed", "dropped")]
            return np.array([*counts, sum(daemon.cpu_times()[:2]), time.monotonic()])

        def wait_for(metric):
            deadline = time.monotonic() + 60
            while not scrape(port)[metric]:
                if daemon.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{case.label}: {metric} never rose")
                time.sleep(0.1)

        try:
            wait_for("source_up")
            threading.Thread(target=send, daemon=True).start()
            wait_for("analysed_bytes_total")
            time.sleep(WARM_UP_SECONDS)
            before = reading()
            time.sleep(SECONDS)
            return reading() - before
        finally:
            stop.set()
            daemon.terminate()


def check_rate(folder):
    """Bytes per CPU second, without the start-up."""
    for name, size in (("small", 2**20), ("large", FILE_BYTES)):
        with (folder / name).open("wb") as file:
            file.writelines(chunks("fair", 8 * size))
    _, small, large = (
        run_timed([*RNGWATCH, "check", folder / name]).cpu_seconds
        for name in ("small", "small", "large")
    )
    return (FILE_BYTES - 2**20) / (large - small)


def main(only=""):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        peer = check_rate(folder)
        pace = PACED_SHARE * peer
        rows = [["`check`", "", "", f"{peer * 8e-6:,.0f}", "1.00", ""]]
        for case in itertools.chain(
            socket_cases(folder, pace), broker_cases(pace), local_cases(folder)
        ):
            if only in case.label:
                analysed, dropped, cpu, wall = measure(case)
                speeds = [f"{analysed / cpu * 8e-6:,.0f}", f"{analysed / cpu / peer:.2f}"]
                if "a second" in case.label:
                    speeds = ["", ""]
                load = [f"{analysed / wall * 8e-6:,.2f}", f"{cpu / wall:.2f}"]
                rows.append([case.label, *load, *speeds, f"{dropped:,.0f}"])
    header = ["source", "Mbit/s", "cores", "Mbit per CPU second", "÷ `check`", "bytes dropped"]
    print_table(header, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
