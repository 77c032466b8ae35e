"""Kostevich and Shilkin's CTW predictor: growing, over a sliding window, or trained and frozen."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.ctw.grams import Grams, Packed
from rngwatch.analysis.ctw.nodes import empty_nodes
from rngwatch.analysis.ctw.walk import guess_bits
from rngwatch.analysis.ctw.weighting import frozen_table
from rngwatch.config.analysis import MAX_DEPTH, MAX_WINDOW
from rngwatch.config.fields import SettingError, require_range
from rngwatch.support.errors import UserError
from rngwatch.support.jit import Bytes, as_bytes


class ContextTree:
    """A predictor that guesses each bit from the `depth` bits before it, and then learns it.

    With a `window`, it knows only that many of the latest bits, each with its context. A tie
    predicts 0. The context starts as zeros. Bits are packed with the first in the top place, and
    the guesses do not depend on how they are divided between calls.

    >>> tree = ContextTree(depth=3)
    >>> tree.pass_over(bytes([0b110_00000]), bits=3)
    >>> _ = tree.hits(bytes([0b0100110_0]), bits=7)
    >>> round(2048 * 2**-tree.code_length, 9)
    7.0
    """

    def __init__(self, depth: int, window: int | None = None) -> None:
        self.depth = depth = _whole("depth", depth, 0, MAX_DEPTH)
        window = 0 if window is None else _whole("window", window, 1, MAX_WINDOW)
        self.guessed = 0
        self.code_length = 0.0  # −log₂ of the chance that it gave to the bits it has guessed
        self._nodes = empty_nodes(depth)
        self._window = np.zeros(window, np.uint32)
        self._context = 0

    def __repr__(self) -> str:
        window = len(self._window) or None
        return f"<ContextTree depth={self.depth} window={window}: guessed {self.guessed:,} bits>"

    def hits(self, packed: Packed, bits: int | None = None) -> Bytes:
        """Return packed bits, 1 where the guess was right. `bits` stops short of the end."""
        data, bits = _checked(packed, bits)
        hits = np.zeros((bits + 7) // 8, np.uint8)
        self._context, length = guess_bits(
            self._nodes, self._window, self._context, self.guessed, data, bits, hits
        )
        self.guessed += bits
        self.code_length += length
        return hits

    def pass_over(self, packed: Packed, bits: int | None = None) -> None:
        """Take bits as context only, in constant time. The window carries on where it was."""
        data, bits = _checked(packed, bits)
        first = max(bits - self.depth, 0)
        tail = int.from_bytes(data[first // 8 : (bits + 7) // 8].tobytes()) >> (-bits % 8)
        for age in reversed(range(bits - first)):
            self._context = (self._context | (tail >> age & 1) << self.depth) >> 1

    def grams(self) -> Grams:
        """Return what the tree now knows: how often each bit followed each context."""
        leaves = self._nodes[1 << self.depth :, :2].astype(np.int64)
        # The heap has the newest bit of a context in the top place, and grams in the lowest.
        axes = (*reversed(range(self.depth)), self.depth)
        return leaves.reshape((2,) * (self.depth + 1)).transpose(axes).reshape(-1, 2)

    def freeze(self) -> NDArray[np.float64]:
        """Return P(1 | the last `depth` bits, the newest in the lowest place) as it stands."""
        return frozen_table(self.grams())


def _whole(key: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, int | np.integer):
        raise SettingError(key, f"expected a whole number, not {value!r}")
    require_range(key, int(value), low, high)
    return int(value)


def _checked(packed: Packed, bits: int | None) -> tuple[Bytes, int]:
    """Return the bytes and the number of bits. Kernels check no index, so this must."""
    values = as_bytes(packed) if isinstance(packed, bytes) else np.asarray(packed)
    if values.dtype != np.uint8 or values.ndim != 1:
        raise UserError(
            "a context tree takes packed bits, as bytes or a flat array of uint8;"
            " numpy.packbits packs an array of 0s and 1s"
        )
    bits = 8 * len(values) if bits is None else bits
    if not (isinstance(bits, int | np.integer) and 0 <= bits <= 8 * len(values)):
        raise UserError(f"{len(values)} bytes do not hold {bits!r} bits")
    return as_bytes(np.ascontiguousarray(values)), int(bits)
