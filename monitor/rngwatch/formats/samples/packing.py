"""The kernels that pack words and digits into bytes."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import Bytes, inline, kernel

# So many equal words that are all too wide are a stuck generator, not a mistaken width.
STUCK_WORDS = 16
# Places in `state`.
SPARE, SPARE_BITS, WIDE_WORD, WIDE_RUN, REFUSED, FIRST_REFUSED = range(6)
_U = np.uint64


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
def reversed_bits(word: np.uint64, bits: int) -> np.uint64:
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
def push(
    value: np.uint64, bits: int, spare: np.uint64, held: int, out: Bytes, size: int
) -> tuple[np.uint64, int, int]:
    """Append a value to the spare bits, and move whole bytes out."""
    while held + bits >= 8:
        bits -= 8 - held
        out[_U(size)] = spare << _U(8 - held) | value >> _U(bits) & _U(0xFF >> held)
        spare, held, size = _U(0), 0, size + 1
    return spare << _U(bits) | value & _U((1 << bits) - 1), held + bits, size


@inline
def refuse_run(state: NDArray[np.uint64], words_before: int) -> None:
    if 0 < state[WIDE_RUN] < STUCK_WORDS:
        state[REFUSED] += state[WIDE_RUN]
        if not state[FIRST_REFUSED]:
            state[FIRST_REFUSED] = _U(words_before + 1) - state[WIDE_RUN]
    state[WIDE_RUN] = 0


@kernel
def pack_words(
    units: Bytes,
    sizes: tuple[int, int, int, int],
    options: tuple[bool, bool, bool, bool],
    words_before: int,
    state: NDArray[np.uint64],
    out: Bytes,
) -> int:
    unit_bits, count, bits, shift = sizes
    swap, reverse, mask, offset = options
    sign = _U(offset) << _U(bits - 1)
    largest = ~_U(0) >> _U(64 - bits)
    spare, held, size = state[SPARE], int(np.int64(state[SPARE_BITS])), 0
    in_run = state[WIDE_RUN] > 0
    for index in range(units.size // count):
        word = _word(units, index, unit_bits, count, swap) >> _U(shift) ^ sign
        copies = 1
        if in_run and word != state[WIDE_WORD]:
            refuse_run(state, words_before + index)
            in_run = False
        if word > largest and not mask:
            in_run, state[WIDE_WORD] = True, word
            state[WIDE_RUN] += _U(1)
            if state[WIDE_RUN] <= STUCK_WORDS:
                copies = STUCK_WORDS if state[WIDE_RUN] == STUCK_WORDS else 0
        sample = reversed_bits(word, bits) if reverse else word & largest
        for _ in range(copies):
            spare, held, size = push(sample, bits, spare, held, out, size)
    state[SPARE], state[SPARE_BITS] = spare, held
    return size


@kernel
def unpack_words(
    units: Bytes, unit_bits: int, count: int, swap: bool, words: NDArray[np.uint64]
) -> None:
    for index in range(words.size):
        words[index] = _word(units, index, unit_bits, count, swap)


@kernel
def pack_digits(units: Bytes, unit_bits: int, state: NDArray[np.uint64], out: Bytes) -> int:
    """Pack bits or hex digits as they come: the common case, in loops that vectorise."""
    spare, held = state[SPARE], int(np.int64(state[SPARE_BITS]))
    size = at = 0
    while at < units.size:
        whole = 0 if held else (units.size - at) * unit_bits // 8
        if not whole:
            spare, held, size = push(_U(units[at]), unit_bits, spare, held, out, size)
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
    state[SPARE], state[SPARE_BITS] = spare, held
    return size


@kernel
def stays_narrow(units: Bytes, unit_bits: int, count: int, seen: NDArray[np.uint64]) -> bool:
    """Whether no word has its top bit set. Updates the OR and the AND of the words."""
    ever, always = seen[0], seen[1]
    for index in range(units.size // count):
        word = _word(units, index, unit_bits, count, False)
        if word >> _U(unit_bits * count - 1):
            return False
        ever, always = ever | word, always & word
    seen[0], seen[1] = ever, always
    return True
