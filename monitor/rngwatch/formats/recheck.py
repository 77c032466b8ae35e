"""Second thoughts about a format that was recognised from a poor start."""

from typing import Protocol

from rngwatch.formats.binary import is_plain_text
from rngwatch.formats.counts import DecodeCounts


class Recheck(Protocol):
    """Watches whether the recognised format still fits."""

    due: int  # bytes until the next look; 0 once the recheck is over

    def objects(self, chunk: bytes) -> bool:
        """Return whether to recognise the stream anew, given what the reader has just read."""


class TextAfterNoise:
    """Finds text after a start that looked binary, as the noise on a serial line does."""

    _WINDOW = 32
    _RECHECKED = 4096

    def __init__(self, head_bytes: int) -> None:
        self.due = head_bytes + self._WINDOW
        self._recent = b""
        self._left = self._RECHECKED

    @property
    def has_begun(self) -> bool:
        return bool(self._recent)

    def objects(self, chunk: bytes) -> bool:
        self._recent = (self._recent + chunk)[-self._WINDOW :]
        self.due -= len(chunk)
        if self.due > 0:
            return False
        self._left -= self._WINDOW
        self.due = self._WINDOW if self._left else 0
        return is_plain_text(self._recent) and len(set(self._recent)) > 1


class RecoveryAfterSticking:
    """Finds that most lines have stopped fitting: a line of zeros could be bits, hex or decimal."""

    def __init__(self, head_bytes: int, counts: DecodeCounts) -> None:
        self.due = head_bytes + 256
        self._counts = counts
        self._lead = counts.good - counts.skipped
        self._interval = 256

    def objects(self, chunk: bytes) -> bool:
        self.due -= len(chunk)
        if self.due > 0:
            return False
        self.due = self._interval = min(self._interval * 5 // 4, 65536)
        before, self._lead = self._lead, self._counts.good - self._counts.skipped
        return self._lead < before
