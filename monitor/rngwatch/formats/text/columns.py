"""Lines that hold more than data: a label before it, or other values or columns beside it.

Each line is cut down to its data. A line of another shape becomes a mark that is not data, so
that it is skipped and counted under its own number.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from rngwatch.support.jit import Bytes, as_bytes, inline, kernel

MAX_ROW = 2**20
_NOT_DATA, _QUOTE, _SPACE, _TAB, _ZERO, _NINE, _DELETE = b'?" \t09\x7f'
_U = np.uint64

# Up to the last mark that a space follows, or else the last mark, or else a single word.
_LABEL = re.compile(rb".*[=:>](?=\s)|.*[=:>]|\s*[A-Za-z_]+(?=\s)")


@dataclass(frozen=True)
class Label:
    """Text before the data, such as `Random[4] =`. Its digits and spaces may vary."""

    text: bytes
    name: str = ""  # if the label ends in that of a `name:value` pair

    def select(self, lines: bytes, newline: int) -> bytes:
        out = np.empty(2 * len(lines), np.uint8)
        return out[: _after_label(as_bytes(lines), as_bytes(self.text), newline, out)].tobytes()

    def __str__(self) -> str:
        return f"named {self.name}" if self.name else "after a label"


@dataclass(frozen=True)
class Pair:
    """One of a line's `name:value` pairs. Its value runs up to `stop`, a unit or the next name."""

    name: bytes
    stop: bytes

    def select(self, lines: bytes, newline: int) -> bytes:
        out = np.empty(2 * len(lines), np.uint8)
        name, stop = as_bytes(self.name), as_bytes(self.stop)
        return out[: _after_name(as_bytes(lines), name, stop, newline, out)].tobytes()

    def __str__(self) -> str:
        return f"named {self.name.decode()}"


@dataclass(frozen=True)
class Column:
    delimiter: int
    index: int
    count: int
    header_lines: int = 0
    has_decimal_commas: bool = False

    def select(self, lines: bytes, newline: int) -> bytes:
        out = np.empty(2 * len(lines), np.uint8)
        shape = (self.delimiter, self.index, self.count)
        cells = out[: _in_column(as_bytes(lines), shape, newline, out)].tobytes()
        return cells.replace(b",", b".") if self.has_decimal_commas else cells

    def __str__(self) -> str:
        return f"in column {self.index + 1}"


Part = Label | Pair | Column


def find_labels(lines: list[bytes]) -> list[Label]:
    """Return the commonest labels, the one followed by the most text first."""
    follows: Counter[bytes] = Counter()
    for line in lines:
        if found := _LABEL.match(line[:256]):
            follows[re.sub(rb"[\0- \d]", b"", found[0])] += len(line) - found.end()
    return [Label(text) for text, _ in follows.most_common(3)]


@inline
def _mark(line: Bytes, out: Bytes, size: int) -> int:
    """Write the mark for a line that is not data: none if it is blank, unprintable if it is."""
    mark = 0
    for byte in line:
        if byte >= _DELETE or byte < _TAB:
            mark = _DELETE
        elif byte > _SPACE and byte != ord(",") and byte != ord(";"):
            mark = max(mark, _NOT_DATA)
    out[size] = mark
    return size + (mark > 0)


@kernel
def _after_label(text: Bytes, label: Bytes, newline: int, out: Bytes) -> int:
    at = size = 0
    while at < text.size:
        start, matched = at, 0
        while matched < label.size:
            byte = text[_U(at)]
            if byte == label[_U(matched)]:
                matched += 1
            elif byte == newline or (byte > _SPACE and not _ZERO <= byte <= _NINE):
                break
            at += 1
        kept = size
        while text[_U(at)] != newline:
            out[_U(size)] = text[_U(at)]
            at, size = at + 1, size + 1
        if matched < label.size:
            size = _mark(text[start:at], out, kept)
        out[_U(size)] = newline
        at, size = at + 1, size + 1
    return size


@inline
def _find(line: Bytes, at: int, wanted: Bytes) -> int:
    for start in range(at, line.size - wanted.size + 1):
        matched = 0
        while matched < wanted.size and line[_U(start + matched)] == wanted[_U(matched)]:
            matched += 1
        if matched == wanted.size:
            return start
    return -1


@inline
def _value_start(line: Bytes, name: Bytes) -> int:
    """Return the place after the name, as a whole word, and its `:` or `=`; or -1."""
    found = _find(line, 0, name)
    while found >= 0:
        at, before = found + name.size, line[_U(found - 1)] if found else _SPACE
        while at < line.size and line[_U(at)] == _SPACE:
            at += 1
        in_word = before == ord("_") or ord("a") <= before | 0x20 <= ord("z")
        if not in_word and at < line.size and line[_U(at)] in (ord(":"), ord("=")):
            return at + 1
        found = _find(line, found + 1, name)
    return -1


@kernel
def _after_name(text: Bytes, name: Bytes, stop: Bytes, newline: int, out: Bytes) -> int:
    at = size = 0
    while at < text.size:
        start = at
        while text[_U(at)] != newline:
            at += 1
        line = text[start:at]
        first = _value_start(line, name)
        end = _find(line, first, stop) if stop.size and first >= 0 else line.size
        if first < 0 or end < 0:
            size = _mark(line, out, size)
        else:
            for place in range(first, end):
                out[_U(size)] = line[_U(place)]
                size += 1
        out[_U(size)] = newline
        at, size = at + 1, size + 1
    return size


@kernel
def _in_column(text: Bytes, shape: tuple[int, int, int], newline: int, out: Bytes) -> int:
    delimiter, wanted, count = shape
    at = size = 0
    while at < text.size:
        start, kept, column = at, size, 0
        quoted, in_cell = False, False
        while text[_U(at)] != newline:
            byte = text[_U(at)]
            at += 1
            quoted ^= byte == _QUOTE
            if delimiter == _SPACE and byte <= _SPACE and not quoted:
                column, in_cell = column + in_cell, False
            elif byte == delimiter and not quoted:
                column += 1
            else:
                in_cell = True
                out[_U(size)] = byte
                size += column == wanted
        if column + (in_cell or delimiter != _SPACE) != count:
            size = _mark(text[start:at], out, kept)
        out[_U(size)] = newline
        at, size = at + 1, size + 1
    return size
