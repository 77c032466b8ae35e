"""Keeps the streams' entropy figures fresh, within a small share of one core."""

import asyncio
import logging
import time
from collections.abc import Mapping
from weakref import WeakKeyDictionary

from monitor.daemon.pipeline import Pipeline
from monitor.daemon.stream import Stream
from monitor.entropy.figures import EntropyFigures
from monitor.errors import describe_crash

log = logging.getLogger(__name__)

CORE_SHARE = 0.02
BURST_SECONDS = 1.0
"""CPU time that may be spent at once, so that a few new streams get their figures quickly."""
ROUND_SECONDS = 1.0


async def survey_entropy(streams: Mapping[str, Stream]) -> None:
    """Go round the streams that have new bits. With more streams, a round takes longer."""
    credit, credited_at = BURST_SECONDS, time.monotonic()
    surveyed = WeakKeyDictionary[Pipeline, int]()
    while True:
        await asyncio.sleep(ROUND_SECONDS)
        for stream in sorted(streams.values(), key=lambda stream: stream.entropy is not None):
            pipeline, bits = stream.pipeline, stream.health.progress.bits
            if surveyed.get(pipeline, 0) == bits:
                continue
            surveyed[pipeline] = bits
            figures, cost = await asyncio.to_thread(_estimate, pipeline)
            if pipeline is stream.pipeline:
                stream.entropy = figures
            now = time.monotonic()
            credit = min(BURST_SECONDS, credit + (now - credited_at) * CORE_SHARE)
            credit, credited_at = credit - cost, now
            await asyncio.sleep(max(0, -credit / CORE_SHARE))


def _estimate(pipeline: Pipeline) -> tuple[EntropyFigures | None, float]:
    started, figures = time.thread_time(), None
    try:
        figures = pipeline.estimate_entropy()
    except Exception as error:
        log.error("an entropy estimate crashed\n%s", describe_crash(error))
    return figures, time.thread_time() - started
