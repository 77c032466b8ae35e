"""`check` beside ent and rngtest: speed and memory, on fair and on faulty input; and the API."""

import os
import platform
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
from tests.benchmarks.timing import print_table, run_timed
from tests.programs import RNGWATCH

GIB = 2**30
ONE_CORE = ["taskset", "-c", min(os.sched_getaffinity(0))]
FAIR_WAYS = {
    "": [],
    ", on one core": ONE_CORE,
    **{
        f", on one core, as `{level}`": [
            *ONE_CORE,
            *("env", f"NUMBA_CPU_NAME={level}", "NUMBA_CPU_FEATURES="),
        ]
        for level in ("x86-64-v3", "x86-64-v2")
        if platform.machine() == "x86_64"
    },
}
OTHERS = [
    ("fair, 100 MiB", faults.fair(), 100 * 2**20),
    ("fair, 1 MB", faults.fair(), 10**6),
    ("stuck", faults.stuck(), GIB),
    ("a 4 KiB cycle", faults.replay(4096), GIB),
    ("a 1 MiB cycle", faults.replay(2**20), GIB),
    ("90% ones", faults.bias(0.9), GIB),
    ("51% ones", faults.bias(0.51), GIB),
    ("a tone, which a scout finds", "regulator", GIB),
    ("a far parity, likewise", "far-parity", GIB),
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


def command_rows(path):
    write(path, faults.fair(), GIB)
    ent = best_of(3, ["ent", path])

    def row(name, used):
        seconds, size = (used.cpu_seconds, used.wall_seconds), path.stat().st_size
        ratios = (size / GIB * ent.cpu_seconds / each for each in seconds)
        return name, *(f"{each:.2f}" for each in (*seconds, *ratios)), used.peak_bytes // 10**6

    yield row("ent", ent)
    yield row("rngtest", run_timed(["rngtest"], stdin=path))
    for way, prefix in FAIR_WAYS.items():
        yield row(f"fair{way}", best_of(3, [*prefix, *RNGWATCH, "check", path]))
    for name, fault, size in OTHERS:
        write(path, fault, size)
        yield row(name, best_of(2, [*RNGWATCH, "check", path]))


def main():
    header = ["1 GiB, unless stated", "CPU s", "elapsed s", "× ent", "× ent, elapsed", "peak MB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, command_rows(Path(folder, "bits")))
    print_table(["`rngwatch.check` on", "KiB", "ms", "Mbit/s", "extra MB"], api_rows())


if __name__ == "__main__":
    main()
