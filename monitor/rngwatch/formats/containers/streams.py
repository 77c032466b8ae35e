"""Unpacked bytes as they are needed, in flat memory. Damage is an error, never an early end."""

import bz2
import gzip
import io
import lzma
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, cast

from rngwatch.formats.containers.kinds import BZIP2, GZIP, Kind
from rngwatch.support.errors import UserError

CHUNK_BYTES = 2**18
_LONGEST_READ = 2**24  # A header may claim any length, and libraries ask for it in one read.
_TOO_LONG = f"is damaged, or has a header or an index of over {_LONGEST_READ >> 20} MiB"
_XZ_MEMORY = 2**28  # `xz -9` needs a quarter of it

Opener = Callable[[], IO[bytes]]


class _ChunkFile(io.RawIOBase):
    """A file of the chunks that a function yields. It goes back by starting again."""

    def __init__(self, chunks: Callable[[], Iterator[bytes]]) -> None:
        self._start, self._chunks = chunks, chunks()
        self._held, self._position = memoryview(b""), 0

    def read(self, size: int = -1, /) -> bytes:
        wanted = min(size if size >= 0 else sys.maxsize, _LONGEST_READ + 1)
        if len(data := b"".join(self._take(wanted))) > _LONGEST_READ:
            raise UserError(_TOO_LONG)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_END:
            self.seek(sys.maxsize)
        target = max(0, offset + self._position * (whence != io.SEEK_SET))
        if target < self._position:
            self._chunks, self._held, self._position = self._start(), memoryview(b""), 0
        for _ in self._take(target - self._position):
            pass
        return self._position

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._chunks = iter(())
        super().close()

    def _take(self, size: int) -> Iterator[memoryview]:
        while size and (held := self._held or memoryview(next(self._chunks, b""))):
            piece, self._held = held[:size], held[size:]
            size, self._position = size - len(piece), self._position + len(piece)
            yield piece


class _SharedFile(io.FileIO):
    """A file that is closed without a warning once no member of its archive needs it."""

    def __del__(self) -> None:
        self.close()

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > _LONGEST_READ:
            raise UserError(_TOO_LONG)
        return super().read(size)


def open_path(path: str) -> IO[bytes]:
    return _SharedFile(path)


def opener(kind: Kind, chunks: Callable[[], Iterator[bytes]]) -> Opener:
    """Return a function that opens the chunks as a file, whose errors name their wrapper."""

    def checked() -> Iterator[bytes]:
        with naming_damage(kind):
            yield from filter(None, chunks())

    return lambda: cast(IO[bytes], _ChunkFile(checked))


@contextmanager
def naming_damage(kind: Kind) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # Each library has its own, and some quote the data.
        raise UserError(getattr(error, "strerror", None) or damage(kind)) from None


def damage(kind: Kind) -> str:
    return f"is not a whole {kind.name} file: it is cut short, damaged or of another format"


def read_chunks(open_file: Opener, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    with open_file() as file:
        yield from iter(partial(file.read, size), b"")


def decompressed(kind: Kind, open_file: Opener) -> Iterator[bytes]:
    """Yield what a gzip, bzip2 or xz file holds, in all of its streams."""
    if kind is GZIP:
        with open_file() as file, gzip.open(file) as inner:
            yield from iter(partial(inner.read, CHUNK_BYTES), b"")
        return
    # bz2.open and lzma.open take a damaged later stream for trailing junk, and just end there.
    start = (
        bz2.BZ2Decompressor
        if kind is BZIP2
        else partial(lzma.LZMADecompressor, memlimit=_XZ_MEMORY)
    )
    stream = start()
    for data in read_chunks(open_file):
        while data or not (stream.eof or stream.needs_input):
            if stream.eof:
                if not (data := data.lstrip(b"\0")):  # padding between streams
                    break
                stream = start()
            yield stream.decompress(data, CHUNK_BYTES)
            data = stream.unused_data if stream.eof else b""
    if not stream.eof:
        raise UserError(damage(kind))
