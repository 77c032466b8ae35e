"""Entropy, chi-square, mean and serial correlation of the bytes, equal to ent's."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import Bytes, as_bytes, kernel

# The counts of fewer bytes than this would give too much of the bytes away.
_FEWEST_SAVED = 1024


@dataclass(frozen=True)
class EntFigures:
    """The figures that ent prints. One is None where it is undefined."""

    bytes: int
    entropy: float | None = None  # in bits a byte; a perfect source nears 8
    chi_square: float | None = None  # of the byte counts; with 255 degrees of freedom, about 255
    chi_square_p: float | None = None  # the chance that a perfect source would score higher
    mean: float | None = None  # a perfect source nears 127.5
    serial_correlation: float | None = None  # of each byte with the next, cyclically; ideally 0


class Ent:
    """The sums behind ent's figures, of packed bytes that are fed in any chunking."""

    def __init__(self) -> None:
        self._counts = np.zeros(256, np.int64)
        self._products = 0  # of each byte with the next
        self._first = self._last = 0
        self._started = False

    def feed(self, packed: bytes | bytearray | memoryview) -> None:
        if not packed:
            return
        if not self._started:
            self._first, self._started = packed[0], True
        self._products += self._last * packed[0] + _count(as_bytes(packed), self._counts)
        self._last = packed[-1]

    @property
    def size(self) -> int:
        """The number of bytes fed so far."""
        return int(self._counts.sum())

    def figures(self) -> EntFigures:
        from scipy.special import chdtrc

        if not (size := self.size):
            return EntFigures(0)
        shares = self._counts[self._counts > 0] / size
        squares = sum(count * count for count in self._counts.tolist())
        chi_square = (256 * squares - size * size) / size
        total = self._moment(1)
        spread = size * self._moment(2) - total**2
        return EntFigures(
            size,
            float(shares @ np.log2(1 / shares)),
            chi_square,
            float(chdtrc(255, chi_square)),
            total / size,
            (size * self._cyclic_products - total**2) / spread if spread else None,
        )

    def totals(self) -> dict[str, Any]:
        """Return the sums to save as JSON."""
        if self.size < _FEWEST_SAVED:
            return {"counts": [0] * 256, "products": 0}
        return {"counts": self._counts.tolist(), "products": self._cyclic_products}

    @classmethod
    def from_totals(cls, totals: dict[str, Any]) -> Self:
        """Return a counter that goes on from saved totals.

        For the serial correlation, each stretch is followed by its own first byte.
        """
        ent = cls()
        ent._counts[:], ent._products = totals["counts"], totals["products"]
        return ent

    @property
    def _cyclic_products(self) -> int:
        return self._products + self._last * self._first

    def _moment(self, power: int) -> int:
        # Python's integers, since these sums outgrow 64 bits in a long run.
        return sum(count * value**power for value, count in enumerate(self._counts.tolist()))


@kernel
def _count(data: Bytes, counts: NDArray[np.int64]) -> int:
    for byte in data:
        counts[byte] += 1
    products = 0
    for i in range(data.size - 1):
        products += data[i] * data[i + 1]
    return products
