"""A finite input, from a path, an open file or memory, as chunks of packed bits."""

import io
import mmap
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from rngwatch.config.fields import SettingError
from rngwatch.config.formats import FormatSettings
from rngwatch.formats.arrays import (
    Array,
    ArrayEncoder,
    RangeEncoder,
    as_values,
    encoder_for,
    is_several_inputs,
)
from rngwatch.formats.decoder import Decoder
from rngwatch.formats.numbering import Break
from rngwatch.formats.words import Packed
from rngwatch.support.errors import UserError
from rngwatch.support.files import wait_until_readable
from rngwatch.support.spelling import as_keywords


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str | None: ...


class ArrayLike(Protocol):
    def __array__(self) -> Array: ...


Chunk = bytes | bytearray | memoryview | ArrayLike | Sequence[int]
Data = Chunk | str | os.PathLike[str] | Readable
OnProgress = Callable[[str, int, int | None], None]
"""Is given an input's name, the bytes read so far and, if that is known, the bytes in all."""

_STANDARD_INPUT = 0
_READ_BYTES = 2**18  # more would push the predictors out of the cache
_SAMPLES = re.compile(r"[\dA-Fa-fx,\s]{32,}|[^/]{256,}|.{1024,}|.*\n.*", re.DOTALL)
_NOT_TEXT = "is open in text mode, which changes binary data; open it with 'rb'"


class ChunkedInput:
    """An input that is handed over in chunks: all bytes, or all arrays.

    `spare`, `spare_bits` and `notes` are complete when `finish` has ended.
    """

    def __init__(self, name: str, settings: FormatSettings) -> None:
        if not isinstance(name, str):
            raise SettingError("name", f"expected text, not {type(name)}")
        self.name, self._settings = name, settings
        self.read_bytes = self.spare = self.spare_bits = 0
        self.decoder = Decoder(settings, finite=True)
        self.on_break: Callable[[Break], None] = lambda _: None
        """Is called between two outputs where the records' numbers break off."""
        self._encoder: ArrayEncoder | RangeEncoder | None = None

    def decode(self, chunk: Chunk) -> Iterator[Packed]:
        with self._naming_errors():
            for piece in self._pieces(_in_memory(chunk)):
                yield from self._between_breaks(self.decoder.feed(piece))

    def finish(self) -> Iterator[Packed]:
        with self._naming_errors():
            if self._encoder:
                self._encoder.finish()
            packed, self.spare, self.spare_bits = self.decoder.finish()
        yield from self._between_breaks(packed)

    @property
    def notes(self) -> list[str]:
        """Sentences on what was assumed and what was skipped."""
        mixed = "The records come from several devices, and were read as one stream."
        notes = self._encoder.notes if self._encoder else [self.decoder.assumed]
        skipped = self.decoder.tally.describe()
        return [note for note in [*notes, skipped] if note] + [mixed] * self.decoder.mixes_devices

    @property
    def doubt(self) -> str | None:
        """The decoder's doubt. Arrays come only from Python, so theirs names a keyword."""
        doubt = self.decoder.doubt
        return as_keywords(doubt) if doubt and self._encoder else doubt

    def _between_breaks(self, packed: Packed) -> Iterator[Packed]:
        for piece, kind in self.decoder.split_at_breaks(packed):
            if piece:
                yield piece
            if kind:
                self.on_break(kind)

    def _pieces(self, chunk: memoryview | Array) -> Iterator[memoryview]:
        if len(chunk) and self.read_bytes and isinstance(chunk, memoryview) == bool(self._encoder):
            raise UserError("is given as both bytes and arrays; keep to one")
        step = _READ_BYTES // chunk.itemsize
        for start in range(0, len(chunk), step):
            piece = chunk[start : start + step]
            self.read_bytes += piece.nbytes
            if isinstance(piece, memoryview):
                yield piece
                continue
            if not self._encoder:
                self._encoder = encoder_for(self._settings, piece.dtype)
                self.decoder = Decoder(self._encoder.settings, finite=True)
            yield self._encoder.encode(piece)

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        name = "standard input" if self.name == "-" else self.name
        try:
            yield
        except OSError as error:
            raise UserError(f"{name}: {error.strerror or 'cannot be read'}") from None
        except UserError as error:
            raise UserError(f"{name}: {error}") from None


class Input(ChunkedInput):
    """An input that is read by iterating, once. `-` is standard input. An open file stays open."""

    def __init__(
        self,
        data: Data,
        settings: FormatSettings,
        name: str | None = None,
        progress: OnProgress | None = None,
    ) -> None:
        super().__init__(name_of(data) if name is None else name, settings)
        if not (progress is None or callable(progress)):
            raise SettingError("progress", f"expected a function, not {type(progress)}")
        self._progress = progress or (lambda *_: None)
        self._is_text_file = False
        self.size: int | None = None
        self._data: Any = data
        with self._naming_errors():
            if name is None and _is_samples_as_text(data):
                raise UserError("a str is a path, and no file has this one; .encode() text")
            if isinstance(data, str | os.PathLike):
                self._data = _STANDARD_INPUT if data == "-" else os.fsdecode(data)
                self.size = _size_of(self._data)
            elif not _is_file(data):
                self._data = _in_memory(data)
                self.size = self._data.nbytes

    def __iter__(self) -> Iterator[Packed]:
        self._progress(self.name, 0, self.size)
        for packed in self._decoded():
            if self._is_text_file and self.decoder.is_binary:
                raise UserError(f"{self.name}: {_NOT_TEXT}")
            yield packed
            self._progress(self.name, self.read_bytes, self.size)

    def _decoded(self) -> Iterator[Packed]:
        with ExitStack() as stack:
            data = self._data
            if isinstance(data, int | str):
                # Unbuffered, so that a read from a pipe or a device gives whatever has arrived.
                with self._naming_errors():
                    data = stack.enter_context(open(data, "rb", 0, closefd=isinstance(data, str)))
            for chunk in self._read_file(data) if _is_file(data) else [data]:
                yield from self.decode(chunk)
        yield from self.finish()

    def _read_file(self, file: Readable) -> Iterator[bytes]:
        with self._naming_errors():
            while chunk := _read(file):
                self._is_text_file = isinstance(chunk, str)
                yield chunk.encode(errors="surrogatepass") if isinstance(chunk, str) else chunk


def name_of(data: object) -> str:
    """Return what results and errors call an input that was given no name."""
    if _is_samples_as_text(data):
        return "text"
    if isinstance(data, str | os.PathLike):
        return os.fsdecode(data)
    if _is_file(data):
        name = getattr(data, "name", None)
        return os.fsdecode(name) if name and isinstance(name, str | os.PathLike) else "file"
    if _is_bytes(data):
        return "bytes"
    is_array = isinstance(data, Sized) or hasattr(data, "__array__")
    return "array" if is_array and not is_several_inputs(data) else "data"


def _is_samples_as_text(data: object) -> bool:
    """Whether this would-be path must not be quoted, since it may be someone's key."""
    return isinstance(data, str) and bool(_SAMPLES.fullmatch(data)) and not os.path.lexists(data)


def _is_file(data: object) -> bool:
    return callable(getattr(data, "read", None)) and not _is_bytes(data)


def _is_bytes(data: object) -> bool:
    """Whether these are plain bytes. A view of anything else is an array."""
    if isinstance(data, memoryview):
        return data.format in ("B", "c") and data.ndim == 1
    return isinstance(data, bytes | bytearray | mmap.mmap)


def _in_memory(data: Any) -> memoryview | Array:
    if isinstance(data, str):
        raise UserError("expected bytes or an array, not a str; to read text, .encode() it")
    return memoryview(data) if _is_bytes(data) else as_values(data)


def _size_of(file: int | str) -> int | None:
    try:
        status = os.fstat(file) if isinstance(file, int) else Path(file).stat()
    except ValueError:
        raise UserError("is not a possible path") from None
    if stat.S_ISDIR(status.st_mode):
        raise UserError("is a folder, not a file")
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _read(file: Readable) -> bytes | str:
    """Return the next chunk, which is empty only at the end, however long a pause lasts."""
    if getattr(file, "closed", False):
        raise UserError("is closed")
    fd = _descriptor(file)
    try:
        with _blocking(None if isinstance(file, io.RawIOBase) else fd):
            while (chunk := file.read(_READ_BYTES)) is None and fd is not None:
                wait_until_readable(fd)
    except UnicodeError:
        raise UserError(_NOT_TEXT) from None
    except Exception as error:  # each decompressor has its own, and some quote the data
        reason = getattr(error, "strerror", None) or f"cannot be read ({type(error).__name__})"
        raise UserError(reason) from None
    if chunk is None:
        raise UserError("does not block, so its end cannot be told from a pause")
    return chunk


def _descriptor(file: Any) -> int | None:
    try:
        fd: int = file.fileno()
        os.fstat(fd)
    except (AttributeError, OSError, TypeError, ValueError):
        return None
    return fd


@contextmanager
def _blocking(fd: int | None) -> Iterator[None]:
    """Make a descriptor block for a while: a text file or a decompressor takes a pause for the end.

    Its mode is shared with whoever else holds it, so it is put back.
    """
    if fd is None or os.get_blocking(fd):
        yield
        return
    os.set_blocking(fd, True)
    try:
        yield
    finally:
        with suppress(OSError):  # Some files close themselves at their end.
            os.set_blocking(fd, False)
