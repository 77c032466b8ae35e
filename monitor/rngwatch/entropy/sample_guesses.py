"""Hit rates of predictors that guess whole samples."""

import numpy as np

from rngwatch.entropy.folds import blocks, held_out_hits
from rngwatch.entropy.neighbours import Counts
from rngwatch.support.jit import Bytes, kernel

# A sample and as much of its past as fits make a table's index of this many bits.
WIDEST_SAMPLE = 16


class SamplePredictors:
    def __init__(self, sample_bits: int) -> None:
        self._width = sample_bits
        self._grams = np.zeros((2, 1 << WIDEST_SAMPLE), np.int64)
        self._steps = np.zeros((2, 1 << sample_bits), np.int64)

    def add(self, segment: Bytes, bits: int) -> None:
        for fold, start, stop in blocks(bits // self._width):
            _count_samples(segment, start, stop, self._width, self._grams[fold], self._steps[fold])

    def hit_rates(self) -> dict[str, float]:
        grams = self._grams.reshape(2, -1, 1 << self._width)
        tables = {
            "commonest sample": grams.sum(axis=1, keepdims=True),
            "step from the last sample": self._steps[:, None],
            "sample after its context": grams,
        }
        samples = int(grams.sum())
        return {name: held_out_hits(counts) / samples for name, counts in tables.items()}


@kernel
def _count_samples(
    data: Bytes, start: int, stop: int, width: int, grams: Counts, steps: Counts
) -> None:
    """Count each sample by its context, and by its step from the last.

    The context is the samples before it, newest first, cut off at the table's size.
    """
    mask = (1 << width) - 1
    context_bits = WIDEST_SAMPLE - width
    first = max(start - WIDEST_SAMPLE, 0)
    at = first * width >> 3
    held, held_bits = 0, -(first * width & 7)
    context = last = 0
    for index in range(first, stop):
        while held_bits < width:
            held, held_bits, at = held << 8 | data[at], held_bits + 8, at + 1
        held_bits -= width
        sample = held >> held_bits & mask
        if index >= start:
            grams[np.uint64(context << width | sample)] += 1
            steps[np.uint64((sample - last) & mask)] += 1
        context, last = (sample << context_bits | context) >> width, sample
