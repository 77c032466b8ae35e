"""`check` under a claim and under a baseline, beside ent on the same file."""

import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import ent_rate, print_table, run_timed
from tests.programs import RNGWATCH

_PIECE, _PIECES = 1 << 22, 256


def _biased_bits(rng):
    return np.frombuffer(rng.bytes(_PIECE), np.uint8) & np.frombuffer(rng.bytes(_PIECE), np.uint8)


def _gaussian_bytes(rng):
    return rng.normal(128, 20, _PIECE).clip(0, 255).astype(np.uint8)


INPUTS = [
    ("packed bits, 25% ones", _biased_bits, [], 0.4),
    ("one bit a byte, 25% ones", lambda rng: _biased_bits(rng) & 1, ["--bits", 1], 0.4),
    ("Gaussian bytes", _gaussian_bytes, ["--bits", 8], 4),
]


def _rows(folder):
    capture, good, baseline = (folder / name for name in ("capture", "good", "baseline"))
    for title, piece, options, claim in INPUTS:
        rng = np.random.default_rng(0)
        good.write_bytes(piece(rng))
        with capture.open("wb") as file:
            file.writelines(piece(rng) for _ in range(_PIECES))
        run_timed([*RNGWATCH, "learn", good, "--output", baseline, *options])
        peer = ent_rate(capture)
        for mode in (["--min-entropy", claim], ["--baseline", baseline]):
            run_timed([*RNGWATCH, "check", good, *options, *mode])  # so that nothing compiles
            used = run_timed([*RNGWATCH, "check", capture, *options, *mode])
            rate = _PIECE * _PIECES / used.cpu_seconds
            yield (
                title,
                f"`{mode[0]}`",
                f"{rate / 1e6:.0f}",
                f"{peer / 1e6:.0f}",
                f"{rate / peer:.2f}",
            )


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_table(["input", "option", "MB/s", "ent, MB/s", "× ent"], _rows(Path(folder)))


if __name__ == "__main__":
    main()
