"""The kernel that reads bits, hex and decimal text.

A line is taken or skipped whole, by its shape and never by its values. A long line is cut into
pieces, counted from its start, which are taken or skipped in the same way.
"""

import numpy as np

from rngwatch.formats.counts import FIRST_KEPT
from rngwatch.formats.text.numbers import read_number
from rngwatch.formats.text.scan_state import (
    AFTER_GAP,
    AFTER_SKIP,
    BAD_NUMBER,
    CLEAN,
    DIGITS,
    EARLY,
    FINE,
    FIRST,
    FOLDED,
    FULL_WORDS,
    GARBLED,
    GOOD,
    INCOMPLETE,
    LED_BY_ONE,
    LED_BY_ZERO,
    LINE,
    LINE_END,
    MAX_UNITS_A_PIECE,
    MODE,
    NEWLINE,
    NOTED,
    NUMBER_BITS,
    OTHER_TEXT,
    PIECE,
    PIECE_END,
    PREFIX,
    SEPARATOR,
    SHORT_WORD,
    SHORT_WORDS,
    SINGLE,
    SKIPS,
    UNPRINTABLE,
    WARY,
    WRONG_LENGTH,
    ZEROS,
    Ints,
    Rules,
)
from rngwatch.formats.text.tokens import fit_word, read_digits, restores_zeros
from rngwatch.support.jit import Bytes, inline, kernel

_U = np.uint64


@inline
def _read_run(text: Bytes, at: int, classes: Bytes, out: Bytes, size: int) -> tuple[int, int, int]:
    """Read a piece of digits that form no words."""
    stop = at + PIECE
    for place in range(at, min(stop, text.size)):
        kind = classes[text[_U(place)]]
        if kind < SEPARATOR:
            out[_U(size)] = kind
            size += 1
        elif kind > SEPARATOR:
            return (LINE_END, place + 1, size) if kind == NEWLINE else (OTHER_TEXT, place, size)
    return PIECE_END if stop <= text.size else INCOMPLETE, stop, size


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
    """Read a piece of separated words."""
    stop, digits = at + PIECE, rules[DIGITS]
    tokens = full = short = led_by_zero = led_by_one = 0
    while at < text.size:
        kind = classes[text[_U(at)]]
        if kind == NEWLINE or (kind == SEPARATOR and at >= stop):
            state[FULL_WORDS] += full
            state[SHORT_WORDS] += short
            state[LED_BY_ZERO] += led_by_zero
            state[LED_BY_ONE] += led_by_one
            return LINE_END if kind == NEWLINE else PIECE_END, at + 1, size
        if kind == SEPARATOR:
            at += 1
            continue
        if tokens and rules[SINGLE]:
            return OTHER_TEXT, at, size
        tokens += 1
        verdict, at, count = read_digits(text, at, classes, rules[PREFIX], out, size)
        if verdict != FINE:
            return verdict, at, size
        first = out[_U(size)]
        if count == digits:
            full, size = full + 1, size + digits
            led_by_zero, led_by_one = led_by_zero + (first == 0), led_by_one + (first == 1)
        else:
            # Few words omit many zeros, and a few such losses, if padded, would be an alarm.
            short += (first != 0) * ((digits - count) ** 2 if rules[WARY] else 1)
            verdict, size = fit_word(text, at, classes, count, rules, state, ended, out, size)
        if verdict != FINE:
            return verdict, at, size
    return INCOMPLETE, at, size


@inline
def _read_numbers(
    text: Bytes, at: int, classes: Bytes, rules: Rules, out: Bytes, size: int
) -> tuple[int, int, int]:
    """Read a piece of decimal numbers. A fraction is damage only if no prose follows it."""
    stop, tokens, has_bad = at + PIECE, 0, False
    while at < text.size:
        kind = classes[text[_U(at)]]
        if kind == NEWLINE or (kind == SEPARATOR and at >= stop):
            end = LINE_END if kind == NEWLINE else PIECE_END
            return BAD_NUMBER if has_bad else end, at + 1, size
        if kind == SEPARATOR:
            at += 1
            continue
        if tokens and rules[SINGLE]:
            return OTHER_TEXT, at, size
        tokens += 1
        verdict, at, size = read_number(text, at, classes, rules, out, size)
        if verdict == BAD_NUMBER:
            has_bad = True
        elif verdict != FINE:
            return verdict, at, size
    return INCOMPLETE, at, size


@inline
def _read_piece(
    text: Bytes,
    at: int,
    classes: Bytes,
    rules: Rules,
    state: Ints,
    ended: int,
    out: Bytes,
    size: int,
) -> tuple[int, int, int]:
    """Return how the piece ends, where, and how much of `out` is then filled."""
    if rules[NUMBER_BITS]:
        return _read_numbers(text, at, classes, rules, out, size)
    if rules[DIGITS]:
        return _read_words(text, at, classes, rules, state, ended, out, size)
    return _read_run(text, at, classes, out, size)


@inline
def _read_plain_lines(
    text: Bytes, at: int, classes: Bytes, digits: int, state: Ints, out: Bytes, size: int
) -> tuple[int, int]:
    """Take a shortcut through lines that hold one full word and no more, as most devices print."""
    lines = led_by_zero = led_by_one = 0
    while at + digits + 2 <= text.size and size + MAX_UNITS_A_PIECE <= out.size:
        count = 0
        while count < digits and classes[text[_U(at + count)]] < SEPARATOR:
            out[_U(size + count)] = classes[text[_U(at + count)]]
            count += 1
        end = at + digits
        if classes[text[_U(end)]] == SEPARATOR:
            end += 1
        if count < digits or classes[text[_U(end)]] != NEWLINE:
            break
        first = out[_U(size)]
        led_by_zero, led_by_one = led_by_zero + (first == 0), led_by_one + (first == 1)
        at, size, lines = end + 1, size + digits, lines + 1
    state[LINE] += lines
    state[GOOD] += lines
    state[FULL_WORDS] += lines
    state[LED_BY_ZERO] += led_by_zero
    state[LED_BY_ONE] += led_by_one
    return at, size


@inline
def _pass_over(text: Bytes, at: int, classes: Bytes, reason: int) -> tuple[int, int, int]:
    """Find the end of a piece that is skipped: the line's end, if that is near."""
    for place in range(at, min(at + 3 * PIECE, text.size)):
        kind = classes[text[_U(place)]]
        if kind == NEWLINE:
            return LINE_END, place + 1, reason
        if kind == UNPRINTABLE:
            reason = GARBLED
    return PIECE_END if at + 3 * PIECE <= text.size else INCOMPLETE, at + 3 * PIECE, reason


@inline
def _is_prose(line: Bytes, classes: Bytes) -> bool:
    """Whether a line has other words than numbers, or like `face` only letters that differ."""
    letters = 0
    has_numeral = False
    for byte in line:
        kind = classes[byte]
        if kind > NEWLINE and byte | 0x20 != ord("x") and byte != ord("-"):
            return True
        has_numeral |= kind < 10
        letters |= 1 << kind if kind < SEPARATOR else 0
    return not has_numeral and letters & (letters - 1) != 0


@inline
def _reconsider(reason: int, line: Bytes, classes: Bytes) -> int:
    """Return why a line is skipped. A dump's lone `*` stands for data, and prose for none."""
    if line[0] == ord("*") and 2 <= line.size <= 3 and SEPARATOR <= classes[line[1]] <= NEWLINE:
        return FOLDED
    return OTHER_TEXT if reason == WRONG_LENGTH and _is_prose(line, classes) else reason


@inline
def _count_skip(reason: int, state: Ints) -> None:
    state[SKIPS + reason] += 1
    state[EARLY] += reason >= WRONG_LENGTH and not state[GOOD]
    noted = state[NOTED]
    if noted < FIRST_KEPT and (not noted or state[FIRST + 2 * noted - 2] != state[LINE]):
        state[FIRST + 2 * noted], state[FIRST + 2 * noted + 1] = state[LINE], reason
        state[NOTED] += 1


@inline
def _drop_cut_token(text: Bytes, at: int, classes: Bytes, rules: Rules, state: Ints) -> int:
    """Where reading can start again, or -1 if that is not yet known."""
    restores = restores_zeros(rules[ZEROS], state[LED_BY_ZERO], state[LED_BY_ONE])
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
        settings[7],
        settings[8],
    )
    may_be_plain = rules[DIGITS] <= SHORT_WORD and not (rules[PREFIX] or rules[NUMBER_BITS])
    done = size = 0
    while done < text.size and size + MAX_UNITS_A_PIECE <= out.size:
        mode = state[MODE]
        if mode == CLEAN and may_be_plain:
            digits = max(1, rules[DIGITS])
            done, size = _read_plain_lines(text, done, classes, digits, state, out, size)
            if size + MAX_UNITS_A_PIECE > out.size:
                break
        start = done if mode == CLEAN else _drop_cut_token(text, done, classes, rules, state)
        if start < 0:
            break
        end, at, filled = _read_piece(text, start, classes, rules, state, ended, out, size)
        mode_next = CLEAN
        if end >= 0:
            end, at, reason = _pass_over(text, start, classes, end)
            if end != INCOMPLETE:
                _count_skip(_reconsider(reason, text[start:at], classes), state)
            mode_next = AFTER_SKIP if end == PIECE_END else CLEAN
        elif end == PIECE_END or (end == LINE_END and mode != AFTER_SKIP):
            # The short end of a skipped line could be a banner's last word, so it is left too.
            state[GOOD] += filled > size
            size = filled
        if end == INCOMPLETE:
            break
        done, state[MODE] = at, mode_next
        state[LINE] += end == LINE_END
    return done, size
