"""Faults with their divergence K from fair, in nats a bit, and the least delay that K allows."""

import math

import numpy as np

from rngwatch.config.analysis import DEFAULT_BUDGET
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import FAULTS


def limit(divergence):
    """The delay in bits of a CUSUM that is told the fault in advance."""
    return math.log(DEFAULT_BUDGET * divergence) / divergence


def coin(p_one):
    p_one = np.clip(p_one, 1e-12, 1 - 1e-12)
    return float(np.mean(math.log(2) + p_one * np.log(p_one) + (1 - p_one) * np.log(1 - p_one)))


def _after_context(pattern, p_one):
    """The pattern's frequency comes from the chain's stationary distribution."""
    size, special = 2 ** len(pattern), int(pattern, 2)
    ones = np.where(np.arange(size) == special, p_one, 0.5)
    weights = np.full(size, 1 / size)
    for _ in range(200):
        weights = np.stack([weights * (1 - ones), weights * ones], 1).reshape(2, size).sum(0)
    return weights[special] * coin(p_one)


def _oscillator(step, jitter):
    """Only neighbours agree measurably; their correlation is a Fourier series."""
    odd = np.arange(1, 20, 2)
    terms = np.cos(2 * np.pi * odd * step) * np.exp(-2 * (np.pi * odd * jitter) ** 2) / odd**2
    return coin(0.5 + 4 / np.pi**2 * terms.sum())


def _hum(swing):
    return coin(0.5 + swing * np.sin(np.linspace(0, 2 * np.pi, 1000, endpoint=False)))


def _rare_words(share, size):
    chance = 2.0 ** (-8 * size)
    seen = share + (1 - share) * chance
    nats = seen * math.log(seen / chance) + (1 - seen) * math.log((1 - seen) / (1 - chance))
    return nats / (8 * size)


_ONE_BYTE_FOR_ANOTHER = 2 * math.log(2) / 256 / 8

CATALOGUE = {
    name: (FAULTS[name].fault, divergence, predictor)
    for name, divergence, predictor in [
        ("bias-5e-2", coin(0.55), "sign"),
        ("bias-1e-2", coin(0.51), "sign"),
        ("bias-1e-3", coin(0.501), "sign"),
        ("lag1-5e-2", coin(0.55), "runs"),
        ("lag1-1e-2", coin(0.51), "runs"),
        ("lag7-1e-2", coin(0.51), "lag 7"),
        ("lag32-1e-2", coin(0.51), "lag 32"),
        ("parity-1e-2", coin(0.51), "parity 2,5,7"),
        ("context-1e-1", _after_context("0110101", 0.6), "context 0110101"),
        ("lane8", coin(0.53) / 4, "lanes 3 and 4 of 8"),
        ("lane32", coin(0.6) / 32, "lane 0 of 32"),
        ("oscillator", _oscillator(0.382, 0.4), "runs"),
        ("cooked-tty", _ONE_BYTE_FOR_ANOTHER, "value 0x0D"),
        ("hum", _hum(0.03), "follower"),
        ("four-phase", coin(0.53), "follower"),
    ]
}

# Other signs, sizes, lags, lanes and contexts than the catalogue's.
OTHERS = {
    "30% ones": (faults.bias(0.3), coin(0.3), "sign"),
    "49.6% ones": (faults.bias(0.496), coin(0.496), "sign"),
    "lag 1, 47%": (faults.echo(1, 0.47), coin(0.47), "runs"),
    "lag 3, 80%": (faults.echo(3, 0.8), coin(0.8), "lag 3"),
    "lag 13, 48.5%": (faults.echo(13, 0.485), coin(0.485), "lag 13"),
    "lag 41, 54%": (faults.echo(41, 0.54), coin(0.54), "lag 41"),
    "lag 64, 40%": (faults.echo(64, 0.4), coin(0.4), "lag 64"),
    "lag 4096, 52%": (faults.echo(4096, 0.52), coin(0.52), "lag 4096"),
    "parity 1,8, 47%": (faults.parity([1, 8], 0.47), coin(0.47), "parity 1,8"),
    "parity of all 8, 51.5%": (
        faults.parity(range(1, 9), 0.515),
        coin(0.515),
        "parity 1,2,3,4,5,6,7,8",
    ),
    "after 10, 47%": (faults.context("10", 0.47), _after_context("10", 0.47), "context 10"),
    "after 11100010, 5%": (
        faults.context("11100010", 0.05),
        _after_context("11100010", 0.05),
        "context 11100010",
    ),
    "lane 2 of 3, 52%": (faults.lanes(3, {2: 0.52}), coin(0.52) / 3, "lane 2 of 3"),
    "lane 7 of 12, 45%": (faults.lanes(12, {7: 0.45}), coin(0.45) / 12, "lane 7 of 12"),
    "lane 40 of 48, 30%": (faults.lanes(48, {40: 0.3}), coin(0.3) / 48, "lane 40 of 48"),
    "lane 63 of 64 stuck": (faults.lanes(64, {63: 1}), coin(1) / 64, "lane 63 of 64"),
    "0x97 arrives as 0x42": (faults.cooked_tty(0x97, 0x42), _ONE_BYTE_FOR_ANOTHER, "value 0x97"),
    "hum 2% over 60,000 bits": (faults.hum(0.02, 60_000), _hum(0.02), "follower"),
    "hum 6% over 6,000 bits": (faults.hum(0.06, 6000), _hum(0.06), "follower"),
    "four phases of 15,000 bits, 2%": (faults.four_phase(0.02, 15_000), coin(0.52), "follower"),
    "one zero word in 30,000": (
        faults.zero_words(1 / 30_000),
        _rare_words(1 / 30_000, 4),
        "zero word",
    ),
    "one zero 16-bit word in 3,000": (
        faults.zero_words(1 / 3000, 2),
        _rare_words(1 / 3000, 2),
        "zero 16-bit word",
    ),
}
