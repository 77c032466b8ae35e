"""How the scanning kernel reads one word or number."""

import numpy as np

from rngwatch.formats.text.scan_state import (
    DIGITS,
    FINE,
    FULL_WORDS,
    INCOMPLETE,
    LED_BY_ONE,
    LED_BY_ZERO,
    LINE,
    MAX_DIGITS,
    NEWLINE,
    OTHER_TEXT,
    PIECE,
    SEPARATOR,
    SHORT_WORD,
    SHORT_WORDS,
    TOO_SHORT,
    WRONG_LENGTH,
    ZEROS,
    ZEROS_OMITTED,
    ZEROS_UNKNOWN,
    Ints,
    Rules,
)
from rngwatch.support.jit import Bytes, inline

_U = np.uint64


@inline
def restores_zeros(zeros: int, led_by_zero: int, led_by_one: int) -> bool:
    """Whether a short word has had its leading zeros omitted, and has not lost a character.

    A device that prints them starts as many full words with 0 as with 1; one that omits them
    starts none with 0. Comparing counts keeps one stray line from deciding it.
    """
    return zeros == ZEROS_OMITTED or (zeros == ZEROS_UNKNOWN and 4 * led_by_zero <= led_by_one)


@inline
def _is_last(text: Bytes, at: int, classes: Bytes, ended: int) -> int:
    """Return FINE if the input or the message ends with this line."""
    if ended == 2:
        return FINE if classes[text[at]] == NEWLINE or at + 2 >= text.size else WRONG_LENGTH
    for ahead in range(at, min(at + PIECE, text.size)):
        if not SEPARATOR <= classes[text[ahead]] <= NEWLINE:
            return WRONG_LENGTH
    if at + PIECE <= text.size:
        return WRONG_LENGTH
    return FINE if ended else INCOMPLETE


@inline
def read_digits(
    text: Bytes, at: int, classes: Bytes, prefix: int, out: Bytes, size: int
) -> tuple[int, int, int]:
    """Read one token's digits. Return the verdict so far, where it ends and how many there are."""
    if prefix:
        if at + 2 > text.size:
            return INCOMPLETE, at, 0
        if text[_U(at)] != ord("0") or text[_U(at + 1)] | 0x20 != prefix:
            return OTHER_TEXT, at, 0
        at += 2
    count = 0
    while at < text.size:
        kind = classes[text[_U(at)]]
        if kind >= SEPARATOR:
            return FINE if kind <= NEWLINE and count else OTHER_TEXT, at, count
        if count == MAX_DIGITS:
            return WRONG_LENGTH, at, count
        out[_U(size + count)] = kind
        at, count = at + 1, count + 1
    return INCOMPLETE, at, count


@inline
def _may_pad(count: int, first: int, rules: Rules, state: Ints) -> bool:
    if not restores_zeros(rules[ZEROS], state[LED_BY_ZERO], state[LED_BY_ONE]):
        return False
    if rules[ZEROS] == ZEROS_OMITTED or (count == 1 and first == 0):
        return True
    # Readings that never come down to a leading 1 do not jump to a leading 0 either.
    reaches_zero = state[LED_BY_ONE] > 0 or state[FULL_WORDS] < 512
    # Omitted zeros are about as common as leading 1s. Until many words have shown that none is
    # printed, far more short words than that are taken for lost characters.
    as_common = state[SHORT_WORDS] < 24 + 2 * state[LED_BY_ONE]
    settled = state[FULL_WORDS] >= 512 or state[LINE] >= 4096
    plausible = rules[DIGITS] <= SHORT_WORD or rules[DIGITS] - count <= 8
    return first != 0 and reaches_zero and (as_common or settled) and plausible


@inline
def _pad(count: int, digits: int, out: Bytes, size: int) -> None:
    for place in range(digits - 1, -1, -1):
        source = place - (digits - count)
        out[_U(size + place)] = out[_U(size + source)] if source >= 0 else 0


@inline
def fit_word(
    text: Bytes,
    at: int,
    classes: Bytes,
    count: int,
    rules: Rules,
    state: Ints,
    ended: int,
    out: Bytes,
    size: int,
) -> tuple[int, int]:
    """Judge a word of another length: it lacks leading zeros, ends wrapped text, or is damaged."""
    digits = rules[DIGITS]
    if count < digits and _may_pad(count, out[_U(size)], rules, state):
        _pad(count, digits, out, size)
        return FINE, size + digits
    if digits > SHORT_WORD and (digits % 2 or count % 2 == 0):
        verdict = _is_last(text, at, classes, ended)
        if verdict != WRONG_LENGTH:
            return verdict, size + count
    return TOO_SHORT if count < digits <= 2 * count else WRONG_LENGTH, size
