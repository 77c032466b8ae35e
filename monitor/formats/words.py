"""Digits or bytes in, packed samples out.

Every reader yields units, one to a byte: bits, hex digits or whole bytes. A group of units is a
word, and a word holds one sample in its low bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.formats.borrow import borrow
from monitor.formats.tally import Reason, Tally
from monitor.jit import Bytes, as_bytes, inline, kernel

Packed = bytes | memoryview

# So many equal words that are all too wide are a stuck generator, not a mistaken width.
_STUCK_WORDS = 16
_WORDS_TO_DOUBT = 32
_SPARE, _SPARE_BITS, _WIDE_WORD, _WIDE_RUN, _REFUSED, _FIRST_REFUSED = range(6)
_U = np.uint64


def join(parts: Sequence[Packed]) -> Packed:
    """Without a copy if there is only one."""
    return parts[0] if len(parts) == 1 else b"".join(parts)


@dataclass(frozen=True)
class WordShape:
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

    def __init__(self, shape: WordShape, tally: Tally, spare: tuple[int, int] = (0, 0)) -> None:
        self.shape = shape
        self.held = b""
        self.words = 0
        self._tally = tally
        self._state = np.zeros(6, _U)
        self._state[:2] = spare[0] >> 8 - spare[1], spare[1]
        self._plain = (
            shape.sample_bits == shape.word_bits
            and not (shape.swap_bytes or shape.reverse_bits)
            and spare[1] % shape.unit_bits == 0
        )
        self._narrow = shape.width_assumed
        self._seen = np.array([0, 2**64 - 1], _U)  # the OR and the AND of the words

    def pack(self, units: Packed) -> Packed:
        shape = self.shape
        if shape.units > 1:
            units = self.held + units if self.held else units
            whole = len(units) - len(units) % shape.units
            units, self.held = memoryview(units)[:whole], bytes(units[whole:])
        if not units:
            return b""
        self.words += len(units) // shape.units
        if self._narrow:
            self._narrow = _stays_narrow(as_bytes(units), shape.unit_bits, shape.units, self._seen)
        if self._plain:
            return self._pack_digits(units, shape.unit_bits)
        if self._are_digits(units):
            return self._pack_digits(units, shape.sample_bits)
        out = np.empty(len(units) * shape.unit_bits // 8 + 8 * _STUCK_WORDS + 8, np.uint8)
        size = _pack_words(
            as_bytes(units),
            (shape.unit_bits, shape.units, shape.sample_bits),
            (shape.swap_bytes, shape.reverse_bits, shape.mask),
            self.words - len(units) // shape.units,
            self._state,
            out,
        )
        self._count_refused()
        return out[:size].data

    def end_word(self) -> None:
        """What follows starts a new word."""
        self.held = b""

    def finish(self) -> Packed:
        """Digits that fill no last word are bits all the same, unless samples were declared."""
        _refuse_run.py_func(self._state, self.words)  # type: ignore[attr-defined]
        self._count_refused()
        held, self.held = self.held, b""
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
        if self._narrow and self.words >= _WORDS_TO_DOUBT and ever != always:
            return ever.bit_length()
        return None

    def _are_digits(self, units: Packed) -> bool:
        """Whether these are many 1-bit or 4-bit samples, one a byte, that all fit."""
        bits = self.shape.sample_bits
        simple = self.shape.units == 1 and bits in (1, 4) and not self.shape.reverse_bits
        aligned = not self._state[_WIDE_RUN] and self.spare[1] % bits == 0
        return simple and len(units) > 1024 and aligned and not as_bytes(units).max() >> bits

    def _pack_digits(self, units: Packed, bits: int) -> Packed:
        if not units or bits == 8:
            return units
        out = np.empty(len(units) * bits // 8 + 1, np.uint8)
        return out[: _pack_digits(as_bytes(units), bits, self._state, out)].data

    def _count_refused(self) -> None:
        if refused := int(self._state[_REFUSED]):
            self._tally.count(Reason.TOO_WIDE, refused)
            if self._tally.unit == "sample":
                self._tally.good -= refused
                self._tally.note(int(self._state[_FIRST_REFUSED]), Reason.TOO_WIDE)
            self._state[_REFUSED] = 0


@inline
def _word(units: Bytes, index: int, unit_bits: int, count: int, swap: bool) -> np.uint64:
    word = _U(0)
    for place in range(count):
        word = word << _U(unit_bits) | _U(units[_U(index * count + place)])
    if not swap:
        return word
    swapped = _U(0)
    for _ in range(count * unit_bits // 8):
        swapped = swapped << _U(8) | word & _U(0xFF)
        word >>= _U(8)
    return swapped


@inline
def _reversed(word: np.uint64, bits: int) -> np.uint64:
    for shift, pattern in (
        (1, 0x5555555555555555),
        (2, 0x3333333333333333),
        (4, 0x0F0F0F0F0F0F0F0F),
        (8, 0x00FF00FF00FF00FF),
        (16, 0x0000FFFF0000FFFF),
        (32, 0x00000000FFFFFFFF),
    ):
        word = (word & _U(pattern)) << _U(shift) | word >> _U(shift) & _U(pattern)
    return word >> _U(64 - bits)


@inline
def _push(
    value: np.uint64, bits: int, spare: np.uint64, held: int, out: Bytes, size: int
) -> tuple[np.uint64, int, int]:
    """Append a value to the spare bits, and move whole bytes out."""
    while held + bits >= 8:
        bits -= 8 - held
        out[_U(size)] = spare << _U(8 - held) | value >> _U(bits) & _U(0xFF >> held)
        spare, held, size = _U(0), 0, size + 1
    return spare << _U(bits) | value & _U((1 << bits) - 1), held + bits, size


@inline
def _refuse_run(state: NDArray[np.uint64], words_before: int) -> None:
    if 0 < state[_WIDE_RUN] < _STUCK_WORDS:
        state[_REFUSED] += state[_WIDE_RUN]
        if not state[_FIRST_REFUSED]:
            state[_FIRST_REFUSED] = _U(words_before + 1) - state[_WIDE_RUN]
    state[_WIDE_RUN] = 0


@kernel
def _pack_words(
    units: Bytes,
    sizes: tuple[int, int, int],
    options: tuple[bool, bool, bool],
    words_before: int,
    state: NDArray[np.uint64],
    out: Bytes,
) -> int:
    unit_bits, count, bits = sizes
    swap, reverse, mask = options
    units, state, out = borrow(units), borrow(state), borrow(out)
    largest = ~_U(0) >> _U(64 - bits)
    spare, held, size = state[_SPARE], int(np.int64(state[_SPARE_BITS])), 0
    in_run = state[_WIDE_RUN] > 0
    for index in range(units.size // count):
        word = _word(units, index, unit_bits, count, swap)
        copies = 1
        if in_run and word != state[_WIDE_WORD]:
            _refuse_run(state, words_before + index)
            in_run = False
        if word > largest and not mask:
            in_run, state[_WIDE_WORD] = True, word
            state[_WIDE_RUN] += _U(1)
            if state[_WIDE_RUN] <= _STUCK_WORDS:
                copies = _STUCK_WORDS if state[_WIDE_RUN] == _STUCK_WORDS else 0
        sample = _reversed(word, bits) if reverse else word & largest
        for _ in range(copies):
            spare, held, size = _push(sample, bits, spare, held, out, size)
    state[_SPARE], state[_SPARE_BITS] = spare, held
    return size


@kernel
def _pack_digits(units: Bytes, unit_bits: int, state: NDArray[np.uint64], out: Bytes) -> int:
    """The common case, bits or hex digits as they come, in loops that vectorise."""
    spare, held = state[_SPARE], int(np.int64(state[_SPARE_BITS]))
    size = at = 0
    while at < units.size:
        whole = 0 if held else (units.size - at) * unit_bits // 8
        if not whole:
            spare, held, size = _push(_U(units[at]), unit_bits, spare, held, out, size)
            at += 1
            continue
        source, target = units[at:], out[size:]
        if unit_bits == 4:
            for i in range(whole):
                target[i] = source[2 * i] << 4 | source[2 * i + 1]
        else:
            for i in range(whole):
                byte = 0
                for place in range(8):
                    byte |= source[8 * i + place] << 7 - place
                target[i] = byte
        at, size = at + whole * 8 // unit_bits, size + whole
    state[_SPARE], state[_SPARE_BITS] = spare, held
    return size


@kernel
def _stays_narrow(units: Bytes, unit_bits: int, count: int, seen: NDArray[np.uint64]) -> bool:
    """Whether no word has its top bit set. Updates the OR and the AND of the words."""
    ever, always = seen[0], seen[1]
    for index in range(units.size // count):
        word = _word(units, index, unit_bits, count, False)
        if word >> _U(unit_bits * count - 1):
            return False
        ever, always = ever | word, always & word
    seen[0], seen[1] = ever, always
    return True
