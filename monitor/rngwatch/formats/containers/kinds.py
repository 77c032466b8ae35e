"""The wrappers that are known, by suffix and by signature. Nothing heavy may be imported here.

Fair bytes start with one of these signatures less than once in 10¹⁰ streams. Formats whose
signature is too short for that are known only by their suffix.
"""

import re
from dataclasses import dataclass

from rngwatch.support.errors import UserError

SIGNATURE_BYTES = 265


@dataclass(frozen=True)
class Kind:
    """A file format whose bytes are not the generator's."""

    name: str
    suffixes: str
    signature: bytes | None = None  # a regular expression
    advice: str = "unpack it first"  # for one that is not read

    @property
    def suffix(self) -> str:
        return self.suffixes.split()[0]


_SOUND, _EXPORT = "convert it to WAV", "export the samples, as raw bytes or with numpy.save"

GZIP = Kind("gzip", ".gz .tgz", rb"\x1f\x8b\x08[\x00-\x1f]....[\x00\x02\x04][\x00-\x13\xff]")
BZIP2 = Kind("bzip2", ".bz2 .tbz2 .tbz", rb"BZh[1-9](1AY&SY|\x17rE8P\x90)")
XZ = Kind("xz", ".xz .txz", rb"\xfd7zXZ\x00")
ZIP = Kind(
    "zip", ".zip .npz", rb"PK(\x03\x04[\x00-\x3f][\x00-\x1f]..[\x00-\x63]\x00|\x05\x06\x00{4})"
)
TAR = Kind("tar", ".tar", rb".{257}ustar(\x0000|  \x00)")
NPY = Kind("NumPy", ".npy", rb"\x93NUMPY")
WAV = Kind("WAV", ".wav .wave", rb"RIFF....WAVE")
PICKLE = Kind(
    "pickle",
    ".pickle .pkl",
    # A frame; or a class, a list or a dictionary as older versions wrote them.
    rb"\x80([\x04\x05]\x95....\x00{4}|[\x02\x03](c[a-z_]{4}[\w.]{5}|[\]}]q\x00[(XU][\x00-\x7f]))",
    f"loading one can run code, so {_EXPORT}",
)
READ = (GZIP, BZIP2, XZ, ZIP, TAR, NPY, WAV)
KINDS = (
    *READ,
    PICKLE,
    Kind(
        "zstd",
        ".zst .zstd .tzst",
        rb"\x28\xb5\x2f\xfd[\x00-\x07\x20-\x27\x40-\x47\x60-\x67\x80-\x87\xa0-\xa7\xc0-\xc7\xe0-\xe7]",
    ),
    Kind("7z", ".7z", rb"7z\xbc\xaf\x27\x1c"),
    Kind("RAR", ".rar", rb"Rar!\x1a\x07"),
    Kind("LZ4", ".lz4", rb"\x04\x22\x4d\x18[\x40-\x7f][\x40\x50\x60\x70]"),
    Kind("LZMA", ".lzma", rb"\x5d\x00\x00..(\xff{8}|.....\x00{3})\x00"),
    Kind("lzip", ".lz", rb"LZIP\x01"),
    Kind("compress", ".Z"),
    Kind("Brotli", ".br"),
    Kind("FLAC", ".flac", rb"fLaC[\x00\x80]\x00\x00\x22", _SOUND),
    Kind("Ogg", ".ogg .opus", rb"OggS\x00\x02", _SOUND),
    Kind("AIFF", ".aiff .aif", rb"FORM....AIF[FC]", _SOUND),
    Kind("RF64", ".rf64", rb"RF64....WAVE", _EXPORT),
    Kind("MP3", ".mp3", rb"ID3[\x02-\x04]\x00[\x00\x40\x80]\x00", "record without loss, as WAV"),
    Kind("HDF5", ".h5 .hdf5", rb"\x89HDF\r\n\x1a\n", _EXPORT),
    Kind("MATLAB", ".mat", rb"MATLAB \d\.\d MAT", _EXPORT),
    Kind("Parquet", ".parquet", rb"PAR1\x15", _EXPORT),
    Kind("SQLite", ".sqlite", rb"SQLite format 3\x00", _EXPORT),
    Kind("spreadsheet", ".xlsx .xls .ods", rb"\xd0\xcf\x11\xe0\xa1\xb1", "export it as CSV"),
    Kind(
        "pcap",
        ".pcap .pcapng",
        rb"[\xd4\x4d][\xc3\x3c]\xb2\xa1\x02\x00|\n\r\r\n....M<\+\x1a",
        _EXPORT,
    ),
    Kind("PNG", ".png", rb"\x89PNG\r\n\x1a\n", _EXPORT),
    Kind("JPEG", ".jpg .jpeg", rb"\xff\xd8\xff[\xe0\xe1]..(JFIF|Exif)", _EXPORT),
    Kind("PDF", ".pdf", rb"%PDF-[12]\.", _EXPORT),
)
_BY_SUFFIX = {suffix: kind for kind in KINDS for suffix in kind.suffixes.split()}
_SIGNED = [(re.compile(kind.signature, re.DOTALL), kind) for kind in KINDS if kind.signature]
_TARS = (".tgz", ".tbz2", ".tbz", ".txz")


def by_suffix(name: str) -> tuple[Kind | None, str]:
    """Return the outermost wrapper that a file's name shows, and the name of what it wraps.

    >>> kind, inner = by_suffix("LOT.TGZ")
    >>> kind.name, inner
    ('gzip', 'LOT.tar')
    """
    stem, dot, ending = name.rpartition(".")
    suffix = dot + ending.lower()
    kind = _BY_SUFFIX.get(dot + ending) or _BY_SUFFIX.get(suffix)
    return kind, stem + ".tar" * (suffix in _TARS) if kind else name


def by_signature(start: bytes) -> Kind | None:
    """Return the wrapper that a stream's first bytes show, if any."""
    return next((kind for pattern, kind in _SIGNED if pattern.match(start)), None)


def unread(kind: Kind) -> UserError:
    return UserError(f"is in the {kind.name} format, which is not read; {kind.advice}")


def unexpected(kind: Kind, is_live: bool, is_decoded: bool = False) -> UserError:
    """Return the refusal of a stream that starts with a signature, as it is or decoded."""
    advice = kind.advice
    if kind in READ:
        advice = f"read it from a file whose name ends in {kind.suffix}"
        advice = "send only the data in it" if is_live else advice
    if is_decoded:
        return UserError(
            f"the text holds bytes that start as {kind.name} files do, and a wrapper is not "
            f"judged; {'' if is_live else 'decode it, and '}{advice}"
        )
    return UserError(
        f"the input starts as {kind.name} files do, and a wrapper is not judged; {advice}, or "
        "give --format binary if these are raw bytes"
    )
