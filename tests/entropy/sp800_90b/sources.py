"""Awkward samples. They come from SHAKE, so that no new numpy changes what NIST's tool saw."""

import hashlib

import numpy as np


def fair(count, width, seed=0):
    return np.frombuffer(hashlib.shake_128(bytes([seed])).digest(count), np.uint8) >> (8 - width)


def biased(count, width):
    return np.where(fair(count, 8, seed=1) < 240, 1, fair(count, width)).astype(np.uint8)


def few_values(count, width):
    return np.array([0, 1, 1, 2**width - 1], np.uint8)[fair(count, 2)]


def copied(count, width):
    """A sixteenth comes again at the end."""
    samples, start, length = fair(count, width), 3 * count // 4, count // 16
    samples[-length:] = samples[start : start + length]
    return samples


def periodic(count, width):
    return np.resize(fair(37, width), count)


def dying(count, width):
    return fair(count, width) * (np.arange(count) < 0.9 * count)


def waking(count, width):
    return dying(count, width)[::-1].copy()


def wandering(count, width):
    return ((fair(count, 2).astype(int) - 1).clip(max=1).cumsum() % 2**width).astype(np.uint8)


def words(count, width):
    """Words of six samples from a small set, so that the high orders win."""
    vocabulary = fair(6 * 256, width, seed=2).reshape(256, 6)
    return vocabulary[fair(count // 6 + 1, 8)].ravel()[:count]


def recurring(count, width):
    """A noisy recurrence, whose contexts overflow the table of the order that sees it."""
    samples, order = fair(count, width).tolist(), 16 // width
    for place in np.flatnonzero(fair(count, 8, seed=1) < 100)[order:]:
        samples[place] = samples[place - 1] ^ samples[place - order]
    return np.array(samples, np.uint8)


def widening(count, width):
    """New values come in a cycle at the end, when LZ78Y's dictionary has no room for them."""
    samples = fair(count, width) >> 1
    samples[-count // 10 :] = 2**width - 1 - np.arange(-count // 10, 0) % 2
    return samples


def stuck(count, width):
    return np.ones(count, np.uint8)


SOURCES = {
    each.__name__: each
    for each in [
        fair,
        biased,
        few_values,
        copied,
        periodic,
        dying,
        waking,
        wandering,
        words,
        recurring,
        widening,
        stuck,
    ]
}
