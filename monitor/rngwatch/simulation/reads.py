"""Faults of the firmware and drivers that cut good bits into words and reads."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from rngwatch.simulation.faults import CHUNK_BYTES, Fault, coins, random_bytes
from rngwatch.support.jit import Bytes

Change = Callable[[Bytes], Bytes]
"""Gives changed copies of some reads, one a row."""


def _reads(rng: Generator, size: int, least: int = 1) -> Iterator[Bytes]:
    count = max(least, CHUNK_BYTES // size)
    while True:
        yield np.frombuffer(bytearray(random_bytes(rng, count * size)), np.uint8).reshape(-1, size)


def header(size: int, place: int = 0, step: int = 0) -> Fault:
    """One byte of each `size` is fixed, or counts in steps."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        first = 0x7E
        for reads in _reads(rng, size):
            reads[:, place] = (first + step * np.arange(len(reads))) % 256
            first += step * len(reads)
            yield reads.tobytes()

    return chunks


def unsettled(size: int, p_one: float) -> Fault:
    """The first byte of each `size` has its own chance of a one."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        for reads in _reads(rng, size):
            reads[:, 0] = np.packbits(coins(rng, p_one, 8 * len(reads)))
            yield reads.tobytes()

    return chunks


def leftover(size: int, count: int, distance: int, share: float = 1) -> Fault:
    """In that share of the reads, the last `count` bytes repeat those a distance before them."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        for reads in _reads(rng, size):
            stale = rng.random(len(reads)) < share
            reads[stale, size - count :] = reads[stale, size - count - distance : size - distance]
            yield reads.tobytes()

    return chunks


def copies(size: int, every: int, change: Change) -> Fault:
    """The last of each `every` reads is a changed copy of one of the others."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        for reads in _reads(rng, size, every):
            reads[every - 1] = change(reads[[rng.integers(every - 1)]])[0]
            yield reads[:every].tobytes()

    return chunks


def shifted(bits: int) -> Change:
    """Each read's bits come so many places sooner."""
    return lambda reads: np.packbits(np.roll(np.unpackbits(reads, axis=1), -bits, axis=1), axis=1)


def few_seeds(seed_bits: int) -> Fault:
    """Each 64-bit word is a good hash of a seed that has too few bits."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        keys = rng.integers(2**63, size=4, dtype=np.uint64) * np.uint64(2) + np.uint64(1)
        while True:
            words = rng.integers(2**seed_bits, size=CHUNK_BYTES // 8, dtype=np.uint64) + keys[0]
            for key in keys:
                words = (words ^ words >> np.uint64(29)) * key
            yield (words ^ words >> np.uint64(32)).tobytes()

    return chunks


def screened(size: int, slack: int) -> Fault:
    """Reads whose count of ones is more than `slack` from half are dropped."""
    return lambda rng: (
        reads[abs(np.bitwise_count(reads).sum(axis=1, dtype=int) - 4 * size) <= slack].tobytes()
        for reads in _reads(rng, size)
    )
