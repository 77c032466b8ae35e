"""An array's values as binary input for a decoder."""

from dataclasses import asdict, replace
from typing import Any, ClassVar

import numpy as np

from rngwatch.config.formats import FormatSettings, Range
from rngwatch.formats.arrays.values import Array
from rngwatch.formats.containers.samples import Channel
from rngwatch.formats.samples.doubts import Span
from rngwatch.support.errors import UserError

_APPLY = ("bits", "mask", "shift", "range", "bit_order")
_VALUES_TO_FILL = 160  # fair words go so long without needing their top bit once in 2⁶⁴ arrays
_VALUES_TO_SIGN = 1024
_GIVE_BITS = "give --bits, as 1 for 0s and 1s, 8 for bytes or 12 for a 12-bit converter"


class _ValuesFormat(FormatSettings):
    """The format of an array's values, which are all data, even if they read as text."""

    may_have_banner: ClassVar[bool] = False


class _FloatsFormat(_ValuesFormat):
    holds_floats: ClassVar[bool] = True


def encoder_for(
    given: FormatSettings, kind: np.dtype[Any], channel: Channel | None = None
) -> "ArrayEncoder | RangeEncoder":
    """Return the encoder for values of a type: those in memory, or a file's `channel`."""
    for key, value in asdict(given).items():
        if value and key not in _APPLY and value != "binary":
            advice = "drop it" if channel else "give its .tobytes()"
            flag = "--" + key.replace("_", "-")
            raise UserError(f"{flag} does not apply to an array's values; {advice}")
    return RangeEncoder(given, kind) if given.range else ArrayEncoder(given, kind, channel)


class RangeEncoder:
    """Writes values of a stated range as 64-bit words, which the decoder checks and converts."""

    doubt = None

    def __init__(self, given: FormatSettings, kind: np.dtype[Any]) -> None:
        self._is_signed = bool(given.bounds and given.bounds.low < 0)
        form = _FloatsFormat if kind.kind == "f" or given.bits else _ValuesFormat
        self.settings = replace(
            form(**asdict(given)), format="binary", word_bits=64, byte_order="little"
        )
        self.notes: list[str] = []

    def encode(self, values: Array) -> memoryview:
        if self.settings.holds_floats:
            return values.astype("<f8").view(np.uint8).data
        if values.dtype.kind == "f":
            raise UserError("changes its type to floats on the way")
        if values.min() < 0 if not self._is_signed else values.max() >= 2**63:
            raise UserError(f"a value is outside --range {self.settings.range}")
        return values.astype("<i8").view(np.uint8).data

    def finish(self) -> memoryview:
        return memoryview(b"")


class ArrayEncoder:
    """Writes one stream's values as binary input, which a decoder reads with `settings`.

    A width is never guessed from the values: a top bit that is stuck would then go unseen.
    """

    def __init__(self, given: FormatSettings, kind: np.dtype[Any], channel: Channel | None) -> None:
        self._given, self._channel = given, channel
        self._bits = self._width(kind)
        self._type = np.dtype(np.min_scalar_type(2**self._bits - 1)).newbyteorder("<")
        # Bytes go on with no width, as from a file, so that the decoder's doubt applies to them.
        self.settings = replace(_ValuesFormat(**asdict(given)), format="binary")
        if given.bits or self._bits != 8:
            word = 8 * self._type.itemsize
            self.settings = replace(
                self.settings, bits=given.bits or self._bits, word_bits=word, byte_order="little"
            )
        is_known = given.bits or (channel and channel.bits) or kind in (np.bool_, np.uint8)
        self._unfilled = None if is_known else 0  # values so far, none of which needs the top bit
        self._least = self._most = 0
        self._span = Span(self._bits)
        # The first values, for as long as they may be unpacked bits that were taken for bytes.
        self._start = b"" if kind == np.uint8 and not given.bits else None
        # A signed type, which is numpy's default, often holds narrower samples that are not.
        self._is_signed = kind.kind == "i" and self._bits == self._room(kind)
        is_open = kind.kind == "i" and not (self._is_signed or given.mask)
        self._held: Array | None = np.empty(0, np.int64) if is_open else None  # until that is plain

    def encode(self, values: Array) -> memoryview:
        if self._width(values.dtype) != self._bits:
            raise UserError(f"changes its type to {values.dtype.name} on the way; {_GIVE_BITS}")
        if not self._given.bits and self._bits > 1:
            self._span.add(values)
        if self._unfilled is not None:
            self._require_top_bit(values[: _VALUES_TO_FILL - self._unfilled])
        if self._start is not None:
            self._start += values[: _VALUES_TO_FILL - len(self._start)].astype(np.uint8).tobytes()
            if len(self._start) == _VALUES_TO_FILL:
                self._refuse_unpacked_bits()
        return self._words(values if self._held is None else self._find_sign(self._held, values))

    def finish(self) -> memoryview:
        """Return the words that were held back."""
        self._refuse_unpacked_bits()
        if self._unfilled:
            raise self._unknown_width()
        held, self._held = self._held, None
        return memoryview(b"") if held is None else self._words(held)

    @property
    def doubt(self) -> str | None:
        """A sentence on why the type's width does not suit the values, and what to give."""
        return self._span.range_doubt

    @property
    def notes(self) -> list[str]:
        """Sentences on what was assumed, besides the format."""
        notes = ["Signed values were read in two's complement."] * self._is_signed
        used = Range(self._least, self._most).bits
        if self._channel and not self._given.bits and 0 < used < self._bits > 8 and not self.doubt:
            notes.append(
                f"The values need only {used} bits; give --bits {used} if that is their width."
            )
        return notes

    def _words(self, values: Array) -> memoryview:
        if len(values) and not self._given.mask and (self._given.bits or self._channel):
            self._require_range(values)
        words = values.astype(self._type, order="C", copy=False)
        if self._is_signed:
            words = words & 2**self._bits - 1
        return words.view(np.uint8).data

    def _find_sign(self, held: Array, values: Array) -> Array:
        """Return all the values so far once the first ones show whether they are signed."""
        values = np.concatenate([held, values], dtype=np.int64, casting="unsafe")
        first = values[:_VALUES_TO_SIGN]
        self._is_signed = bool(first.min() < 0)
        is_plain = self._is_signed or first.max() >> self._bits - 1 or len(first) == _VALUES_TO_SIGN
        self._held = None if is_plain else values
        return values if is_plain else values[:0]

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
                "its first values are all 0 or 1; give --bits 1 if each is one bit, or --bits 8 to"
                " judge them as bytes"
            )

    def _unknown_width(self) -> UserError:
        doubt = self._span.doubt
        advice = (
            doubt[0].lower() + doubt[1:]
            if doubt
            else f"unless the generator is broken, {_GIVE_BITS}"
        )
        return UserError(
            f"its first values never need the top of their {self._bits} bits; {advice}"
        )

    def _require_range(self, values: Array) -> None:
        self._least = min(self._least, int(values.min()))
        self._most = max(self._most, int(values.max()))
        bits, half = self._bits, 2 ** (self._bits - 1)
        low = -half * self._is_signed
        if self._least < low or self._most >= low + 2**bits:
            shift, spare = self._given.shift or 0, Range(self._least, self._most).bits - bits
            advice = f"give the true width, or --mask to keep only the low {self._given.bits}"
            if spare <= 0:
                signed = half >> shift
                advice = f"give --range {Range(-signed, signed - 1)} too if the samples are signed"
            elif np.ptp(values) and not np.ptp(values.astype(np.uint64) & 2**spare - 1):
                advice = f"add --shift {shift + spare} to drop the low bits, which never change"
            raise UserError(
                f"a value is outside {low:,} to {low + 2**bits - 1:,}, the range of {bits} bits;"
                f" {advice}"
            )

    def _room(self, kind: np.dtype[Any]) -> int:
        if self._channel and self._channel.bits:
            return self._channel.bits
        return 1 if kind.kind == "b" else 8 * kind.itemsize

    def _width(self, kind: np.dtype[Any]) -> int:
        """Return the bits of a value: as given, or else all that the type holds."""
        if kind.kind == "f":
            raise UserError("holds floats; give the raw samples, or --range LOW..HIGH and --bits")
        room, bits = self._room(kind), self._given.value_bits
        if bits and bits > room:
            advice = "; if these are the bytes of wider samples, give its .tobytes()"
            raise UserError(
                f"holds {room}-bit values, too narrow for --bits {bits}"
                + advice * (not self._channel)
            )
        return bits or room
