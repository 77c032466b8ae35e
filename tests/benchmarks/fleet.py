"""Fleets of MQTT streams that each send 1 KiB a second at QoS 1.

Arguments give the sizes to try instead. The publisher and the broker share the daemon's cores.
"""

import gc
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.analysis.scouts.scouts import Scouts
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.daemon.workers import LONGEST_WAIT
from tests.benchmarks.timing import print_table
from tests.load import fair_bytes, publish_rounds, totals
from tests.running import daemon_process, fetch
from tests.servers import mosquitto

MESSAGE = 1024
AGE_BYTES = 2**18
"""Each stream sends this much, in real time. Its buffers are then full, and only CUSUMs grow."""
SETTLING_ROUNDS, ROUNDS = 80, 20
"""Streams that began together all open a level of CUSUMs at that age, and fall behind for a bit."""
MOST_LAG_SECONDS = LONGEST_WAIT + 2  # the wait is by design
DAY, YEAR = 86_400, 365 * 86_400


def growth_by_age(ages):
    """Bytes that a stream gains after `AGE_BYTES`: as much again each time its age quadruples."""
    noise, held = fair_bytes(), {}
    repeats = SharedRepeats()
    Analysis("warm-up", AnalysisSettings(), Fair(), repeats).feed(noise(2**22))
    tracemalloc.start()
    analysis = Analysis("traced", AnalysisSettings(), Fair(), repeats)
    analysis.scouts = Scouts([])  # what they hold comes and goes
    for quadruplings in range(5):
        size = AGE_BYTES * 4**quadruplings - analysis.bits // 8
        analysis.feed(noise(size - AGE_BYTES), exact=False)
        for _ in range(AGE_BYTES // MESSAGE):  # as a slow stream does
            analysis.feed(noise(MESSAGE), exact=False)
        gc.collect()
        held[quadruplings] = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    steps = [(age * MESSAGE // AGE_BYTES).bit_length() // 2 for age in ages]
    return [(held[4] - held[1]) / 3 * step for step in steps]


def measure(streams, growth):
    """A row, and whether the daemon kept up and dropped nothing."""
    with mosquitto("max_queued_messages 0") as broker, daemon_process(f"{broker.url}/#") as daemon:
        rounds, began = AGE_BYTES // MESSAGE + SETTLING_ROUNDS + ROUNDS, time.monotonic()
        publish_rounds(broker.port, streams, MESSAGE, rounds - ROUNDS, 1)
        with ThreadPoolExecutor() as background:
            started, cpu = time.monotonic(), daemon.cpu_seconds
            load = background.submit(publish_rounds, broker.port, streams, MESSAGE, ROUNDS, 1)
            before = totals(daemon.url)
            time.sleep(max(0, started + ROUNDS / 2 - time.monotonic()))
            asked = time.monotonic()
            fetch(f"{daemon.url}/metrics")
            scrape_seconds = time.monotonic() - asked
            load.result()
        elapsed = time.monotonic() - started
        late = time.monotonic() - began - rounds
        cores, after = (daemon.cpu_seconds - cpu) / elapsed, totals(daemon.url)
        memory = daemon.resident_bytes
    lag = rounds - after["analysed_bytes_total"] / (streams * MESSAGE) + late
    is_held = lag < MOST_LAG_SECONDS and not after["dropped_bytes_total"]
    after.subtract(before)
    return [
        f"{streams:,}",
        f"{cores:.2f}",
        *(f"{(memory + streams * more) / 1e6:,.0f}" for more in (0, *growth)),
        f"{scrape_seconds:.2f}",
        f"{after['exact_bytes_total'] / after['decoded_bytes_total']:.0%}",
        f"{lag:.1f}",
        "yes" if is_held else "no",
    ], is_held


def main(*sizes):
    growth, rows = growth_by_age([DAY, YEAR]), []
    for streams in map(int, sizes) if sizes else (2000, 8000, 10_000):
        row, is_held = measure(streams, growth)
        rows.append(row)
        print(*row, file=sys.stderr)
        if not is_held:
            break
    memory = ["MB after 6 min", "after a day (projected)", "after a year (projected)"]
    rest = ["scrape, s", "exact tree's coverage", "behind, s", "held"]
    print_table(["streams", "cores", *memory, *rest], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
