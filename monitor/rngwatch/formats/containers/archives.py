"""The files in a zip or tar archive."""

import copy
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple, cast

from rngwatch.formats.containers.kinds import BZIP2, TAR, ZIP
from rngwatch.formats.containers.streams import (
    CHUNK_BYTES,
    Opener,
    damage,
    decompressed,
    opener,
    read_chunks,
)
from rngwatch.support.errors import UserError

_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_LZMA_READ = 4096  # zipfile unpacks all of a read at once, and LZMA may make 7,000 times as much


class Entry(NamedTuple):
    """A regular file in an archive."""

    name: str
    size: int
    open: Opener


def zip_entries(file: IO[bytes]) -> Iterator[Entry]:
    archive = zipfile.ZipFile(file)
    # zipfile reads only the last of several that were joined.
    if min((info.header_offset for info in archive.infolist()), default=0) > 0:
        raise UserError("has other data before its zip archive; if several were joined, part them")
    for info in archive.infolist():
        if not (info.is_dir() or stat.S_ISLNK(info.external_attr >> 16)):
            yield Entry(info.filename, info.file_size, opener(ZIP, partial(_unzip, archive, info)))


def tar_entries(file: IO[bytes]) -> Iterator[Entry]:
    archive = tarfile.TarFile(fileobj=file)
    for info in archive:
        if info.isfile():
            extract = cast(Opener, partial(archive.extractfile, info))
            yield Entry(info.name, info.size, opener(TAR, partial(read_chunks, extract)))
    # tarfile takes a damaged header or a cut for the end. The true one is zeros to the last byte.
    file.seek(archive.offset)
    zeros = 0
    while rest := file.read(CHUNK_BYTES):
        if rest.strip(b"\0"):
            raise UserError(damage(TAR))
        zeros += len(rest)
    if zeros < tarfile.BLOCKSIZE:
        raise UserError(damage(TAR))


def _unzip(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes]:
    if info.flag_bits & 1 or info.compress_type not in _ZIP_METHODS:
        raise UserError("is encrypted, or packed by a method that is not read; unpack it first")
    step = _LZMA_READ if info.compress_type == zipfile.ZIP_LZMA else CHUNK_BYTES
    chunks = read_chunks(partial(archive.open, info), step)
    if info.compress_type == zipfile.ZIP_BZIP2:  # of which even a small read may make gigabytes
        packed = copy.copy(info)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, info.compress_size
        del packed.CRC  # bzip2 has its own
        chunks = decompressed(BZIP2, partial(archive.open, packed))
    size = 0
    for chunk in chunks:
        size += len(chunk)
        yield chunk
    if size != info.file_size:
        raise UserError(damage(ZIP))
