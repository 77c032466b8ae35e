"""The kernel that reads bits, hex and decimal text.

A line is taken or skipped whole, by its shape and never by its values. A long line is cut into
pieces, counted from its start, which are taken or skipped in the same way.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.formats.borrow import borrow
from monitor.formats.tally import FIRST_KEPT, Reason
from monitor.jit import Bytes, inline, kernel

PIECE = 128
MAX_DIGITS = 128  # in a word; a longer token is a run of digits
SHORT_WORD = 16  # digits; a longer word may be a wrapped line, of which the last is shorter
MAX_UNITS_A_PIECE = (PIECE // 2 + 2) * MAX_DIGITS

# Classes of characters. A digit's class is its value.
SEPARATOR, NEWLINE, OTHER, UNPRINTABLE = range(16, 20)

# Places in `rules`. DIGITS is 0 for a run of digits, and NUMBER_BITS is 0 unless it is decimal.
DIGITS, PREFIX, SINGLE, ZEROS, NUMBER_BITS, SIGNED, MASK = range(7)
ZEROS_UNKNOWN, ZEROS_PRINTED, ZEROS_OMITTED = range(3)

# Places in `state`; then a count for each reason; then the first skips, as line and reason.
LINE, MODE, FULL_WORDS, SHORT_WORDS, LED_BY_ZERO, LED_BY_ONE, GOOD, NOTED, SKIPS = range(9)
FIRST = SKIPS + len(Reason)
STATE_SIZE = FIRST + 2 * FIRST_KEPT
# Modes: as usual; in a token whose start is missing; the same, in a line that was skipped.
CLEAN, AFTER_GAP, AFTER_SKIP = range(3)

# How a piece ends, if not with a reason to skip it.
_LINE_END, _PIECE_END, _INCOMPLETE, _FINE = range(-4, 0)
_OTHER_TEXT, _GARBLED = int(Reason.OTHER_TEXT), int(Reason.GARBLED)
_WRONG_LENGTH, _TOO_WIDE = int(Reason.WRONG_LENGTH), int(Reason.TOO_WIDE)
_TOO_SHORT = int(Reason.TOO_SHORT)
_U = np.uint64

Ints = NDArray[np.int64]
Rules = tuple[int, int, int, int, int, int, int]


@inline
def _restores_zeros(zeros: int, led_by_zero: int, led_by_one: int) -> bool:
    """Whether a short word has had its leading zeros omitted, and has not lost a character.

    A device that prints them starts as many full words with 0 as with 1; one that omits them
    starts none with 0. Comparing counts keeps one stray line from deciding it.
    """
    return zeros == ZEROS_OMITTED or (zeros == ZEROS_UNKNOWN and 4 * led_by_zero <= led_by_one)


@inline
def _is_last(text: Bytes, at: int, classes: Bytes, ended: int) -> int:
    """_FINE if the input or the message ends with this line."""
    if ended == 2:
        return _FINE if classes[text[at]] == NEWLINE or at + 2 >= text.size else _WRONG_LENGTH
    for ahead in range(at, min(at + PIECE, text.size)):
        if not SEPARATOR <= classes[text[ahead]] <= NEWLINE:
            return _WRONG_LENGTH
    if at + PIECE <= text.size:
        return _WRONG_LENGTH
    return _FINE if ended else _INCOMPLETE


@inline
def _read_run(text: Bytes, at: int, classes: Bytes, out: Bytes, size: int) -> tuple[int, int, int]:
    """A piece of digits that form no words."""
    stop = at + PIECE
    for place in range(at, min(stop, text.size)):
        kind = classes[text[_U(place)]]
        if kind > SEPARATOR:
            return (_LINE_END, place + 1, size) if kind == NEWLINE else (_OTHER_TEXT, place, size)
        out[_U(size)] = kind
        size += kind < SEPARATOR
    return _PIECE_END if stop <= text.size else _INCOMPLETE, stop, size


@inline
def _read_digits(
    text: Bytes, at: int, classes: Bytes, prefix: int, out: Bytes, size: int
) -> tuple[int, int, int]:
    """One token's digits. Gives the verdict so far, where it ends and how many there are."""
    if prefix:
        if at + 2 > text.size:
            return _INCOMPLETE, at, 0
        if text[_U(at)] != ord("0") or text[_U(at + 1)] | 0x20 != prefix:
            return _OTHER_TEXT, at, 0
        at += 2
    count = 0
    while at < text.size:
        kind = classes[text[_U(at)]]
        if kind >= SEPARATOR:
            return _FINE if kind <= NEWLINE and count else _OTHER_TEXT, at, count
        if count == MAX_DIGITS:
            return _WRONG_LENGTH, at, count
        out[_U(size + count)] = kind
        at, count = at + 1, count + 1
    return _INCOMPLETE, at, count


@inline
def _store_number(
    count: int, negative: bool, rules: Rules, out: Bytes, size: int
) -> tuple[int, int]:
    """Replace a decimal number's digits with its bytes, in two's complement."""
    bits = rules[NUMBER_BITS]
    value, overflow = _U(0), False
    for place in range(size, size + count):
        digit = _U(out[_U(place)])
        overflow |= bool(value > _U(0x1999999999999999) - _U(digit > 5))
        value = value * _U(10) + digit
    largest = ~_U(0) >> _U(64 - bits)
    limit = (largest >> _U(1)) + _U(negative) if rules[SIGNED] else largest
    if overflow or (value > limit and not rules[MASK]):
        return _TOO_WIDE, size
    value = (_U(0) - value if negative else value) & largest
    for shift in range((bits - 1) // 8 * 8, -1, -8):
        out[_U(size)] = value >> _U(shift)
        size += 1
    return _FINE, size


@inline
def _may_pad(count: int, first: int, rules: Rules, state: Ints) -> bool:
    if not _restores_zeros(rules[ZEROS], state[LED_BY_ZERO], state[LED_BY_ONE]):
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
def _fit_word(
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
    """A word of another length lacks its leading zeros, or ends wrapped text, or is damaged."""
    digits = rules[DIGITS]
    if count < digits and _may_pad(count, out[_U(size)], rules, state):
        _pad(count, digits, out, size)
        return _FINE, size + digits
    if digits > SHORT_WORD and (digits % 2 or count % 2 == 0):
        verdict = _is_last(text, at, classes, ended)
        if verdict != _WRONG_LENGTH:
            return verdict, size + count
    return _TOO_SHORT if count < digits <= 2 * count else _WRONG_LENGTH, size


@inline
def _read_words(
    text: Bytes,
    at: int,
    classes: Bytes,
    rules: Rules,
    state: Ints,
    ended: int,
    out: Bytes,
    size: int,
) -> tuple[int, int, int]:
    """A piece of separated words."""
    stop, digits = at + PIECE, rules[DIGITS]
    tokens = full = short = led_by_zero = led_by_one = 0
    while at < text.size:
        kind = classes[text[_U(at)]]
        if kind == NEWLINE or (kind == SEPARATOR and at >= stop):
            state[FULL_WORDS] += full
            state[SHORT_WORDS] += short
            state[LED_BY_ZERO] += led_by_zero
            state[LED_BY_ONE] += led_by_one
            return _LINE_END if kind == NEWLINE else _PIECE_END, at + 1, size
        if kind == SEPARATOR:
            at += 1
            continue
        if tokens and rules[SINGLE]:
            return _OTHER_TEXT, at, size
        tokens += 1
        negative = rules[SIGNED] != 0 and text[_U(at)] == ord("-")
        verdict, at, count = _read_digits(text, at + negative, classes, rules[PREFIX], out, size)
        if verdict != _FINE:
            return verdict, at, size
        first = out[_U(size)]
        if rules[NUMBER_BITS]:
            verdict, size = _store_number(count, negative, rules, out, size)
        elif count == digits:
            full, size = full + 1, size + digits
            led_by_zero, led_by_one = led_by_zero + (first == 0), led_by_one + (first == 1)
        else:
            short += first != 0
            verdict, size = _fit_word(text, at, classes, count, rules, state, ended, out, size)
        if verdict != _FINE:
            return verdict, at, size
    return _INCOMPLETE, at, size


@inline
def _pass_over(text: Bytes, at: int, classes: Bytes, reason: int) -> tuple[int, int, int]:
    """Find the end of a piece that is skipped: the line's end, if that is near."""
    for place in range(at, min(at + 3 * PIECE, text.size)):
        kind = classes[text[_U(place)]]
        if kind == NEWLINE:
            return _LINE_END, place + 1, reason
        if kind == UNPRINTABLE:
            reason = _GARBLED
    return _PIECE_END if at + 3 * PIECE <= text.size else _INCOMPLETE, at + 3 * PIECE, reason


@inline
def _count_skip(reason: int, state: Ints) -> None:
    state[SKIPS + reason] += 1
    noted = state[NOTED]
    if noted < FIRST_KEPT and (not noted or state[FIRST + 2 * noted - 2] != state[LINE]):
        state[FIRST + 2 * noted], state[FIRST + 2 * noted + 1] = state[LINE], reason
        state[NOTED] += 1


@inline
def _drop_cut_token(text: Bytes, at: int, classes: Bytes, rules: Rules, state: Ints) -> int:
    """Where reading can start again, or -1 if that is not yet known."""
    restores = _restores_zeros(rules[ZEROS], state[LED_BY_ZERO], state[LED_BY_ONE])
    # With a prefix or a fixed width, a token that was cut gives itself away.
    evident = rules[PREFIX] or not (restores or rules[NUMBER_BITS])
    if not rules[DIGITS] or (state[MODE] == AFTER_GAP and evident):
        return at
    for place in range(at, min(at + 2 * PIECE, text.size)):
        if SEPARATOR <= classes[text[place]] <= NEWLINE:
            return place
    return at if at + 2 * PIECE <= text.size else -1


@kernel
def scan(
    text: Bytes, classes: Bytes, settings: Ints, state: Ints, ended: int, out: Bytes
) -> tuple[int, int]:
    """Read whole pieces while `out` has room. Gives the bytes read and the units written.

    `ended` is 1 if the input ends with this text, and 2 if each line is a whole message.
    """
    rules = (
        settings[0],
        settings[1],
        settings[2],
        settings[3],
        settings[4],
        settings[5],
        settings[6],
    )
    text, classes, state, out = borrow(text), borrow(classes), borrow(state), borrow(out)
    done = size = 0
    while done < text.size and size + MAX_UNITS_A_PIECE <= out.size:
        mode = state[MODE]
        start = done if mode == CLEAN else _drop_cut_token(text, done, classes, rules, state)
        if start < 0:
            break
        if rules[DIGITS]:
            end, at, filled = _read_words(text, start, classes, rules, state, ended, out, size)
        else:
            end, at, filled = _read_run(text, start, classes, out, size)
        mode_next = CLEAN
        if end >= 0:
            end, at, reason = _pass_over(text, start, classes, end)
            if end != _INCOMPLETE:
                _count_skip(reason, state)
            mode_next = AFTER_SKIP if end == _PIECE_END else CLEAN
        elif end == _PIECE_END or (end == _LINE_END and mode != AFTER_SKIP):
            # The short end of a skipped line could be a banner's last word, so it is left too.
            state[GOOD] += filled > size
            size = filled
        if end == _INCOMPLETE:
            break
        done, state[MODE] = at, mode_next
        state[LINE] += end == _LINE_END
    return done, size
