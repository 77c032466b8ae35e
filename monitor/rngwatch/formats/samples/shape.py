"""How a reader's output stands for samples.

Every reader yields units, one to a byte: bits, hex digits or whole bytes. A group of units is a
word, and a word holds one sample.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rngwatch.config.formats import Range
from rngwatch.formats.samples.packing import unpack_words
from rngwatch.support.jit import Bytes

Values = NDArray[Any]


@dataclass(frozen=True)
class WordShape:
    """How units group into words, and where the sample lies in a word."""

    unit_bits: int
    units: int
    sample_bits: int
    swap_bytes: bool = False
    reverse_bits: bool = False
    mask: bool = False
    shift: int = 0
    bounds: Range | None = None
    scales: bool = False  # the bounds to `sample_bits`; otherwise they are of whole numbers
    kind: Literal["signed", "float"] | None = None
    width_assumed: bool = False
    is_padded: bool = False  # whether the words' top zeros are ours, since none were printed

    @property
    def word_bits(self) -> int:
        return self.unit_bits * self.units

    def values(self, units: Bytes) -> Values:
        """Return the numbers that whole words stand for, after the shift."""
        words = np.empty(units.size // self.units, np.uint64)
        unpack_words(units, self.unit_bits, self.units, self.swap_bytes, words)
        if self.kind == "float":
            floats = words.view(np.float64)
            return np.floor(floats / 2**self.shift) if self.shift else floats
        if self.kind == "signed":
            spare = 64 - self.word_bits
            return (words << spare).view(np.int64) >> spare + self.shift
        return words >> self.shift
