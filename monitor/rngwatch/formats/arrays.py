"""Arrays of integers, read by value: each element is one sample, whatever its type in memory."""

import os
from dataclasses import asdict, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rngwatch.config.fields import SettingError
from rngwatch.config.formats import FormatSettings
from rngwatch.formats.binary import describe_bytes
from rngwatch.support.errors import UserError

Array = NDArray[Any]

_APPLY = ("bits", "mask", "shift", "range", "bit_order")
_VALUES_TO_FILL = 160  # fair words go so long without needing their top bit once in 2⁶⁴ arrays
_SEVERAL = "for several inputs use learn(*inputs), or check each in a Fleet"
_GIVE_BITS = "give bits=, as 1 for 0s and 1s, 8 for bytes or 12 for a 12-bit converter"


def is_several_inputs(data: object) -> bool:
    """Whether this is a list of paths, files or byte strings, where one input is expected."""
    if not (isinstance(data, list | tuple | set) and data):
        return False
    first = next(iter(data))
    return isinstance(first, str | bytes | bytearray | os.PathLike) or hasattr(first, "read")


def as_values(data: object) -> Array:
    """Return an array, a list or a buffer as a flat array of numbers, without a needless copy."""
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        raise UserError("has masked values, and leaving some out would bias the rest")
    if is_several_inputs(data):
        raise UserError(f"holds paths, text or bytes, not integers; {_SEVERAL}")
    try:
        values = np.asarray(data)
        if isinstance(data, list | tuple) and values.dtype.kind == "f":
            # numpy takes a list for floats if it is empty, or if only some need 64 bits.
            whole = all(isinstance(each, int) and each >= 0 for each in data)
            values = np.array(data, np.uint64) if whole else values
    except (TypeError, ValueError):
        raise UserError(f"is not a flat sequence of whole numbers; {_SEVERAL}") from None
    if not values.ndim:
        given = "None" if data is None else type(data)
        raise UserError(f"expected an array, bytes, a path or an open file, not {given}")
    if values.dtype.kind not in "biuf":
        raise UserError("holds other things, not integers of up to 64 bits; give the raw samples")
    if sum(length > 1 for length in values.shape) > 1:
        raise UserError(
            f"has the shape {values.shape}, which may be one stream or several; give one row or"
            " column, or .ravel() to read it row by row"
        )
    return values.reshape(-1)


class _ValuesFormat(FormatSettings):
    """The format of an array's values, which are all data, even if they read as text."""

    may_have_banner: ClassVar[bool] = False


class _FloatsFormat(_ValuesFormat):
    holds_floats: ClassVar[bool] = True


def encoder_for(given: FormatSettings, kind: np.dtype[Any]) -> "ArrayEncoder | RangeEncoder":
    for key, value in asdict(given).items():
        if value and key not in _APPLY and value != "binary":
            raise SettingError(key, "does not apply to an array's values; give its .tobytes()")
    return RangeEncoder(given, kind) if given.range else ArrayEncoder(given, kind)


class RangeEncoder:
    """Writes values of a stated range as 64-bit words, which the decoder checks and converts."""

    def __init__(self, given: FormatSettings, kind: np.dtype[Any]) -> None:
        self._is_signed = bool(given.bounds and given.bounds.low < 0)
        form = _FloatsFormat if kind.kind == "f" or given.bits else _ValuesFormat
        self.settings = replace(
            form(**asdict(given)), format="binary", word_bits=64, byte_order="little"
        )
        self.notes = [f"Read as {describe_bytes('binary', given)}."] * (not given.format)

    def encode(self, values: Array) -> memoryview:
        if self.settings.holds_floats:
            return values.astype("<f8").view(np.uint8).data
        if values.dtype.kind == "f":
            raise UserError("changes its type to floats on the way")
        if values.min() < 0 if not self._is_signed else values.max() >= 2**63:
            raise UserError(f"a value is outside --range {self.settings.range}")
        return values.astype("<i8").view(np.uint8).data

    def finish(self) -> None:
        pass


class ArrayEncoder:
    """Writes one stream's values as binary input, which a decoder reads with `settings`.

    A width is never guessed from the values: a top bit that is stuck would then go unseen.
    """

    def __init__(self, given: FormatSettings, kind: np.dtype[Any]) -> None:
        self._given, self._bits = given, _width(kind, given.value_bits)
        self._type = np.dtype(np.min_scalar_type(2**self._bits - 1)).newbyteorder("<")
        # Bytes go on with no width, as from a file, so that the decoder's doubt applies to them.
        self.settings = replace(_ValuesFormat(**asdict(given)), format="binary")
        if given.bits or self._bits != 8:
            word = 8 * self._type.itemsize
            self.settings = replace(
                self.settings, bits=given.bits or self._bits, word_bits=word, byte_order="little"
            )
        is_known = given.bits or (self._bits <= 8 and kind.kind != "i")
        self._unfilled = None if is_known else 0  # values so far, none of which needs the top bit
        self._least = self._most = 0
        # The first values, for as long as they may be unpacked bits that were taken for bytes.
        self._start = b"" if kind == np.uint8 and not given.bits else None

    def encode(self, values: Array) -> memoryview:
        if _width(values.dtype, self._given.value_bits) != self._bits:
            raise UserError(f"changes its type to {values.dtype.name} on the way; {_GIVE_BITS}")
        if self._unfilled is not None:
            self._require_top_bit(values[: _VALUES_TO_FILL - self._unfilled])
        if self._start is not None:
            self._start += values[: _VALUES_TO_FILL - len(self._start)].astype(np.uint8).tobytes()
            if len(self._start) == _VALUES_TO_FILL:
                self._refuse_unpacked_bits()
        if not self._given.mask and self._given.bits:
            self._require_range(values)
        words = values.astype(self._type, order="C", copy=False)
        if self._least < 0:
            words = (words & 2**self._bits - 1).astype(self._type, copy=False)
        return words.view(np.uint8).data

    def finish(self) -> None:
        self._refuse_unpacked_bits()
        if self._unfilled:
            raise self._unknown_width()

    @property
    def notes(self) -> list[str]:
        """Sentences on what was assumed: those of a file that holds the same samples."""
        notes = [f"Read as {describe_bytes('binary', self.settings)}."] * (not self._given.format)
        return notes + ["Negative values were read in two's complement."] * (self._least < 0)

    def _require_top_bit(self, values: Array) -> None:
        filled = int(values.max()) >= 2 ** (self._bits - 1) or int(values.min()) < -(
            2 ** (self._bits - 2)
        )
        self._unfilled = None if filled else (self._unfilled or 0) + len(values)
        if self._unfilled == _VALUES_TO_FILL:
            raise self._unknown_width()

    def _refuse_unpacked_bits(self) -> None:
        start, self._start = self._start, None
        if start and set(start) == {0, 1}:
            raise UserError(
                "its first values are all 0 or 1; give bits=1 if each is one bit, or bits=8 to"
                " judge them as bytes"
            )

    def _unknown_width(self) -> UserError:
        return UserError(
            f"its first values never need the top of their {self._bits} bits, so either the samples"
            f" are narrower or the generator is broken; {_GIVE_BITS}"
        )

    def _require_range(self, values: Array) -> None:
        """Refuse a value that does not fit. With negative ones, the range is a signed sample's."""
        bits = self._bits
        self._most = max(self._most, int(values.max()))
        if values.dtype.kind == "i":
            self._least = min(self._least, int(values.min()))
        low = -(2 ** (bits - 1)) if self._least < 0 else 0
        if self._least < low or self._most >= low + 2**bits:
            raise UserError(
                f"a value is outside {low:,} to {low + 2**bits - 1:,}, the range of bits={bits};"
                f" give the true width, or mask=True to keep only the low {bits}"
            )


def _width(kind: np.dtype[Any], bits: int | None) -> int:
    """Return the bits of a sample: as given, or else all that the type holds."""
    if kind.kind == "f":
        raise UserError("holds floats; give the raw samples, or --range LOW..HIGH and --bits")
    room = 1 if kind.kind == "b" else 8 * kind.itemsize
    if bits and bits > room:
        raise UserError(
            f"holds {kind.name}, too narrow for bits={bits}; if these are the bytes of wider"
            " samples, give its .tobytes()"
        )
    return bits or room
