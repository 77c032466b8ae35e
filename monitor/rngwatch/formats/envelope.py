"""The device and the sequence number that a message carries beside its data."""

import json
import re
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.counts import SkipReason

MAX_NESTING = 32

# Names are compared in lower case, without `_` and `-`. `id` and `count` could mean anything.
_DEVICE_NAMES = {"device", "deviceid", "dev", "devid", "serial", "serialnumber", "sensorid"}
_SEQUENCE_NAMES = {"seq", "sequence", "seqno", "seqnum", "sequencenumber"}
_DATA_NAMES = {"data", "random", "rand", "rnd", "rng", "entropy", "payload", "hex", "base64", "b64"}
_DATA_NAMES |= {"bytes", "bits", "value", "values", "sample", "samples", "numbers"}

_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"')
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_ENCODED = re.compile(r"[\w+/-]{16,}={0,2}", re.ASCII)
_NUMBER = re.compile("[0-9]{1,20}")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\1\1\xff\xff")  # as signed bytes
_parse_value = json.JSONDecoder().raw_decode  # twice as fast as json.loads on a short record


class Field(bytes):
    """A JSON field's content as text. Hand it to `Decoder.feed_message` as it is."""

    __slots__ = ()


class Message(NamedTuple):
    """A message's data, with the device and the sequence number if it has them."""

    device: str | None
    sequence: int | None
    data: bytes


STRAY = Message(None, None, b"{?")
"""Stands for a record whose device id was not confirmed, so that it is counted as that."""


class Unreadable(Exception):
    """A record that gives no data, with the reason for skipping it."""

    def __init__(self, reason: SkipReason) -> None:
        self.reason = reason


class Envelope:
    """Opens the messages of one topic or connection. The data field, once found twice, stays."""

    def __init__(self, settings: FormatSettings) -> None:
        self.field = settings.field
        self._is_settled = bool(settings.field)  # Damage may have changed the first one's name.
        self._has_read = False
        self._settings = settings
        self._order: Literal["little", "big"] = (
            "little" if settings.byte_order == "little" else "big"
        )
        self._keys: tuple[str, ...] = ()
        self._device_key = self._sequence_key = ""

    def open(self, payload: bytes) -> Message:
        """Return the message in a payload. One with no envelope, or a broken one, is left whole."""
        if size := self._settings.sequence_bytes:
            if len(payload) < size:
                return Message(None, None, b"")
            return Message(None, int.from_bytes(payload[:size], self._order), payload[size:])
        if self._settings.may_be_json and _OBJECT.match(payload):
            try:
                return self.read(parse(payload))
            except Unreadable:
                pass
        return Message(None, None, payload)

    def read(self, record: Any) -> Message:
        """Return the message in a parsed JSON record, or raise Unreadable."""
        if not isinstance(record, dict):
            raise Unreadable(SkipReason.NO_FIELD)
        if (keys := tuple(record)) != self._keys:
            self._keys = keys
            self._device_key = self._settings.device_field or _only(_named(keys, _DEVICE_NAMES))
            self._sequence_key = self._settings.sequence_field or _only(
                _named(keys, _SEQUENCE_NAMES)
            )
        field = self.field
        if not field or not (self._is_settled or field in record):
            field = self._find_data(record)
        data = _as_text(value := _look_up(record, field))
        if data is None:
            is_bad = value is not None and self._has_read
            raise Unreadable(SkipReason.BAD_FIELD if is_bad else SkipReason.NO_FIELD)
        self._has_read = True
        self._is_settled, self.field = field == self.field, field
        device = _look_up(record, self._device_key)
        if type(device) is not str:
            device = str(device) if type(device) is int else None
        number = _look_up(record, self._sequence_key)
        if type(number) is float and number.is_integer() and abs(number) <= 2**53:
            number = int(number)  # as a spreadsheet or a data frame writes it
        elif type(number) is not int:
            number = int(number) if type(number) is str and _NUMBER.fullmatch(number) else None
        if number and not -(2**64) < number < 2**64:
            number = None
        return Message(device or None, number, Field(data.encode("utf-8", "replace")))

    def _find_data(self, record: dict[str, Any]) -> str:
        """The one field that can be the data, or nothing if there is none or a choice."""
        others = tuple(key for key in record if key not in (self._device_key, self._sequence_key))
        named = [key for key in _named(others, _DATA_NAMES) if _as_text(record[key])]
        bulky = [key for key in others if _is_bulky(record[key])]
        texts = [key for key in named if not isinstance(record[key], int)]
        # Beside a block of data, a number called `bits` or `bytes` is its length.
        return _only([key for key in named if key in bulky] or texts or bulky or named)


def parse(text: bytes) -> Any:
    """Return the value of a JSON text, or raise Unreadable."""
    if text.count(b"[") + text.count(b"{") > MAX_NESTING:
        steps = _STRING.sub(b"", text).translate(_DEPTH_STEPS, _NOT_BRACKETS)
        if max(accumulate(memoryview(steps).cast("b")), default=0) > MAX_NESTING:
            raise Unreadable(SkipReason.TOO_DEEP)
    document = text.decode("utf-8", "replace").removeprefix("\ufeff").strip(" \t\r\n")
    try:
        value, end = _parse_value(document)
    except ValueError:
        raise Unreadable(SkipReason.BAD_JSON) from None
    if end < len(document):
        raise Unreadable(SkipReason.BAD_JSON)
    return value


def _named(keys: tuple[str, ...], names: set[str]) -> list[str]:
    return [key for key in keys if key.lower().replace("_", "").replace("-", "") in names]


def _only(keys: list[str]) -> str:
    return keys[0] if len(keys) == 1 else ""


def _look_up(record: Any, path: str) -> Any:
    if not path or path in record:
        return record[path] if path else None
    for key in path.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _is_bulky(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) >= 4 and _as_text(value) is not None
    return isinstance(value, str) and bool(_ENCODED.fullmatch(value)) and value.count("-") != 4


def _as_text(value: Any) -> str | None:
    """Return a value as one line. Numbers keep their brackets, which mark them as decimal."""
    if isinstance(value, str):
        return value.replace("\n", "\r")
    if type(value) is int:
        return f"[{value}]"
    if isinstance(value, list):
        kinds = set(map(type, value))
        if kinds <= {int}:
            return repr(value)
        if kinds == {str}:
            return " ".join(value).replace("\n", "\r")
    return None
