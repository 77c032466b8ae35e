"""A daemon under load, with a broker, a network and a webhook that a test can break."""

import json
import socket
import struct
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from rngwatch.simulation.catalogue import stream
from tests.load import HOST, fair_bytes, in_background
from tests.programs import free_port
from tests.running import daemon_process, wait_for
from tests.servers import mosquitto
from tests.sources.mqtt.wire import Publisher

TOPICS = [f"{session}/{number}" for session in ("clean", "kept") for number in range(8)]
SENDER = HOST
HEALTHY = [*TOPICS, SENDER]
PAUSE = 0.05  # The exact tree must keep up on a busy machine, and catch up after each fault.
PROGRAM = [sys.executable, Path(__file__).with_name("stepped_clock.py")]
CONFIG = """
exact: true
defaults: {{hold: 0}}
limits: {{stream_buffer: 1MiB}}
state: state
notify: {{webhook: 'http://127.0.0.1:{webhook}'}}
sources:
  - tcp://127.0.0.1:{tcp}
  - mqtt://127.0.0.1:{mqtt}/clean/#
  - mqtt://127.0.0.1:{mqtt}/kept/#?client_id=rig
  - mqtt://127.0.0.1:{mqtt}/flood?qos=0
"""


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


class Relay:
    """Passes connections on to a port.

    While `swallowing`, what the client sends is lost, and while `deaf`, what the server sends.
    """

    swallowing = deaf = False

    def __init__(self, target):
        self.listening = socket.create_server((HOST, 0))
        self.listening.settimeout(0.1)
        self.port, self.unheard = self.listening.getsockname()[1], b""
        self._target, self._clients = target, []

    def accept(self, _):
        client, _ = self.listening.accept()
        try:
            server = socket.create_connection((HOST, self._target))
        except OSError:
            client.close()
            raise
        self._clients.append(client)
        for ends in (client, server), (server, client):
            threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def shut(self, how):
        clients, self._clients = self._clients, []
        for client in clients:
            with suppress(OSError):
                client.shutdown(how)

    def _copy(self, source, sink):
        with source, suppress(OSError):
            is_client = source.getsockname()[1] == self.port
            while data := source.recv(2**16):
                if self.deaf and not is_client:
                    self.unheard = data
                elif not (is_client and self.swallowing):
                    sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.rig.webhook_answers.wait()
        self.server.rig.notified.append(json.dumps(json.loads(body)))
        with suppress(OSError):
            self.send_response(204)
            self.end_headers()

    def log_message(self, *_):
        pass


class Rig:
    def __init__(self, folder, stack):
        self.notified, self.faulty, self.hang_up = [], [], None
        self.webhook_answers = threading.Event()
        self.webhook_answers.set()
        webhook = stack.enter_context(ThreadingHTTPServer((HOST, 0), Webhook))
        webhook.rig, webhook.timeout = self, 0.1
        self.broker = stack.enter_context(mosquitto())
        self.relay = Relay(self.broker.port)
        stack.enter_context(self.relay.listening)
        self.tcp_port, self.config = free_port(), folder / "config.yaml"
        ports = {"tcp": self.tcp_port, "mqtt": self.relay.port, "webhook": webhook.server_port}
        self.config.write_text(CONFIG.format(**ports))
        chores = self.relay.accept, lambda _: webhook.handle_request(), self._publish, self._send
        stack.enter_context(in_background(*chores))
        self._process = stack.enter_context(ExitStack())
        self.kill_and_start()

    def kill_and_start(self):
        self._process.close()
        self.daemon = self._process.enter_context(
            daemon_process("--config", self.config, program=PROGRAM)
        )

    def scrape(self):
        """Whenever it is looked at, each stream's bytes add up and no healthy one has failed."""
        scrape = self.daemon.scrape()
        for name in {sample.labels.get("stream") for sample in scrape.samples} - {None}:
            total = partial(scrape.total, stream=name)
            parts = ("analysed_bytes_total", "dropped_bytes_total", "buffered_bytes")
            assert total("received_bytes_total") == sum(map(total, parts))
            assert name in self.faulty or not total("alarms_total", kind="quality"), self.daemon.log
        return scrape

    def wait_for(self, metric, above=0, **labels):
        wait_for(lambda: self.scrape().total(metric, **labels) > above)

    def wait_until_recovered(self):
        before = self.scrape()

        def has_recovered(now, name):
            analysed = [each.total("analysed_bytes_total", stream=name) for each in (before, now)]
            is_healthy = now.total("stream_state", stream=name, state="healthy")
            return is_healthy and analysed[1] > analysed[0]

        wait_for(lambda: all(map(partial(has_recovered, self.scrape()), HEALTHY)))

    def add_faulty(self):
        """A new device, which sends biased bits until the next is added."""
        self.faulty.append(name := f"clean/faulty-{len(self.faulty)}")
        return name

    def _publish(self, stop):
        noise = fair_bytes()
        with Publisher(self.broker.port) as publisher:
            while not stop.wait(PAUSE):
                messages = [(topic, noise(1024)) for topic in TOPICS]
                biased = stream("bias-5e-2", 4096, seed=int.from_bytes(noise(8)))
                publisher.publish(messages + [(name, biased) for name in self.faulty[-1:]])

    def _send(self, stop):
        noise = fair_bytes()
        with socket.create_connection((HOST, self.tcp_port)) as sender:
            while not stop.wait(PAUSE) and not self.hang_up:
                sender.sendall(noise(4099))
            if hang_up := self.hang_up:
                self.hang_up = None
                hang_up(sender)


@contextmanager
def rigged(folder):
    with ExitStack() as stack:
        yield Rig(folder, stack)
