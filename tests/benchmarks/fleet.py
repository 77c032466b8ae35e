"""Fleets of MQTT streams that each send 1 KiB a second at QoS 1, up to the largest that is held.

Arguments give the sizes to try instead. The publisher and the broker share the daemon's cores.
"""

import gc
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count

from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from tests.benchmarks.timing import print_table
from tests.load import fair_bytes, publish_rounds, totals
from tests.running import daemon_process, fetch, wait_for
from tests.servers import mosquitto

MESSAGE = 1024
AGE_BYTES = 2**18
"""Sent to each stream beforehand. By then its buffers are full, and only the CUSUMs still grow."""
AGEING_MESSAGE = 2**15
SETTLING_ROUNDS, ROUNDS = 6, 10
MOST_LAG_SECONDS = 2
DAY, YEAR = 86_400, 365 * 86_400


def growth_by_age(ages):
    """Bytes that a stream gains after `AGE_BYTES`: as much again each time its age quadruples."""
    noise, held = fair_bytes(), {}
    repeats = SharedRepeats()
    Analysis("warm-up", AnalysisSettings(), Fair(), repeats).feed(noise(2**20))
    tracemalloc.start()
    analysis = Analysis("traced", AnalysisSettings(), Fair(), repeats)
    for quadruplings in range(5):
        analysis.feed(noise(AGE_BYTES * 4**quadruplings - analysis.bits // 8), exact=False)
        gc.collect()
        held[quadruplings] = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    steps = [(age * MESSAGE // AGE_BYTES).bit_length() // 2 for age in ages]
    return [(held[4] - held[1]) / 3 * step for step in steps]


def catch_up(daemon, sent):
    def caught_up():
        sums = totals(daemon.url)
        return sums["analysed_bytes_total"] + sums["dropped_bytes_total"] >= sent and sums

    return wait_for(caught_up, 600)


def measure(streams, growth):
    """A row, and whether the daemon kept up and dropped nothing."""
    with mosquitto("max_queued_messages 0") as broker, daemon_process(f"{broker.url}/#") as daemon:
        sent = 0
        for _ in range(AGE_BYTES // AGEING_MESSAGE):
            publish_rounds(broker.port, streams, AGEING_MESSAGE, 1)
            catch_up(daemon, sent := sent + streams * AGEING_MESSAGE)
        publish_rounds(broker.port, streams, MESSAGE, SETTLING_ROUNDS, 1)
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
        cores, after = (daemon.cpu_seconds - cpu) / elapsed, totals(daemon.url)
        memory = daemon.resident_bytes
    sent += (SETTLING_ROUNDS + ROUNDS) * streams * MESSAGE
    lag = (sent - after["analysed_bytes_total"]) / (streams * MESSAGE) + elapsed - ROUNDS
    after.subtract(before)
    is_held = lag < MOST_LAG_SECONDS and not after["dropped_bytes_total"]
    return [
        f"{streams:,}",
        f"{cores:.2f}",
        *(f"{(memory + streams * more) / 1e6:,.0f}" for more in (0, *growth)),
        f"{scrape_seconds:.2f}",
        f"{after['exact_bytes_total'] / after['decoded_bytes_total']:.0%}",
        "yes" if is_held else f"no: {lag:.1f} s behind",
    ], is_held


def main(*sizes):
    growth, rows = growth_by_age([DAY, YEAR]), []
    for streams in map(int, sizes) if sizes else chain([250, 1000], count(2000, 2000)):
        row, is_held = measure(streams, growth)
        rows.append(row)
        print(*row, file=sys.stderr)
        if not is_held:
            break
    memory = ["MB after 4 min", "after a day (projected)", "after a year (projected)"]
    print_table(["streams", "cores", *memory, "scrape, s", "exact tree's coverage", "held"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
