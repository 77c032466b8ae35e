"""The kernels that take a dump's lines apart, into an address and bytes each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import Bytes, inline, kernel

# What a line has in place of its number of bytes.
BLANK, OTHER_TEXT, STAR, DAMAGED, BAD_CHECKSUM, END = range(-6, 0)
SEPARATORS = b" \t\r:=|"
LONGEST_LINE = 4096

_SEPARATOR, _NEWLINE, _OTHER = 16, 17, 18
_CLASSES = np.full(256, _OTHER, np.uint8)
_CLASSES[list(SEPARATORS)], _CLASSES[ord("\n")] = _SEPARATOR, _NEWLINE
_CLASSES[list(b"0123456789abcdef")] = _CLASSES[list(b"0123456789ABCDEF")] = range(16)
_U = np.uint64

Addresses = NDArray[np.uint64]
Lengths = NDArray[np.int64]


class DumpLayout(NamedTuple):
    """What a line of a dump looks like."""

    line_bytes: int
    radix: int
    word_bytes: int
    digits: int  # in a word of hex or bits; 0 if words are read as numbers of any length
    little: bool
    address_radix: int = 16
    address_length: int = 0  # at least; 0 if there is no address
    skipped: int = 0  # tokens before the address, such as a log's time and tag
    span: int = 0  # from the address's end to the text column; 0 if there is none
    address_bytes: int = 1  # that one step of the address stands for


@inline
def _class(text: Bytes, at: int) -> int:
    return int(_CLASSES[text[_U(at)]])


@inline
def _next_token(text: Bytes, at: int) -> int:
    while _class(text, at) == _SEPARATOR:
        at += 1
    return at


@inline
def _token_end(text: Bytes, at: int) -> int:
    while not _SEPARATOR <= _class(text, at) <= _NEWLINE:
        at += 1
    return at


@inline
def _number(text: Bytes, at: int, radix: int) -> tuple[int, np.uint64]:
    """Return where a number ends, and its value. A backtick may join the halves of an address."""
    if text[_U(at)] == ord("0") and text[_U(at + 1)] | 0x20 == ord("x"):
        at += 2
    value = _U(0)
    while _class(text, at) < radix or text[_U(at)] == ord("`"):
        if _class(text, at) < radix:
            value = value * _U(radix) + _U(_class(text, at))
        at += 1
    return at, value


@inline
def _after_symbol(text: Bytes, at: int) -> int:
    """Pass over a debugger's `<name+16>`, or OpenSSL's dash."""
    start = _next_token(text, at)
    if text[_U(start)] == ord("-") and _class(text, start + 1) == _SEPARATOR:
        return start + 1
    if text[_U(start)] != ord("<"):
        return at
    while _class(text, start) != _NEWLINE:
        at = start + 1 if text[_U(start)] == ord(">") else at
        start += 1
    return at


@inline
def _read_digits(text: Bytes, at: int, radix: int, out: Bytes, size: int) -> tuple[int, int]:
    """Read whole bytes of hex digits or of bits."""
    while radix == 16 and _class(text, at) < 16 and _class(text, at + 1) < 16:
        out[_U(size)] = _class(text, at) << 4 | _class(text, at + 1)
        at, size = at + 2, size + 1
    while radix == 2:
        byte = count = 0
        while count < 8 and _class(text, at + count) < 2:
            byte, count = byte << 1 | _class(text, at + count), count + 1
        if count < 8:
            break
        out[_U(size)] = byte
        at, size = at + 8, size + 1
    return at, size


@inline
def _read_word(text: Bytes, at: int, layout: DumpLayout, out: Bytes, size: int) -> tuple[int, int]:
    """Write a word's bytes, the top one first. Return its end, and `size` or -1 if it is none."""
    if layout.digits:
        end, filled = _read_digits(text, at, layout.radix, out, size)
        return end, filled if 0 < end - at <= layout.digits else -1
    negative = text[_U(at)] == ord("-")
    end, value = _number(text, at + negative, layout.radix)
    if end == at + negative or value >> _U(8 * layout.word_bytes - 1) > 1:
        return end, -1
    value = _U(0) - value if negative else value
    for place in range(layout.word_bytes):
        out[_U(size + place)] = value >> _U(8 * (layout.word_bytes - 1 - place))
    return end, size + layout.word_bytes


@inline
def _read_words(text: Bytes, at: int, layout: DumpLayout, out: Bytes, size: int) -> tuple[int, int]:
    """Return where a line's words end, and the number of their bytes or why there is none."""
    first, stop = size, at + (layout.span or LONGEST_LINE)
    at = _next_token(text, at)
    while size < first + layout.line_bytes and at < stop and _class(text, at) != _NEWLINE:
        at, filled = _read_word(text, at, layout, out, size)
        is_joined = layout.digits and text[_U(at)] == ord("-")
        if filled < 0 or not (is_joined or _SEPARATOR <= _class(text, at) <= _NEWLINE):
            return at, DAMAGED
        for place in range((filled - size) // 2 if layout.little else 0):
            left, right = _U(size + place), _U(filled - 1 - place)
            out[left], out[right] = out[right], out[left]
        at, size = _next_token(text, at + 1 if is_joined else at), filled
    has_more = not layout.span and _class(text, at) != _NEWLINE
    return at, DAMAGED if has_more or size > first + layout.line_bytes else size - first


@inline
def _read_line(
    text: Bytes, at: int, layout: DumpLayout, out: Bytes, size: int
) -> tuple[int, np.uint64, int]:
    at, address = _next_token(text, at), _U(0)
    if _class(text, at) == _NEWLINE:
        return at, address, BLANK
    if text[_U(at)] == ord("*") and _class(text, _next_token(text, at + 1)) == _NEWLINE:
        return at, address, STAR
    for _ in range(layout.skipped):
        at = _next_token(text, _token_end(text, at))
    if layout.address_length:
        start = at
        at, address = _number(text, at, layout.address_radix)
        if at - start < layout.address_length or _class(text, at) not in (_SEPARATOR, _NEWLINE):
            return at, address, OTHER_TEXT
        at, address = _after_symbol(text, at), address * _U(layout.address_bytes)
    elif _class(text, at) >= layout.radix:
        return at, address, OTHER_TEXT
    at, length = _read_words(text, at, layout, out, size)
    return at, address, length


@inline
def _next_line(text: Bytes, at: int) -> int:
    while text[_U(at)] != ord("\n"):
        at += 1
    return at + 1


@kernel
def scan_dump(
    text: Bytes, layout: DumpLayout, addresses: Addresses, lengths: Lengths, out: Bytes
) -> None:
    """Read as many lines as there are `lengths`. Their bytes follow each other in `out`."""
    at = size = 0
    for line in range(lengths.size):
        at, addresses[line], lengths[line] = _read_line(text, at, layout, out, size)
        at, size = _next_line(text, at), size + max(0, lengths[line])


@inline
def _check_record(record: Bytes, is_whole: bool) -> int:
    """Return the length of an Intel HEX record's data, or what is wrong with it."""
    if not is_whole or record.size < 5 or record.size != record[0] + 5:
        return DAMAGED
    total = 0
    for byte in record:
        total += byte
    return BAD_CHECKSUM if total & 0xFF else record.size - 5


@kernel
def scan_intel_hex(
    text: Bytes, base: Addresses, addresses: Addresses, lengths: Lengths, out: Bytes
) -> None:
    """Do the same for Intel HEX. `base` holds the address that its last such record has set."""
    at = size = 0
    for line in range(lengths.size):
        while text[_U(at)] <= ord(" ") and text[_U(at)] != ord("\n"):
            at += 1
        if text[_U(at)] != ord(":"):
            length = BLANK if text[_U(at)] == ord("\n") else OTHER_TEXT
        else:
            at, end = _read_digits(text, at + 1, 16, out, size)
            record = out[size:end]
            length = _check_record(record, _class(text, _next_token(text, at)) == _NEWLINE)
            if length == 2 and record[3] in (2, 4):
                base[0] = (record[4] << 8 | record[5]) << (4 if record[3] == 2 else 16)
            if length >= 0:
                addresses[line] = base[0] + _U(record[1] << 8 | record[2])
                length = END if record[3] == 1 else BLANK if record[3] or not length else length
            for place in range(length):
                record[place] = record[place + 4]
        lengths[line] = length
        at, size = _next_line(text, at), size + max(0, length)
