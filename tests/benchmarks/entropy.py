"""`rngwatch entropy` beside rngtest, the daemon's window, and the estimator's accuracy."""

import tempfile
import time
from pathlib import Path

import numpy as np

from rngwatch.entropy.meter import EntropyMeter
from rngwatch.entropy.window import WINDOW_BYTES, EntropyWindow
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import chunks, stream
from tests.benchmarks.timing import print_table, rngtest_rate, run_timed
from tests.entropy.sources import bernoulli, binary_entropy, markov
from tests.programs import RNGWATCH

CASES = [  # input, fault, MiB, options
    ("fair", faults.fair(), 16, []),
    ("fair, --bits 8", faults.fair(), 16, ["--bits", 8]),
    ("2% ones", faults.bias(0.02), 16, ["--format", "binary"]),
    ("stuck", faults.stuck(), 16, []),
    ("fair", faults.fair(), 160, []),
]
TRIALS = 200


def command_rows(path):
    path.write_bytes(stream(faults.fair(), 2**27))
    peer = rngtest_rate(path)
    run_timed([*RNGWATCH, "entropy", path, "--bits", 8, "--limit", "1e5"])  # compiles
    yield "rngtest", 16, f"{8 * peer / 1e6:.0f}", 1, "", ""
    for name, fault, mebibytes, options in CASES:
        with path.open("wb") as file:
            file.writelines(chunks(fault, mebibytes << 23, seed=0))
        used = run_timed([*RNGWATCH, "entropy", path, *options])
        rate = (mebibytes << 20) / used.cpu_seconds
        cores = used.cpu_seconds / used.wall_seconds
        speeds = f"{8 * rate / 1e6:.0f}", f"{rate / peer:.2f}", f"{cores:.1f}"
        yield name, mebibytes, *speeds, used.peak_bytes >> 20


def window_milliseconds(size):
    window = EntropyWindow(None)
    window.feed(stream(faults.fair(), 8 * size))
    window.estimate()
    started = time.process_time()
    for _ in range(20):
        window.estimate()
    return f"{50 * (time.process_time() - started):.1f}"


def accuracy_rows():
    rng = np.random.default_rng(0)
    for source, chance in [
        (bernoulli, 0.5),
        (bernoulli, 0.3),
        (markov, 0.2),
        (bernoulli, 0.128),
        (markov, 0.128),
        (bernoulli, 0.07),
    ]:
        truth, figures = binary_entropy(chance), []
        for _ in range(TRIALS):
            meter = EntropyMeter(depth=8)
            meter.feed(source(rng, chance, 10**6))
            figures.append(meter.finish().nearest_neighbour)
        value, low, high = np.array([(f.value, f.low, f.high) for f in figures if f.value]).T
        yield (
            f"{source.__name__.capitalize()} {chance}",
            f"{truth:.4f}",
            f"{value.mean() - truth:+.4f}",
            f"{value.std(ddof=1):.4f}",
            f"{np.mean(high - low):.3f}",
            f"{np.sum((low <= truth) & (truth <= high))} of {len(value)}",
        )


def main():
    with tempfile.TemporaryDirectory() as folder:
        rows = list(command_rows(Path(folder, "input.bin")))
    print_table(["input", "MiB", "Mbit/s", "× rngtest", "cores busy", "peak MiB"], rows)
    sizes = [4096, WINDOW_BYTES]
    print_table(["window, bytes", "ms an estimate"], [(n, window_milliseconds(n)) for n in sizes])
    header = ["10⁶ bits of", "entropy", "bias", "deviation", "interval's width", "covered"]
    print_table(header, list(accuracy_rows()))


if __name__ == "__main__":
    main()
