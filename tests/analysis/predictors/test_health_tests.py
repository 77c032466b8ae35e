import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from rngwatch.analysis.history import History
from rngwatch.analysis.predictors.adaptive_proportion import AdaptiveProportion, proportion_cutoff
from rngwatch.analysis.predictors.repetition_count import RepetitionCount, repetition_cutoff
from rngwatch.support.binomial import quantile, upper_tail
from rngwatch.support.jit import as_bytes
from tests.judging import random_pieces


def first_finding(detector, samples, width, budget):
    bits = (np.asarray(samples)[:, None] >> np.arange(width)[::-1]) & 1
    history = History()
    for piece in random_pieces(np.packbits(bits).tobytes(), len(samples)):
        history.append(as_bytes(piece), min(8 * len(piece), bits.size - history.bits))
        if findings := detector.watch(history, budget, False):
            return findings[0]
    return None


@given(st.integers(1, 16), st.integers(10, 130), st.integers(0, 2**32))
def test_the_repetition_count_fires_where_a_plain_count_does(width, alpha_bits, seed):
    rng, cutoff = np.random.default_rng(seed), 1 + math.ceil((alpha_bits + 0.5) / width)
    lengths = np.where(rng.random(3000) < 0.003, rng.integers(cutoff - 2, cutoff + 1, 3000), 1)
    samples = rng.integers(2**width, size=3000).repeat(lengths)
    run, expected = 0, None
    for index, sample in enumerate(samples):
        run = run + 1 if index and sample == samples[index - 1] else 1
        if run == cutoff and expected is None:
            expected = (index + 1) * width
    budget = 2 ** (alpha_bits + 0.5) * width
    finding = first_finding(RepetitionCount(width, width, 1), samples, width, budget)
    assert (finding and finding.at_bit) == expected


@pytest.mark.parametrize("width", [1, 3, 8, 12])
def test_the_adaptive_proportion_fires_where_a_plain_count_does(width):
    window, rng = 1024 if width == 1 else 512, np.random.default_rng(width)
    samples = rng.integers(2**width, size=(60, window))
    samples[rng.random(samples.shape) < np.linspace(0, 0.4, 60)[:, None]] = 1
    samples[:, 0] = np.arange(60) % 2
    cutoff = proportion_cutoff(window, width, window * width / 1e12)
    index = np.flatnonzero((samples == samples[:, :1]).sum(axis=1) >= cutoff)[0]
    finding = first_finding(AdaptiveProportion(width, width, 1), samples.ravel(), width, 1e12)
    assert finding.at_bit == (index + 1) * window * width


@pytest.mark.parametrize(
    ("window", "entropies", "cutoffs"),
    [
        (1024, [0.2, 0.4, 0.6, 0.8, 1], [941, 840, 748, 664, 589]),
        (512, [0.5, 1, 2, 4, 8], [410, 311, 177, 62, 13]),
    ],
)
def test_the_standards_formula_gives_its_table(window, entropies, cutoffs):
    assert [1 + quantile(window, 2**-entropy, 2**-20) for entropy in entropies] == cutoffs


def test_cutoffs():
    assert proportion_cutoff(512, 1, 2**-30) == 325
    assert repetition_cutoff(2, 2**-20) == 11


@pytest.mark.parametrize("trials", [1, 7, 1000, 2**22, 2**33])
@pytest.mark.parametrize("deviations", [-30, -1, 0, 2, 12])
def test_binomial_tails_are_exact(trials, deviations):
    count = round(trials / 2 + deviations * math.sqrt(trials) / 2)
    assert upper_tail(count, trials) == pytest.approx(binom.sf(count - 1, trials, 0.5), rel=1e-3)
