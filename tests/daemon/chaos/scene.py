"""A daemon with a state folder and gates, its brokers and its devices, and what can befall them."""

import json
import secrets
import signal
import socket
import sys
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from tests.daemon.chaos.devices import Mqtt, MqttAtMostOnce, Nats, Tcp, Udp
from tests.daemon.chaos.oracle import AlarmBook, Ledger
from tests.daemon.rig import Relay
from tests.load import HOST, in_background
from tests.running import daemon_process, fetch, wait_for
from tests.servers import mosquitto, nats_server

PROGRAM = [sys.executable, Path(__file__).with_name("tapped.py")]
PAUSE = 0.1
KINDS = {
    "tcp": (Tcp, False),
    "tcp-json": (Tcp, True),
    "udp": (Udp, False),
    "udp-numbered": (Udp, True),
    "mqtt": (Mqtt, False),
    "mqtt-kept": (Mqtt, False),
    "mqtt-kept-numbered": (Mqtt, True),
    "mqtt-kept-qos0": (MqttAtMostOnce, False),
    "nats": (Nats, False),
    "nats-numbered": (Nats, True),
}
"""Each kind's class, and whether it numbers its messages."""


def lasting_port():
    """Return a free port below those that clients get, so that none takes it during a restart."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with (
            suppress(OSError),
            socket.socket() as tcp,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
        ):
            tcp.bind((HOST, port))
            udp.bind((HOST, port))
            return port


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        with suppress(OSError, ValueError):  # The daemon may be killed in mid-request.
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            self.server.notifications.append(json.loads(body))
            self.send_response(204)
            self.end_headers()

    def log_message(self, *_):
        pass


class Scene:
    """One device of each kind stays healthy, and one of each kind in `doomed` may break.

    All send in the background, so that every step meets messages on their way.
    """

    def __init__(self, folder, seed, doomed, stack):
        self.daemon, self.logs = None, []
        self.lock = threading.RLock()
        self._folder, self._options = folder, {"sources": False, "analysis": False}
        self._brokers = {
            "mqtt": stack.enter_context(mosquitto()),
            "nats": stack.enter_context(nats_server()),
        }
        self._relays = {name: Relay(each.port) for name, each in self._brokers.items()}
        for relay in self._relays.values():
            stack.enter_context(relay.listening)
        names = [(f"dev-{kind}", kind) for kind in KINDS]
        names += [(f"dev-doomed-{kind}", kind) for kind in sorted(doomed)]
        self.devices = [self._device(*each, [seed, n]) for n, each in enumerate(names)]
        for kind in "gate", "judged", "fed":
            (folder / kind).mkdir()
        self.ledgers = [Ledger(device, folder) for device in self.devices]
        for closing in [each.close for each in self.ledgers] + [d.hang_up for d in self.devices]:
            stack.callback(closing)
        self.book = AlarmBook(self.devices)
        self._webhook = webhook = stack.enter_context(HTTPServer((HOST, 0), Webhook))
        webhook.notifications, webhook.timeout = self.book.notifications, PAUSE
        chores = [relay.accept for relay in self._relays.values()]
        stack.enter_context(in_background(*chores, lambda _: webhook.handle_request()))
        self._process = stack.enter_context(ExitStack())
        self.start()
        wait_for(self.has_all_sources)  # Nobody can miss what was sent before the first run.
        stack.enter_context(in_background(self._keep_sending))

    # The steps.

    def start(self):
        if not self.daemon:
            arguments = "--config", self._write_config()
            program = [*PROGRAM, self._folder]
            self.daemon = self._process.enter_context(daemon_process(*arguments, program=program))

    def stop(self):
        self.start()
        assert self.daemon.stop() == 0, self.daemon.log
        self._bury()

    def kill(self):
        self.start()
        self.daemon.process.kill()
        self._bury()

    def freeze(self, messages):
        self.start()
        self.daemon.process.send_signal(signal.SIGSTOP)
        self.send(messages)
        self.daemon.process.send_signal(signal.SIGCONT)

    def reload(self, change):
        """Change `nothing`, all `sources`, the `analysis` or `ports`; or much, to be `refused`."""
        self.start()
        before = self._reloads()
        with socket.create_server((HOST, 0)) as busy, ExitStack() as pause:
            if change == "ports":
                pause.enter_context(self.lock)  # or one device's bytes would be taken for another's
                self._shift_ports()
            if change == "refused":
                self._write_config(flipped=True, more=[f"tcp://{HOST}:{busy.getsockname()[1]}"])
            else:
                self._options = {key: on != (key == change) for key, on in self._options.items()}
                self._write_config()
            self.daemon.process.send_signal(signal.SIGHUP)
            wait_for(lambda: self._reloads() > before)
        succeeded = self.daemon.scrape().total("config_last_reload_successful")
        assert succeeded == (change != "refused"), self.daemon.log

    def restart_broker(self, name):
        self._brokers[name].restart()

    def cut_broker(self, name, losing):
        """Cut the daemon off, after a while of losing its `acknowledgements` or the `messages`."""
        relay = self._relays[name]
        relay.swallowing, relay.deaf = losing == "acknowledgements", losing == "messages"
        self.send(3)
        time.sleep(PAUSE)
        relay.shut(socket.SHUT_RDWR)
        relay.swallowing = relay.deaf = False

    def cut_senders(self, messages):
        """Lose TCP's connections, and datagrams. Nobody could miss one that has no number."""
        with self.lock:
            for device in self.devices:
                if isinstance(device, Tcp):
                    device.cut(messages)
                elif isinstance(device, Udp) and device.numbered:
                    device.lose(messages)

    def reconnect_senders(self):
        with self.lock:
            for device in self.devices:
                device.hang_up()

    def resend(self, messages):
        with self.lock:
            for device in self.devices:
                device.resend(messages)

    def break_device(self, kind):
        with self.lock:
            device = next(each for each in self.devices if each.name == f"dev-doomed-{kind}")
            device.broke_at = device.broke_at or time.time()

    def send(self, messages=1):
        for _ in range(messages):
            with self.lock:
                for device in self.devices:
                    device.send()

    # What an operator sees.

    def alarms(self):
        return self._ask("alarms")["alarms"]

    def has_all_sources(self):
        return all(source["up"] for source in self._ask("status")["sources"])

    def log_threads(self):
        """Have the daemon say where each of its threads is, which explains a stall."""
        self.daemon.process.send_signal(signal.SIGUSR1)

    @property
    def log(self):
        return "".join([*self.logs, self.daemon.log if self.daemon else ""])

    def _ask(self, resource):
        assert self.daemon.process.poll() is None, self.daemon.log
        return json.loads(fetch(f"{self.daemon.url}/api/v1/{resource}"))

    def _shift_ports(self):
        """Give each device on TCP or UDP the port of the next, and the last a new one."""
        devices = [each for each in self.devices if isinstance(each, Tcp | Udp)]
        ports = [*(each.port for each in devices[1:]), lasting_port()]
        for device, port in zip(devices, ports, strict=True):
            device.hang_up()
            device.port = port

    def _reloads(self):
        return sum(map(self.daemon.log.count, ("config reloaded", "reload failed")))

    def _bury(self):
        self.logs.append(self.daemon.log)
        self._process.close()
        self.daemon = None

    def _keep_sending(self, stop):
        while not stop.wait(PAUSE):
            self.send()

    def _device(self, name, kind, seed):
        broker = self._brokers.get(kind.partition("-")[0])
        make, numbered = KINDS[kind]
        return make(name, broker.port if broker else lasting_port(), seed, numbered)

    def _source(self, device, changed):
        """Return a device's own source. `changed` gives it an option that makes it open anew."""
        source = {"format": "binary"} | ({"sequence_bytes": 4} if device.numbered else {})
        if isinstance(device, Tcp):
            source = {} if device.numbered else source | {"name": device.name}
            return source | {"url": f"tcp://{HOST}:{device.port}", "max_connections": 50 + changed}
        if isinstance(device, Udp):
            url = f"udp://{HOST}:{device.port}"
            return source | {"url": url, "name": device.name, "receive_buffer": 2**20 + changed}
        scheme = "nats" if isinstance(device, Nats) else "mqtt"
        source |= {"url": f"{scheme}://{HOST}:{self._relays[scheme].port}/{device.name}"}
        source |= {"client_id": device.name} if "kept" in device.name else {}
        return source | {"max_message": 2**20 + changed}

    def _write_config(self, flipped=False, more=()):
        options = {key: on != flipped for key, on in self._options.items()}
        config = {
            "state": "state",
            "notify": {"webhook": f"http://{HOST}:{self._webhook.server_port}"},
            # Alarms end as soon as they may, or the first would cover all that follows.
            "defaults": {"hold": 0, "silence_timeout": 0, "depth": 12 + options["analysis"]},
            "sources": [self._source(each, options["sources"]) for each in self.devices] + [*more],
            "streams": {each.device.name: {"forward": str(each.gate)} for each in self.ledgers},
        }
        path = self._folder / "config.yaml"
        path.write_text(json.dumps(config))
        return path
