"""Digits or bytes in, packed samples out.

Every reader yields units, one to a byte: bits, hex digits or whole bytes. A group of units is a
word, and a word holds one sample in its low bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.samples.packing import (
    FIRST_REFUSED,
    REFUSED,
    STUCK_WORDS,
    WIDE_RUN,
    pack_digits,
    pack_words,
    refuse_run,
    stays_narrow,
)
from rngwatch.support.jit import as_bytes

Packed = bytes | memoryview

_WORDS_TO_DOUBT = 32


def join(parts: Sequence[Packed]) -> Packed:
    """Return the parts as one, without a copy if there is only one."""
    return parts[0] if len(parts) == 1 else b"".join(parts)


@dataclass(frozen=True)
class WordShape:
    """How units group into words, and where the sample lies in a word."""

    unit_bits: int
    units: int
    sample_bits: int
    swap_bytes: bool = False
    reverse_bits: bool = False
    mask: bool = False
    width_assumed: bool = False

    @property
    def word_bits(self) -> int:
        return self.unit_bits * self.units


class Packer:
    """Packs whole samples back to back, first bit in the top place."""

    def __init__(
        self, shape: WordShape, counts: DecodeCounts, spare: tuple[int, int], counts_samples: bool
    ) -> None:
        self.shape = shape
        self._held = b""
        self._words = 0
        self._counts = counts
        self._counts_samples = counts_samples  # and not lines, which only a reader can place
        self._state = np.zeros(6, np.uint64)
        self._state[:2] = spare[0] >> 8 - spare[1], spare[1]
        self._plain = (
            shape.sample_bits == shape.word_bits
            and not (shape.swap_bytes or shape.reverse_bits)
            and spare[1] % shape.unit_bits == 0
        )
        self._narrow = shape.width_assumed
        self._seen = np.array([0, 2**64 - 1], np.uint64)  # the OR and the AND of the words

    def pack(self, units: Packed) -> Packed:
        shape = self.shape
        if shape.units > 1:
            units = self._held + units if self._held else units
            whole = len(units) - len(units) % shape.units
            units, self._held = memoryview(units)[:whole], bytes(units[whole:])
        if not units:
            return b""
        self._words += len(units) // shape.units
        if self._narrow:
            self._narrow = stays_narrow(as_bytes(units), shape.unit_bits, shape.units, self._seen)
        if self._plain:
            return self._pack_digits(units, shape.unit_bits)
        if self._are_digits(units):
            return self._pack_digits(units, shape.sample_bits)
        out = np.empty(len(units) * shape.unit_bits // 8 + 8 * STUCK_WORDS + 8, np.uint8)
        size = pack_words(
            as_bytes(units),
            (shape.unit_bits, shape.units, shape.sample_bits),
            (shape.swap_bytes, shape.reverse_bits, shape.mask),
            self._words - len(units) // shape.units,
            self._state,
            out,
        )
        self._count_refused()
        return out[:size].data

    def end_word(self) -> None:
        """Drop an unfinished word, so that what follows starts a new one."""
        self._held = b""

    def finish(self) -> Packed:
        """Return the digits that fill no last word as bits, unless samples were declared."""
        refuse_run.py_func(self._state, self._words)  # type: ignore[attr-defined]
        self._count_refused()
        held, self._held = self._held, b""
        loose = self._plain and self.shape.width_assumed
        return self._pack_digits(held, self.shape.unit_bits) if loose else b""

    @property
    def spare(self) -> tuple[int, int]:
        """The 0 to 7 bits that fill no byte yet, in the top places of one, and their number."""
        spare, bits = map(int, self._state[:2])
        return (spare << 8 - bits) & 0xFF, bits

    @property
    def used_bits(self) -> int | None:
        """How many low bits the words use, if the width was assumed and they never fill it."""
        ever, always = map(int, self._seen)
        if self._narrow and self._words >= _WORDS_TO_DOUBT and ever != always:
            return ever.bit_length()
        return None

    def _are_digits(self, units: Packed) -> bool:
        """Whether these are many 1-bit or 4-bit samples, one a byte, that all fit."""
        bits = self.shape.sample_bits
        simple = self.shape.units == 1 and bits in (1, 4) and not self.shape.reverse_bits
        aligned = not self._state[WIDE_RUN] and self.spare[1] % bits == 0
        return simple and len(units) > 1024 and aligned and not as_bytes(units).max() >> bits

    def _pack_digits(self, units: Packed, bits: int) -> Packed:
        if not units or bits == 8:
            return units
        out = np.empty(len(units) * bits // 8 + 1, np.uint8)
        return out[: pack_digits(as_bytes(units), bits, self._state, out)].data

    def _count_refused(self) -> None:
        if refused := int(self._state[REFUSED]):
            self._counts.count(SkipReason.TOO_WIDE, refused)
            if self._counts_samples:
                self._counts.good -= refused
                self._counts.note(int(self._state[FIRST_REFUSED]), SkipReason.TOO_WIDE)
            self._state[REFUSED] = 0
