"""Finds the data among a table's columns or a log's named values, which must not be mixed."""

import csv
import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

from rngwatch.formats.json.choice import candidates, choose
from rngwatch.formats.json.fields import shown
from rngwatch.formats.text.columns import Column, Label, Pair
from rngwatch.support.errors import UserError

Rows = list[list[bytes]]

_FEW_COLUMNS = 4
_MOST_NAMED = 8
_ROWS_TO_COMPARE = 32  # fair numbers miss their full length in so many less than once in 10⁸
_ROWS_TO_ADVISE = 256
_LONGEST_ROW = 2**16
_LONGEST_NUMBER = 15  # characters; more may be an id

_FIXED_SPACE = re.compile("\u00a0|\u202f".encode())
_SPLIT_CELL = re.compile(rb"\W*+\d++(?:(?:[, ']\d++)++(?:\.\d++)?|(?:\.\d++){2,})\W*")
_THOUSANDS = re.compile(rb"\"?[1-9]\d{0,2}(?:[, ']\d{3})++\"?\s*")
_COMMA_FRACTION = re.compile(rb"\W*?(-?\d+),(\d+)(?:[eE][+-]?\d+)?\W*")
_NUMERIC = re.compile(rb"[+-]?\d*[.,]?\d+(?:e[+-]?\d+)?|(?:0x)?[0-9a-f]+", re.IGNORECASE)
_NAME = rb"(?<!\w)([A-Za-z_]\w{0,31}) *[:=]"
# A value ends at the next name, or at a word that is no hex, such as its unit.
_PAIR = re.compile(
    _NAME + rb"(?=((?:[\s,;\[\]]*+(?:0x[0-9a-fA-F]+|[+-]?[\d.]+[eE][+-]\d+|[+-]?\d*\.\d+"
    rb"|(?![A-Za-z_]\w* *[:=])[+-]?(?:[0-9a-fA-F]++\b|\d+)))++)[\s,;\[\]]*([^\s\d:=]*[:=]?))"
)


def counts_up(column: list[bytes]) -> bool:
    """Whether it is an index, an offset or a clock. Twelve fair values are sorted once in 10⁸."""
    cells = column[1:-1]
    if len(set(cells)) < 12:
        return False
    try:
        return all(a <= b for a, b in pairwise(float(cell.replace(b",", b".")) for cell in cells))
    except ValueError:
        return all(a <= b for a, b in pairwise((len(cell), cell) for cell in cells))


def is_one_stream(rows: Rows, lines: list[bytes], final: bool) -> bool:
    """Whether enough rows show that the columns are alike. Raises UserError if they are not."""
    count, alike = Counter(map(len, rows)).most_common(1)[0]
    if count == 1 or alike < 0.8 * len(rows):
        return True
    columns = [list(column) for column in zip(*(r for r in rows if len(r) == count), strict=True)]
    counters = sum(map(counts_up, columns))
    widths = {max(len(token.lstrip(b"-").partition(b".")[0]) for token in c) for c in columns}
    unlike = count <= _FEW_COLUMNS and len(widths) > 1 and alike >= _ROWS_TO_COMPARE
    if 0 < counters < count or unlike:
        advice = advice_on_columns(lines) or "choose one with --column"
        raise UserError(f"the input has columns that are not alike; {advice}")
    if final or alike >= _ROWS_TO_COMPARE:
        return True
    return len(widths) == 1 and (count > _FEW_COLUMNS or alike >= 16)


def choose_pair(label: Label, lines: list[bytes]) -> Label | Pair:
    """Return the named value that is plainly the data, or the label if nothing competes with it."""
    pairs = _pairs(lines)
    if not pairs:
        return label
    found = candidates({pair.name.decode(): _as_json(each[-1]) for pair, each in pairs.values()})
    last = [*pairs.values()][-1][0].name
    if not label.text[:-1].endswith(last.translate(None, b"0123456789")):
        if not any(each.is_named_data for each in found):
            return label
    elif len(pairs) == 1 and (not found[0].is_id or lines[-1].lstrip().startswith(last)):
        return replace(label, name=shown(last.decode()))
    # Unlike one record, many lines show which values only count.
    found = [e for e in found if e.is_named_data or not counts_up(pairs[e.path.casefold()][1])]
    samples = [each.path for each in found if each.may_be_sample]
    if name := choose(found) or (samples[0] if len(samples) == 1 else ""):
        return pairs[name.casefold()][0]
    advice = advice_on_columns(lines) or "choose one with --column"
    raise UserError(f"the lines have no one value that is plainly the data; {advice}")


def advice_on_columns(lines: list[bytes]) -> str | None:
    """Return which `--column` to give: any that does not just count. The data may be stuck."""
    lines = [line for line in lines if line.strip()][-_ROWS_TO_ADVISE:]
    columns = {name: values for name, (_, values) in _pairs(lines).items()}
    most = _MOST_NAMED if columns else _FEW_COLUMNS
    if not columns:
        table = _Table(lines)
        columns = {str(at + 1): table.cells(at) for at in table.numeric if table.count > 1}
    choices = [
        f"--column {name}" + " (which never changes)" * (len(set(each)) == 1)
        for name, each in columns.items()
        if len(each) > 1 and not counts_up(each)
    ]
    if len(choices) > most:
        return "choose one with --column"
    return "give " + " or ".join(choices) if choices else None


def find_part(lines: list[bytes], wanted: str) -> Pair | Column:
    """Return the named value, or else the column of this title or number."""
    pairs = _pairs([line for line in lines if line.strip()][-_ROWS_TO_ADVISE:])
    if found := pairs.get(wanted.casefold()):
        return found[0]
    table = _Table(lines)
    if wanted.isdecimal():
        if int(wanted) > table.count:
            raise UserError(f"there is no column {wanted}: the rows have {table.count}")
        return table.column(int(wanted) - 1, 0)
    titles = [[cell.strip(" #").casefold() for cell in row] for row in table.rows]
    # A scope names its channel among its settings, above the row of titles.
    found_in = [at for at, row in enumerate(titles) if wanted.casefold() in row]
    if not found_in:
        advice = advice_on_columns(lines) or "give --column its number, from 1"
        raise UserError(f"no column has the title {wanted!r}; {advice}")
    at = max((at for at in found_in if at < table.first_row(0)), default=found_in[0])
    return table.column(titles[at].index(wanted.casefold()), at)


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
    if not in_column and _has_decimal_commas(lines) and re.search(rb",0\d", b"\n".join(lines)):
        wholes = [line.partition(b",")[0] for line in lines]
        if not counts_up(wholes):
            raise UserError("the numbers have decimal commas; save them with points")


def _has_decimal_commas(cells: list[bytes]) -> bool:
    """Whether most have one comma, and not always where it would set off thousands."""
    found = [match for cell in cells if (match := _COMMA_FRACTION.fullmatch(cell))]
    plain = sum(len(match[2]) != 3 or not int(match[1]) for match in found)
    return 2 * len(found) > len(cells) and 10 * plain > len(found)


def _pairs(lines: list[bytes]) -> dict[str, tuple[Pair, list[bytes]]]:
    """Return the pairs that many lines have, with their values, by name and in their order."""
    seen: defaultdict[bytes, list[tuple[bytes, bytes]]] = defaultdict(list)
    for line in lines[-_ROWS_TO_ADVISE:]:
        for name, value, stop in _PAIR.findall(line[:1024]):
            seen[name].append((value.strip(), stop))
    pairs = {}
    for name, found in seen.items():
        if 4 * len(found) >= min(len(lines), _ROWS_TO_ADVISE):
            values, stops = zip(*found, strict=True)
            pair = Pair(name, Counter(stops).most_common(1)[0][0])
            pairs[name.decode().casefold()] = pair, list(values)
    return pairs


def _as_json(value: bytes) -> object:
    """Return a stand-in for a pair's value, with the shape that it would have in a record."""
    tokens = re.findall(r"[\w.+-]+", value.decode())
    return tokens[0] if len(tokens) == 1 and len(tokens[0]) > _LONGEST_NUMBER else [0] * len(tokens)


class _Table:
    """Lines as cells, by the delimiter and the number of columns that most of the later have."""

    def __init__(self, lines: list[bytes]) -> None:
        texts = [line[:_LONGEST_ROW].decode(errors="replace").replace("\r", " ") for line in lines]
        filled = [at for at, text in enumerate(texts) if text.strip(" \t,;")]
        recent = filled[len(filled) // 2 :]
        self.delimiter = next(
            (d for d in "\t;,|" if 2 * sum(d in texts[at] for at in recent) > len(recent)), " "
        )
        self.rows = list(map(self._split, texts))
        self.count = max(Counter(len(self.rows[at]) for at in recent).most_common(1) or [(0, 0)])[0]
        self._body = [self.rows[at] for at in recent if len(self.rows[at]) == self.count]
        self.numeric = [
            at
            for at in range(self.count)
            if 10 * sum(_is_numeric(row[at]) for row in self._body) >= 9 * len(self._body)
        ]

    def cells(self, index: int) -> list[bytes]:
        return [row[index].strip().encode() for row in self._body]

    def first_row(self, start: int) -> int:
        """Return the first row from here on that has numbers wherever the later ones do."""
        for at, row in enumerate(self.rows[start:], start):
            if len(row) == self.count and all(_is_numeric(row[each]) for each in self.numeric):
                return at
        return start

    def column(self, index: int, title_row: int) -> Column:
        commas = index < self.count and _has_decimal_commas(self.cells(index))
        return Column(ord(self.delimiter), index, self.count, self.first_row(title_row), commas)

    def _split(self, row: str) -> list[str]:
        if self.delimiter == " ":
            row = row.replace("\t", " ").strip()
        return next(csv.reader([row], delimiter=self.delimiter, skipinitialspace=True), [])


def _is_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell.strip().encode()))
