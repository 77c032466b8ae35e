"""The kernels against slow twins."""

import re

import numpy as np
import pytest

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS
from rngwatch.analysis.models.baseline.sample_gauges import sample_counters
from rngwatch.analysis.models.baseline.stuck_bits import StuckBits, longest_runs
from tests.hardware import diode
from tests.judging import history_of
from tests.noise import learned, pack

NUMBERS = diode(30_000).astype(int) - 2040


@pytest.fixture(scope="module", params=[0, 2040], ids=["signed", "unsigned"])
def numbers_and_profile(request):
    numbers = NUMBERS + request.param
    return numbers, learned(pack(numbers % 4096, 12), width=12).samples


def slow_hits(gauge, numbers):
    figures = [int(each.replace(",", "")) for each in re.findall(r"-?[\d,]*\d", gauge.wording)]
    rises = np.diff(numbers, prepend=0) > 0
    if gauge.name.startswith("steps"):
        return abs(np.diff(numbers, prepend=0)) <= figures[0]
    if gauge.name.startswith("correlation"):
        return rises == np.roll(rises, figures[0])
    if "after bit" in gauge.name:
        return numbers >> figures[0] & 1 == np.roll(numbers, 1) >> figures[1] & 1
    if gauge.name.startswith("bit"):
        return numbers >> figures[0] & 1
    return (figures[0] <= numbers) & (numbers <= figures[1])


def test_each_gauge_counts_what_it_says(numbers_and_profile):
    numbers, profile = numbers_and_profile
    history = history_of(pack(numbers % 4096, 12))
    for counter in sample_counters(profile):
        hits, trials = counter.hits_and_trials(Blocks(history, 120, 120, 50))
        for column, gauge in enumerate(counter.gauges):
            slow = slow_hits(gauge, numbers)[80 : 80 * 51].reshape(50, 80).sum(axis=1)
            assert (hits[:, column].tolist(), {*trials[:, column]}) == (slow.tolist(), {80})


def test_a_bit_counts_as_stuck_only_within_the_noise(numbers_and_profile):
    numbers, profile = numbers_and_profile
    moved = (numbers[:256] - profile.summary.mean + 768).astype(int)
    blocks = np.concatenate([numbers[:256], numbers[:256] | 16, moved, numbers[:256] * 0]) % 4096
    tally = StuckBits(profile.longest_runs, len(numbers), profile.summary.flip, 0.1).tally(
        Blocks(history_of(pack(blocks, 12)), 0, 384, 4)
    )
    assert np.argwhere(tally[:, EXCESS] > 0.5).tolist() == [[1, 4]]


def test_longest_runs():
    assert longest_runs(np.array([0, 1, 3, 3, 2, 2, 0], np.uint16), 3) == [3, 4, 7]
