"""Options as Python spells them. Messages are written for the command line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from rngwatch.support.errors import UserError

_VALUE = r"-?[\d.]+\.\.-?[\d.]*\d|LOW\.\.HIGH|\d+|all|binary|(?<=--column )(?!with |its )\w+"
_FLAG = re.compile(rf"(?<= )--([a-z]+(?:-[a-z]+)*)(?: ({_VALUE})\b)?(?![\w/]|\.\w)")


def as_keywords(message: str) -> str:
    """Return the message with keywords for its flags.

    >>> as_keywords("give --bits 4 or --mask, or --column all; check --byte-order")
    "give bits=4 or mask=True, or column='all'; check byte_order="
    >>> as_keywords("give --range -1..2.5, or --column gap.")
    "give range='-1..2.5', or column='gap'."
    """
    return _FLAG.sub(_keyword, message)


@contextmanager
def errors_in_keywords() -> Iterator[None]:
    """Let a UserError speak of keywords. It keeps its `command_message`."""
    try:
        yield
    except UserError as error:
        error.reword(as_keywords(str(error)))
        raise


def _keyword(flag: re.Match[str]) -> str:
    key, value = flag[1].replace("-", "_"), flag[2] or ""
    if key in ("mask", "force"):
        return f"{key}=True"
    return f"{key}={value!r}" if value and not value.isdecimal() else f"{key}={value}"
