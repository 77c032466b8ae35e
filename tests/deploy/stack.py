"""The Compose file's services but Grafana, as local programs on the shipped config files."""

import getpass
import json
import os
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlencode

from tests.deploy.shipped import copy_moved
from tests.programs import find_program, free_port
from tests.running import Process, daemon_process, fetch, wait_for
from tests.servers import Server

PASSWORDS = {"WATCH_PASSWORD": "to watch", "DEVICE_PASSWORD": "$ecret %s"}


@dataclass
class Stack:
    broker: Server
    daemon: Process
    prometheus: Server
    paged: list
    """The alerts that Alertmanager has sent to the webhook."""

    def ask(self, path, parameters):
        return json.loads(fetch(f"{self.prometheus.url}/api/v1/{path}?{urlencode(parameters)}"))

    def query(self, expression):
        return self.ask("query", {"query": expression})["data"]["result"]


@contextmanager
def stack_running(folder, *more_sources):
    with ExitStack() as cleanup:

        def started(server):
            server.start()
            cleanup.callback(server.stop)
            return server

        paged, webhook = cleanup.enter_context(_webhook())
        alertmanager = started(_alertmanager(folder, webhook))
        broker = started(_mosquitto(folder))
        config = copy_moved(
            "compose/rngwatch/rngwatch.yaml", folder, {"mosquitto:1883": _address(broker)}
        )
        # The dashboard has panels for raw noise, a gate, the state and a receiver.
        config.write_text(config.read_text() + "streams: {rng/raw: {learn: 3e5, forward: pipe}}\n")
        options = ["--config", config, "--state", folder / "state", "--webhook", webhook]
        daemon = cleanup.enter_context(
            daemon_process(*options, *more_sources, env=os.environ | PASSWORDS)
        )
        prometheus = started(_prometheus(folder, daemon, alertmanager))
        stack = Stack(broker, daemon, prometheus, paged)
        wait_for(lambda: stack.query("up == 1"))
        wait_for(lambda: stack.ask("alertmanagers", {})["data"]["activeAlertmanagers"])
        yield stack


def _address(server):
    return f"127.0.0.1:{server.port}"


def _mosquitto(folder):
    program, port = Path(find_program("mosquitto", "mosquitto")), free_port()
    paths = {"/tmp/mosquitto-passwords": folder / "passwords", "/mosquitto/config": folder}
    listener = {"listener 1883 0.0.0.0": f"user {getpass.getuser()}\nlistener {port} 127.0.0.1"}
    copy_moved("compose/mosquitto/acl", folder, {})
    copy_moved("compose/mosquitto/mosquitto.conf", folder, paths | listener)
    script = copy_moved("compose/mosquitto/start.sh", folder, paths)
    variables = PASSWORDS | {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    command = ["env", *map("=".join, variables.items()), "sh", script]
    return Server(command, "mqtt", port, folder / "mosquitto.log")


def _prometheus(folder, daemon, alertmanager):
    port = free_port()
    hosts = {"rngwatch:19790": _address(daemon), "alertmanager:9093": _address(alertmanager)}
    hurry = {"interval: 15s": "interval: 500ms"}
    copy_moved("prometheus/alerts.yml", folder, {})
    command = [
        find_program("prometheus", "prometheus"),
        f"--config.file={copy_moved('prometheus/prometheus.yml', folder, hosts | hurry)}",
        f"--storage.tsdb.path={folder / 'prometheus'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    return Server(command, "http", port, folder / "prometheus.log")


def _alertmanager(folder, webhook):
    port = free_port()
    changes = {
        "#webhook_configs": "webhook_configs",
        "#  - url: https://hooks.example.com/rngwatch": f"  - url: {webhook}",
        "group_wait: 10s": "group_wait: 0s",
        "group_interval: 1m": "group_interval: 1s",
    }
    command = [
        find_program("prometheus-alertmanager", "prometheus-alertmanager"),
        f"--config.file={copy_moved('prometheus/alertmanager.yml', folder, changes)}",
        f"--storage.path={folder / 'alertmanager'}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
    ]
    return Server(command, "http", port, folder / "alertmanager.log")


@contextmanager
def _webhook():
    alerts = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            alerts.extend(body.get("alerts", []))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield alerts, f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
