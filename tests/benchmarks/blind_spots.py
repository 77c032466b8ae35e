"""Faults on either side of the scouts' reach, for the method page's last table."""

import zlib

import numpy as np

from rngwatch.simulation import faults, reads, software
from tests.benchmarks.timing import print_table
from tests.hard_cases import conditioned
from tests.judging import first_alarm

BITS, SEEDS = 2**27, range(3)


def split_mix(rng):
    step, first = np.uint64(0x9E37_79B9_7F4A_7C15), int(rng.integers(2**62))
    while True:
        words = np.arange(first, first := first + 8192, dtype=np.uint64) * step
        words = (words ^ words >> 30) * np.uint64(0xBF58_476D_1CE4_E5B9)
        words = (words ^ words >> 27) * np.uint64(0x94D0_49BB_1331_11EB)
        yield (words ^ words >> 31).tobytes()


FAULTS = {
    **{f"LFSR 64, {p:.0%} ones": software.register((60, 61, 63, 64), p) for p in (0.3, 0.4)},
    **{f"CRC-32, {p:.0%} ones": software.register(software.CRC_32, p) for p in (0.15, 0.2)},
    "CRC-32 of a word, 30% ones": conditioned(zlib.crc32, np.dtype("<u4"), 0.3),
    "CRC-32 of two words, 5% ones": conditioned(zlib.crc32, np.dtype("<u4"), 0.05, taken=2),
    "SplitMix64": split_mix,
    "another LCG": software.congruential(2862933555777941757, 3037000493, 2**64, 32, 32, 4),
    **{f"echo at {lag:,}": faults.echo(lag, 0.55) for lag in (60_001, 100_003)},
    **{
        f"parity {lags}": faults.parity(lags, 0.55)
        for lags in ((100, 256), (300, 700), (9, 20, 33, 47, 61))
    },
    **{f"a fixed byte in {size:,}": reads.header(size) for size in (4000, 10_000)},
}


def main():
    rows = []
    for name, fault in FAULTS.items():
        alarms = [first_alarm(fault, 0, seed, BITS) for seed in SEEDS]
        rows.append([name, "; ".join(f"{each.at_bit:,}" if each else "passes" for each in alarms)])
    print_table(["fault", "bits to alarm"], rows)


if __name__ == "__main__":
    main()
