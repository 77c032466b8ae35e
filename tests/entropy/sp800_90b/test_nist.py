"""Our figures against those of NIST's tools, and of the standard's tables."""

import json

import numpy as np
import pytest

from rngwatch.entropy.sp800_90b import restart
from rngwatch.entropy.sp800_90b.cutoffs import Cutoffs, Firings, cutoffs_for
from rngwatch.entropy.sp800_90b.estimators import estimate
from rngwatch.entropy.sp800_90b.restart import restart_test, sanity_cutoff
from tests.entropy.sp800_90b import nist
from tests.entropy.sp800_90b.sources import SOURCES, fair

RECORDED = json.loads(nist.RECORDED.read_text())
WIDTHS = {
    "biased-random-bits": 1,
    "normal": 8,
    "ringOsc-nist": 1,
    "truerand_1bit": 1,
    "truerand_4bit": 4,
    "truerand_8bit": 8,
}


@pytest.mark.parametrize("name", WIDTHS)
def test_real_captures(captures, name):
    found = estimate(np.fromfile(captures / f"{name}.bin", np.uint8), WIDTHS[name])
    expected = nist.parse((captures / f"{name}.res").read_text())
    assert nist.figures_of(found) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("case", RECORDED)
def test_awkward_samples(case):
    name, count, width = case.split()
    found = estimate(SOURCES[name](int(count), int(width)), int(width))
    assert nist.figures_of(found) == pytest.approx(RECORDED[case], abs=1e-8)


def test_two_values_are_their_own_bitstring():
    bits = fair(10_000, 1)
    found = estimate(3 + 197 * bits, 8)
    assert nist.figures_of(found) == pytest.approx(RECORDED["fair 10000 1"], abs=1e-8)


@pytest.mark.parametrize("source", ["stuck", "periodic"])
def test_endless_repeats_take_no_quadratic_time(source):
    assert estimate(SOURCES[source](500_000, 2), 2).assessed < 1e-4


@pytest.mark.parametrize(
    ("name", "initial", "counts", "rows", "columns"),
    [
        ("ringOsc-nist", 0.126, (647, 952), 0.126446, 0.508237),
        ("normal", 4.1, (40, 99), 5.529118, 5.549937),
    ],
)
def test_real_restarts(captures, name, initial, counts, rows, columns):
    test = restart_test(np.fromfile(captures / f"{name}.bin", np.uint8), initial)
    assert test.passed and (test.largest_count, test.cutoff) == counts
    assert (test.rows, test.columns) == pytest.approx((rows, columns), abs=1e-6)


@pytest.mark.parametrize("min_entropy", [0.5, 1, 1.5, 3, 7.3])
def test_the_sanity_cutoff_is_what_a_simulation_finds(monkeypatch, min_entropy):
    monkeypatch.setattr(restart, "_ALPHA", 0.01)
    chance = 2**-min_entropy
    chances = np.diff(np.minimum(np.arange(0, 1 + chance, chance), 1))
    largest = np.random.default_rng(0).multinomial(1000, chances, 20_000).max(axis=1)
    cutoff = sanity_cutoff(min_entropy)
    assert np.mean(largest > cutoff) < 0.012 and np.mean(largest > cutoff - 1) > 0.008


def test_the_standards_table_of_cutoffs():
    for width, table in [
        (1, {0.2: 941, 0.4: 840, 0.6: 748, 0.8: 664, 1: 589}),
        (8, {0.5: 410, 1: 311, 2: 177, 4: 62, 8: 13}),
    ]:
        assert {h: cutoffs_for(h, width, 2**-20).adaptive_proportion for h in table} == table
    assert cutoffs_for(2, 8, 2**-20).repetition_count == 11


def test_a_test_fires_at_its_cutoff_once_for_each_run_or_window():
    windows = ["11121314", "25252567", "33333333", "94444555", "60606060", "7777"]
    samples = np.array([*"".join(windows)], np.uint8)
    assert Cutoffs(4, 4, 8).firings(samples) == Firings(3, 4)


def test_the_delay_on_a_stuck_source_is_the_worst_over_its_starts():
    cutoffs = Cutoffs(99, 5, 8)

    def delay(start):
        samples = np.minimum(np.arange(40), start).astype(np.uint8)
        return next(
            n for n in range(1, 30) if cutoffs.firings(samples[: start + n]).adaptive_proportion
        )

    assert max(map(delay, range(8))) == cutoffs.proportion_delay
    assert cutoffs_for(0.01, 1, 2**-30).proportion_delay is None
