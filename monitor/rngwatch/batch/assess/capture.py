"""A capture's samples in memory, where the estimators need them."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rngwatch.config.formats import FormatSettings
from rngwatch.entropy.sp800_90b.estimators import WIDEST_SAMPLE
from rngwatch.formats.containers.members import Member
from rngwatch.formats.input import Chunk, Data, Input, OnProgress
from rngwatch.formats.words import Packed
from rngwatch.support.errors import UserError
from rngwatch.support.jit import Bytes


@dataclass(frozen=True)
class Capture:
    """The start of an input, or all of it."""

    name: str
    form: FormatSettings
    packed: Bytes  # whole samples, as they were read
    samples: Bytes  # their low 8 bits
    is_cut_short: bool
    read_bytes: int
    sha256: str | None  # None for a stream that was not read to its end
    notes: list[str]
    word_bits: int | None  # None for an array, whose values have no words and no byte order


def read_capture(
    data: Data, form: FormatSettings, most: int, name: str | None, progress: OnProgress | None
) -> Capture:
    """Return the first `most` samples of an input. Without `bits`, each bit is a sample."""
    source = _HashedInput(data, form, name, progress)
    held, width = bytearray(), source.form.bits or 1
    for chunk in source:
        held += chunk
        if 8 * len(held) // width > most:
            break
    if source.doubt:
        raise UserError(f"{source.name}: {source.doubt}")
    count = (8 * len(held) + source.spare_bits) // width
    is_cut_short, count = count > most, min(count, most)
    held.append(source.spare)
    packed = np.frombuffer(held, np.uint8)[: -(-count * width // 8)]
    sha256 = None if is_cut_short else source.digest.hexdigest()
    if isinstance(data, Member) and data.name == data.path:  # and not one of an archive's files
        data = data.path
    if isinstance(data, str | os.PathLike) and data != "-" and Path(data).is_file():
        with Path(data).open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    samples = _low_bits(packed, count, width)
    return Capture(
        source.name,
        source.form,
        packed,
        samples,
        is_cut_short,
        source.read_bytes,
        sha256,
        source.notes,
        None if source.is_array else source.decoder.word_bits,
    )


def _low_bits(packed: Bytes, count: int, width: int) -> Bytes:
    bits = np.unpackbits(packed, count=count * width).reshape(count, width)
    samples = np.zeros(count, np.uint8)
    for column in bits.T[-WIDEST_SAMPLE:]:
        samples = samples + samples + column
    return samples


class _HashedInput(Input):
    """An input with a digest of the bytes that it has read, for what cannot be read twice."""

    def __init__(
        self, data: Data, form: FormatSettings, name: str | None, progress: OnProgress | None
    ) -> None:
        super().__init__(data, form, name, progress)
        self.digest = hashlib.sha256()

    def decode(self, chunk: Chunk) -> Iterator[Packed]:
        yield from super().decode(chunk)
        self.digest.update(chunk if isinstance(chunk, bytes) else np.ascontiguousarray(chunk).data)
