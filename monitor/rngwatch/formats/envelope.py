"""The device and the sequence number that a message carries beside its data."""

import re
from typing import Any, Literal, NamedTuple

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.counts import SkipReason
from rngwatch.formats.json.choice import (
    DEVICE_NAMES,
    SEQUENCE_NAMES,
    candidates,
    choose,
    plain_name,
)
from rngwatch.formats.json.fields import MISSING, as_text, look_up
from rngwatch.formats.json.parsing import Unreadable, parse

_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"')
_NUMBER = re.compile("[0-9]{1,20}")


class Field(bytes):
    """A JSON field's content as text. Hand it to `Decoder.feed_message` as it is."""

    path: str
    empty_records = 0  # in the lists on that path


class Message(NamedTuple):
    """A message's data, with the device and the sequence number if it has them."""

    device: str | None
    sequence: int | None
    data: bytes


STRAY = Message(None, None, b"{?")
"""Stands for a record whose device id was not confirmed, so that it is counted as that."""


class Envelope:
    """Opens the messages of one topic or connection. The data field, once found twice, stays."""

    def __init__(self, settings: FormatSettings) -> None:
        self.field = settings.field
        self.is_settled = bool(settings.field)  # Damage may have changed the first one's name.
        self.has_batches = False  # whose records share a number, which then tells nothing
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
            self._device_key, self._sequence_key = self.keys_of(record)
        field = self.field
        empty: list[int] = []
        value = look_up(record, field, empty) if field else MISSING
        if value is MISSING and not self.is_settled:
            field = choose(candidates(record, (self._device_key, self._sequence_key)))
            value = look_up(record, field, empty) if field else MISSING
        if (text := as_text(value)) is None:
            if value is MISSING and self._has_other_data(record):
                raise Unreadable(SkipReason.OTHER_FIELD)
            is_bad = value is not None and value is not MISSING and self._has_read
            raise Unreadable(SkipReason.BAD_FIELD if is_bad else SkipReason.NO_FIELD)
        self._has_read = True
        self.is_settled, self.field = field == self.field, field
        data = Field(text)
        data.path, data.empty_records = field or "", sum(empty)
        device = look_up(record, self._device_key) if self._device_key else None
        if type(device) is not str:
            device = str(device) if type(device) is int else None
        number = look_up(record, self._sequence_key) if self._sequence_key else None
        return Message(device or None, sequence_number(number), data)

    def keys_of(self, record: dict[str, Any]) -> tuple[str, str]:
        """Return the paths of a record's device and sequence number, or nothing for either."""
        device = self._settings.device_field or _only(record, DEVICE_NAMES)
        sequence = self._settings.sequence_field or _only(record, SEQUENCE_NAMES)
        return device, "" if self.has_batches else sequence

    def _has_other_data(self, record: dict[str, Any]) -> bool:
        """Return whether a record without the field that we chose is more than a status line."""
        if self._settings.field or not self._has_read:
            return False
        return any(each.is_named_data and each.is_block for each in candidates(record))


def sequence_number(value: Any) -> int | None:
    """Return a field's value as a sequence number, if it can be one."""
    if type(value) is float and value.is_integer() and abs(value) <= 2**53:
        return int(value)  # as a spreadsheet or a data frame writes it
    if type(value) is str and _NUMBER.fullmatch(value):
        value = int(value)
    return value if type(value) is int and -(2**64) < value < 2**64 else None


def _only(record: dict[str, Any], names: set[str]) -> str:
    found = [key for key in record if plain_name(key) in names]
    return found[0] if len(found) == 1 else ""
