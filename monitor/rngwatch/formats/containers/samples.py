"""Samples of a stated type in a file, and the choice of one channel of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from rngwatch.config.formats import MAX_SAMPLE_BITS
from rngwatch.formats.containers.kinds import WAV, Kind
from rngwatch.formats.containers.streams import CHUNK_BYTES, damage
from rngwatch.support.errors import UserError


@dataclass(frozen=True)
class Samples:
    """What a header says of the samples after it."""

    kind: Kind
    type: np.dtype[Any]
    count: int  # in all channels
    channels: int = 1
    is_interleaved: bool = True  # or else each channel is whole before the next
    packed_bytes: int | None = None  # of a sample that is stored as only the top bytes of its type
    unused_bits: int = 0  # the low ones of its type
    trailer_bytes: int = 0  # the most that may follow
    is_in_order: bool = True  # whether the file holds them row by row


class Channel:
    """The samples that `column` picks: a channel by its number, a field of records, or all."""

    def __init__(self, samples: Samples, column: str | None) -> None:
        self._samples = samples
        self._field = self._index = None
        names = samples.type.names
        if names:
            self._field = names[_place(column, names, "field")]
        if not names and column != "all":
            self._index = _place(column, ("",) * samples.channels, "channel", samples.is_in_order)
        elif not samples.is_in_order:
            raise UserError("is stored column by column; save numpy.ascontiguousarray of it")
        self.type = samples.type[self._field] if self._field else samples.type
        if self.type.kind not in "biuf" or (names and samples.channels > 1):
            raise UserError("holds other things than plain numbers; save only the raw samples")

    @property
    def bits(self) -> int | None:
        """The samples' width, if the type states it. numpy puts any integers in its wide ones."""
        if self.type.kind == "b":
            return 1
        bits = 8 * self.type.itemsize - self._samples.unused_bits
        is_stated = self._samples.kind is WAV or bits <= MAX_SAMPLE_BITS
        return bits if is_stated and self.type.kind != "f" else None

    @property
    def size(self) -> int:
        """The bytes of the arrays that `read` yields."""
        channels = 1 if self._index is None else self._samples.channels
        return self._samples.count // channels * self.type.itemsize

    def read(self, file: IO[bytes]) -> Iterator[NDArray[Any]]:
        samples = self._samples
        size = samples.packed_bytes or samples.type.itemsize
        step = max(1, CHUNK_BYTES // size)
        for start in range(0, samples.count, step):
            values = self._values(
                read_exactly(file, min(step, samples.count - start) * size, samples.kind)
            )
            yield values[self._field] if self._field else values[self._part(start)]
        left = samples.trailer_bytes
        while rest := file.read(CHUNK_BYTES):  # to the end, where any checksum around it is
            if (left := left - len(rest)) < 0:
                raise UserError(f"holds more than its {samples.kind.name} header says")

    def _values(self, data: bytes) -> NDArray[Any]:
        samples = self._samples
        if size := samples.packed_bytes:
            rows = np.frombuffer(data, np.uint8).reshape(-1, size)
            data = np.pad(rows, ((0, 0), (samples.type.itemsize - size, 0))).tobytes()
        values = np.frombuffer(data, samples.type)
        return values >> samples.unused_bits if samples.unused_bits else values

    def _part(self, start: int) -> slice:
        """Return where the channel lies in the values from this place on."""
        channels, index = self._samples.channels, self._index
        if index is None:
            return slice(None)
        if self._samples.is_interleaved:
            return slice((index - start) % channels, None, channels)
        length = self._samples.count // channels
        return slice(max(0, index * length - start), max(0, (index + 1) * length - start))


def read_exactly(file: IO[bytes], size: int, kind: Kind) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := file.read(size - len(data))):
            raise UserError(damage(kind))
        data += more
    return data


def _place(column: str | None, names: tuple[str, ...], noun: str, offers_all: bool = False) -> int:
    if column in names and column:
        return names.index(column)
    if column is None and len(names) == 1:
        return 0
    if column and column.isdecimal() and int(column) <= len(names):
        return int(column) - 1
    if len(names) == 1:
        raise UserError(f"has only one {noun}; drop --column")
    choices = f"one of {', '.join(names[:12])}" if names[0] else f"1 to {len(names):,}"
    advice = ", or --column all to read them as one stream" * offers_all
    raise UserError(f"has {len(names):,} {noun}s; give --column with {choices}{advice}")
