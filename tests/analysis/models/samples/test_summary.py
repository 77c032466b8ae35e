import numpy as np
import pytest

import rngwatch
from rngwatch.analysis.models.samples.splitter import samples_of
from rngwatch.analysis.models.samples.summary import FRAME, SampleSums
from rngwatch.analysis.models.samples.tones import tones
from rngwatch.support.jit import as_bytes
from tests.hardware import diode, tone
from tests.noise import pack


@pytest.mark.parametrize("offset", [-10, 900])
def test_the_sums_equal_plain_statistics(offset):
    numbers = np.random.default_rng(0).normal(offset + 40 * tone(50_000, 16), 20).astype(int)
    sums = SampleSums(12)
    for piece in np.split((numbers % 4096).astype(np.uint16), 2):
        sums.add(piece)
    summary = sums.summary()
    plain = numbers.mean(), numbers.std(), np.corrcoef(numbers[1:], numbers[:-1])[0, 1]
    assert (summary.mean, summary.spread, summary.correlation) == pytest.approx(plain, rel=1e-3)
    assert (summary.is_signed, summary.noise) == (offset < 0, pytest.approx(20.5, abs=0.7))
    assert summary.ones == [np.mean(numbers >> bit & 1) for bit in range(12)]
    edges = summary.lowest + summary.bin_width * np.arange(len(summary.histogram) + 1)
    assert summary.histogram == pytest.approx(np.histogram(numbers, edges)[0] / 50_000, abs=2e-4)
    assert np.argmax(summary.spectrum) == FRAME / 16
    assert sum(summary.spectrum) == pytest.approx(numbers.var(), rel=0.02)


def test_few_samples_are_not_shown():
    assert rngwatch.entropy(diode(2000), bits=12).samples is None
    text = str(rngwatch.entropy(diode(3000), bits=12))
    assert all(title in text for title in ["Histogram", "Spectrum", "Ones, bit 11 to 0"])


def test_tones_are_measured_and_noise_has_none():
    noise = diode(16_384, hum=0, memory=0.95).astype(float)
    assert list(tones(noise)) == []
    found = list(tones(noise + 30 * tone(16_384, 7.3) + 9 * tone(16_384, 2.05)))
    assert np.array(found) == pytest.approx(np.array([[7.3, 30], [2.05, 9]]), rel=0.05)


def test_samples_are_cut_where_their_stream_has_them():
    samples = diode(100)
    assert samples_of(as_bytes(pack(samples, 12))[4:14], 12, 4).tolist() == samples[3:9].tolist()
