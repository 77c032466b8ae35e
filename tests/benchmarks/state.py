"""What the state and notifications cost when a whole fleet fails at once, and what a boot costs."""

import asyncio
import json
import logging
import os
import tempfile
import time
from pathlib import Path

from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors.boots import STARTS, Boots
from tests.receivers import webhook
from tests.running import daemon_running

STREAMS = 2000


async def fleet_falls_silent(state, notify):
    """CPU seconds, with the receiver's own, and the longest stall of the event loop."""
    async with webhook() as hook:
        config = {
            "streams": [f"rng/{number}" for number in range(STREAMS)],
            "defaults": {"silence_timeout": 0.5},
            "state": "state" if state else None,
            "notify": {"webhook": hook.url if notify else None},
        }
        with tempfile.TemporaryDirectory() as folder:
            async with daemon_running(json.dumps(config), Path(folder)) as running:
                began, stall = time.process_time(), 0.0
                while len(hook.taken if notify else running.events) < STREAMS:
                    before = time.thread_time()
                    await asyncio.sleep(0.001)
                    stall = max(stall, time.thread_time() - before)
            return time.process_time() - began, stall


def seconds_a_boot():
    boots, count = Boots(b"key"), 20 * STARTS
    began = time.process_time()
    for _ in range(count):
        boots.begin(0, Fair().surprise, 1e18)
        boots.feed(os.urandom(1024))
    return (time.process_time() - began) / count


def main():
    logging.disable()
    print(f"| {STREAMS:,} streams fall silent | CPU s | longest stall, ms |\n|---|---|---|")
    for name, state, notify in ("plain", 0, 0), ("state", 1, 0), ("state and webhook", 1, 1):
        seconds, stall = asyncio.run(fleet_falls_silent(state, notify))
        print(f"| {name} | {seconds:.2f} | {1000 * stall:.0f} |")
    print(f"\nComparing a start with {STARTS} earlier ones takes {1e6 * seconds_a_boot():.0f} µs.")


if __name__ == "__main__":
    main()
