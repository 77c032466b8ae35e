"""The raw bytes around a quality alarm, for those who ask. Nothing else stores any."""

import re
import time
from collections.abc import Iterable
from pathlib import Path

from rngwatch.daemon.state.writer import Writer
from rngwatch.formats.words import Packed
from rngwatch.status import Incident
from rngwatch.support.files import write_whole

FOLDER_NAME = "alarms"
KEPT_FILES = 100
_FILE_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]+-from-bit-\d+\.bin")


class ExcerptFiles:
    """The newest excerpts, a file each, with `reach` bytes on each side of an alarm."""

    def __init__(self, state: Path, reach: int) -> None:
        self.reach = reach
        self._folder = state / FOLDER_NAME
        found = sorted(p.name for p in self._folder.glob("*") if _FILE_NAME.fullmatch(p.name))
        self._names = dict.fromkeys(found)
        self.writer: Writer[str, bytes] = Writer("bytes", self._write, found)

    def save(self, name: str, data: bytes) -> None:
        self._names[name] = None
        self.writer.put(name, data)
        while len(self._names) > KEPT_FILES:
            oldest = next(iter(self._names))
            del self._names[oldest]
            self.writer.delete(oldest)

    def _write(self, files: dict[str, bytes | None]) -> None:
        self._folder.mkdir(0o700, exist_ok=True)
        for draft in self._folder.glob("*draft"):  # left by a crash
            draft.unlink()
        # Deletions come first, as they may be what makes room.
        for name, data in sorted(files.items(), key=lambda file: file[1] is not None):
            if data is None:
                (self._folder / name).unlink(missing_ok=True)
            else:
                write_whole(self._folder / name, data, 0o600)


class Excerpt:
    """One stream's excerpt, which is saved when its alarm opens, and again as it grows."""

    def __init__(self, files: ExcerptFiles) -> None:
        self._files = files
        self._reach = files.reach
        self._recent = bytearray()
        self._end = 0
        self._name = ""
        self._kept = b""
        self._missing = 0

    def follow(self, decoded: Iterable[Packed], end: int, opened: Incident | None) -> None:
        """Take the bytes that lead up to byte `end`, and the incident that they opened, if any."""
        data = b"".join(decoded)
        if end - len(data) != self._end:  # the stream is counted anew
            self._recent.clear()
            self._missing = 0
        self._end = end
        self._recent += data
        self._extend(data)
        if opened:
            first = end - len(self._recent)
            at = min(max(opened.alarm.at_bit // 8, first), end)
            start = max(first, at - self._reach)
            when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(opened.opened))
            self._name = f"{when}-{opened.id}-from-bit-{8 * start}.bin"
            self._kept, self._missing = b"", at + self._reach - start
            self._extend(self._recent[start - first :])
        del self._recent[: -self._reach]

    def _extend(self, data: bytes | bytearray) -> None:
        if more := data[: self._missing]:
            self._kept += more
            self._missing -= len(more)
            self._files.save(self._name, self._kept)
        if not self._missing:
            self._kept = b""
