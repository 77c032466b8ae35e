"""A daemon to test against, in this process or as a program of its own.

async with daemon_running("sources: [tcp://127.0.0.1:9000]") as running:
    running.intake.deliver("name", payload)
    status = await running.until("name", lambda status: status.active)

with daemon_process("tcp://127.0.0.1:9000") as process:
    wait_for(lambda: process.scrape().total("alarm_active", stream="127.0.0.1"))
"""

import asyncio
import os
import signal
import subprocess
import tempfile
import time
import urllib.request
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil
import yaml
from prometheus_client.parser import text_string_to_metric_families

from rngwatch.cli.config_file import config_from
from rngwatch.cli.serving import subscribe_notifier
from rngwatch.daemon.config import SourceEntry
from rngwatch.daemon.core import Daemon
from rngwatch.daemon.events import Sink
from rngwatch.outputs.web.access import Access
from rngwatch.outputs.web.server import listening
from tests.forking import Forked
from tests.programs import RNGWATCH, free_port

PATIENCE = 120  # a first run has to compile


def wait_for(condition, seconds=PATIENCE):
    """The condition's first true value. A refused connection counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError("the condition never held")


async def eventually(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (value := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return value


def fetch(url, headers=None, context=None):
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    with opener.open(urllib.request.Request(url, headers=headers or {}), timeout=30) as response:
        return response.read().decode()


class Scrape:
    def __init__(self, text):
        self.text = text
        families = text_string_to_metric_families(text)
        self.samples = [sample for family in families for sample in family.samples]

    def total(self, name, **labels):
        """The sum of the series of rngwatch_`name` that have these labels."""
        return sum(
            sample.value
            for sample in self.samples
            if sample.name == f"rngwatch_{name}" and labels.items() <= sample.labels.items()
        )


@dataclass
class ByHand:
    """A source that the test itself speaks for, through `intake`."""

    name: str = "by-hand://"
    redelivers: bool = True
    is_recording: bool = False
    outlives_daemon: bool = False
    loses_while_closed: bool = False
    decode_advice: str = "check the baud rate"
    stream_name: str | None = None
    own_stream: str | None = None
    intake: object = None

    def feeds(self, stream):
        return False

    def check_files(self):
        pass

    async def run(self, intake):
        self.intake = intake
        intake.set_up(True)
        await asyncio.Event().wait()


class Running(Sink):
    """`events` holds every incident event so far."""

    def __init__(self, text, folder, **more):
        self.events, self.url = [], None
        self._by_hand, self._folder = ByHand(), folder
        self.daemon = Daemon(self.config(text), **more)
        subscribe_notifier(self.daemon)
        self.daemon.subscribe(self)

    def config(self, text):
        document = {"listen": "127.0.0.1:0", **(yaml.safe_load(text) or {})}
        config = config_from(document, self._folder)
        config = replace(config, sources=(*config.sources, SourceEntry(self._by_hand)))
        for entry in config.sources:
            config.resolve([entry.layer])
        return config

    @property
    def intake(self):
        return self._by_hand.intake

    def notify(self, event):
        self.events.append(event)

    async def until(self, stream, condition=lambda status: not status.buffered_bytes):
        """The stream's status once it meets the condition; by default, once nothing waits."""
        return await eventually(lambda: (s := self.daemon.status(stream)) and condition(s) and s)

    async def scrape(self):
        return Scrape(await asyncio.to_thread(fetch, f"{self.url}/metrics"))


@asynccontextmanager
async def daemon_running(text="", folder=Path(), restore=(), **more):
    """`text` is the YAML config, and `more` goes to Daemon. On leaving, it stops as on SIGTERM."""
    running = Running(text, folder, **more)
    daemon = running.daemon
    daemon.restore(restore)
    async with listening(daemon, Access(daemon.config.daemon)) as running.url:
        task = asyncio.create_task(daemon.run())
        try:
            await eventually(lambda: daemon.ready.is_set() or task.done(), PATIENCE)
            if not task.done():
                yield running
        finally:
            daemon.stop()
            await task


@dataclass
class Process:
    process: Forked | subprocess.Popen
    port: int
    log_file: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self.log_file.read_text()

    def scrape(self):
        return Scrape(fetch(f"{self.url}/metrics"))

    @property
    def cpu_seconds(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    @property
    def resident_bytes(self):
        return psutil.Process(self.process.pid).memory_info().rss

    def stop(self):
        """Its exit status after SIGTERM."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)


@contextmanager
def daemon_process(*arguments, command="run", program=RNGWATCH, **popen):
    """Ready, and listening on a free port. Tests get a fork, unless they give it an `env`."""
    is_forked = "PYTEST_CURRENT_TEST" in os.environ and popen.keys() <= {"stdout"}
    start = Forked if is_forked else subprocess.Popen
    port = free_port()
    line = [*program, command, *map(str, arguments), "--listen", f"127.0.0.1:{port}"]
    with tempfile.NamedTemporaryFile() as log:
        running = Process(start(line, stderr=log, **popen), port, Path(log.name))
        try:
            wait_for(lambda: running.process.poll() is not None or fetch(f"{running.url}/-/ready"))
            assert running.process.poll() is None, running.log
            yield running
        finally:
            running.process.kill()
            running.process.wait()
