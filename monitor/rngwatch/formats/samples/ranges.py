"""Numbers of a stated range as bits: whole ones without bias, and fractions by scaling.

Whole numbers go through a pool, which holds a number that is uniform below the pool's size:

1. A number x below N joins as the top digit. If x is uniform and independent of the pool, then
   x·size + pool is uniform below N·size.
2. That range is cut into 2ᵇ equal parts and a small rest. In the rest, the place there is the new
   pool. Otherwise the part's index is given out as b bits, and the place within it is the new pool.
   Index and place are uniform and independent, so the pool says nothing of any bit given out.
3. After one pattern of bits has been given out, the pool is emptied. That depends only on those
   bits, so it changes no chance.

So each output is uniform whatever came before it, and its length is fixed before its value. The
top digit decides the index, so a die's bias stays in the bits, which a change of base would hide.
Step 3 makes numbers that come again give the same bits again.
"""

import numpy as np
from numpy.typing import NDArray

from rngwatch.config.formats import Range
from rngwatch.formats.samples.packing import SPARE, SPARE_BITS, push, reversed_bits
from rngwatch.formats.samples.shape import Values, WordShape
from rngwatch.support.jit import Bytes, kernel

_POOL_BITS = 8  # Less than one cut in 2⁸ then falls in the rest.
_EMPTYING = 0b10110100  # the first bits of the last eight outputs
_ROUNDING = 2.0**-50  # the most that reading a fraction may be off by, relative to the bounds
_U = np.uint64


class RangePacker:
    """Packs the numbers that lie within the bounds."""

    def __init__(self, shape: WordShape, bounds: Range) -> None:
        self._shape, self._bounds = shape, bounds
        self._levels = 2**shape.sample_bits if shape.scales else int(bounds.high - bounds.low) + 1
        self._slack = _ROUNDING * max(map(abs, bounds))
        self.restart()

    def restart(self) -> None:
        self._pool = np.array([0, 1, 0], np.uint64)

    def fits(self, values: Values) -> NDArray[np.bool_]:
        low, high = self._bounds
        if self._shape.scales:
            return (values >= low - self._slack) & (values <= high + self._slack)
        inside: NDArray[np.bool_] = (values >= low) & (values <= high)
        return inside & (values == np.floor(values)) if values.dtype.kind == "f" else inside

    def pack(self, values: Values, state: NDArray[np.uint64]) -> memoryview:
        """Return the whole bytes. The spare bits are in `state`."""
        levels, digits = self._levels, self._digits(values)
        bits = (levels - 1).bit_length()
        out = np.empty(digits.size * bits // 8 + 16, np.uint8)
        if levels == 2**bits:
            return out[: _pack_even(digits, bits, self._shape.reverse_bits, state, out)].data
        pool_bits = max(0, min(_POOL_BITS, 63 - bits))
        return out[: _pack_uneven(digits, _U(levels), pool_bits, self._pool, state, out)].data

    def _digits(self, values: Values) -> NDArray[np.uint64]:
        low, high = self._bounds
        if self._shape.scales:
            shares = (values.astype(np.float64) - low + self._slack) / (high - low)
            scaled: Values = np.clip(shares * self._levels, 0, self._levels - 1)
            return scaled.astype(np.uint64)
        whole = values.astype(np.int64) if low < 0 else values
        return whole.astype(np.uint64) - _U(int(low) % 2**64)


@kernel
def _pack_even(
    digits: NDArray[np.uint64], bits: int, reverse: bool, state: NDArray[np.uint64], out: Bytes
) -> int:
    spare, held, size = state[SPARE], int(np.int64(state[SPARE_BITS])), 0
    for digit in digits:
        sample = reversed_bits(digit, bits) if reverse else digit
        spare, held, size = push(sample, bits, spare, held, out, size)
    state[SPARE], state[SPARE_BITS] = spare, held
    return size


@kernel
def _pack_uneven(
    digits: NDArray[np.uint64],
    levels: np.uint64,
    pool_bits: int,
    kept: NDArray[np.uint64],
    state: NDArray[np.uint64],
    out: Bytes,
) -> int:
    spare, held, size = state[SPARE], int(np.int64(state[SPARE_BITS])), 0
    pool, pool_size, recent = kept[0], kept[1], kept[2]
    for digit in digits:
        # Mirrored, or a die that is stuck at its top would always fall in the rest.
        pool, pool_size = (digit + _U(1)) * pool_size - _U(1) - pool, levels * pool_size
        while pool_size >> _U(pool_bits + 1):
            bits, part = 0, pool_size
            while part >> _U(pool_bits + 1):
                bits, part = bits + 1, part >> _U(1)
            cut = part << _U(bits)
            if pool >= cut:
                pool, pool_size = pool - cut, pool_size - cut
                continue
            index = pool // part
            spare, held, size = push(index, bits, spare, held, out, size)
            pool, pool_size = pool - index * part, part
            recent = (recent << _U(1) | index >> _U(bits - 1)) & _U(0xFF)
            if recent == _EMPTYING:
                pool, pool_size = _U(0), _U(1)
    kept[0], kept[1], kept[2] = pool, pool_size, recent
    state[SPARE], state[SPARE_BITS] = spare, held
    return size
