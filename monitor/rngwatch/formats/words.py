"""Digits or bytes in, packed samples out."""

from collections.abc import Sequence

import numpy as np

from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.samples.doubts import watch_for
from rngwatch.formats.samples.packing import (
    FIRST_REFUSED,
    REFUSED,
    STUCK_WORDS,
    WIDE_RUN,
    pack_digits,
    pack_words,
    refuse_run,
)
from rngwatch.formats.samples.ranges import RangePacker
from rngwatch.formats.samples.shape import WordShape
from rngwatch.support.jit import as_bytes

Packed = bytes | memoryview


def join(parts: Sequence[Packed]) -> Packed:
    """Return the parts as one, without a copy if there is only one."""
    return parts[0] if len(parts) == 1 else b"".join(parts)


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
        self._is_whole = (
            shape.sample_bits == shape.word_bits
            and not shape.reverse_bits
            and spare[1] % shape.unit_bits == 0
        )
        self._plain = self._is_whole and not shape.swap_bytes
        self._is_offset = shape.kind == "signed" and shape.shift > 0 and not shape.mask
        self._range = RangePacker(shape, shape.bounds) if shape.bounds else None
        self.watch = watch_for(shape)

    def pack(self, units: Packed) -> Packed:
        shape = self.shape
        if shape.units > 1:
            units = self._held + units if self._held else units
            whole = len(units) - len(units) % shape.units
            units, self._held = memoryview(units)[:whole], bytes(units[whole:])
        if not units:
            return b""
        self._words += len(units) // shape.units
        if self.watch:
            self.watch.add(as_bytes(units))
        if self._range:
            return self._pack_range(self._range, units)
        if self._plain:
            return self._pack_digits(units, shape.unit_bits)
        if self._is_whole and shape.unit_bits == 8 and shape.units in (2, 4, 8):
            return (
                np.frombuffer(units, f"<u{shape.units}").astype(f">u{shape.units}").view("u1").data
            )
        if self._are_digits(units):
            return self._pack_digits(units, shape.sample_bits)
        out = np.empty(len(units) * shape.unit_bits // 8 + 8 * STUCK_WORDS + 8, np.uint8)
        size = pack_words(
            as_bytes(units),
            (shape.unit_bits, shape.units, shape.sample_bits, shape.shift),
            (shape.swap_bytes, shape.reverse_bits, shape.mask, self._is_offset),
            self._words - len(units) // shape.units,
            self._state,
            out,
        )
        self._count_refused()
        return out[:size].data

    def bytes_after(self, words: int) -> int:
        """Return about how many bytes have been given out since so many words."""
        return (self._words - words) * self.shape.sample_bits // 8

    def end_word(self) -> None:
        """Drop an unfinished word, so that what follows starts a new one."""
        self._held = b""
        if self._range:
            self._range.restart()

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

    def _pack_range(self, packer: RangePacker, units: Packed) -> Packed:
        values = self.shape.values(as_bytes(units))
        fits = packer.fits(values)
        if refused := values.size - np.count_nonzero(fits):
            first = self._words - values.size + int(fits.argmin()) + 1
            self._state[REFUSED] = refused
            self._state[FIRST_REFUSED] = self._state[FIRST_REFUSED] or first
            self._count_refused()
            values = values[fits]
        return packer.pack(values, self._state)

    def _are_digits(self, units: Packed) -> bool:
        """Whether these are many 1-bit or 4-bit samples, one a byte, that all fit."""
        bits = self.shape.sample_bits
        moved = self.shape.reverse_bits or self.shape.shift
        simple = self.shape.units == 1 and bits in (1, 4) and not moved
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
