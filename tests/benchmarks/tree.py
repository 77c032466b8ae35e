"""The exact windowed tree beside rngtest."""

import tempfile
import time
from pathlib import Path

from rngwatch.analysis.ctw.tree import ContextTree
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from tests.benchmarks.timing import print_table, rngtest_rate

BITS = 2**23
CASES = [  # input, fault, depth, window, bytes a call
    ("fair", faults.fair(), 8, 2048, BITS),
    ("stuck", faults.stuck(), 8, 2048, BITS),
    ("10% ones", faults.bias(0.1), 8, 2048, BITS),
    ("32-byte cycle", faults.replay(32), 8, 2048, BITS),
    ("fair, 32 bytes a call", faults.fair(), 8, 2048, 32),
    ("fair", faults.fair(), 1, 2048, BITS),
    ("fair", faults.fair(), 8, None, BITS),
    ("fair", faults.fair(), 16, 2**20, BITS),
]


def bits_a_second(packed, depth, window, step):
    tree = ContextTree(depth, window)
    started = time.process_time()
    for at in range(0, len(packed), step):
        tree.hits(packed[at : at + step])
    return 8 * len(packed) / (time.process_time() - started)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fair.bin")
        path.write_bytes(stream(faults.fair(), 2**29))
        peer = 8 * rngtest_rate(path)
    rows = [("rngtest", "", "", f"{peer / 1e6:.0f}", "1")]
    for name, fault, depth, window, step in CASES:
        packed = stream(fault, BITS)
        rate = max(bits_a_second(packed, depth, window, step) for _ in range(3))
        shown = f"{window:,}" if window else "none"
        rows.append((name, depth, shown, f"{rate / 1e6:.1f}", f"{rate / peer:.2f}"))
    print_table(["input", "depth", "window", "Mbit/s", "× rngtest"], rows)


if __name__ == "__main__":
    main()
