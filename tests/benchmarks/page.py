"""What the page's API costs a daemon with 2,000 streams, beside a scrape of its metrics."""

import asyncio
import statistics
import time

import aiohttp
import numpy as np

from tests.benchmarks.timing import print_table
from tests.running import daemon_running

STREAMS = 2000
ROUNDS = 5
PAUSE = 2.1  # so that no snapshot is reused
REQUESTS = {
    "nothing": "/-/healthy",
    "the page's overview": "/api/v1/status?limit=100",
    "a search": "/api/v1/status?limit=100&search=199",
    "one stream, with its pictures": "/api/v1/stream?name=rack/7",
    "all streams": "/api/v1/status",
    "a scrape": "/metrics",
}


async def timed(session, url):
    """CPU time for one request, and the most that the loop spent between two timers."""

    async def ask():
        async with session.get(url, raise_for_status=True) as response:
            await response.read()

    began, longest, asking = time.process_time(), 0, asyncio.create_task(ask())
    while not asking.done():
        before = time.thread_time()
        await asyncio.sleep(0.0001)
        longest = max(longest, time.thread_time() - before)
    await asking
    return time.process_time() - began, longest


async def measure():
    async with daemon_running("defaults: {format: binary}") as running:
        bits = np.random.default_rng(0)
        for number in range(STREAMS):
            running.intake.deliver(f"rack/{number}", bits.bytes(2**17 if number == 7 else 4096))
        await running.intake.drained()
        rows = []
        async with aiohttp.ClientSession(auto_decompress=False) as session:
            for name, path in REQUESTS.items():
                rounds = []
                for _ in range(ROUNDS):
                    await asyncio.sleep(PAUSE if "status" in path else 0.1)
                    rounds.append(await timed(session, running.url + path))
                cost, turn = (1000 * statistics.median(each) for each in zip(*rounds, strict=True))
                rows.append([name, f"{cost:.1f}", f"{turn:.1f}"])
        print_table(["request", "CPU time, ms", "longest wait of a timer, CPU ms"], rows)


def main():
    asyncio.run(measure())


if __name__ == "__main__":
    main()
