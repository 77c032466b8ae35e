"""Each estimator against its slow twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rngwatch.entropy.sp800_90b import estimators, lz78y, multi_mmc
from rngwatch.entropy.sp800_90b.prediction import as_masks, prediction_estimate
from rngwatch.entropy.sp800_90b.scoreboard import Scoreboard
from rngwatch.entropy.sp800_90b.symbols import as_symbols
from rngwatch.entropy.sp800_90b.tuple_counts import count_tuples
from tests.entropy.sp800_90b import twins
from tests.entropy.sp800_90b.sources import SOURCES


def close(value):
    return value if value is None else pytest.approx(value, abs=1e-8)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("width", [1, 3, 8])
def test_short_inputs(source, width):
    symbols = as_symbols(SOURCES[source](330, width))
    (found,) = estimators.run_estimators([symbols], lambda _: None)
    for name, value in found.items():
        runs = symbols.max() < 2 or name not in ("collision", "markov", "compression")
        assert value == close(getattr(twins, name)(symbols.tolist()) if runs else None), name


@pytest.mark.parametrize("source", SOURCES)
def test_compression(source):
    bits = SOURCES[source](6500, 1)
    assert estimators.compression(bits) == close(twins.compression(bits.tolist()))


@pytest.mark.parametrize(
    ("source", "width"), [("fair", 1), ("fair", 8), ("wandering", 4), ("dying", 2)]
)
def test_multi_mcw(source, width):
    symbols = as_symbols(SOURCES[source](4700, width))
    assert estimators.multi_mcw(symbols) == close(twins.multi_mcw(symbols.tolist()))


@pytest.mark.parametrize("source", ["fair", "copied", "words", "periodic", "waking"])
@pytest.mark.parametrize("width", [1, 2, 8])
@pytest.mark.parametrize("size", [21, 300, 2500])
def test_lz78y_with_a_full_dictionary(monkeypatch, source, width, size):
    monkeypatch.setattr(lz78y, "_DICTIONARY_SIZE", size)
    monkeypatch.setattr(lz78y, "_FIRST_STRETCH", 32)
    monkeypatch.setattr(lz78y, "prediction_estimate", count_hits)
    monkeypatch.setattr(twins, "from_outcomes", lambda outcomes, _: outcomes.count(True))
    symbols = as_symbols(SOURCES[source](600, width))
    assert lz78y.lz78y(symbols) == twins.lz78y(symbols.tolist(), size)


@pytest.mark.parametrize("source", ["fair", "copied", "words", "wandering"])
@pytest.mark.parametrize("width", [2, 8])
def test_multi_mmc_with_full_tables(monkeypatch, source, width):
    monkeypatch.setattr(multi_mmc, "_MOST_ENTRIES", 770)
    symbols = as_symbols(SOURCES[source](1000, width))
    assert multi_mmc.multi_mmc(symbols) == close(twins.multi_mmc(symbols.tolist(), 770))


def count_hits(hits, misses, guessed, alphabet):
    return np.unpackbits(hits.view(np.uint8), bitorder="little")[guessed].sum()


@given(st.lists(st.sampled_from([0, 0, 0, 1, 2]), min_size=2, max_size=90), st.integers(1, 2))
def test_tuples_are_counted_to_the_very_end(values, highest):
    symbols = as_symbols(np.minimum(values, highest).astype(np.uint8))
    found, expected = count_tuples(symbols), [c for _, c in twins.tuples(symbols.tolist())]
    assert found.commonest.tolist() == [max(counts) for counts in expected]
    assert found.pairs.tolist() == [sum(n * (n - 1) // 2 for n in counts) for counts in expected]


@pytest.mark.parametrize("chance", [0.002, 0.5, 0.998])
def test_the_scoreboard_breaks_ties_as_the_standard_does(chance):
    rng = np.random.default_rng(0)
    is_hit = rng.random((12, 64 * 40)) < chance
    is_miss = ~is_hit & (rng.random(is_hit.shape) < 0.9)
    hits, misses = (np.stack([*map(as_masks, flags)], axis=1) for flags in (is_hit, is_miss))
    guesses = np.where(is_hit, 1, np.where(is_miss, 0, -1)).T.tolist()
    chosen = np.array([*twins.winners_guesses(guesses, [1] * len(guesses))])
    assert np.array_equal(
        Scoreboard(12).follow(hits, misses), [as_masks(chosen == 1), as_masks(chosen == 0)]
    )


@pytest.mark.parametrize("run", [0, 1, 30, 500, 990])
def test_one_run_of_hits(run):
    is_hit = np.arange(1000) < run
    found = prediction_estimate(as_masks(is_hit), as_masks(~is_hit), range(1000), 256)
    assert found == close(twins.from_outcomes(is_hit.tolist(), range(256)))
