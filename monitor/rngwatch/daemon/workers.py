"""Hands the streams' waiting bytes to threads, in turns."""

import asyncio
import math
import time
from collections import OrderedDict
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
SMALL_TURNS_A_SECOND = 500
LONGEST_WAIT = 2.5
"""A small turn costs about the same whatever its size. So a fleet's streams take fewer and larger
ones, but none waits longer than this for the sake of that."""


@dataclass
class _Queue:
    free_threads: int
    seconds_a_turn: float = 0.0
    streams: OrderedDict[Stream, float] = field(default_factory=OrderedDict)  # and since when
    hurried_at: float = -math.inf
    rests_until: float = -math.inf

    @property
    def due_at(self) -> float:
        """When a thread should take the stream that has waited longest."""
        if not (self.streams and self.free_threads):
            return math.inf
        since = next(iter(self.streams.values()))
        if since <= self.hurried_at:
            return since
        return min(max(since + COALESCE_SECONDS, self.rests_until), since + LONGEST_WAIT)


class Workers:
    """The threads. A stream is with one at a time, and queues again after each turn."""

    def __init__(self) -> None:
        # A second thread even on one core, so that a long turn does not hold up the rest.
        self._count = max(2, min(usable_cores(), 16))
        self._threads = ThreadPoolExecutor(self._count, "analysis")
        # Small turns are mostly Python, so two threads on them would only fight for the GIL.
        self._small, self._large = _Queue(1, 1 / SMALL_TURNS_A_SECOND), _Queue(self._count)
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
        inbox, queue = stream.inbox, self._small
        if inbox.held >= LARGE_BYTES:
            queue = self._large
            self._small.streams.pop(stream, None)
        is_first = not queue.streams
        if stream not in queue.streams:
            self._large.streams.pop(stream, None)
            queue.streams[stream] = time.monotonic()
        if hurry:
            self._dispatch_all()
        elif inbox.held >= HURRY_BYTES or not inbox.has_room(HURRY_BYTES):
            queue.hurried_at = time.monotonic()
            self._dispatch()
        elif is_first:
            self._dispatch()

    async def idle(self) -> None:
        self._dispatch_all()
        while self._jobs:
            await asyncio.wait(self._jobs)
            self._dispatch_all()

    def close(self) -> None:
        self._started = False
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _dispatch_all(self) -> None:
        self._small.hurried_at = self._large.hurried_at = time.monotonic()
        self._dispatch()

    def _dispatch(self) -> None:
        """Start the jobs that are due, and set the timer for the next. A job's end calls again."""
        if self._timer:
            self._timer.cancel()
        while self._started and len(self._jobs) < self._count:
            now = time.monotonic()
            queue = self._small if self._small.due_at <= now else self._large
            if queue.due_at > now:
                if (due_at := min(self._small.due_at, self._large.due_at)) < math.inf:
                    self._timer = asyncio.get_running_loop().call_later(
                        due_at - now, self._dispatch
                    )
                return
            job = self._next_job(queue)
            queue.free_threads -= 1
            queue.rests_until = now + len(job) * queue.seconds_a_turn
            self._jobs.add(asyncio.create_task(self._run(job, queue)))

    def _next_job(self, queue: _Queue) -> dict[Stream, Turn]:
        job: dict[Stream, Turn] = {}
        weight = 0
        while queue.streams and weight < HURRY_BYTES and len(job) < JOB_STREAMS:
            stream, _ = queue.streams.popitem(last=False)
            self._busy.add(stream)
            job[stream] = turn = stream.begin_turn(JOB_BYTES)
            weight += turn.weight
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
