"""Parsers of plain values. None quotes what it refuses, which may be a misplaced secret."""

import os
import re
from collections.abc import Callable
from numbers import Number
from pathlib import Path
from typing import Any

from rngwatch.support.errors import UserError

_WHOLE = re.compile(r"\s*([+-]?\d(?:_?\d){0,60})(?:\.0*)?\s*")


def parse_flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word in ("true", "t", "yes", "y", "on", "1"):
        return True
    if word in ("false", "f", "no", "n", "off", "0"):
        return False
    raise UserError("expected true or false")


def parse_whole(value: object) -> int:
    if found := _WHOLE.fullmatch(str(value)):
        return int(found[1])
    raise UserError("expected a whole number")


def parse_number(value: object) -> float:
    try:
        return float(str(value))
    except ValueError:
        raise UserError("expected a number, with a point for decimals") from None


def parse_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | Number):
        raise UserError("expected text")
    return str(value)


def parse_path(value: object) -> Path:
    text = os.fsdecode(value) if isinstance(value, str | os.PathLike) else ""
    if not text or "\0" in text:
        raise UserError("expected a path")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises for an unknown user)


def matching(pattern: str, expected: str) -> Callable[[object], str]:
    """Return a parser of text that matches the pattern as a whole."""

    def parse(value: object) -> str:
        if re.fullmatch(pattern, text := parse_text(value), re.DOTALL):
            return text
        raise UserError(f"expected {expected}")

    return parse


PARSERS: dict[type, Callable[[object], Any]] = {
    bool: parse_flag,
    int: parse_whole,
    float: parse_number,
    str: parse_text,
    Path: parse_path,
}
