"""The headers of NumPy and WAV files."""

import math
import struct
from typing import IO

import numpy as np
from numpy.lib import format as npy

from rngwatch.formats.containers.kinds import NPY, WAV
from rngwatch.formats.containers.samples import Samples, read_exactly
from rngwatch.formats.containers.streams import CHUNK_BYTES, damage, naming_damage
from rngwatch.support.errors import UserError

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_WAV_TYPES = {
    (_PCM, 1): "u1",
    (_PCM, 2): "<i2",
    (_PCM, 3): "<i4",
    (_PCM, 4): "<i4",
    (_FLOAT, 4): "<f4",
    (_FLOAT, 8): "<f8",
}


@naming_damage(NPY)
def npy_samples(file: IO[bytes]) -> Samples:
    """Read the header. Of a table's two axes, the shorter counts the channels."""
    is_first = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
    shape, by_column, kind = read_header(file)
    if kind.hasobject:
        raise UserError("holds a pickle, which is never loaded; save an array of numbers")
    if min(shape, default=0) < 0:
        raise UserError(damage(NPY))
    count, axes = math.prod(shape), [length for length in shape if length > 1]
    if len(axes) > 2:
        raise UserError(f"has the shape {shape}; save one stream, or a table of channels")
    if len(axes) < 2:
        return Samples(NPY, kind, count)
    is_interleaved = (axes[1] <= axes[0]) != by_column
    return Samples(NPY, kind, count, min(axes), is_interleaved, is_in_order=not by_column)


@naming_damage(WAV)
def wav_samples(file: IO[bytes]) -> Samples:
    """Read up to the samples. `wave` refuses the header that recorders write for 24 bits."""
    riff, left, form = struct.unpack("<4sI4s", read_exactly(file, 12, WAV))
    if riff + form != b"RIFFWAVE":
        raise UserError(damage(WAV))
    layout, left = b"", left - len(form)
    while True:
        name, size = struct.unpack("<4sI", read_exactly(file, 8, WAV))
        left -= 8 + size
        if name == b"data":
            return _sound(layout, size, max(0, left) + size % 2)
        left -= size % 2
        for start in range(0, size + size % 2, CHUNK_BYTES):
            content = read_exactly(file, min(CHUNK_BYTES, size + size % 2 - start), WAV)
            layout = content if name == b"fmt " else layout


HEADERS = {NPY: npy_samples, WAV: wav_samples}


def _sound(layout: bytes, size: int, trailer_bytes: int) -> Samples:
    encoding, channels, _, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", layout)
    if encoding == _EXTENSIBLE:
        valid_bits, encoding = struct.unpack_from("<H4xH", layout, 18)
        bits = valid_bits or bits
    width = frame_bytes // channels
    if (encoding, width) not in _WAV_TYPES:
        raise UserError("is a compressed or unusual WAV file; record PCM of 8 to 32 bits")
    if size % frame_bytes or frame_bytes % channels or not 0 < bits <= 8 * width:
        raise UserError(damage(WAV))
    kind = np.dtype(_WAV_TYPES[encoding, width])
    return Samples(
        WAV,
        kind,
        size // width,
        channels,
        packed_bytes=width if width < kind.itemsize else None,
        unused_bits=8 * kind.itemsize - bits if encoding == _PCM else 0,
        trailer_bytes=trailer_bytes,
    )
