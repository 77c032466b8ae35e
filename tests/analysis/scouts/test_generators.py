"""Each known generator's filter follows from its published constants."""

import math

import pytest

from rngwatch.analysis.scouts.generators import GENERATORS
from tests.analysis.scouts.lattice import lcg_filter
from tests.hard_cases import CONGRUENTIAL

WEIGHTS = {generator.name: generator.weights for generator in GENERATORS}
CONSTANTS = {
    name: (multiplier, modulus) for name, multiplier, _, modulus, *_ in CONGRUENTIAL.values()
}


def test_every_generator_is_derived():
    assert set(WEIGHTS) == {*CONSTANTS, "glibc", "LCG"}


@pytest.mark.parametrize("name", CONSTANTS)
def test_a_congruential_filter_is_a_short_vector_of_its_lattice(name):
    multiplier, modulus = CONSTANTS[name]
    oldest_first = enumerate(WEIGHTS[name][::-1])
    assert sum(weight * multiplier**calls for calls, weight in oldest_first) % modulus == 0
    assert WEIGHTS[name] == lcg_filter(multiplier, modulus)


def test_the_lowest_byte_of_every_full_period_generator_has_one_filter():
    """Its steps are multiplied by a number that is 1 modulo 4, so the fifth differences vanish."""
    assert WEIGHTS["LCG"] == tuple((-1) ** calls * math.comb(5, calls) for calls in range(6))
    assert all((multiplier - 1) ** 4 % 256 == 0 for multiplier in range(1, 256, 4))


def test_the_filter_of_glibc_is_its_recurrence():
    """Each state is the sum of those 3 and 31 calls before."""
    assert WEIGHTS["glibc"] == tuple((calls == 0) - (calls in (3, 31)) for calls in range(32))


@pytest.mark.parametrize("name", WEIGHTS)
def test_every_byte_gives_another_sum(name):
    """That is what holds the chance of a hit to the window's share of all values."""
    assert len({WEIGHTS[name][0] * byte % 256 for byte in range(256)}) == 256
