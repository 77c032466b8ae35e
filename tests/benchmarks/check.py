"""`check` beside ent and rngtest: speed and memory, on fair and on faulty input; and the API."""

import itertools
import tempfile
import time
import timeit
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import rngwatch
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import chunks
from tests.benchmarks.timing import ent_rate, print_table, rngtest_rate, run_timed
from tests.programs import RNGWATCH

GIB = 2**30
INPUTS = [
    ("fair, 1 GiB", faults.fair(), GIB),
    ("fair, 100 MiB", faults.fair(), 100 * 2**20),
    ("stuck, 1 GiB", faults.stuck(), GIB),
    ("a 4 KiB cycle, 1 GiB", faults.replay(4096), GIB),
    ("a 1 MiB cycle, 1 GiB", faults.replay(2**20), GIB),
    ("90% ones, 1 GiB", faults.bias(0.9), GIB),
    ("51% ones, 1 GiB", faults.bias(0.51), GIB),
]


def write(path, fault, size):
    with path.open("wb") as file:
        file.writelines(chunks(fault, 8 * size, seed=1))


def best_of(runs, command):
    return min((run_timed(command) for _ in range(runs)), key=lambda used: used.cpu_seconds)


def api_rows():
    """Each call's best time, and the most memory that it takes besides its input."""
    rng = np.random.default_rng(1)
    for size in 2**16, 2**27:
        data = rng.bytes(size)
        for name, values, options in [
            ("bytes", data, {}),
            ("uint8", np.frombuffer(data, np.uint8), {}),
            ("uint32", np.frombuffer(data, np.uint32), {}),
            ("int16, `bits=12`", np.frombuffer(data, np.int16) >> 4, {"bits": 12}),
            ("int64, `bits=1`", np.frombuffer(data, np.int64) & 1, {"bits": 1}),
        ]:
            call = partial(rngwatch.check, values, **options)
            seconds = min(timeit.repeat(call, timer=time.process_time, repeat=4, number=1))
            tracemalloc.start()
            bits = call().bits
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            figures = f"{seconds * 1e3:,.0f}", f"{bits / seconds / 1e6:,.0f}", f"{peak / 1e6:.0f}"
            yield [name, f"{size // 1024:,}", *figures]


def main():
    rows, peers = [], {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bits")
        for name, fault, size in INPUTS:
            write(path, fault, size)
            if not peers:
                peers = {
                    "ent": max(ent_rate(path) for _ in range(3)),
                    "rngtest": rngtest_rate(path),
                }
            used = best_of(3, [*RNGWATCH, "check", path])
            rows.append(
                (f"`check`, {name}", size / used.cpu_seconds, f"{used.peak_bytes / 1e6:.0f}")
            )
    every = itertools.chain(((name, rate, "") for name, rate in peers.items()), rows)
    print_table(
        ["work", "Mbit/s", "× ent", "peak MB"],
        [
            [name, f"{rate * 8e-6:,.0f}", f"{rate / peers['ent']:.2f}", peak]
            for name, rate, peak in every
        ],
    )
    print_table(["`rngwatch.check` on", "KiB", "ms", "Mbit/s", "extra MB"], api_rows())


if __name__ == "__main__":
    main()
