"""What is left when the noise is gone: a whitener's register, or firmware's own generator."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rngwatch.simulation.faults import CHUNK_BYTES, Fault, coins, parity
from rngwatch.support.jit import kernel

Words = NDArray[np.uint64]

CRC_32 = (6, 9, 10, 16, 20, 21, 22, 24, 25, 27, 28, 30, 31, 32)


def register(taps: Sequence[int], noise: float = 0, *, in_feedback: bool = True) -> Fault:
    """A shift register whose source is a one with the chance `noise`, and so is dead at 0.

    The source enters the feedback, or else is laid over the output.
    """
    if in_feedback:
        return parity(taps, 1 - noise)
    return lambda rng: (
        (np.frombuffer(chunk, np.uint8) ^ np.packbits(coins(rng, noise))).tobytes()
        for chunk in parity(taps, 1)(rng)
    )


def _low_bytes(values: Words, size: int) -> bytes:
    return values.astype("<u8").view(np.uint8).reshape(-1, 8)[:, :size].tobytes()


def congruential(
    multiplier: int, increment: int, modulus: int, shift: int = 0, bits: int = 64, size: int = 1
) -> Fault:
    """`size` bytes of each call of a generator that returns `bits` of its state from `shift` up.

    The modulus is a power of two up to 2⁶⁴, or any number up to 2³².
    """

    def chunks(rng: Generator) -> Iterator[bytes]:
        states = rng.integers(1, min(modulus, 2**63), CHUNK_BYTES, np.uint64)
        while True:
            _multiply_on(states, *map(np.uint64, (multiplier, increment, modulus % 2**64)))
            yield _low_bytes(states >> np.uint64(shift) & np.uint64(2**bits - 1), size)

    return chunks


@kernel
def _multiply_on(
    states: Words, multiplier: np.uint64, increment: np.uint64, modulus: np.uint64
) -> None:
    state = states[-1]
    for index in range(len(states)):
        state = state * multiplier + increment
        states[index] = state = state % modulus if modulus else state


def glibc(size: int = 1) -> Fault:
    """`size` bytes of each call of glibc's rand(), which adds the values 3 and 31 calls back."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        values = rng.integers(2**32, size=CHUNK_BYTES, dtype=np.uint64)
        while True:
            _add_on(values)
            yield _low_bytes(values >> np.uint64(1), size)

    return chunks


@kernel
def _add_on(values: Words) -> None:
    for index in range(len(values)):  # a negative index reaches into the last chunk
        values[index] = (values[index - 3] + values[index - 31]) & np.uint64(2**32 - 1)


def xorshift(bits: int, shifts: tuple[int, int, int]) -> Fault:
    """Marsaglia's generator of one word: shifts to the left, the right and the left again."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        states = rng.integers(1, 2 ** (bits - 1), CHUNK_BYTES, np.uint64)
        while True:
            _shift_on(states, np.array(shifts, np.uint64), np.uint64(2**bits - 1))
            yield _low_bytes(states, bits // 8)

    return chunks


@kernel
def _shift_on(states: Words, shifts: Words, mask: np.uint64) -> None:
    state = states[-1]
    for index in range(len(states)):
        state ^= state << shifts[0] & mask
        state ^= state >> shifts[1]
        states[index] = state = state ^ state << shifts[2] & mask


def twister(size: int = 4) -> Fault:
    """`size` bytes of each call of the Mersenne Twister."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        source = np.random.MT19937(int(rng.integers(2**32)))
        return (_low_bytes(source.random_raw(CHUNK_BYTES), size) for _ in itertools.count())

    return chunks
