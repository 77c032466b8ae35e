"""An intake that records what a source tells it."""

import asyncio
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from itertools import count

from rngwatch.sources.catalogue import read_entry


def source(url, **options):
    made, _ = read_entry({"url": url, **options})
    made.check()
    return made


async def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.005)


class RecordingIntake:
    def __init__(self):
        self.data = defaultdict(bytearray)
        self.resent = bytearray()
        self.live = set()
        self.closed, self.expected, self.refused, self.losses, self.failures = [], [], [], [], []
        self.losses_since_last_run = []
        self.up = False
        self.flowing = asyncio.Event()  # while clear, senders wait and nothing counts as judged
        self.flowing.set()

    def connect(self, stream):
        names = (stream if number == 1 else f"{stream}#{number}" for number in count(1))
        name = next(name for name in names if name not in self.live)
        self.live.add(name)
        return RecordingConnection(self, name)

    def is_forwarded(self, stream):
        return False

    def deliver(self, stream, payload, resent=False):
        self.data[stream] += payload
        if resent:
            self.resent += payload

    def is_nearly_full(self):
        return not self.flowing.is_set()

    def lost(self, stream, reason):
        self.losses.append((stream, reason))

    def lost_among(self, concerns, reason):
        self.lost(None, reason)

    def lost_since_last_run(self, concerns, reason):
        self.losses_since_last_run.append(reason)

    async def drained(self):
        await self.flowing.wait()

    def expect(self, stream):
        self.expected.append(stream)

    def refuse(self, reason):
        self.refused.append(reason)

    def set_up(self, up, reason=""):
        self.up = up
        if not up:
            self.failures.append(reason)

    async def holds(self, streams):
        """Wait for as many bytes as these streams have, and require exactly them."""
        await until(lambda: sum(map(len, self.data.values())) >= sum(map(len, streams.values())))
        assert self.data == streams


class RecordingConnection:
    def __init__(self, intake, stream):
        self._intake, self._stream = intake, stream

    async def send(self, data):
        await self._intake.flowing.wait()
        self._intake.data[self._stream] += data

    def close(self):
        self._intake.live.remove(self._stream)
        self._intake.closed.append(self._stream)


@asynccontextmanager
async def running(url, flowing=True, **options):
    """The intake of a source that has made its first attempt; `task` is the source's."""
    intake = RecordingIntake()
    if not flowing:
        intake.flowing.clear()
    intake.task = asyncio.create_task(source(str(url), **options).run(intake))
    try:
        await until(lambda: intake.up or intake.failures or intake.task.done())
        yield intake
    finally:
        intake.task.cancel()
        with suppress(asyncio.CancelledError):
            await intake.task
    assert not intake.live
