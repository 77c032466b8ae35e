"""Faults of real generators, as endless byte streams in flat memory.

A fault takes a random generator and yields chunks of packed bits, first bit in the top place.
Chunks have a fixed size, so a seed gives the same stream however much of it is read.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rngwatch.support.jit import Bytes, kernel

Fault = Callable[[Generator], Iterator[bytes]]

CHUNK_BYTES = 8192
CHUNK_BITS = 8 * CHUNK_BYTES
_DRAW_RANGE = 2.0**32


def random_bytes(rng: Generator, size: int = CHUNK_BYTES) -> bytes:
    return rng.bit_generator.random_raw(-(-size // 8)).tobytes()[:size]


def _draws(rng: Generator, count: int = CHUNK_BITS) -> NDArray[np.uint32]:
    return rng.bit_generator.random_raw(count // 2).view(np.uint32)


def coins(rng: Generator, p_one: float | NDArray[np.float64], count: int = CHUNK_BITS) -> Bytes:
    return (_draws(rng, count) < p_one * _DRAW_RANGE).view(np.uint8)


def pack(bits: NDArray[np.uint8 | np.bool_]) -> bytes:
    return np.packbits(bits).tobytes()


def fair() -> Fault:
    return lambda rng: (random_bytes(rng) for _ in itertools.count())


def stuck(byte: int = 0) -> Fault:
    return lambda _: itertools.repeat(bytes([byte]) * CHUNK_BYTES)


def bias(p_one: float) -> Fault:
    return lambda rng: (pack(coins(rng, p_one)) for _ in itertools.count())


def _periodic(chances: NDArray[np.float64]) -> Fault:
    """Return a fault of independent bits whose chance of a one goes round `chances`."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        unrolled = np.resize(chances, CHUNK_BITS + chances.size)
        for position in itertools.count(0, CHUNK_BITS):
            phase = position % chances.size
            yield pack(coins(rng, unrolled[phase : phase + CHUNK_BITS]))

    return chunks


def lanes(width: int, p_one: Mapping[int, float]) -> Fault:
    """Return a fault that gives positions of each `width`-bit word their own chance of a one."""
    chances = np.full(width, 0.5)
    chances[list(p_one)] = list(p_one.values())
    return _periodic(chances)


def hum(swing: float, period: float) -> Fault:
    """The chance of a one follows a sine of `period` bits, `swing` either side of a half."""
    cycles = Fraction(period).limit_denominator(100).denominator
    phases = np.linspace(0, 2 * np.pi * cycles, round(period * cycles), endpoint=False)
    return _periodic(0.5 + swing * np.sin(phases))


@kernel
def _add_echoes(bits: Bytes, known: int, lags: NDArray[np.int64]) -> None:
    for position in range(known, bits.size):
        bit = bits[position]
        for lag in lags:
            bit ^= bits[position - lag]
        bits[position] = bit


def parity(lags: Sequence[int], agreement: float) -> Fault:
    """Return a fault whose bits are, with chance `agreement`, the XOR of those `lags` back."""
    reach = max(lags)

    def chunks(rng: Generator) -> Iterator[bytes]:
        bits = rng.integers(2, size=reach, dtype=np.uint8)
        while True:
            bits = np.concatenate([bits[-reach:], coins(rng, 1 - agreement)])
            _add_echoes(bits, reach, np.array(lags, np.int64))
            yield pack(bits[reach:])

    return chunks


def echo(lag: int, agreement: float) -> Fault:
    """Return a fault whose bits equal, with chance `agreement`, the bit `lag` back."""
    return parity([lag], agreement)


@kernel
def _walk_chain(draws: NDArray[np.uint32], limits: NDArray[np.float64], state: int) -> int:
    """Replace each draw by its bit, and return the last state."""
    for position in range(draws.size):
        bit = 1 if draws[position] < limits[state] else 0
        draws[position] = bit
        state = (2 * state + bit) & (limits.size - 1)
    return state


def markov(p_one: Sequence[float]) -> Fault:
    """Return a fault that is a Markov chain of order k.

    `p_one[c]` is the chance of a one after the k bits that spell c, oldest first; 2ᵏ entries.
    """
    if len(p_one).bit_count() != 1:
        raise ValueError("a Markov source needs one chance for each context: a power of two")
    limits = np.array(p_one, np.float64) * _DRAW_RANGE

    def chunks(rng: Generator) -> Iterator[bytes]:
        state = int(rng.integers(limits.size))
        while True:
            draws = _draws(rng)
            state = _walk_chain(draws, limits, state)
            yield pack(draws.astype(np.uint8))

    return chunks


def context(pattern: str, p_one: float) -> Fault:
    """Return a fault that biases only the bit after `pattern`, which is written oldest first."""
    chances = [0.5] * 2 ** len(pattern)
    chances[int(pattern, 2)] = p_one
    return markov(chances)


def oscillator(step: float, jitter: float) -> Fault:
    """Return a fault that samples a square wave.

    Its phase, in periods, gains `step` plus Gaussian `jitter` with each sample.
    """

    def chunks(rng: Generator) -> Iterator[bytes]:
        phase = rng.random()
        while True:
            phases = phase + rng.normal(step, jitter, CHUNK_BITS).cumsum()
            phases -= np.floor(phases)
            phase = phases[-1]
            yield pack(phases < 0.5)

    return chunks


def four_phase(excess: float, length: int = 5000) -> Fault:
    """Return a fault with too many ones, zeros, repeats and changes in turn.

    Each phase lasts `length` bits, and is off by `excess`.
    """

    def chunks(rng: Generator) -> Iterator[bytes]:
        while True:
            phases = []
            for _ in range(2):  # eight phases make whole bytes of any length
                ones, zeros, *changes = (
                    (rng.random(length) < 0.5 + sign * excess).view(np.uint8)
                    for sign in (1, -1, -1, 1)
                )
                chained = np.bitwise_xor.accumulate(np.concatenate(changes)) ^ zeros[-1]
                phases += [ones, zeros, chained]
            yield pack(np.concatenate(phases))

    return chunks


def replay(size: int) -> Fault:
    """Return a fault that repeats one buffer of `size` bytes for ever."""
    return lambda rng: itertools.repeat(random_bytes(rng, size) * max(1, CHUNK_BYTES // size))


def stale_reads(size: int, share: float, back: int) -> Fault:
    """Return a fault in which `share` of the `size`-byte reads repeat one of the last `back`."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        recent: deque[bytes] = deque(maxlen=back)
        while True:
            stale = rng.random(max(1, CHUNK_BYTES // size)) < share
            fresh = random_bytes(rng, size * stale.size)
            reads = [fresh[start : start + size] for start in range(0, len(fresh), size)]
            for index, is_stale in enumerate(stale.tolist()):
                if is_stale and recent:
                    reads[index] = recent[rng.integers(len(recent))]
                recent.append(reads[index])
            yield b"".join(reads)

    return chunks


def zero_words(share: float, size: int = 4) -> Fault:
    """Return a fault in which `share` of the `size`-byte words are zero."""

    def chunks(rng: Generator) -> Iterator[bytes]:
        count = max(1, CHUNK_BYTES // size)
        while True:
            words = np.frombuffer(random_bytes(rng, count * size), np.uint8).reshape(count, size)
            yield (words * (rng.random((count, 1)) >= share)).tobytes()

    return chunks


def cooked_tty(sent: int = 0x0D, arrives: int = 0x0A) -> Fault:
    """Return a fault in which one byte value arrives as another."""
    return lambda rng: (chunk.replace(bytes([sent]), bytes([arrives])) for chunk in fair()(rng))
