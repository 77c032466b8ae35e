"""Tells a new device on a line from an id that the line has damaged."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from rngwatch.formats.damage import could_become

SIGHTINGS = 2
LOOKALIKE_SIGHTINGS = 5
LOOKALIKE_WITHIN = 20
"""An id like a known one must come so often before that one has come so many more times.

If one line in 500 is damaged in the same way, a damaged id does that once in 10⁷.
"""
MOST_DEVICES = 4096
MOST_CANDIDATES = 1024
MOST_HELD_BYTES = 2**20
_COMPARED = 64  # known ids, the latest heard
_LIKE_DATA = re.compile(r"[A-Za-z0-9+/]{16}|[^ -~]")


@dataclass
class _Candidate:
    lookalike: str | None
    heard_before: int
    """How often the lookalike had spoken when this id first came."""
    lines: list[bytes] = field(default_factory=list)


class DeviceIds:
    """The ids on one connection. A new id's lines are held until it has come again.

    `is_known` vouches for an id, and `damaged` is told the size of each line that is given up.
    """

    def __init__(
        self, is_known: Callable[[str], bool], damaged: Callable[[int], None], trusts_first: bool
    ) -> None:
        self.heard: dict[str, int] = {}
        self.line_is_noisy = False
        """Whether a record has broken. Damage far more often does that than spoil an id."""
        self._is_known, self._damaged, self._trusts_first = is_known, damaged, trusts_first
        self._candidates: dict[str, _Candidate] = {}
        self._held_bytes = 0

    def take(self, device: str, line: bytes) -> list[bytes]:
        """Return the device's lines that may now go to its stream."""
        if device not in self.heard and not self._is_believed(device, line):
            return []
        candidate = self._release(device) if device in self._candidates else None
        self.heard[device] = self.heard.pop(device, 0) + 1
        if len(self.heard) > MOST_DEVICES:
            del self.heard[next(iter(self.heard))]
        if self._candidates and self.line_is_noisy:
            self._give_up_lookalikes(device)
        return [*candidate.lines, line] if candidate else [line]

    def end(self, is_clean: bool) -> list[bytes]:
        """Return the held lines that can be believed, if the line has shown no damage."""
        lines = []
        for device in list(self._candidates):
            candidate = self._release(device)
            if is_clean and not self._lookalike(device):
                self.heard[device] = len(candidate.lines)
                lines += candidate.lines
            else:
                self._give_up(candidate)
        return lines

    def _is_believed(self, device: str, line: bytes) -> bool:
        is_first = self._trusts_first and not (self.heard or self._candidates)
        if self._is_known(device) or (is_first and not _LIKE_DATA.search(device)):
            return True
        candidate = self._candidates.setdefault(device, _Candidate(None, 0))
        if not candidate.lookalike and (lookalike := self._lookalike(device)):
            candidate.lookalike, candidate.heard_before = lookalike, self.heard[lookalike]
        if len(candidate.lines) + 1 >= (LOOKALIKE_SIGHTINGS if candidate.lookalike else SIGHTINGS):
            return True
        candidate.lines.append(line)
        self._held_bytes += len(line)
        while len(self._candidates) > MOST_CANDIDATES or (
            self._held_bytes > MOST_HELD_BYTES and len(self._candidates) > 1
        ):
            self._give_up(self._release(next(iter(self._candidates))))
        return False

    def _lookalike(self, device: str) -> str | None:
        """Return the known id that damage could most often turn into this one, if any."""
        alike = [known for known in list(self.heard)[-_COMPARED:] if could_become(known, device)]
        return max(alike, key=self.heard.__getitem__, default=None)

    def _give_up_lookalikes(self, device: str) -> None:
        since = self.heard[device] - LOOKALIKE_WITHIN
        for name, candidate in list(self._candidates.items()):
            if candidate.lookalike == device and candidate.heard_before <= since:
                self._give_up(self._release(name))

    def _release(self, device: str) -> _Candidate:
        candidate = self._candidates.pop(device)
        self._held_bytes -= sum(map(len, candidate.lines))
        return candidate

    def _give_up(self, candidate: _Candidate) -> None:
        for line in candidate.lines:
            self._damaged(len(line))
