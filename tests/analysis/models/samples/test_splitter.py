import numpy as np
import pytest

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.models.samples.splitter import PAST_SAMPLES, SampleSplitter, samples_of
from rngwatch.support.jit import as_bytes
from tests.judging import history_of
from tests.noise import pack


@pytest.mark.parametrize("width", range(2, 17))
def test_samples_are_unpacked_from_any_position(width):
    samples = np.random.default_rng(width).integers(1 << width, size=1000)
    data = pack(samples, width)
    history = history_of(data)
    for position in range(130, 130 + width):
        first = -(-8 * position // width)
        assert (samples_of(as_bytes(data[position:]), width, position) == samples[first:]).all()
        values, bounds = SampleSplitter(width)(Blocks(history, position, 24, 3))
        ends = [8 * (position + 24 * block) // width for block in range(4)]
        assert (values == samples[ends[0] - PAST_SAMPLES : ends[-1]]).all()
        assert (bounds - PAST_SAMPLES + ends[0]).tolist() == ends
