"""Bytes that are far from random, in the ways that give a search ties, zeros and empty sets."""

import numpy as np


def _length(rng, most):
    return int(most ** rng.random())


def constant(rng, size):
    return np.full(size, rng.choice([0, 255, 0x55, 0x0F, rng.integers(256)]), np.uint8)


def cycle_of_bytes(rng, size):
    return np.resize(rng.integers(256, size=1 + _length(rng, 5000), dtype=np.uint8), size)


def cycle_of_bits(rng, size):
    return np.packbits(np.resize(rng.random(2 + _length(rng, 300)) < rng.random(), 8 * size))


def square_wave(rng, size):
    half = rng.choice([2 ** rng.integers(17), _length(rng, 2**16), 1 + rng.random()])
    return np.packbits(np.arange(8 * size) // half % 2 > 0)


def counter(rng, size):
    kind = rng.choice(["u1", "<u2", ">u2", "<u4", ">u4", "<u8", ">u8"])
    values = _length(rng, 2**40) + _length(rng, 1000) * np.arange(size)
    return values.astype(kind).view(np.uint8)[:size]


def text(rng, size):
    prose = np.frombuffer(__doc__.encode(), np.uint8)
    letters = [prose, np.frombuffer(b"01", np.uint8), np.frombuffer(b"0123456789abcdef", np.uint8)]
    data = rng.choice(letters[rng.integers(3)], size)
    data[:: 2 + _length(rng, 100)] = ord("\n")
    return data


def sparse(rng, size):
    bits = np.zeros(8 * size, bool)
    bits[rng.integers(8 * size, size=_length(rng, size))] = True
    return np.packbits(bits ^ (rng.random() < 0.3))


def fair(rng, size):
    return rng.integers(256, size=size, dtype=np.uint8)


def masked(rng, size):
    return fair(rng, size) & np.resize(fair(rng, _length(rng, 40)), size)


_PURE = [constant, cycle_of_bytes, cycle_of_bits, square_wave, counter, text, sparse, masked]


def _any(rng, size):
    return rng.choice([*_PURE, fair])(rng, size)


def noisy(rng, size):
    return _any(rng, size) ^ sparse(rng, size)


def spliced(rng, size):
    data = _any(rng, size)
    for _ in range(_length(rng, 12)):
        part = data[_length(rng, size) :][: 1 + _length(rng, size)]
        part[:] = _any(rng, len(part))
    return data


def interleaved(rng, size):
    data, width = _any(rng, size), 2 + _length(rng, 30)
    data[::width] = _any(rng, len(data[::width]))
    return data


KINDS = [*_PURE, noisy, spliced, interleaved]
