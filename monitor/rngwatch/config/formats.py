"""How a stream's bytes stand for its bits. Nothing heavy may be imported here."""

import math
import re
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from rngwatch.config.fields import SettingError, Settings, require_range, setting
from rngwatch.support.errors import UserError

MAX_SAMPLE_BITS = 16
MAX_WORD_BITS = 64
MAX_SCALED_BITS = 32  # far fewer than a float holds, so that its rounding shows in none

_BOUND = r"\s*([+-]?(?:\d{1,30}(?:\.\d+)?|\.\d+)(?:e[+-]?\d\d?)?)\s*"

# Each choice, and the other names that people give it.
_CHOICES = {
    "format": {
        "binary": "bin raw bytes packed samples nist",
        "bits": "ascii ascii-bits ascii01 bit",
        "hex": "hexadecimal",
        "decimal": "dec csv",
        "base64": "b64",
        "json": "jsonl ndjson",
        "dieharder": "",
        "dump": "xxd hexdump od ihex",
        "auto": "text",
    },
    "bit_order": {"msb": "msb-first big", "lsb": "lsb-first little"},
    "byte_order": {"big": "be big-endian", "little": "le little-endian"},
    "leading_zeros": {"printed": "", "omitted": ""},
}


def _one_of(key: str) -> Callable[[object], str | None]:
    def parse(value: object) -> str | None:
        for choice, aliases in _CHOICES[key].items():
            if str(value).lower().replace("_", "-") in (choice, *aliases.split()):
                return None if choice == "auto" else choice
        raise UserError(f"expected one of {', '.join(_CHOICES[key])}, not {value!r}")

    return parse


class Range(NamedTuple):
    """The least and the greatest value of a stream's numbers.

    >>> Range.parse("-2048 .. 2047").bits, str(Range.parse("0..1e-3"))
    (12, '0..0.001')
    """

    low: float
    high: float

    @classmethod
    def parse(cls, value: object) -> "Range":
        found = re.fullmatch(rf"{_BOUND}\.\.{_BOUND}", str(value).lower())
        if not found:
            raise UserError("expected LOW..HIGH, such as 1..6 or -0.5..0.5")
        low, high = map(_exact, found.groups())
        if low >= high:
            raise UserError("expected LOW..HIGH with LOW below HIGH")
        return cls(low, high)

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def bits(self) -> int:
        """The width of a word that holds the range, in two's complement if LOW is negative."""
        ends = math.floor(self.low), math.ceil(self.high)
        return max(max(end, ~end).bit_length() for end in ends) + (self.low < 0)

    def __str__(self) -> str:
        return f"{self.low}..{self.high}"


def _exact(text: str) -> float:
    """Return the number, as an int if it is whole: a float cannot hold every 64-bit one."""
    if text.lstrip("+-").isdecimal():
        return int(text)
    return int(number) if (number := float(text)).is_integer() else number


class FormatSettings(Settings):
    """How one stream is decoded. Whatever is None is recognised from the stream's start."""

    may_have_banner: ClassVar[bool] = True
    holds_floats: ClassVar[bool] = False  # whether binary words are 64-bit floats

    format: str | None = setting(
        None,
        "binary, bits, hex, decimal, base64, json, dieharder or dump. Recognised if not given.",
        _one_of("format"),
    )
    bits: int | None = setting(
        None,
        "Bits in a sample. Binary input then holds one sample a byte, or in two from 9 to 16.",
        between=(1, MAX_WORD_BITS),
    )
    mask: bool = setting(False, "Keep the low --bits of a wider value instead of refusing it.")
    shift: int | None = setting(
        None,
        "Drop so many low bits of each word, as of left-justified samples.",
        between=(0, MAX_WORD_BITS - 1),
    )
    range: str | None = setting(
        None,
        "LOW..HIGH. Makes fair bits of whole numbers, such as 1..6; with --bits, scales fractions.",
        lambda value: str(Range.parse(value)),
    )
    word_bits: int | None = setting(
        None, "Bits in a word: a printed number, or a group of bytes that holds one sample."
    )
    bit_order: str | None = setting(
        None, "Which bit of a word comes first: msb (default) or lsb.", _one_of("bit_order")
    )
    byte_order: str | None = setting(
        None,
        "big or little. By default two-byte binary samples are little, and all else is as written.",
        _one_of("byte_order"),
    )
    leading_zeros: str | None = setting(
        None,
        "Whether a hex word's leading zeros are printed or omitted. Recognised if not given.",
        _one_of("leading_zeros"),
    )
    column: str | None = setting(
        None, "The column that holds the data: its number from 1, its title or name, or 'all'."
    )
    field: str | None = setting(None, "The JSON field that holds the data, such as result.data.")
    device_field: str | None = setting(None, "The JSON field that names the device.")
    sequence_field: str | None = setting(None, "The JSON field that numbers the messages.")
    sequence_bytes: int | None = setting(
        None,
        "Each message starts with a sequence number of this many bytes, in --byte-order.",
        between=(1, 8),
    )

    def _check_together(self) -> None:
        if bounds := self.bounds:
            self._check_range(bounds)
        elif self.shift and not self.bits:
            raise SettingError("shift", "needs bits, the number of bits above it to keep")
        elif self.bits:
            require_range("shift", self.shift, 0, MAX_WORD_BITS - self.bits)
        require_range("word_bits", self.word_bits, self.value_bits or 1, MAX_WORD_BITS)
        if self.mask and not self.bits:
            raise SettingError("mask", "needs bits, the number of low bits to keep")
        if self.column is not None and self.column.lstrip("-").isdecimal():
            require_range("column", int(self.column), 1, 10_000)
        if self.column and self.format in ("binary", "json", "dieharder", "dump"):
            raise SettingError("column", f"{self.format} input has no columns")
        if self.names_fields and not self.may_be_json:
            raise SettingError("format", f"{self.format} input has no JSON fields")
        if self.sequence_bytes and self.is_json:
            raise SettingError("sequence_bytes", "JSON messages take sequence_field instead")

    def _check_range(self, bounds: Range) -> None:
        if self.mask:
            raise SettingError("mask", "cannot be combined with range")
        if self.bits:
            require_range("bits", self.bits, 1, MAX_SCALED_BITS)
        elif not bounds.is_whole:
            raise SettingError("range", "of fractions needs bits, the width to scale them to")
        elif bounds.bits + (self.shift or 0) > MAX_WORD_BITS:
            raise SettingError("range", f"must fit in {MAX_WORD_BITS} bits")

    @property
    def bounds(self) -> Range | None:
        return Range.parse(self.range) if self.range else None

    @property
    def value_bits(self) -> int | None:
        """The bits that a word needs for its value, if the settings tell."""
        bits = self.bounds.bits if self.bounds else self.bits
        return bits and min(MAX_WORD_BITS, bits + (self.shift or 0))

    @property
    def sample_bits(self) -> int | None:
        """The sample width for the analysis. Wider words are judged as plain bits."""
        return self.bits if self.bits and self.bits <= MAX_SAMPLE_BITS else None

    @property
    def names_fields(self) -> bool:
        return bool(self.field or self.device_field or self.sequence_field)

    @property
    def may_be_json(self) -> bool:
        """Whether JSON is possible: `format` may name the encoding inside its field."""
        return self.format not in ("binary", "dieharder", "dump")

    @property
    def is_json(self) -> bool:
        """Whether JSON is declared."""
        return self.format == "json" or self.names_fields
