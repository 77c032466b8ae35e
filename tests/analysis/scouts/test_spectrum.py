import numpy as np
import pytest

from rngwatch.analysis.scouts.spectrum import mean_power, spectrum_of
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from tests.judging import stretch_of


def humming(size):
    stretch = stretch_of(stream(faults.hum(0.1, 23.9), 8 * size))
    return stretch, 2.0 * np.unpackbits(stretch.bytes) - 1


def slow_transform(signs, bins):
    turns = np.outer(bins, np.arange(len(signs))) % len(signs) / len(signs)
    return np.exp(-2j * np.pi * turns) @ signs / np.sqrt(len(signs))


@pytest.mark.parametrize("size", [8, 16, 64, 128])
def test_the_spectrum_equals_its_definition(size):
    stretch, signs = humming(size)
    assert np.allclose(spectrum_of(stretch), slow_transform(signs, range(4 * size)), atol=1e-4)


@pytest.mark.parametrize("size", [2048, 4096, 2**18])
def test_the_spectrum_equals_one_long_transform(size):
    stretch, signs = humming(size)
    assert np.allclose(spectrum_of(stretch), np.fft.rfft(signs, norm="ortho")[:-1], atol=1e-3)


@pytest.mark.parametrize("segments", [1, 4, 6])
def test_the_mean_power_equals_its_definition(segments):
    stretch, signs = humming(32 * segments)
    powers = [abs(slow_transform(each, range(129))) ** 2 for each in signs.reshape(-1, 256)]
    assert np.allclose(mean_power(stretch, 256), np.mean(powers, axis=0), atol=1e-4)
