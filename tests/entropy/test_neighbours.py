"""The estimator against a brute-force twin, written from the paper's equations."""

import numpy as np
import pytest

from rngwatch.entropy.fit import choose_beta, fit_beta, spread
from rngwatch.entropy.metric import FAIR_BETA, PLAIN_BETA, TAIL_BITS, beta_for, bonuses
from rngwatch.entropy.neighbours import (
    RANKS,
    STRIDE,
    STRING_BITS,
    cut_strings,
    inverse_entropies,
    tally_neighbours,
)
from rngwatch.entropy.sorting import sort_strings
from rngwatch.support.jit import as_bytes
from tests.entropy.sources import bernoulli


def bonus(agreements, beta, i=0, j=0):
    """λ[i, j] of the closeness of what is left (equations 3 and 4)."""
    if i == TAIL_BITS or not agreements:
        return 0.0
    b = beta[2**i - 1 + j]
    if agreements[0]:
        return (1 - b) * bonus(agreements[1:], beta, i + 1, 2 * j) + b
    return b * bonus(agreements[1:], beta, i + 1, 2 * j + 1)


def closeness(x, y, beta):
    """Equations 2 and 7."""
    agreements = (x == y).tolist()
    prefix = [*agreements, False].index(False)
    return prefix + bonus(agreements[prefix + 1 :], beta)


def brute_force(packed, beta):
    bits = np.unpackbits(as_bytes(packed))
    strings = np.lib.stride_tricks.sliding_window_view(bits, STRING_BITS)[::STRIDE]
    nearest = [
        sorted((closeness(x, y, beta) for j, y in enumerate(strings) if j != i), reverse=True)
        for i, x in enumerate(strings)
    ]
    r = np.mean(nearest, axis=0)  # equation 9
    return [k * (r[k - 1] - r[k]) * np.log(2) for k in range(1, RANKS)]  # equation 10


def tally_of(packed):
    return tally_neighbours(cut_strings(as_bytes(packed), 8 * len(packed)))


@pytest.mark.parametrize("ones", [0.5, 0.2, 0.02, 0.004, 0])
@pytest.mark.parametrize("size", [51, 300])
def test_equals_brute_force_for_any_beta(ones, size):
    rng = np.random.default_rng(size)
    packed = bernoulli(rng, ones, 8 * size)
    for beta in PLAIN_BETA, FAIR_BETA, rng.random(len(FAIR_BETA)):
        expected = brute_force(packed, beta)
        assert inverse_entropies(tally_of(packed), beta) == pytest.approx(expected, abs=1e-9)


def test_the_closed_form():
    assert FAIR_BETA[0] == pytest.approx(1 - np.log2(1.5))
    assert bonuses(FAIR_BETA) == pytest.approx(1 - np.log2(1 + np.arange(1, 17) / 16))
    beta = np.random.default_rng(0).random(15)
    assert beta_for(bonuses(beta)) == pytest.approx(beta)


def test_a_fit_is_kept_only_where_it_measures_better():
    tally = tally_of(np.random.default_rng(2).bytes(100_000))
    errors = np.full(RANKS - 1, 0.01)
    assert choose_beta(tally, errors) is FAIR_BETA
    assert spread(tally, fit_beta(tally, errors), errors) < spread(tally, FAIR_BETA, errors)

    # A source whose third neighbours crowd into one cell, which another β can offset.
    moved = tally[2, 8]
    tally[2, 0] += moved
    tally[2, 8] -= moved
    fitted = choose_beta(tally, errors)
    assert spread(tally, fitted, errors) < spread(tally, FAIR_BETA, errors) / 2
    assert np.all((fitted >= 0) & (fitted <= 1))


@pytest.mark.parametrize("ones", [0.5, 0.1, 0.01, 0, 1])
@pytest.mark.parametrize("count", [1, 17, 5000])
def test_strings_are_sorted_as_by_two_keys(ones, count):
    packed = bernoulli(np.random.default_rng(count), ones, STRING_BITS * count)
    strings = np.frombuffer(packed, np.uint64).reshape(2, count).copy()
    expected = strings[:, np.lexsort(strings[::-1])]
    sort_strings(*strings)
    assert np.array_equal(strings, expected)
