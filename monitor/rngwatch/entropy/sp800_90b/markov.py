"""The Markov estimate (section 6.3.3), for bits."""

import numpy as np

from rngwatch.entropy.sp800_90b.bounds import bits_of
from rngwatch.support.jit import Bytes

_LENGTH = 128


def markov(bits: Bytes) -> float:
    pairs = 2 * bits[:-1] + bits[1:]
    counts = np.array([np.count_nonzero(pairs == pair) for pair in range(4)]).reshape(2, 2)
    step = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ones = np.count_nonzero(bits) / len(bits)
    chances = [2.0**-_LENGTH]
    for first, other, start in (0, 1, 1 - ones), (1, 0, ones):
        stay, leave = step[first, first], step[first, other]
        chances += [
            start * stay ** (_LENGTH - 1),
            start * leave * (step[other, first] * leave) ** (_LENGTH // 2 - 1),
            start * leave * step[other, other] ** (_LENGTH - 2),
        ]
    return bits_of(max(chances)) / _LENGTH
