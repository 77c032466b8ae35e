"""Whole samples of 2 to 16 bits, unpacked once for all the predictors that guess them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.support.jit import Bytes, as_bytes, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import convert, lane_numbers, splat, store, word_at

Values = NDArray[np.uint16]

BLOCK_SAMPLES = 256
PAST_SAMPLES = 64
_IN_A_WORD = 4  # samples of the widest kind
_SPARE = 64  # values after the last, so that kernels can load and store whole vectors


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
        first = 8 * blocks.position // self.width - PAST_SAMPLES
        count = 8 * (blocks.position + blocks.count * blocks.size) // self.width - first
        values = scratch((count + _SPARE,), np.uint16, "samples")[:count]
        start_bit = first * self.width + 8 * (blocks.start - blocks.position)
        _unpack(blocks.data, start_bit, self.width, values)
        early_bits = 8 * blocks.position % self.width
        return Samples(values, _bounds(early_bits, blocks.size, blocks.count, self.width))


@lru_cache(maxsize=64)
def _bounds(early_bits: int, size: int, count: int, width: int) -> NDArray[np.int64]:
    """Return the bounds of blocks whose first sample begins so many bits before them."""
    return PAST_SAMPLES + (early_bits + 8 * size * np.arange(count + 1)) // width


def samples_of(packed: Bytes, width: int, position: int = 0) -> Values:
    """Return the whole samples in bytes that lie at a position of their stream."""
    skip = -8 * position % width
    values = np.empty(max(8 * len(packed) - skip, 0) // width + _SPARE, np.uint16)[:-_SPARE]
    _unpack(as_bytes(np.pad(packed, (0, 8))), skip, width, values)
    return values


@kernel
def _unpack(data: Bytes, start_bit: int, width: int, values: Values) -> None:
    if width == 8:
        whole_bytes = data[start_bit >> 3 :]
        for index in range(len(values)):
            values[index] = whole_bytes[index]
        return
    places = lane_numbers(splat(np.uint64(0), _IN_A_WORD)) * width
    for index in range(0, len(values), _IN_A_WORD):
        byte, bit = divmod(start_bit + index * width, 8)
        word = word_at(data, byte) << np.uint64(bit) | word_at(data, byte + 1) >> np.uint64(8 - bit)
        store(values, index, convert(splat(word, _IN_A_WORD) << places >> 64 - width, np.uint16))
