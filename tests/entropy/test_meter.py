import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rngwatch.entropy import meter
from rngwatch.entropy.meter import EntropyMeter
from rngwatch.entropy.window import WINDOW_BYTES, EntropyWindow
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from tests.entropy.sources import bernoulli, binary_entropy, pack_samples


def measure(packed, sample_bits=None, depth=16, thorough=False, **options):
    entropy = EntropyMeter(sample_bits, depth, thorough=thorough, **options)
    entropy.feed(packed)
    return entropy.finish()


@pytest.mark.parametrize(
    ("fault", "hit_rate", "predictor"),
    [
        (faults.bias(0.3), 0.7, "guessing 0"),
        (faults.echo(7, 0.6), 0.6, "bit 7 before"),
        (faults.echo(41, 0.35), 0.65, "opposite of the bit 41"),
        (
            faults.lanes(64, {lane: 0.25 + lane % 2 / 2 for lane in (0, 3, 9, 20, 31, 38, 46, 57)}),
            0.5 + 1 / 32,
            "its place among",
        ),
        (faults.hum(0.05, 20_000), 0.5 + 0.09 / np.pi, "latest bits lean"),
        (faults.stuck(), 1, "guessing 0"),
    ],
)
def test_min_entropy_is_the_best_predictors(fault, hit_rate, predictor):
    figure = measure(stream(fault, 2 * 10**6)).min_entropy
    assert figure.value == pytest.approx(-np.log2(hit_rate), abs=0.008)
    assert predictor in figure.note


def test_a_long_cycle_has_little_min_entropy():
    figure = measure(np.random.default_rng(0).bytes(30_011) * 20).min_entropy
    assert figure.value < 0.1
    assert "30,011 bytes earlier" in figure.note


@pytest.mark.parametrize("width", [2, 5, 8, 12, 16])
def test_min_entropy_of_wide_samples(width):
    """Half of the samples are a counter's next value."""
    rng = np.random.default_rng(width)
    steps = np.where(rng.random(200_000) < 0.5, 12345, rng.integers(2**width, size=200_000))
    figure = measure(pack_samples(steps.cumsum() % 2**width, width), width).min_entropy
    assert width * figure.value == pytest.approx(-np.log2(0.5 + 0.5 / 2**width), abs=0.02)


@pytest.mark.parametrize(("size", "width"), [(2000, None), (30_000, None), (30_000, 8)])
def test_fair_bits_score_the_ideal(size, width):
    rng = np.random.default_rng(size)
    results = [measure(rng.bytes(size), width, depth=8) for _ in range(40)]
    for name in "ctw", "min_entropy":
        values = [getattr(result, name).value for result in results]
        assert abs(np.median(values) - getattr(results[0], name).ideal) < np.std(values)


def test_segments_add_up_and_chunking_changes_nothing(monkeypatch):
    monkeypatch.setattr(meter, "SEGMENT_BYTES", 50_000)
    packed = bernoulli(np.random.default_rng(0), 0.3, 4 * 10**6)
    entropy = EntropyMeter(3, thorough=False)
    for at in range(0, len(packed), 7919):
        entropy.feed(packed[at : at + 7919])
        assert len(entropy._held) < 100_000
    figures = entropy.finish()
    assert figures == measure(packed, 3)
    assert figures.bits == 4 * 10**6
    assert figures.nearest_neighbour.value == pytest.approx(binary_entropy(0.3), abs=0.008)
    assert figures.ctw.value == pytest.approx(binary_entropy(0.3), abs=0.002)


def test_an_estimate_that_the_predictors_refute_is_withheld():
    figure = measure(stream(faults.echo(64, 0.8), 10**6)).nearest_neighbour
    assert figure.value is None
    assert "at most 0.73" in figure.note


@pytest.mark.parametrize(("lag", "agreement", "bits"), [(7, 0.9, 100_000), (12, 0.7, 500_000)])
def test_intervals_cover_a_source_with_a_long_memory(lag, agreement, bits):
    captures = (stream(faults.echo(lag, agreement), bits, seed=seed) for seed in range(25))
    figures = [measure(capture, depth=12).nearest_neighbour for capture in captures]
    given = [figure for figure in figures if figure.value]
    assert len(given) > 10
    assert sum(not f.low <= binary_entropy(agreement) <= f.high for f in given) <= 4


def test_the_limit_counts_bits():
    packed = np.random.default_rng(0).bytes(5000)
    cut = EntropyMeter(thorough=False)
    cut.feed(packed[:2000])
    assert measure(packed, limit=16_003) == cut.finish(packed[2000] & 0xE0, 3)


@given(st.binary(max_size=1500), st.sampled_from([None, 1, 3, 8, 13, 16]))
def test_any_short_input_gives_figures_or_reasons(packed, width):
    figures = measure(packed * 40, width, depth=8)
    for figure in figures.nearest_neighbour, figures.ctw, figures.min_entropy:
        assert figure.note
        assert figure.value is None or 0 <= figure.value < 1.1


@pytest.mark.parametrize("chunk", [1000, 100_003, 400_000])
def test_a_window_keeps_the_latest_whole_samples(chunk):
    packed = bytes(300_000) + pack_samples(np.random.default_rng(0).integers(900, size=99_998), 12)
    window = EntropyWindow(12)
    assert window.estimate() is None
    for at in range(0, len(packed), chunk):
        window.feed(packed[at : at + chunk])
    figures = window.estimate()
    kept = figures.bits // 8
    assert WINDOW_BYTES - 12 < kept <= WINDOW_BYTES
    assert (len(packed) - kept) * 8 % 12 == 0
    assert figures == measure(packed[-kept:], 12, depth=12)


@pytest.mark.parametrize(
    ("name", "nearest", "ctw"),
    [("infnoise_raw.bin", 0.882, 0.881), ("ringOsc-nist.bin", 0.624, 0.618)],
)
def test_real_sources(captures, name, nearest, ctw):
    data = np.fromfile(captures / name, np.uint8)
    figures = measure(np.packbits(data) if data.max() == 1 else data)
    assert figures.nearest_neighbour.value == pytest.approx(nearest, abs=0.012)
    assert figures.ctw.value == pytest.approx(ctw, abs=0.001)
