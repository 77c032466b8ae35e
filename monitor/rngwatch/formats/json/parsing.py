"""One JSON text as Python values."""

import json
import re
from itertools import accumulate
from typing import Any

import msgspec

from rngwatch.formats.counts import SkipReason

MAX_NESTING = 32

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\1\1\xff\xff")  # as signed bytes


class Unreadable(Exception):
    """A record that gives no data, with the reason for skipping it."""

    def __init__(self, reason: SkipReason) -> None:
        self.reason = reason


def parse(text: bytes) -> Any:
    """Return the value of a JSON text, or raise Unreadable. Integers of any size stay exact.

    >>> parse(b'{"wide": 18446744073709551617, "celsius": NaN}')
    {'wide': 18446744073709551617, 'celsius': nan}
    """
    if text.count(b"[") + text.count(b"{") > MAX_NESTING:
        steps = _STRING.sub(b"", text).translate(_DEPTH_STEPS, _NOT_BRACKETS)
        if max(accumulate(memoryview(steps).cast("b")), default=0) > MAX_NESTING:
            raise Unreadable(SkipReason.TOO_DEEP)
    try:
        return msgspec.json.decode(text)
    except ValueError:
        pass
    try:  # Devices write NaN, byte-order marks and Latin-1, none of which is strictly JSON.
        return json.loads(text.decode("utf-8-sig", "replace"))
    except ValueError:
        raise Unreadable(SkipReason.BAD_JSON) from None
