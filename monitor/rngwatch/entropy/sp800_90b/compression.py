"""The compression estimate (section 6.3.4), for bits."""

import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.entropy.sp800_90b.bounds import Z, bits_of, solve_chance
from rngwatch.support.jit import Bytes, kernel

_BLOCK_BITS = 6
_VALUES = 1 << _BLOCK_BITS
_DICTIONARY_BLOCKS = 1000
_DEPENDENCE = 0.5907  # the standard's c, by which the distances' dependence narrows their spread
_NEGLIGIBLE_NATS = 45


def compression(bits: Bytes) -> float | None:
    blocks = len(bits) // _BLOCK_BITS
    tested = blocks - _DICTIONARY_BLOCKS
    if tested < 2:
        return None
    distances = np.empty(blocks)
    _measure_distances(bits, np.zeros(_VALUES, np.int64), distances)
    logs = np.log2(distances, out=distances)[_DICTIONARY_BLOCKS:]
    mean = logs.mean()
    deviation = _DEPENDENCE * math.sqrt(np.square(logs, out=logs).sum() / (tested - 1) - mean**2)
    least_mean = mean - Z * deviation / math.sqrt(tested)
    if least_mean <= 0:
        return 0.0

    def is_too_low(chance: float) -> bool:
        others = (_VALUES - 1) * _expected_log((1 - chance) / (_VALUES - 1), blocks)
        return bool(_expected_log(chance, blocks) + others > least_mean)

    return bits_of(solve_chance(is_too_low, 1 / _VALUES)) / _BLOCK_BITS


def _expected_log(chance: float, blocks: int) -> float:
    """Return the standard's G: what a value of this chance adds to the mean log of the distances.

    Its double sum is taken here by distance, each with the number of blocks that can have it.
    """
    distances = np.arange(1.0, min(blocks, _NEGLIGIBLE_NATS / chance) + 1)
    after_itself = chance * (blocks - np.maximum(distances, _DICTIONARY_BLOCKS))
    as_first = distances > _DICTIONARY_BLOCKS
    absent = np.exp((distances - 1) * math.log1p(-chance))
    total = (np.log2(distances) * absent * (after_itself + as_first)).sum()
    return float(chance * total / (blocks - _DICTIONARY_BLOCKS))


@kernel
def _measure_distances(
    bits: Bytes, last_seen: NDArray[np.int64], distances: NDArray[np.float64]
) -> None:
    for block in range(len(distances)):
        value = 0
        for place in range(_BLOCK_BITS):
            value = 2 * value + bits[np.uint64(_BLOCK_BITS * block + place)]
        distances[block] = block + 1 - last_seen[value]
        last_seen[value] = block + 1
