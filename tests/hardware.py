"""Simulated noise sources, as arrays of samples. Any figure may be an array, to make it drift."""

import numpy as np
from scipy.signal import lfilter


def changing(count, before, after, at):
    return np.concatenate([np.full(at, before, float), np.full(count - at, after, float)])


def swinging(count, share):
    """One slow swing about 1."""
    return 1 + share * np.sin(np.linspace(0, 2 * np.pi, count))


def tone(count, period):
    return np.sin(np.arange(count) * (2 * np.pi / period))


def diode(count, seed=0, noise=50, offset=2040, memory=0.35, hum=12):
    """A noisy diode and mains hum, into a 12-bit converter with uneven codes."""
    white = np.random.default_rng(seed).normal(0, np.sqrt(1 - memory**2), count)
    volts = offset + noise * lfilter([1], [1, -memory], white) + hum * tone(count, 1700.3)
    edges = np.arange(1, 4096) + np.random.default_rng(12).uniform(-0.2, 0.2, 4095)
    return np.searchsorted(edges, volts).astype(np.uint16)


def oscillator(count, seed=0, jitter=0.18, wander=0.005, duty=0.5):
    """A free oscillator that is sampled, with white jitter and a frequency that wanders as 1/f."""
    rng = np.random.default_rng(seed)
    slopes = np.arange(count // 2 + 1).clip(count / 2**18) ** -0.5
    flicker = np.fft.irfft(np.fft.rfft(rng.normal(size=count)) * slopes, count)
    steps = 0.11 + jitter * rng.normal(size=count) + 4 * wander * flicker / flicker.std()
    return (steps.cumsum() % 1 < duty).astype(np.uint8)


def clicks(count, seed=0, wait=180, afterpulses=0.02):
    """The ticks between a photon counter's clicks, of which some set off the next."""
    rng = np.random.default_rng(seed)
    scales = np.where(rng.random(count) < afterpulses, 9, wait)
    return (30 + rng.exponential(scales)).clip(0, 4095).astype(np.uint16)
