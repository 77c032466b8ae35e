import numpy as np
import pytest
from scipy.special import bdtrc, comb

from rngwatch.entropy.nearest import AVERAGED, LEAST_BITS, NeighbourEstimate, bias_allowance
from rngwatch.entropy.neighbours import STRING_BITS, string_count
from rngwatch.support.jit import as_bytes
from tests.entropy.sources import bernoulli, binary_entropy, markov, pack_samples


def estimate(packed, sample_bits=1):
    neighbours = NeighbourEstimate(sample_bits)
    neighbours.add(as_bytes(packed), 8 * len(packed))
    return neighbours.figure()


def expected_estimate(chance, strings):
    """Exactly, for independent Bernoulli strings and β = 0."""
    length, ones = (index[1:] for index in np.tril_indices(STRING_BITS + 1))
    each = chance**ones * (1 - chance) ** (length - ones)
    weight = comb(length, ones) * each
    matter = weight * each * strings > 1e-10
    # The k-th neighbour shares a prefix if at least k other strings have it.
    r = [weight[matter] @ bdtrc(k, strings - 1, each[matter]) for k in range(AVERAGED + 1)]
    return 1 / ((np.mean(r[:-1]) - r[-1]) * np.log(2))


def tied_share(chance, strings):
    ones = np.arange(STRING_BITS + 1)
    each = chance**ones * (1 - chance) ** (STRING_BITS - ones)
    return comb(STRING_BITS, ones) * each @ bdtrc(0, strings - 1, each)


@pytest.mark.parametrize(
    ("source", "chance"), [(bernoulli, 0.5), (markov, 0.3), (bernoulli, 0.128), (markov, 0.128)]
)
def test_bias_and_deviation_at_a_million_bits(source, chance):
    rng = np.random.default_rng(0)
    values = np.array([estimate(source(rng, chance, 10**6)).value for _ in range(60)])
    assert abs(values.mean() - binary_entropy(chance)) < 0.003
    assert values.std() < 0.006


def test_exact_bias_at_a_million_bits():
    for chance in np.linspace(0.127, 0.4, 30):
        expected = expected_estimate(chance, string_count(10**6))
        assert abs(expected - binary_entropy(chance)) < 0.002


@pytest.mark.parametrize("chance", [0.06, 0.08, 0.1, 0.13, 0.17, 0.22, 0.3])
def test_the_allowance_covers_the_exact_bias(chance):
    for strings in np.geomspace(256, 2**20, 13).astype(int):
        expected = expected_estimate(chance, strings)
        allowed = bias_allowance(expected, strings) + tied_share(chance, strings) + 1e-5
        assert abs(expected - binary_entropy(chance)) <= allowed


@pytest.mark.parametrize("source", [bernoulli, markov])
@pytest.mark.parametrize("chance", [0.5, 0.3, 0.1, 0.05, 0.03])
@pytest.mark.parametrize("bits", [10_000, 70_000])
def test_intervals_miss_no_more_often_than_they_claim(source, chance, bits):
    rng = np.random.default_rng(bits)
    figures = [estimate(source(rng, chance, bits)) for _ in range(60)]
    given = [figure for figure in figures if figure.value is not None]
    assert sum(not f.low <= binary_entropy(chance) <= f.high for f in given) <= 8
    assert len(given) > 54 or chance < 0.1


@pytest.mark.parametrize(("values", "width"), [(128, 8), (16, 8), (512, 12), (4096, 16), (20, 5)])
def test_words_are_noticed(values, width):
    samples = np.random.default_rng(0).integers(values, size=10**6 // width)
    figure = estimate(pack_samples(samples, width), width if width == 5 else 1)
    assert figure.low <= np.log2(values) / width <= figure.high
    assert figure.value == pytest.approx(np.log2(values) / width, abs=0.05)
    assert f"words of {width} bits" in figure.note


def near_copies(rng):
    """Each string has one close twin, as no steady source's would."""
    first = np.frombuffer(rng.bytes(31 * 2000), np.uint8)
    return first.tobytes() + (first ^ as_bytes(bernoulli(rng, 0.05, 8 * len(first)))).tobytes()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda rng: bytes(100_000), "stuck"),
        (lambda rng: rng.bytes(1001) * 100, "repeats"),
        (lambda rng: bernoulli(rng, 0.02, 10**6), "too poor"),
        (lambda rng: rng.bytes(LEAST_BITS // 8), "too few bits"),
        (lambda rng: bytes(byte & 15 for byte in rng.bytes(2000)), "too few bits"),
        (near_copies, "disagree"),
    ],
)
def test_says_where_it_does_not_apply(make, reason):
    figure = estimate(make(np.random.default_rng(0)))
    assert figure.value is figure.low is figure.high is None
    assert reason in figure.note
