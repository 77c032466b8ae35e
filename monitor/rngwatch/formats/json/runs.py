"""The fast path: many lines whose records are shaped like one that was read the long way."""

from contextlib import suppress
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple

import msgspec

from rngwatch.formats.json.choice import DEVICE_NAMES, SEQUENCE_NAMES, plain_name
from rngwatch.formats.json.fields import MISSING, as_text, look_up

_SCALAR = int | float | str | bool | None
_MOST_FIELDS = 64
_ENVELOPE_NAMES = DEVICE_NAMES | SEQUENCE_NAMES
_without_comma = methodcaller("removesuffix", b",\n")


class Run(NamedTuple):
    """The data of records in a row, with their devices and sequence numbers."""

    devices: list[str]  # "" for none
    numbers: list[int]  # empty if they have none
    data: list[bytes]


class RunReader:
    """Reads records with no other fields than the example's, and with its types in the three named.

    It raises ValueError if the example has no such simple shape.
    """

    def __init__(self, example: dict[str, Any], field: str, device: str, sequence: str) -> None:
        self.example = example
        self._getters: dict[str, attrgetter[Any]] = {}
        self._types: dict[str, Any] = {}
        self._fields = 0
        self._paths = device, sequence, field
        allowed = (str, int), (int,), (str, list, int)
        for path, kinds in zip(self._paths, allowed, strict=True):
            if path and (value := look_up(example, path)) is not MISSING:
                if type(value) not in kinds:
                    raise ValueError
                self._types[path] = list[int] if type(value) is list else type(value)
        self._decode = msgspec.json.Decoder(self._type_of(example, "", "")).decode
        if self._getters.keys() != self._types.keys():  # one lies in a list of records
            raise ValueError

    def read(self, lines: list[bytes]) -> Run:
        """Return the first lines that fit."""
        records: list[Any] = []
        in_list = lines[0].endswith(b",\n")
        with suppress(ValueError):
            records += map(self._decode, map(_without_comma, lines) if in_list else lines)
        devices, numbers, values = (
            list(map(self._getters[path], records)) if path in self._getters else []
            for path in self._paths
        )
        if devices and type(devices[0]) is int:
            devices = list(map(str, devices))
        return Run(devices or [""] * len(records), numbers, _as_texts(values))

    def _type_of(self, value: Any, path: str, attribute: str) -> Any:
        self._fields += 1
        if self._fields > _MOST_FIELDS or path in self._getters:
            raise ValueError
        if path in self._types:
            self._getters[path] = attrgetter(attribute)
            return self._types[path]
        if not isinstance(value, dict):
            return list[_SCALAR] if isinstance(value, list) else _SCALAR
        keys = {f"f{place}": key for place, key in enumerate(value)}
        fields: list[Any] = []
        for name, key in keys.items():
            named = len(self._getters)
            kind = self._type_of(value[key], _inside(path, key), _inside(attribute, name))
            # Without one of two names for a device, the other would count.
            is_needed = len(self._getters) > named or plain_name(key) in _ENVELOPE_NAMES
            fields.append((name, kind) if is_needed else (name, kind, None))
        return msgspec.defstruct(
            "Record", fields, rename=keys, forbid_unknown_fields=True, kw_only=True, gc=False
        )


def _inside(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _as_texts(values: list[Any]) -> list[bytes]:
    """Return `as_text` of each, in a few calls."""
    if not values or isinstance(values[0], list):
        return list(map(msgspec.json.encode, values))
    if isinstance(values[0], int):
        return [b"[%d]" % value for value in values]
    if "\n" in "".join(values):
        return [as_text(each) or b"" for each in values]
    return list(map(str.encode, values))
