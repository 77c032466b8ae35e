"""Hands the streams' waiting bytes to threads, in turns."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from monitor.daemon.pipeline import Outcome
from monitor.daemon.stream import Stream, Turn

JOB_BYTES = 2**21
JOB_STREAMS = 128
HURRY_BYTES = 2**19
COALESCE_SECONDS = 0.05
"""A hop to a thread costs more than judging a small message, so small backlogs wait this long."""


class Workers:
    """A stream is with one thread at a time, and goes to the back of the queue after each turn."""

    def __init__(self) -> None:
        # A second thread even on one core, so that a long turn does not hold up the rest.
        self._count = max(2, min(os.cpu_count() or 1, 16))
        self._threads = ThreadPoolExecutor(self._count, "analysis")
        self._queue: dict[Stream, None] = {}
        self._busy: set[Stream] = set()
        self._jobs: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._started = False

    async def start(self, prepare: Callable[[], None]) -> None:
        """Run `prepare` in a thread. Streams wait until it is done."""
        await asyncio.get_running_loop().run_in_executor(self._threads, prepare)
        self._started = True
        self._dispatch()

    def wake(self, stream: Stream, *, hurry: bool = False) -> None:
        """The stream has work."""
        if stream in self._busy:
            return
        self._queue[stream] = None
        if hurry or stream.inbox.held >= HURRY_BYTES or not stream.inbox.has_room(HURRY_BYTES):
            self._dispatch()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(COALESCE_SECONDS, self._on_timer)

    async def idle(self) -> None:
        self._dispatch()
        while self._jobs:
            await asyncio.wait(self._jobs)
            self._dispatch()

    def close(self) -> None:
        self._started = False
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _on_timer(self) -> None:
        self._timer = None
        self._dispatch()

    def _dispatch(self) -> None:
        while self._started and self._queue and len(self._jobs) < self._count:
            self._jobs.add(asyncio.create_task(self._run(self._next_job())))

    def _next_job(self) -> dict[Stream, Turn]:
        job: dict[Stream, Turn] = {}
        weight = 0
        while self._queue and weight < HURRY_BYTES and len(job) < JOB_STREAMS:
            stream = next(iter(self._queue))
            del self._queue[stream]
            self._busy.add(stream)
            job[stream] = turn = stream.begin_turn(JOB_BYTES)
            weight += turn.weight
        return job

    async def _run(self, job: dict[Stream, Turn]) -> None:
        def work() -> list[Outcome]:
            return [turn.pipeline.process(turn.batch) for turn in job.values()]

        try:
            outcomes = await asyncio.get_running_loop().run_in_executor(self._threads, work)
            for (stream, turn), outcome in zip(job.items(), outcomes, strict=True):
                stream.end_turn(turn, outcome)
        finally:
            others_wait = bool(self._queue) and len(self._jobs) == self._count
            self._jobs.discard(asyncio.current_task())
            self._busy.difference_update(job)
            for stream in job:
                if stream.inbox.items or stream.ending:
                    self.wake(stream)
            if others_wait:
                self._dispatch()
