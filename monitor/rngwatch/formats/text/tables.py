"""Tells rows of random numbers from tables, whose columns must not be mixed into one stream."""

import re
from collections import Counter
from itertools import pairwise

from rngwatch.support.errors import UserError

Rows = list[list[bytes]]

_FEW_COLUMNS = 4
_ROWS_TO_COMPARE = 32  # fair numbers miss their full length in so many less than once in 10⁸
_FIXED_SPACE = re.compile("\u00a0|\u202f".encode())
_SPLIT_CELL = re.compile(rb"\W*+\d++(?:(?:[, ']\d++)++(?:\.\d++)?|(?:\.\d++){2,})\W*")
_THOUSANDS = re.compile(rb"\"?[1-9]\d{0,2}(?:[, ']\d{3})++\"?\s*")


def counts_up(column: list[bytes]) -> bool:
    """Whether it is an index, an offset or a clock. Twelve fair values are sorted once in 10⁸."""
    keys = [(len(token), token) for token in column[1:-1]]
    return len(set(keys)) >= 12 and all(a <= b for a, b in pairwise(keys))


def is_one_stream(rows: Rows, final: bool) -> bool:
    """Whether enough rows show that the columns are alike. Raises UserError if they are not."""
    count, alike = Counter(map(len, rows)).most_common(1)[0]
    if count == 1 or alike < 0.8 * len(rows):
        return True
    columns = [list(column) for column in zip(*(r for r in rows if len(r) == count), strict=True)]
    counters = sum(map(counts_up, columns))
    widths = {max(len(token.lstrip(b"-")) for token in column) for column in columns}
    unlike = count <= _FEW_COLUMNS and len(widths) > 1 and alike >= _ROWS_TO_COMPARE
    if 0 < counters < count or unlike:
        raise UserError(
            f"the input has {count} columns that are not alike; choose one with --column, "
            "or give --column all"
        )
    if final or alike >= _ROWS_TO_COMPARE:
        return True
    return len(widths) == 1 and (count > _FEW_COLUMNS or alike >= 16)


def refuse_formatted_numbers(lines: list[bytes], in_column: bool) -> None:
    """Raise UserError for grouped digits: splitting or skipping large values looks like bias."""
    lines = [_FIXED_SPACE.sub(b" ", line) for line in lines]
    if in_column:
        formatted = sum(bool(_SPLIT_CELL.fullmatch(line)) for line in lines) > 2
    else:
        grouped = [line for line in lines if _THOUSANDS.fullmatch(line)]
        formatted = (
            len(grouped) > 0.9 * len(lines)
            and re.search(rb"[, ']0", b"\n".join(grouped)) is not None
        )
    if formatted:
        raise UserError("the numbers have thousands separators; save them without")
