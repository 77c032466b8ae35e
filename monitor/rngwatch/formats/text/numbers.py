"""How the scanning kernel reads one decimal number: `169`, `-5`, `169.0` or `1.8e-04`."""

import numpy as np

from rngwatch.formats.text.scan_state import (
    BAD_NUMBER,
    FINE,
    FLOATS,
    INCOMPLETE,
    MASK,
    MAX_DIGITS,
    NEWLINE,
    NUMBER_BITS,
    OTHER_TEXT,
    SEPARATOR,
    SIGNED,
    TOO_WIDE,
    WRONG_LENGTH,
    Rules,
)
from rngwatch.support.jit import Bytes, inline

_U = np.uint64
_MINUS, _PLUS, _POINT, _E = b"-+.e"
_NAN, _INF = int.from_bytes(b"nan"), int.from_bytes(b"inf")
_SAFE_DIGITS = 19  # that always fit in 64 bits
_POWERS = 10.0 ** np.arange(309)


@inline
def _overflows(value: np.uint64, digit: int) -> bool:
    return bool(value > _U(0x1999999999999999) - _U(digit > 5))


@inline
def _read_fraction(
    text: Bytes, at: int, stop: int, classes: Bytes, value: np.uint64, power: int
) -> tuple[int, np.uint64, int]:
    """Append the digits after a point, as far as they fit."""
    while at < stop and classes[text[_U(at)]] < 10:
        if not _overflows(value, 9):
            value, power = value * _U(10) + _U(classes[text[_U(at)]]), power - 1
        at += 1
    return at, value, power


@inline
def _read_exponent(text: Bytes, at: int, classes: Bytes) -> tuple[int, int]:
    """Return where the exponent after the `e` at this place ends, and its value."""
    end, exponent = at + 1, 0
    negative = end < text.size and text[_U(end)] == _MINUS
    end += negative or (end < text.size and text[_U(end)] == _PLUS)
    start = end
    while end < min(text.size, start + 3) and classes[text[_U(end)]] < 10:
        exponent, end = 10 * exponent + classes[text[_U(end)]], end + 1
    return at if end == start < text.size else end, -exponent if negative else exponent


@inline
def _not_a_number(text: Bytes, at: int, classes: Bytes) -> tuple[int, int]:
    """Judge a token without digits: `nan` and `inf` stand for data, and other words do not."""
    word = 0
    for place in range(at, min(at + 4, text.size)):
        if SEPARATOR <= classes[text[_U(place)]] <= NEWLINE:
            return BAD_NUMBER if word in (_NAN, _INF) else OTHER_TEXT, place
        word = word << 8 | text[_U(place)] | 0x20
    return OTHER_TEXT if at + 4 <= text.size else INCOMPLETE, at


@inline
def _read_unsigned(text: Bytes, at: int, classes: Bytes) -> tuple[int, int, np.uint64, int]:
    """Return the verdict, the number's end, its digits, and the power of ten that scales them."""
    start, stop = at, min(text.size, at + MAX_DIGITS + 1)
    value, power = _U(0), 0
    while at < stop and classes[text[_U(at)]] < 10:
        digit = classes[text[_U(at)]]
        if at - start >= _SAFE_DIGITS and (power or _overflows(value, digit)):
            power += 1
        else:
            value = value * _U(10) + _U(digit)
        at += 1
    digits = at - start
    if at < stop and classes[text[_U(at)]] > NEWLINE:
        if text[_U(at)] == _POINT:
            end, value, power = _read_fraction(text, at + 1, stop, classes, value, power)
            at, digits = end, digits + end - at - 1
        if digits and at < stop and text[_U(at)] | 0x20 == _E:
            at, exponent = _read_exponent(text, at, classes)
            power += exponent
    if at - start > MAX_DIGITS:
        return WRONG_LENGTH, at, value, power
    if at == text.size:
        return INCOMPLETE, at, value, power
    if not digits:
        verdict, at = _not_a_number(text, start, classes)
        return verdict, at, value, power
    return FINE if classes[text[_U(at)]] <= NEWLINE else OTHER_TEXT, at, value, power


@inline
def _whole(value: np.uint64, power: int) -> tuple[int, np.uint64]:
    for _ in range(-power):
        if value % _U(10):
            return BAD_NUMBER, value
        value //= _U(10)
    for _ in range(power):
        if _overflows(value, 0):
            return TOO_WIDE, value
        value *= _U(10)
    return FINE, value


@inline
def _as_float(value: np.uint64, power: int, negative: bool) -> np.uint64:
    scale = _POWERS[min(abs(power), _POWERS.size - 1)]
    number = value / scale if power < 0 else value * scale
    return np.float64(-number if negative else number).view(np.uint64)


@inline
def read_number(
    text: Bytes, at: int, classes: Bytes, rules: Rules, out: Bytes, size: int
) -> tuple[int, int, int]:
    """Write a number's bytes, in two's complement or as a float. Return the verdict and ends."""
    bits = rules[NUMBER_BITS]
    negative = rules[SIGNED] != 0 and text[_U(at)] == _MINUS
    at += negative or text[_U(at)] == _PLUS
    verdict, at, value, power = _read_unsigned(text, at, classes)
    if verdict == FINE and power and not rules[FLOATS]:
        verdict, value = _whole(value, power)
    if verdict != FINE:
        return verdict, at, size
    if rules[FLOATS]:
        value = _as_float(value, power, negative)
    else:
        largest = ~_U(0) >> _U(64 - bits)
        limit = (largest >> _U(1)) + _U(negative) if rules[SIGNED] else largest
        if value > limit and not rules[MASK]:
            return TOO_WIDE, at, size
        value = (_U(0) - value if negative else value) & largest
    for shift in range((bits - 1) // 8 * 8, -1, -8):
        out[_U(size)] = value >> _U(shift)
        size += 1
    return FINE, at, size
