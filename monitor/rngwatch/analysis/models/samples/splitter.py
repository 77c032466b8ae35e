"""Whole samples of 2 to 16 bits, unpacked once for all the predictors that guess them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.support.jit import Bytes, as_bytes, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import word_at

Values = NDArray[np.uint16]

BLOCK_SAMPLES = 256
PAST_SAMPLES = 64


class Samples(NamedTuple):
    values: Values  # `PAST_SAMPLES` before the blocks, and then those that end within them
    bounds: NDArray[np.int64]  # block i has the values from bounds[i] to bounds[i + 1]


@dataclass(frozen=True)
class SampleSplitter:
    """A function that unpacks blocks into samples.

    Splitters of one width are equal, so that `Blocks.shared` calls only one.
    """

    width: int

    @property
    def block_bytes(self) -> int:
        return BLOCK_SAMPLES * self.width // 8

    def __call__(self, blocks: Blocks) -> Samples:
        edges = 8 * (blocks.position + blocks.size * np.arange(blocks.count + 1)) // self.width
        first = int(edges[0]) - PAST_SAMPLES
        values = scratch((int(edges[-1]) - first,), np.uint16, "samples")
        start_bit = first * self.width + 8 * (blocks.start - blocks.position)
        _unpack(blocks.data, start_bit, self.width, values)
        return Samples(values, edges - first)


def samples_of(packed: Bytes, width: int, position: int = 0) -> Values:
    """Return the whole samples in bytes that lie at a position of their stream."""
    skip = -8 * position % width
    values = np.empty(max(8 * len(packed) - skip, 0) // width, np.uint16)
    _unpack(as_bytes(np.pad(packed, (0, 8))), skip, width, values)
    return values


@kernel
def _unpack(data: Bytes, start_bit: int, width: int, values: Values) -> None:
    if width == 8:
        whole_bytes = data[start_bit >> 3 :]
        for index in range(len(values)):
            values[index] = whole_bytes[index]
        return
    for index in range(len(values)):
        bit = start_bit + index * width
        values[index] = word_at(data, bit >> 3) << np.uint64(bit & 7) >> np.uint64(64 - width)
