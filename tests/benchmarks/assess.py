"""`rngwatch assess` on a million samples, beside NIST's ea_non_iid if that is on the PATH."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import print_table, run_timed
from tests.programs import RNGWATCH

SAMPLES = 10**6


def cases():
    """Yield each input's name, samples and width, and whether NIST's tool can finish it."""
    rng = np.random.default_rng(0)
    yield "fair", rng.integers(256, size=SAMPLES), 8, True
    yield "fair", rng.integers(16, size=SAMPLES), 4, True
    yield "Gaussian, σ = 20", rng.normal(128, 20, SAMPLES), 8, True
    yield "Gaussian, σ = 2", rng.normal(128, 2, SAMPLES), 8, True
    yield "fair", rng.integers(2, size=SAMPLES), 1, True
    yield "a cycle of 1,000", np.resize(rng.integers(256, size=1000), SAMPLES), 8, False
    yield "stuck", np.zeros(SAMPLES), 8, False


def rows(path):
    peer = shutil.which("ea_non_iid")
    for name, samples, width, has_peer in cases():
        samples.astype(np.uint8).tofile(path)
        command = [*RNGWATCH, "assess", path, "--bits", width]
        used = min((run_timed(command) for _ in range(2)), key=lambda each: each.cpu_seconds)
        row = [name, width, f"{used.cpu_seconds:.1f}", f"{used.wall_seconds:.1f}"]
        compared = ["", ""]
        if peer and has_peer:
            theirs = run_timed([peer, path, width]).cpu_seconds
            compared = [f"{theirs:.1f}", f"{theirs / used.cpu_seconds:.1f}"]
        yield [*row, used.peak_bytes >> 20, *compared]


def main():
    header = ["samples", "bits", "CPU s", "elapsed s", "peak MiB", "ea_non_iid, CPU s", "× as fast"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(Path(folder, "samples.bin")))


if __name__ == "__main__":
    main()
