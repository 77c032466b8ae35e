"""Keeps the streams' entropy figures fresh, within a small share of one core."""

import asyncio
import logging
import time
from collections.abc import Iterable, Mapping
from weakref import WeakKeyDictionary

from rngwatch.daemon.pipeline import Pipeline
from rngwatch.daemon.stream import Stream
from rngwatch.entropy.figures import EntropyFigures
from rngwatch.support.errors import describe_crash

log = logging.getLogger(__name__)

CORE_SHARE = 0.02
BURST_SECONDS = 1.0
"""CPU time that may be spent at once, so that a few new streams get their figures quickly."""
FRESH_SECONDS = 1.0
ALARM_HASTE = 100
"""How much faster the figures of a stream with a quality alarm grow old."""
_NEVER = (0, -1e9)

Refreshed = WeakKeyDictionary[Pipeline, tuple[int, float]]
"""At how many bits, and when, each stream's figures were last made."""


async def refresh_entropy(streams: Mapping[str, Stream]) -> None:
    """Refresh the figures of the streams that have new bits, the oldest first, until cancelled."""
    credit, credited_at = BURST_SECONDS, time.monotonic()
    refreshed: Refreshed = WeakKeyDictionary()
    while True:
        began = time.thread_time()
        stream = _most_overdue(streams.values(), refreshed)
        if not stream:
            await asyncio.sleep(FRESH_SECONDS)
            continue
        credit -= time.thread_time() - began
        pipeline = stream.pipeline
        refreshed[pipeline] = stream.health.progress.bits, time.monotonic()
        figures, cost = await asyncio.to_thread(_estimate, pipeline)
        if pipeline is stream.pipeline:
            stream.entropy = figures
        now = time.monotonic()
        credit = min(BURST_SECONDS, credit + (now - credited_at) * CORE_SHARE)
        credit, credited_at = credit - cost, now
        await asyncio.sleep(max(0, -credit / CORE_SHARE))


def _most_overdue(streams: Iterable[Stream], refreshed: Refreshed) -> Stream | None:
    now, ages = time.monotonic(), {}
    for stream in streams:
        bits, then = refreshed.get(stream.pipeline, _NEVER)
        if bits != stream.health.progress.bits and now - then >= FRESH_SECONDS:
            haste = ALARM_HASTE if stream.health.incidents.active("quality") else 1
            ages[stream] = (now - then) * haste
    return max(ages, key=ages.__getitem__, default=None)


def _estimate(pipeline: Pipeline) -> tuple[EntropyFigures | None, float]:
    started, figures = time.thread_time(), None
    try:
        figures = pipeline.estimate_entropy()
    except Exception as error:
        log.error("an entropy estimate crashed\n%s", describe_crash(error))
    return figures, time.thread_time() - started
