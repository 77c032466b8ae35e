"""Reads a mapping of the config file, or a URL's query, as settings."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from rngwatch.config.daemon import STANDARD_OUTPUT
from rngwatch.config.fields import SettingError, fields_by_key, parsed
from rngwatch.support.errors import UserError
from rngwatch.support.text import printable


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put a key in front of any mistake found under it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{printable(place)}: {error}") from None


def mapping(value: object) -> dict[str, Any]:
    """Return the value as a mapping. A key with nothing under it holds an empty one."""
    if value is None:
        return {}
    if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        raise UserError("expected a mapping, with lines of the form `key: value`")
    return value


def refuse_unknown(keys: Iterable[str], known: Collection[str]) -> None:
    for key in keys:
        # Without a space after the colon, YAML takes the value, perhaps a secret, into the key.
        if ":" in key:
            raise UserError(f"{printable(key.partition(':')[0])}: expected a space after the colon")
        if key not in known:
            close = " or ".join(get_close_matches(key, known, 2))
            advice = f"did you mean {close}?" if close else f"expected {', '.join(known)}"
            # In `{password: a,b}` the rest of a secret is a key without a value.
            if not close and isinstance(keys, Mapping) and keys[key] in (None, ""):
                raise UserError(f"a key has no value; quote any value with a comma in it; {advice}")
            raise UserError(f"{printable(key)}: unknown key; {advice}")


def read_section(
    section: object, groups: Iterable[Any], folder: Path, other_keys: Iterable[str] = ()
) -> dict[str, Any]:
    """Return the parsed values that the section gives for these `Settings` classes.

    It may hold `other_keys` too, which are left out. Relative paths start from `folder`.
    """
    fields, given = fields_by_key(*groups), mapping(section)
    refuse_unknown(given, dict.fromkeys([*fields, *other_keys]))
    try:
        values = {
            fields[key].name: parsed(fields[key], given[key]) for key in given if key in fields
        }
    except SettingError as error:
        raise UserError(str(error)) from None  # or it would be spelled as an option
    return values | {k: anchored(v, folder) for k, v in values.items() if isinstance(v, Path)}


def anchored(path: Path, folder: Path) -> Path:
    return path if path == STANDARD_OUTPUT else folder / path
