"""Reads one mapping of the config file as fields of settings dataclasses."""

import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rngwatch.config.daemon import STANDARD_OUTPUT
from rngwatch.support.errors import UserError
from rngwatch.support.text import printable

_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number, with a point for decimals",
}


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put a key in front of any mistake found under it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{printable(place)}: {error}") from None


def mapping(value: object) -> dict[str, Any]:
    """A key with nothing under it is an empty mapping."""
    if value is None:
        return {}
    if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        raise UserError("expected a mapping, with lines of the form `key: value`")
    # Without a space after the colon, YAML takes the value, perhaps a secret, into the key.
    if any(key.startswith("password:") for key in value):
        raise UserError("password: expected a space after the colon")
    return value


def refuse_unknown(keys: Iterable[str], known: list[str]) -> None:
    for key in keys:
        if key not in known:
            close = get_close_matches(key, known, 1)
            advice = f"did you mean {close[0]}?" if close else f"expected {', '.join(known)}"
            raise UserError(f"{printable(key)}: unknown key; {advice}")


def read_section(section: object, groups: Iterable[Any], folder: Path) -> dict[str, Any]:
    """The values that the section gives. Relative paths start from `folder`."""
    fields = {field.name: field for group in groups for field in dataclasses.fields(group)}
    given = mapping(section)
    refuse_unknown(given, list(fields))
    values = {}
    for key, text in given.items():
        with at(key):
            value = _read_value(fields[key], text)
        values[key] = anchored(value, folder) if isinstance(value, Path) else value
    return values


def anchored(path: Path, folder: Path) -> Path:
    return path if path == STANDARD_OUTPUT else folder / path.expanduser()


def _read_value(field: dataclasses.Field[Any], text: object) -> object:
    if text is None and field.default is None:
        return None
    if text is None or isinstance(text, list | dict):
        raise UserError(f"expected one value. {field.metadata['help']}")
    if parse := field.metadata["parse"]:
        return parse(text)
    kind: Any = field.type
    try:
        return _adapter(kind).validate_python(text)
    except ValidationError as error:
        first = error.errors()[0]
        expected = _EXPECTED.get(first["type"].partition("_")[0])
        raise UserError(f"expected {expected}" if expected else first["msg"]) from None


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
