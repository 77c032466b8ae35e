"""Which field of a record, or named value in a log's line, is plainly the data, if any."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from rngwatch.formats.json.fields import all_fields, flattened

# Names are compared in lower case, without `_` and `-`. `id` and `count` could mean anything.
DEVICE_NAMES = {"device", "deviceid", "dev", "devid", "serial", "serialnumber", "sensorid"}
SEQUENCE_NAMES = {"seq", "sequence", "seqno", "seqnum", "sequencenumber"}
_LENGTH_NAMES = {"bytes", "bits", "values", "samples", "numbers", "entropy"}
_DATA_NAMES = {"data", "random", "rand", "rnd", "rng", "payload", "hex", "base64", "b64"}
_DATA_NAMES |= {"value", "sample", *_LENGTH_NAMES}
# A name's last word. Ids and digests look random whatever the generator does.
_ID_WORD = re.compile(
    "(id|uuid|guid|request|req|session|trace|job|hash|sha|md|crc|checksum|digest|signature|sig"
    "|hmac|mac|time|timestamp|ts|name|label|version|index)s?"
)
# A number of such a name is about the device or the message, and is no sample.
_STATUS_WORD = re.compile(
    "temp(erature)?|celsius|rssi|battery|vdd|vcc|uptime|status|len(gth)?|size"
)
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ENCODED = re.compile(r"[\w+/-]{16,}={0,2}", re.ASCII)
_DIGITS = re.compile(r"-?(0x)?[\dA-Fa-f]+")
_LEAST_LIST = 4
_LONGEST_ID = 128  # characters, as of SHA-512 in hex
_DWARFS, _LEAST_TO_DWARF = 16, 256


@dataclass(frozen=True)
class Candidate:
    """A field, and the shape of what it holds."""

    path: str
    size: int = 0  # in numbers, or in pairs of characters
    has_numbers: bool = False
    is_block: bool = False  # a list, or a long string without spaces
    is_table: bool = False  # rows, whose columns may be unlike
    has_fractions: bool = False
    is_like_id: bool = False  # one long string a record, but no longer than a digest
    has_digits: bool = False  # as numbers, or as text
    first: Any = field(default=None, repr=False)  # of its values

    @property
    def name(self) -> str:
        return plain_name(self.path.rpartition(".")[2])

    @property
    def is_id(self) -> bool:
        return self.name in DEVICE_NAMES | SEQUENCE_NAMES or self._ends_in(_ID_WORD)

    @property
    def is_named_data(self) -> bool:
        return self.name in _DATA_NAMES

    @property
    def may_be_sample(self) -> bool:
        return self.has_digits and not (self.is_id or self._ends_in(_STATUS_WORD))

    def is_length_of(self, other: "Candidate") -> bool:
        """Return whether this number gives the bits or the bytes in the other's hex or base64."""
        unit = {"bits": 1, "bytes": 8}.get(self.name, 0)
        text = other.first.removeprefix("0x").rstrip("=")
        lengths = 4 * len(text), 6 * len(text) // 8 * 8
        return type(self.first) is int and unit * self.first in lengths

    def _ends_in(self, word: re.Pattern[str]) -> bool:
        words = _WORD.findall(self.path.rpartition(".")[2]) or [""]
        return bool(word.fullmatch(words[-1].lower()))


def plain_name(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


def candidates(record: dict[str, Any], without: Collection[str] = ()) -> list[Candidate]:
    """Return the fields, the largest first. One with no text and no numbers has the size 0."""
    found = []
    for path, values in all_fields(record).items():
        items, kinds = flattened(values)
        if path in without:
            continue
        if not kinds & {str, int, float}:
            found.append(Candidate(path))
            continue
        texts = [item for item in items if type(item) is str] if str in kinds else []
        size = len(items) - len(texts) + sum(max(1, len(text) // 2) for text in texts)
        is_block = len(items) >= _LEAST_LIST or bool(texts and _is_encoded(texts[0]))
        is_table = type(values[0]) is list and list in map(type, values[0])
        has_numbers, first = len(texts) < len(items), values[0]
        is_like_id = type(first) is str and len(first) <= _LONGEST_ID and _is_encoded(first)
        has_digits = has_numbers or bool(_DIGITS.fullmatch(texts[0][:_LONGEST_ID]))
        shape = is_block, is_table, float in kinds, is_like_id, has_digits
        found.append(Candidate(path, size, has_numbers, *shape, first))
    return sorted(found, key=lambda each: -each.size)


def choose(found: list[Candidate]) -> str:
    """Return the path of the data, or nothing if there is none or a choice.

    >>> choose(candidates({"job_id": "5c" * 12, "shots": [{"memory": ["0x5c"] * 4}]}))
    'shots.memory'
    >>> choose(candidates({"samples": ["D0", "D1", "D2", "D3"], "adc": [7] * 100}))
    ''
    >>> choose(candidates({"token": "5c" * 16, "adc": 7}))
    ''
    """
    rivals = [each for each in found if each.may_be_sample or each.is_named_data]
    found = [each for each in found if each.size and not each.is_id]
    blocks = [each for each in found if each.is_block]
    named = [each for each in found if each.is_named_data]
    # Beside a block of data, a number called `bits` or `bytes` is its length.
    lengths = [each for each in named if blocks and each.name in _LENGTH_NAMES and each.size == 1]
    numbers = [each for each in named if each not in lengths]
    best = (
        [each for each in named if each.is_block]
        or [each for each in named if not each.has_numbers]
        or [each for each in blocks + numbers if not blocks or not _dwarfs(blocks[0], each)]
    )
    if best and best[0] in named and "." not in best[0].path:
        best = [each for each in best if "." not in each.path]  # The smaller, inner ones yield.
    if len(best) != 1 or best[0].is_table or (best[0].has_fractions and best[0] not in named):
        return ""
    # An id looks random even while the true data is stuck or missing.
    may_be_id = best[0].is_like_id and best[0] not in named
    if may_be_id and not all(each is best[0] or each.is_length_of(best[0]) for each in rivals):
        return ""
    is_outgrown = any(each.has_numbers and each.size > best[0].size for each in blocks)
    return "" if is_outgrown else best[0].path


def _dwarfs(largest: Candidate, other: Candidate) -> bool:
    return largest.size >= max(_LEAST_TO_DWARF, _DWARFS * other.size)


def _is_encoded(text: str) -> bool:
    return bool(_ENCODED.fullmatch(text)) and text.count("-") != 4  # which a UUID has
