"""Sources of known entropy."""

import numpy as np
from scipy.special import entr


def binary_entropy(chance):
    return (entr(chance) + entr(1 - chance)) / np.log(2)


def bernoulli(rng, chance, bits):
    return np.packbits(rng.random(bits, np.float32) < chance).tobytes()


def markov(rng, change, bits):
    return np.packbits(np.bitwise_xor.accumulate(rng.random(bits, np.float32) < change)).tobytes()


def pack_samples(samples, width):
    return np.packbits(samples[:, None] >> np.arange(width)[::-1] & 1).tobytes()
