"""The one min-entropy figure, against the truth and against `check`."""

import math

import numpy as np
import pytest
from scipy.stats import norm

import rngwatch
from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.claim.hit_rates import HitRates
from rngwatch.analysis.models.claim.min_entropy import MinEntropyMeter
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from rngwatch.support.jit import as_bytes
from tests.hardware import clicks, diode, oscillator, tone
from tests.judging import fair_bytes, history_of, random_pieces
from tests.noise import alarm_of, biased, pack

COUNT = 400_000


def measure(data, width, thorough=False):
    meter = MinEntropyMeter(width, thorough)
    meter.feed(as_bytes(data))
    return meter.finish()


def copying(lag, share):
    rng = np.random.default_rng(0)
    samples = rng.integers(256, size=COUNT)
    for index in np.flatnonzero(rng.random(COUNT - lag) < share):
        samples[index + lag] = samples[index]
    return pack(samples, 8)


def stalled(data, size):
    return data[:30_000] + bytes(size) + data[30_000:]


def shift_register():
    bits = np.random.default_rng(0).integers(2, size=COUNT)
    for start in range(89, COUNT, 38):
        stop = min(start + 38, COUNT)
        bits[start:stop] = bits[start - 89 : stop - 89] ^ bits[start - 38 : stop - 38]
    return pack(bits)


SOURCES = {
    "diode": (lambda: pack(diode(COUNT), 12), 12),
    "dead diode": (
        lambda: pack(diode(COUNT, noise=1, offset=2040 + 500 * tone(COUNT, 9.4)), 12),
        12,
    ),
    "fading diode": (lambda: pack(diode(COUNT, noise=np.linspace(50, 8, COUNT)), 12), 12),
    "clicks": (lambda: pack(clicks(COUNT), 12), 12),
    "oscillator": (lambda: pack(oscillator(2 * COUNT, jitter=0.06)), 1),
    "copies": (lambda: copying(5, 0.1), 8),
    "stalled bits": (lambda: stalled(biased(2 * COUNT, 0.4), 625), 1),
    "stalled samples": (lambda: stalled(fair_bytes(COUNT), 30), 8),
    "a stale read": (lambda: fair_bytes(50_000) + fair_bytes(9000)[-64:] + fair_bytes(COUNT, 1), 8),
    "a far echo": (lambda: stream(faults.echo(5003, 0.6), 4 * COUNT), 1),
}


@pytest.mark.parametrize("name", SOURCES)
def test_check_accepts_a_claim_a_little_under_it_and_rejects_one_well_over(name):
    make, width = SOURCES[name]
    figure = measure(data := make(), width, thorough=True)
    assert 0 < figure.low + 1e-9 <= figure.value + 1e-9 <= figure.high + 1e-9
    assert alarm_of(Claim(0.97 * figure.value, width), data) is None
    # An alarm takes three times the evidence that the figure does, which tells where all is brief.
    over = 4 * figure.value if name.startswith(("stalled", "a stale")) else 1.25 * figure.high
    assert alarm_of(Claim(over, width), data).severity == "critical"


@pytest.mark.parametrize(
    ("noise", "amplitude", "period"), [(30, 0, 2), (2, 700, 31.4), (1, 400, 2.6)]
)
@pytest.mark.parametrize("offset", [2048, 0], ids=["unsigned", "signed"])
def test_it_sees_through_a_tone(noise, amplitude, period, offset):
    volts = np.random.default_rng(0).normal(offset + amplitude * tone(COUNT, period), noise)
    truth = -math.log2(2 * norm.cdf(0.5 / noise) - 1)
    assert -0.15 < measure(pack(np.round(volts) % 4096, 12), 12).value - truth < 0.25


def test_copied_bytes_score_their_true_figure():
    figure = measure(copying(5, 0.1), 8)
    assert 3.2 < figure.low < -math.log2(0.1 + 0.9 / 256) < figure.high < 3.35
    assert "the sample 5 before" in figure.note


@pytest.mark.parametrize(
    "data", [shift_register(), fair_bytes(200_000) * 2], ids=["a register", "a far replay"]
)
def test_what_can_be_guessed_outright_scores_nothing(data):
    assert measure(data, 1, thorough=True).value < 0.01


def test_wide_samples_score_no_less_than_their_low_byte():
    samples = diode(COUNT, noise=200)
    wide, low = (rngwatch.entropy(samples, bits=bits, mask=True) for bits in (12, 8))
    assert 12 * wide.min_entropy.value > 8 * low.min_entropy.value > 7.4


def test_the_interval_covers_the_truth():
    figures = [measure(biased(60_000, 0.3, seed), 1) for seed in range(60)]
    assert sum(not each.low < -math.log2(0.7) < each.high for each in figures) <= 3


def test_any_chunks_give_the_same_figure():
    data, meter = stalled(pack(diode(COUNT), 12), 30), MinEntropyMeter(12, thorough=False)
    for piece in random_pieces(data, 0):
        meter.feed(as_bytes(piece))
    assert meter.finish() == measure(data, 12)


def test_the_stretches_equal_a_plain_search():
    bits = np.random.default_rng(0).random(256 * 100) < np.linspace(0.2, 0.6, 256 * 100)
    rates, history = HitRates(Claim(1).predictors()[0]), history_of(pack(bits))
    for first, count in (0, 37), (37, 63):
        rates.add(Blocks(history, 32 * first, 32, count))
    stretches = rates.stretches(rivals=1)
    assert stretches.seen[0, 0] == bits.mean()
    for length, seen in zip(stretches.samples[1:].astype(int), stretches.seen[1:, 0], strict=True):
        starts = range(0, len(bits) - length + 1, length // 2)
        assert seen == max(bits[start : start + length].mean() for start in starts)
    assert len(stretches.samples) == 6


@pytest.mark.parametrize("padding", [0, 15])
def test_left_justified_samples_score_as_they_would_without_their_padding(padding):
    samples = diode(COUNT, noise=1, offset=2040 + 400 * tone(COUNT, 7.31))
    plain, padded = measure(pack(samples, 12), 12), measure(pack(samples << 4 | padding, 16), 16)
    assert padded.value == pytest.approx(plain.value, abs=0.02)
