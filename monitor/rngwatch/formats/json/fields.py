"""A record's fields by their paths, such as `readings.adc`, and their values as text."""

import re
from collections import defaultdict
from itertools import chain
from typing import Any

import msgspec

from rngwatch.support.text import printable

MISSING: Any = object()

_INDEX = re.compile("[0-9]{1,9}")
_BASE64 = re.compile(r"(?=.*[G-WYZg-wyz+/=_-])[\w+/-]{16,}={0,2}", re.ASCII)
_MAY_BE_DATA = re.compile(
    r"(0x)?[\dA-Fa-f ]{4,}|(?=.*[A-Z].*[A-Z].*[A-Z])(?=.*[a-z])\S{12,}|.{40,}"
)


def look_up(value: Any, path: str, empty: list[int] | None = None) -> Any:
    """Return what lies at a path, or MISSING. Through a list, that is what its records have.

    `empty` gains the number of each such list's records that have nothing there.

    >>> record = {"runs": [{"adc": 5}, {"note": "idle"}, {"adc": 7}]}
    >>> look_up(record, "runs.adc"), look_up(record, "runs.2.adc")
    ([5, 7], 7)
    """
    if isinstance(value, dict):
        if path in value:
            return value[path]
        dot = 0
        while (dot := path.find(".", dot + 1)) > 0:  # a name may have dots of its own
            if path[:dot] in value:
                found = look_up(value[path[:dot]], path[dot + 1 :], empty)
                if found is not MISSING:
                    return found
    elif isinstance(value, list):
        present = [each for item in value if (each := look_up(item, path, empty)) is not MISSING]
        if present:
            kept = [each for each in present if each is not None]
            if empty is not None:
                empty.append(len(value) - len(kept))
            return kept or None
        index, _, rest = path.partition(".")
        if _INDEX.fullmatch(index) and int(index) < len(value):
            return look_up(value[int(index)], rest, empty) if rest else value[int(index)]
    return MISSING


def all_fields(record: dict[str, Any]) -> dict[str, list[Any]]:
    """Return each path that ends in something other than records, with the values there."""
    found: defaultdict[str, list[Any]] = defaultdict(list)

    def visit(value: Any, path: str) -> None:
        if isinstance(value, dict):
            for key, inner in value.items():
                visit(inner, f"{path}.{key}" if path else key)
        elif isinstance(value, list) and dict in map(type, value):
            for item in value:
                visit(item, path)
        else:
            found[path] += [value] * (value is not None)

    visit(record, "")
    return found


def flattened(value: Any) -> tuple[list[Any], set[type]]:
    """Return a value as a list without lists in it, and the types of its items."""
    items = value if isinstance(value, list) else [value]
    while list in (kinds := set(map(type, items))):
        items = list(chain.from_iterable(each if type(each) is list else [each] for each in items))
    return items, kinds


def as_text(value: Any) -> bytes | None:
    """Return a value as one line, unless it is no text or numbers. Brackets mark decimal.

    >>> as_text([[1, 2], [3]]), as_text(["5c", "a3"]), as_text([1, "a3"])
    (b'[1,2,3]', b'5c a3', None)
    """
    if not isinstance(value, str):
        items, kinds = flattened(value)
        if kinds <= {int, float}:
            return msgspec.json.encode(items)
        if kinds == {bool} and isinstance(value, list):
            return bytes(items).translate(b"01".ljust(256))
        if kinds != {str}:
            return None
        is_base64 = _BASE64.fullmatch(items[0])
        value = "".join(x + "=" * (-len(x) % 4) for x in items) if is_base64 else " ".join(items)
    return str(value).encode("utf-8", "replace").replace(b"\n", b"\r")


def shown(path: str) -> str:
    """Return a path that is safe to quote: in a table of counts, the names are the data.

    >>> shown("results.counts.01101001")
    'results.counts.…'
    """
    names = printable(path).split(".")
    return ".".join("…" if _MAY_BE_DATA.fullmatch(name) else name for name in names)
