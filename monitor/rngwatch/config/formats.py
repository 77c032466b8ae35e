"""How a stream's bytes stand for its bits. Nothing heavy may be imported here."""

from collections.abc import Callable
from typing import ClassVar

from rngwatch.config.fields import SettingError, Settings, require_range, setting
from rngwatch.support.errors import UserError

MAX_SAMPLE_BITS = 16
MAX_WORD_BITS = 64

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


class FormatSettings(Settings):
    """How one stream is decoded. Whatever is None is recognised from the stream's start."""

    may_have_banner: ClassVar[bool] = True

    format: str | None = setting(
        None,
        "binary, bits, hex, decimal, base64, json or dieharder. Recognised if not given.",
        _one_of("format"),
    )
    bits: int | None = setting(
        None,
        "Bits in a sample. Binary input then holds one sample a byte, or in two from 9 to 16.",
        between=(1, MAX_WORD_BITS),
    )
    mask: bool = setting(False, "Keep the low --bits of a wider value instead of refusing it.")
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
        None, "The column that holds the data: its number from 1, its title, or 'all'."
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
        require_range("word_bits", self.word_bits, self.bits or 1, MAX_WORD_BITS)
        if self.mask and not self.bits:
            raise SettingError("mask", "needs bits, the number of low bits to keep")
        if self.column is not None and self.column.lstrip("-").isdecimal():
            require_range("column", int(self.column), 1, 10_000)
        if self.column and self.format in ("binary", "json", "dieharder"):
            raise SettingError("column", f"{self.format} input has no columns")
        if self.names_fields and not self.may_be_json:
            raise SettingError("format", f"{self.format} input has no JSON fields")
        if self.sequence_bytes and self.is_json:
            raise SettingError("sequence_bytes", "JSON messages take sequence_field instead")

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
        return self.format not in ("binary", "dieharder")

    @property
    def is_json(self) -> bool:
        """Whether JSON is declared."""
        return self.format == "json" or self.names_fields
