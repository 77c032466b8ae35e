"""The kernels against slow twins."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from rngwatch.analysis.alarms.review import totals
from rngwatch.analysis.history import History
from rngwatch.analysis.models.claim.bit_guesses import bit_predictors
from rngwatch.analysis.models.claim.commonest import Commonest, rules
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.claim.linear import FIT_BLOCKS, REFIT_BLOCKS, Linear
from rngwatch.analysis.models.claim.sample_lag import SampleLag
from rngwatch.analysis.models.samples.linear_fit import TAPS
from rngwatch.analysis.models.samples.splitter import BLOCK_SAMPLES, PAST_SAMPLES
from rngwatch.analysis.models.samples.windows import reaches
from rngwatch.support.jit import as_bytes
from tests.hardware import tone
from tests.noise import pack


def hits_of(predictor, samples, width):
    history, data = History(), pack(samples, width)
    history.append(as_bytes(data), 8 * len(data))
    [(excess, trials)] = totals([predictor], history, 0, len(data))
    return np.round(excess + predictor.columns.chance * trials).tolist()


def skewed(width, count=4096):
    return np.random.default_rng(width).geometric(0.3, count) * 37 % (1 << width)


def slow_commonest(samples, width, rule):
    counts, leaders, hits = defaultdict(Counter), defaultdict(int), 0
    past, guess = [0] * PAST_SAMPLES, 0
    for index, sample in enumerate(samples):
        if index % rule.memory == 0:
            for row in counts.values():
                row.subtract({value: count - count // 2 for value, count in row.items()})
        context = tuple(past[len(past) - rule.order :])
        if rule.order or index % BLOCK_SAMPLES == 0:
            guess = leaders[context]
        value = (sample - rule.relative * past[-1]) % (1 << width)
        hits += value == guess
        past.append(sample)
        if index % BLOCK_SAMPLES >= BLOCK_SAMPLES - rule.training:
            counts[context][value] += 1
            if counts[context][value] > counts[context][leaders[context]]:
                leaders[context] = value
    return hits


@pytest.mark.parametrize("width", [2, 5, 8, 11, 16])
def test_sample_lag(width):
    samples = np.append(skewed(width), [1] * 1024)  # where every sample of a block hits
    padded = np.concatenate([np.zeros(PAST_SAMPLES, int), samples])
    slow = [np.sum(samples == padded[PAST_SAMPLES - lag : -lag]) for lag in range(1, 65)]
    assert hits_of(SampleLag(Floor(1, width), 0.1), samples, width) == slow


@pytest.mark.parametrize("width", [2, 3, 4, 5, 8])
def test_commonest_where_no_pairs_share_a_count(width):
    samples = skewed(width)
    fast = hits_of(Commonest(Floor(1, width), 0.1), samples, width)
    for column, rule in enumerate(rules(width).values()):
        if (rule.order + 1) * width == rule.count_bits:
            assert fast[column] == slow_commonest(samples.tolist(), width, rule)


def slow_credit(samples, order, memory):
    past, rate, counted = [0] * order, 0, 0
    guesses, hits = defaultdict(lambda: (0, 0)), 0
    for index, sample in enumerate(samples):
        if index % memory == 0:
            guesses.update({key: (guess, credit // 2) for key, (guess, credit) in guesses.items()})
        if index % BLOCK_SAMPLES == 0:
            rate, counted = rate + ((hits - counted) / BLOCK_SAMPLES - rate) / 16, hits
            reward = int(2 / max(rate, 2 / 64))
        context = tuple(past[-order:])
        guess, credit = guesses[context]
        hits += sample == guess
        credit = min(credit + (reward if sample == guess else -1), 16 * reward)
        guesses[context] = (guess, credit) if credit >= 0 else (sample, 2)
        past.append(sample)
    return hits


@pytest.mark.parametrize("memory", [1 << 20, 1 << 10])
@pytest.mark.parametrize(("width", "column"), [(6, 4), (8, 4), (12, 3), (16, 3)])
def test_commonest_where_the_pairs_are_too_many_to_count(width, column, memory, monkeypatch):
    short = {name: rule._replace(memory=memory) for name, rule in rules(width).items()}
    monkeypatch.setattr("rngwatch.analysis.models.claim.commonest.rules", lambda _: short)
    # Guesses earn much credit early, while hits are rare, and are wrong when they are next asked.
    cycles = [np.resize(cycle, 512) for cycle in ([1, 2, 3], *[[9]] * 8, [1, 2, 4])]
    samples = np.concatenate([*cycles, skewed(width)])
    slow = slow_credit(samples.tolist(), [*short.values()][column].order, memory)
    assert hits_of(Commonest(Floor(1, width), 0.1), samples, width)[column] == slow


@pytest.mark.parametrize("width", [8, 12, 16])
def test_commonest_does_not_see_the_sample_that_it_guesses(width):
    samples = np.random.default_rng(0).integers(1 << width, size=1 << 15)
    hits = hits_of(Commonest(Floor(width, width), 0.1), samples, width)[:5]
    assert max(hits) < 1.4 * len(samples) / 2**width + 12


def test_bits_are_guessed_both_ways():
    bits = (np.random.default_rng(0).random(4096) < 0.3).astype(int)
    repeats = np.sum(bits == np.concatenate([[0], bits[:-1]]))
    slow = [bits.sum(), len(bits) - bits.sum(), repeats, len(bits) - repeats]
    assert hits_of(bit_predictors(Floor(0.3, 1), 0.1)[0], bits, 1) == slow


def slow_linear(samples, width):
    """Return the errors of predicting with weights from numpy's least squares."""
    past, errors = np.concatenate([np.zeros(TAPS), samples]), []
    rows = np.lib.stride_tricks.sliding_window_view(past, TAPS)[:-1, ::-1]
    weights, centre = np.eye(TAPS)[0], 0
    for block, start in enumerate(range(0, len(samples), BLOCK_SAMPLES)):
        if block.bit_count() == 1 or (block and block % REFIT_BLOCKS == 0):
            first = max(start - FIT_BLOCKS * BLOCK_SAMPLES, 0)
            centre, fitted = np.round(samples[first:start].mean()), slice(first + TAPS, start)
            weights = np.linalg.lstsq(rows[fitted] - centre, samples[fitted] - centre)[0]
        guessed = slice(start, start + BLOCK_SAMPLES)
        guesses = np.round(centre + (rows[guessed] - centre) @ weights).clip(0, 2**width - 1)
        errors += [*(samples[guessed] - guesses)]
    return np.array(errors)


@pytest.mark.parametrize("width", [6, 12, 16])
def test_linear(width):
    wave = 2 ** (width - 1) * (1 + 0.6 * tone(1 << 15, 11.3))
    samples = np.random.default_rng(0).normal(wave, 2).astype(int)
    distances = abs((slow_linear(samples, width) + 2 ** (width - 1)) % 2**width - 2 ** (width - 1))
    slow = [np.sum(distances <= reach) for reach in reaches(width)]
    # Single precision rounds a few guesses the other way.
    assert hits_of(Linear(Floor(width, width), 0.1), samples, width)[: width - 1] == pytest.approx(
        slow, abs=25
    )


def test_linear_does_not_see_the_sample_that_it_guesses():
    samples = np.random.default_rng(0).integers(256, size=1 << 16)
    hits = hits_of(Linear(Floor(8, 8), 0.1), samples, 8)
    for reach, count in zip(reaches(8), hits, strict=False):
        assert count == pytest.approx(256 * (2 * reach + 1), abs=80 * (2 * reach + 1) ** 0.5)


def test_places():
    data = np.random.default_rng(0).normal(100, 9, (6, 2048)).astype(np.uint8)
    signs = 2 * np.unpackbits(data, axis=1).astype(int) - 1
    index, places = np.arange(signs.size).reshape(6, -1), np.tile(np.arange(8), 2048)
    beginnings = (256 + data.repeat(8, axis=1).astype(int)) >> 8 - places
    slow = []
    for cells in index % 64, index % 48, beginnings:
        leads, excess = np.zeros(256), 0
        for block_cells, block_signs in zip(cells, signs, strict=True):
            excess += np.sign(leads[block_cells]) @ block_signs / 2
            leads = leads * (1 - 1 / 256) + np.bincount(block_cells, block_signs, 256)
        slow.append(np.round(signs.size / 2 + excess))
    assert hits_of(bit_predictors(Floor(1, 1), 0.1)[-1], data.ravel(), 8)[:3] == slow
