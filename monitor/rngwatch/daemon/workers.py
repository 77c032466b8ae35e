"""Hands the streams' waiting bytes to threads, in turns."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from rngwatch.daemon.pipeline import Outcome
from rngwatch.daemon.stream import Stream, Turn
from rngwatch.support.cores import usable_cores

JOB_BYTES = 2**21
JOB_STREAMS = 128
HURRY_BYTES = 2**19
COALESCE_SECONDS = 0.05
"""A hop to a thread costs more than judging a small message, so small backlogs wait this long."""
LARGE_BYTES = 2**15


@dataclass
class _Queue:
    free_threads: int
    streams: dict[Stream, None] = field(default_factory=dict)
    is_due: bool = False

    @property
    def is_ready(self) -> bool:
        return bool(self.is_due and self.streams and self.free_threads)


class Workers:
    """The threads. A stream is with one at a time, and queues again after each turn."""

    def __init__(self) -> None:
        # A second thread even on one core, so that a long turn does not hold up the rest.
        self._count = max(2, min(usable_cores(), 16))
        self._threads = ThreadPoolExecutor(self._count, "analysis")
        # Small turns are mostly Python, so two threads on them would only fight for the GIL.
        self._small, self._large = _Queue(1), _Queue(self._count)
        self._busy: set[Stream] = set()
        self._jobs: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._started = False

    async def start(self, prepare: Callable[[], None]) -> None:
        """Run `prepare` in a thread. Streams wait until it is done."""
        await asyncio.get_running_loop().run_in_executor(self._threads, prepare)
        self._started = True
        self._dispatch_all()

    def wake(self, stream: Stream, *, hurry: bool = False) -> None:
        """Queue a stream that has work."""
        if stream in self._busy:
            return
        inbox = stream.inbox
        queue, other = self._small, self._large
        if inbox.held >= LARGE_BYTES:
            queue, other = other, queue
        other.streams.pop(stream, None)
        queue.streams[stream] = None
        if hurry:
            self._dispatch_all()
        elif inbox.held >= HURRY_BYTES or not inbox.has_room(HURRY_BYTES):
            queue.is_due = True
            self._dispatch()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(COALESCE_SECONDS, self._on_timer)

    async def idle(self) -> None:
        self._dispatch_all()
        while self._jobs:
            await asyncio.wait(self._jobs)
            self._dispatch_all()

    def close(self) -> None:
        self._started = False
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _on_timer(self) -> None:
        self._timer = None
        self._dispatch_all()

    def _dispatch_all(self) -> None:
        for queue in self._small, self._large:
            queue.is_due = bool(queue.streams)
        self._dispatch()

    def _dispatch(self) -> None:
        for queue in self._small, self._large:
            while self._started and queue.is_ready and len(self._jobs) < self._count:
                queue.free_threads -= 1
                self._jobs.add(asyncio.create_task(self._run(self._next_job(queue), queue)))

    def _next_job(self, queue: _Queue) -> dict[Stream, Turn]:
        job: dict[Stream, Turn] = {}
        weight = 0
        while queue.streams and weight < HURRY_BYTES and len(job) < JOB_STREAMS:
            stream = next(iter(queue.streams))
            del queue.streams[stream]
            self._busy.add(stream)
            job[stream] = turn = stream.begin_turn(JOB_BYTES)
            weight += turn.weight
        queue.is_due = bool(queue.streams)
        return job

    async def _run(self, job: dict[Stream, Turn], queue: _Queue) -> None:
        def work() -> list[Outcome]:
            return [turn.pipeline.process(turn.batch) for turn in job.values()]

        try:
            outcomes = await asyncio.get_running_loop().run_in_executor(self._threads, work)
            for (stream, turn), outcome in zip(job.items(), outcomes, strict=True):
                stream.end_turn(turn, outcome)
        finally:
            queue.free_threads += 1
            self._jobs.discard(asyncio.current_task())
            self._busy.difference_update(job)
            for stream in job:
                if stream.inbox.items or stream.ending:
                    self.wake(stream)
            self._dispatch()
