"""The list of expected units and their serial numbers, as a spreadsheet saves it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Container, Iterable
from pathlib import Path

from rngwatch.support.errors import UserError
from rngwatch.support.text import quoted

MOST_BYTES = 2**20
Listing = dict[str, str | None]
"""Serial numbers, by the unit's name."""

_Row = tuple[int, list[str]]
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # rows
# Titles without their spaces and signs, the most telling first.
_NAME_TITLES = (
    *("stream", "streamname", "topic", "unit", "unitname", "unitid", "name"),
    *("device", "devicename", "deviceid", "dut", "id", "slot"),
)
_SERIAL_TITLES = ("serial", "serialnumber", "serialno", "serialnr", "serialnum", "sn")
_LEVEL = re.compile("[/.]")
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")


def read_listing(path: Path | None, typed: Iterable[str] = ()) -> Listing:
    """Return the units of the file and those `typed`, each as NAME or NAME=SERIAL."""
    listing: Listing = {}
    if path:
        try:
            _add_rows(listing, _read(path))
        except (UserError, csv.Error) as error:
            raise UserError(f"{path}: {error}") from None
    for text in typed:
        name, _, serial = text.partition("=")
        _add(listing, name, serial, "--unit")
    for serial, count in Counter(filter(None, listing.values())).items():
        if count > 1:
            raise UserError(f"two units have the serial number {quoted(serial)}")
    return listing


def listed_as(stream: str, names: Container[str]) -> str | None:
    """The one name that is a level of the stream's or its end, as u07 is of tray/u07/bits."""
    ends = (stream[level.end() :] for level in _LEVEL.finditer(stream))
    found = {part for part in (*_LEVEL.split(stream), *ends) if part in names}
    return found.pop() if len(found) == 1 else None


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise UserError("larger than the limit of 1 MiB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError("is not text in UTF-8; save it as CSV UTF-8") from None


def _add_rows(listing: Listing, text: str) -> None:
    if "\0" in text:
        raise UserError("is not text in UTF-8; save it as CSV UTF-8")
    rows, name_at, serial_at = _table(text)
    for line, cells in rows:
        name, serial = (
            cells[at] if at is not None and at < len(cells) else "" for at in (name_at, serial_at)
        )
        if serial_at is not None and name and not serial:
            advice = "; if it is no unit, remove it, or put the titles 'unit' and 'serial' below it"
            raise UserError(f"line {line}: {quoted(name)} has no serial number{advice}")
        if _ROUNDED_NUMBER.fullmatch(serial):
            raise UserError(
                f"line {line}: a spreadsheet has rounded the serial number {quoted(serial)};"
                " format that column as text"
            )
        _add(listing, name, serial, f"line {line}")
    if not listing:
        raise UserError("lists no units")


def _table(text: str) -> tuple[list[_Row], int, int | None]:
    """The rows of units, and the columns of their names and serial numbers."""
    readings = [_rows(text, delimiter) for delimiter in _DELIMITERS]
    headers = [
        (
            name_at is not None and serial_at is not None,
            len(cells),
            -index,
            rows,
            name_at,
            serial_at,
        )
        for rows in readings
        for index, (_, cells) in enumerate(rows[:_HEADER_WITHIN])
        for name_at, serial_at in [(_column(cells, _NAME_TITLES), _column(cells, _SERIAL_TITLES))]
        if name_at is not None or serial_at is not None
    ]
    if not headers:
        return _untitled(max(readings, key=lambda rows: sum(len(cells) for _, cells in rows)))
    _, _, above, rows, name_at, serial_at = max(headers, key=lambda header: header[:3])
    line, titles = rows[-above]
    if name_at is None:
        others = [at for at, title in enumerate(titles) if title and at != serial_at]
        if len(others) > 1:
            raise UserError(f"line {line}: give the column of the units' names the title 'unit'")
        name_at = others[0] if others else serial_at or 0
    return [row for row in rows[1 - above :] if row[1] != titles], name_at, serial_at


def _untitled(rows: list[_Row]) -> tuple[list[_Row], int, int | None]:
    used = sorted({at for _, cells in rows for at, cell in enumerate(cells) if cell})
    if len(used) > 2:
        raise UserError("has several columns; give two of them the titles 'unit' and 'serial'")
    return rows, used[0] if used else 0, used[1] if len(used) > 1 else None


def _rows(text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [
        (line, cells)
        for line, cells in rows
        if any(cell.strip(_DELIMITERS + "\x1a") for cell in cells)
        and not (cells[0].startswith(("#", "sep=")) and _column(cells, _SERIAL_TITLES) is None)
    ]


def _column(cells: list[str], titles: Iterable[str]) -> int | None:
    plain = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    return next((plain.index(title) for title in titles if title in plain), None)


def _add(listing: Listing, name: str, serial: str, place: str) -> None:
    if not name:
        raise UserError(f"{place}: the unit has no name")
    if name in listing:
        raise UserError(f"{place}: {quoted(name)} is listed twice")
    listing[name] = serial or None
