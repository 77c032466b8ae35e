"""Lines that hold more than data: a label before it, or other columns beside it.

Each line is cut down to its data. A line of another shape becomes a mark that is not data, so
that it is skipped and counted under its own number.
"""

import csv
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from rngwatch.support.errors import UserError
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

    def select(self, lines: bytes, newline: int) -> bytes:
        out = np.empty(2 * len(lines), np.uint8)
        return out[: _after_label(as_bytes(lines), as_bytes(self.text), newline, out)].tobytes()

    def __str__(self) -> str:
        return "after a label"


@dataclass(frozen=True)
class Column:
    delimiter: int
    index: int
    count: int

    def select(self, lines: bytes, newline: int) -> bytes:
        out = np.empty(2 * len(lines), np.uint8)
        shape = (self.delimiter, self.index, self.count)
        return out[: _in_column(as_bytes(lines), shape, newline, out)].tobytes()

    def __str__(self) -> str:
        return f"in column {self.index + 1}"


def find_labels(lines: list[bytes]) -> list[Label]:
    """The commonest labels, the one followed by the most text first."""
    follows: Counter[bytes] = Counter()
    for line in lines:
        if found := _LABEL.match(line[:256]):
            follows[re.sub(rb"[\0- \d]", b"", found[0])] += len(line) - found.end()
    return [Label(text) for text, _ in follows.most_common(3)]


def find_column(lines: list[bytes], wanted: str) -> Column:
    """Return the wanted column, by the delimiter and the number of columns that most rows have."""
    rows = [line.decode(errors="replace").strip("\r") for line in lines if len(line) < 65536]
    recent = rows[len(rows) // 2 :]
    delimiter = next((d for d in "\t;,|" if 2 * sum(d in r for r in recent) > len(recent)), " ")
    cells = [_split(row, delimiter) for row in rows]
    count = Counter(map(len, cells[len(rows) // 2 :])).most_common(1)[0][0] if cells else 0
    if wanted.isdecimal():
        if int(wanted) > count:
            raise UserError(f"there is no column {wanted}: the rows have {count}")
        return Column(ord(delimiter), int(wanted) - 1, count)
    for row in cells:
        titles = [cell.strip(" #").casefold() for cell in row]
        if wanted.casefold() in titles:
            return Column(ord(delimiter), titles.index(wanted.casefold()), count)
    raise UserError(f"no column has the title {wanted!r}; give --column its number, from 1")


def _split(row: str, delimiter: str) -> list[str]:
    row = row.replace("\r", " ")
    if delimiter == " ":
        row = row.replace("\t", " ").strip()
    return next(csv.reader([row], delimiter=delimiter, skipinitialspace=True), [])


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
