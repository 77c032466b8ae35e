"""A finite input, from a path, an open file or memory, as chunks of packed bits."""

import mmap
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from rngwatch.config.fields import SettingError
from rngwatch.config.formats import FormatSettings
from rngwatch.formats.arrays.encoders import ArrayEncoder, RangeEncoder, encoder_for
from rngwatch.formats.arrays.values import Array, as_values, is_several_inputs
from rngwatch.formats.binary import describe_bytes
from rngwatch.formats.containers import kinds
from rngwatch.formats.containers.headers import HEADERS
from rngwatch.formats.containers.members import Member, is_pickled_bytes, listing, unpack
from rngwatch.formats.containers.samples import Channel
from rngwatch.formats.decoder import Decoder
from rngwatch.formats.files import NOT_TEXT, READ_BYTES, Readable, read_chunk
from rngwatch.formats.numbering import Break
from rngwatch.formats.words import Packed
from rngwatch.support.errors import UserError
from rngwatch.support.spelling import as_keywords


class ArrayLike(Protocol):
    def __array__(self) -> Array: ...


class Sourced(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def form(self) -> FormatSettings: ...


Chunk = bytes | bytearray | memoryview | ArrayLike | Sequence[int]
Data = Chunk | str | os.PathLike[str] | Readable | Member
OnProgress = Callable[[str, int, int | None], None]
"""Is given an input's name, the bytes read so far and, if that is known, the bytes in all."""

_STANDARD_INPUT = 0
_SAMPLES = re.compile(r"[\dA-Fa-fx,\s]{32,}|[^/]{256,}|.{1024,}|.*\n.*", re.DOTALL)


class ChunkedInput:
    """An input that is handed over in chunks: all bytes, or all arrays.

    `spare`, `spare_bits` and `notes` are complete when `finish` has ended.
    """

    def __init__(self, name: str, settings: FormatSettings) -> None:
        if not isinstance(name, str):
            raise SettingError("name", f"expected text, not {type(name)}")
        self.name, self._settings = name, settings
        self.form = settings
        """The settings, with the samples' width if the input states one."""
        self.read_bytes = self.spare = self.spare_bits = 0
        self.decoder = Decoder(settings, finite=True)
        self.on_break: Callable[[Break], None] = lambda _: None
        """Is called between two outputs where the records' numbers break off."""
        self._encoder: ArrayEncoder | RangeEncoder | None = None
        self._channel: Channel | None = None  # if the arrays come from a file
        self._holder = "binary"

    def decode(self, chunk: Chunk) -> Iterator[Packed]:
        with _naming_errors(self.name):
            for piece in self._pieces(_in_memory(chunk)):
                yield from self._between_breaks(self.decoder.feed(piece))

    def finish(self) -> Iterator[Packed]:
        with _naming_errors(self.name):
            if self._encoder:
                yield from self._between_breaks(self.decoder.feed(self._encoder.finish()))
            packed, self.spare, self.spare_bits = self.decoder.finish()
        yield from self._between_breaks(packed)

    @property
    def notes(self) -> list[str]:
        """Sentences on what was assumed and what was skipped."""
        mixed = "The records come from several devices, and were read as one stream."
        notes = [self.decoder.assumed]
        if encoder := self._encoder:
            assumed = f"Read as {describe_bytes(self._holder, encoder.settings)}."
            notes = [assumed * bool(self._channel or not self._settings.format), *encoder.notes]
        skipped = self.decoder.tally.describe()
        return [note for note in [*notes, skipped] if note] + [mixed] * self.decoder.mixes_devices

    @property
    def doubt(self) -> str | None:
        """Why the input may be misread. The doubt of an array from Python names a keyword."""
        doubt = (self._encoder and self._encoder.doubt) or self.decoder.doubt
        return as_keywords(doubt) if doubt and self._encoder and not self._channel else doubt

    @property
    def is_array(self) -> bool:
        return bool(self._encoder)

    def _between_breaks(self, packed: Packed) -> Iterator[Packed]:
        for piece, kind in self.decoder.split_at_breaks(packed):
            if piece:
                yield piece
            if kind:
                self.on_break(kind)

    def _pieces(self, chunk: memoryview | Array) -> Iterator[memoryview]:
        if len(chunk) and self.read_bytes and isinstance(chunk, memoryview) == bool(self._encoder):
            raise UserError("is given as both bytes and arrays; keep to one")
        step = READ_BYTES // chunk.itemsize
        for start in range(0, len(chunk), step):
            piece = chunk[start : start + step]
            self.read_bytes += piece.nbytes
            if isinstance(piece, memoryview):
                yield piece
                continue
            if not self._encoder:
                self._encoder = encoder_for(self._settings, piece.dtype, self._channel)
                self.decoder = Decoder(self._encoder.settings, finite=True)
            yield self._encoder.encode(piece)


class Input(ChunkedInput):
    """An input that is read by iterating, once. `-` is standard input. An open file stays open."""

    def __init__(
        self,
        data: Data,
        settings: FormatSettings,
        name: str | None = None,
        progress: OnProgress | None = None,
    ) -> None:
        data, *others = members(data)
        if others:
            found = [each for each in (data, *others) if isinstance(each, Member)]
            raise UserError(
                f"{found[0].path}: holds {len(found):,} inputs; name one of {listing(found)}"
            )
        super().__init__(name_of(data) if name is None else name, settings)
        if not (progress is None or callable(progress)):
            raise SettingError("progress", f"expected a function, not {type(progress)}")
        self._progress = progress or (lambda *_: None)
        self._is_text_file = False
        self.size: int | None = None
        self._data: Any = data
        with _naming_errors(self.name):
            if _is_samples_as_text(data) and name != data:  # a command names a file by its path
                raise UserError("a str is a path, and no file has this one; .encode() text")
            if isinstance(data, Member):
                self._open(data)
            elif isinstance(data, str | os.PathLike):
                self._data = _STANDARD_INPUT if data == "-" else os.fsdecode(data)
                self.size = _size_of(self._data)
            elif not _is_file(data):
                self._data = _in_memory(data)
                self.size = self._data.nbytes

    def __iter__(self) -> Iterator[Packed]:
        self._progress(self.name, 0, self.size)
        for packed in self._decoded():
            if self._is_text_file and self.decoder.is_binary:
                raise UserError(f"{self.name}: {NOT_TEXT}")
            yield packed
            self._progress(self.name, self.read_bytes, self.size)

    def _open(self, member: Member) -> None:
        """Read the header of an array or a sound, since the analysis needs its width at once."""
        self.size = member.size
        if not member.kind:
            return
        if member.kind not in HEADERS:
            raise kinds.unread(member.kind)
        self._data, settings = member.open(), self._settings
        self._channel = Channel(HEADERS[member.kind](self._data), settings.column)
        self._settings, self._holder = replace(settings, column=None), member.kind.name
        self.size = self._channel.size
        if not (settings.bits or settings.range):
            self.form = replace(settings, bits=self._channel.bits)

    def _decoded(self) -> Iterator[Packed]:
        for chunk in self._chunks():
            yield from self.decode(chunk)
        yield from self.finish()

    def _chunks(self) -> Iterator[Chunk]:
        with ExitStack() as stack, _naming_errors(self.name):
            data = self._data
            if self._channel:
                yield from self._channel.read(stack.enter_context(data))
                return
            if isinstance(data, Member):
                data = stack.enter_context(data.open())
            elif isinstance(data, int | str):
                # Unbuffered, so that a read from a pipe or a device gives whatever has arrived.
                data = stack.enter_context(open(data, "rb", 0, closefd=isinstance(data, str)))
            for chunk in self._read_file(data) if _is_file(data) else [data]:
                is_guessing = not self.read_bytes and self._settings.format != "binary"
                if (
                    is_guessing
                    and isinstance(chunk, bytes | memoryview)
                    and is_pickled_bytes(chunk, self.size)
                ):
                    raise kinds.unexpected(kinds.PICKLE, is_live=False)
                yield chunk

    def _read_file(self, file: Readable) -> Iterator[bytes]:
        while chunk := read_chunk(file):
            self._is_text_file = isinstance(chunk, str)
            yield chunk.encode(errors="surrogatepass") if isinstance(chunk, str) else chunk


def members(data: Data) -> list[Data]:
    """Return the inputs that a path stands for: each file of an archive, or else only itself."""
    if not isinstance(data, str | os.PathLike) or _is_samples_as_text(data):
        return [data]
    with _naming_errors(path := os.fsdecode(data)):
        found = unpack(path)
    return list(found) if found else [data]


def named_members(given: Iterable[Data], name: str | None = None) -> list[tuple[Data, str | None]]:
    """Return the inputs with their names, numbered where they would share one, as arrays do."""
    inputs = [each for data in given for each in members(data)]
    names = [name_of(data) if name is None else name for data in inputs]
    return [
        (data, f"{each} {place}" if names.count(each) > 1 else name)
        for place, (data, each) in enumerate(zip(inputs, names, strict=True), 1)
    ]


def common_form(sources: Sequence[Sourced]) -> FormatSettings:
    """Return how inputs that are taken together are read. Their samples must be of one width."""
    first = sources[0]
    for other in sources:
        if other.form.bits != first.form.bits:
            raise UserError(
                f"{other.name}: its samples are not as wide as those of {first.name}; give --bits"
                " if they should be"
            )
    return first.form


def name_of(data: object) -> str:
    """Return what results and errors call an input that was given no name."""
    if _is_samples_as_text(data):
        return "text"
    if isinstance(data, Member):
        return data.name
    if isinstance(data, str | os.PathLike):
        return os.fsdecode(data)
    if _is_file(data):
        name = getattr(data, "name", None)
        return os.fsdecode(name) if name and isinstance(name, str | os.PathLike) else "file"
    if _is_bytes(data):
        return "bytes"
    is_array = isinstance(data, Sized) or hasattr(data, "__array__")
    return "array" if is_array and not is_several_inputs(data) else "data"


@contextmanager
def _naming_errors(name: str) -> Iterator[None]:
    name = "standard input" if name == "-" else name
    try:
        yield
    except OSError as error:
        raise UserError(f"{name}: {error.strerror or 'cannot be read'}") from None
    except UserError as error:
        raise UserError(f"{name}: {error}") from None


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
