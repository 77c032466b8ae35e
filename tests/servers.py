"""Real brokers on free loopback ports.

with mosquitto() as broker:
    ...  # broker.port, f"{broker.url}/rng/#"
    broker.restart()
"""

import getpass
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.programs import find_program, free_port


class Server:
    def __init__(self, command, scheme, port, log):
        self.port = port
        self.url = f"{scheme}://127.0.0.1:{port}"
        self.process = None
        self._command = list(map(str, command))
        self._log = log

    def start(self):
        """Returns once it accepts connections."""
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        deadline = time.monotonic() + 30
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.01)
        self.stop()
        raise RuntimeError(f"{self._command[0]} did not start:\n{self._log.read_text()}")

    def stop(self):
        """As a crash would, with no goodbye to its clients."""
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()


@contextmanager
def _running(server):
    server.start()
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def mosquitto(*settings, passwords=None):
    """`settings` are more lines for its config. With `passwords`, by user, a login is required."""
    program, port = find_program("mosquitto", "mosquitto"), free_port()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        lines = [
            f"user {getpass.getuser()}",  # or, started by root, it could not read the test's files
            "max_queued_messages 100000",
            f"allow_anonymous {'false' if passwords else 'true'}",
            f"listener {port} 127.0.0.1",
            *settings,
        ]
        if passwords:
            users = folder / "passwords"
            users.write_text("".join(f"{user}:{word}\n" for user, word in passwords.items()))
            subprocess.run([find_program("mosquitto_passwd", "mosquitto"), "-U", users], check=True)
            lines.append(f"password_file {users}")
        config = folder / "mosquitto.conf"
        config.write_text("\n".join(lines) + "\n")
        with _running(Server([program, "-c", config], "mqtt", port, folder / "log")) as server:
            yield server


@contextmanager
def nats_server(*arguments):
    """With JetStream. `arguments` are more of its command line."""
    program, port = find_program("nats-server", "nats-server"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "-a", "127.0.0.1", "-p", port, "-js", "-sd", folder, *arguments]
        with _running(Server(command, "nats", port, Path(folder, "log"))) as server:
            yield server
