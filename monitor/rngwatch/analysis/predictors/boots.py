"""Catches a generator that begins as it did on an earlier boot. It has no I/O and no clock.

docs/method.md shows how its false alarms are charged to the budget.
"""

import hashlib
import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rngwatch.analysis.alarms.alarm import Alarm, causes_of
from rngwatch.analysis.finding import Effect, Finding, Nature
from rngwatch.analysis.history import SPAN_BYTES, History
from rngwatch.analysis.predictors.checksums import RollingChecksum
from rngwatch.analysis.predictors.shares import BOOTS
from rngwatch.config.formats import MAX_SAMPLE_BITS

PREDICTOR = "boot"
_STATEMENT = (
    "the generator gives the same first bytes as on an earlier boot, so its seed does not change"
)
MARKS = (0, 64, 256)
"""Where, in bytes from a start, the windows begin that are remembered.

A later start is searched at every offset up to the last, so either may have lost that many bytes.
"""
STARTS = 64
"""Remembered of each sort, certain and guessed, so that guesses cannot push out the others."""
EARLIEST_KEPT = 8
FINGERPRINT_BYTES = 32
LEAST_SURPRISE = 128 * math.log(2)
"""Whoever holds the key must still be unable to find a window's bytes by trying them all."""
LONGEST_WINDOW = 2**14

Surprise = Callable[[bytes], float]
"""The least nats that healthy output holds in so many bytes."""


class Start(NamedTuple):
    certain: bool
    fingerprints: bytes
    """Of the windows at as many of the marks as it reached."""
    checksums: bytes = b""
    """Of two windows' length from each mark, unless stuck, by which to find those anywhere."""


def window_bytes(surprise: Surprise, budget: float) -> int | None:
    """Return the shortest window that healthy output repeats rarely enough, if there is one.

    At most one window ends at each byte, and it is compared with all that are remembered: once
    near a start, and once in the search. Half the share is left for fingerprints that collide.
    """
    comparisons = 2 * 2 * STARTS * len(MARKS)
    needed = max(LEAST_SURPRISE, math.log(comparisons * budget / (8 * BOOTS / 2)))
    size = bisect_left(
        range(LONGEST_WINDOW + 1), needed - 1e-9, key=lambda size: surprise(bytes(size))
    )
    return size if size <= LONGEST_WINDOW else None


@dataclass
class _Opening:
    """The first bytes of the present start, held only until all its windows have been seen."""

    certain: bool
    bit: int
    window: int
    earlier: set[bytes]
    data: bytearray = field(default_factory=bytearray)
    start: Start | None = None


class Boots:
    """One stream's starts. One thread at a time may use it; any may read `starts`.

    >>> from rngwatch.analysis.models.fair import Fair
    >>> boots = Boots(key=b"secret")
    >>> for bit in 0, 8000:
    ...     boots.begin(bit, Fair().surprise, budget=1e18)
    ...     finding = boots.feed(bytes(range(128, 256, 5)))
    >>> finding.onset_bit, finding.at_bit
    (8000, 8128)
    """

    def __init__(self, key: bytes, starts: Iterable[Start] = ()) -> None:
        self.starts = tuple(starts)
        """Oldest first. With the key, this is all that there is to store."""
        self._keyed = hashlib.blake2b(key=key, digest_size=FINGERPRINT_BYTES)
        self.searches = False
        """Whether to seek the starts at every position. In a file, `match` tells more."""
        self._key = key
        self._checksum: RollingChecksum | None = None
        self._opening: _Opening | None = None

    @property
    def is_opening(self) -> bool:
        """Whether the latest start still wants bytes."""
        return self._opening is not None

    def begin(self, bit: int, surprise: Surprise, budget: float, certain: bool = True) -> None:
        """Note that the generator may have started anew here. A mere pause is not `certain`."""
        opening = self._opening
        window = window_bytes(surprise, budget)
        if opening and not opening.start and opening.window == window:
            # Too few bytes to tell by. They pass for a prefix, so tiny connections add up.
            opening.certain |= certain
            opening.bit = bit - 8 * len(opening.data)
        elif window:
            earlier = set(_fingerprints(self.starts))
            self._opening = _Opening(certain, bit, window, earlier)
            if not self._checksum or self._checksum.span != 2 * window:
                self._checksum = RollingChecksum(self._key, 2 * window)
        else:
            self._opening = self._checksum = None

    def feed(self, packed: bytes | memoryview) -> Finding | None:
        """Take the stream's next bytes. A start gives at most one finding, however chunked."""
        opening = self._opening
        if not (opening and self._checksum):
            return None
        data, window, had = opening.data, opening.window, len(opening.data)
        data += packed[: MARKS[-1] + 2 * window - had]
        finding = None
        for offset in range(max(0, had - window + 1), min(len(data) - window, MARKS[-1]) + 1):
            if not opening.earlier and offset not in MARKS:
                continue
            fingerprint = self._fingerprint(data[offset : offset + window])
            if offset in MARKS:
                self._remember(opening, fingerprint=fingerprint)
            if fingerprint in opening.earlier:
                finding, opening.earlier = _finding(opening, offset), set()
        for mark in MARKS:
            if had < mark + 2 * window <= len(data) and not _is_stuck(data[mark : mark + window]):
                self._remember(opening, checksum=self._checksum.of(data[mark : mark + 2 * window]))
        if len(data) == MARKS[-1] + 2 * window:
            self._opening = None
        return finding

    def search(self, starts: tuple[Start, ...], history: History, since: int) -> Finding | None:
        """Return a finding if a window of these starts is anywhere in the bytes after `since`."""
        checksums = b"".join(start.checksums for start in starts)
        if not (checksums and self._checksum):
            return None
        span = self._checksum.span
        for at in self._checksum.find(checksums, history, since):
            window = history.between(at, at + span // 2).data
            if self._fingerprint(window) in _fingerprints(starts):
                return repeated_boot(8 * at, 8 * (at + span))
        return None

    def _fingerprint(self, window: bytearray | memoryview) -> bytes:
        digest = self._keyed.copy()
        digest.update(window)
        return digest.digest()

    def _remember(self, opening: _Opening, fingerprint: bytes = b"", checksum: bytes = b"") -> None:
        before = opening.start or Start(opening.certain, b"")
        opening.start = Start(
            opening.certain, before.fingerprints + fingerprint, before.checksums + checksum
        )
        starts = [start for start in self.starts if start is not before] + [opening.start]
        alike = [index for index, start in enumerate(starts) if start.certain == opening.certain]
        if len(alike) > STARTS:
            del starts[alike[EARLIEST_KEPT]]
        self.starts = tuple(starts)


class RepeatedBoot:
    """The detector that compares one analysis's starts with those that `Boots` remembers.

    A repeated start proves a fixed seed, so all that follows is a replay, however fair it looks.
    A later start that differs proves nothing: the link may have dropped while the replay went on.
    So the finding is made again in each span, for as long as the analysis or its alarm lives.
    """

    def __init__(self, boots: Boots) -> None:
        self._boots = boots
        self._position = 0
        self._has_begun = False
        self._sought = self._next_sought = boots.starts
        """A new start is sought from the span after next. Until then `match` sees it."""
        self._replay: Finding | None = None
        self._due_bit: int | None = None

    def begin(self, history: History, surprise: Surprise, budget: float, certain: bool) -> None:
        """Note that the generator may have started anew here."""
        self._boots.begin(history.bits, surprise, budget, certain)
        self._has_begun = True

    def resume(self, alarm: Alarm, history: History) -> None:
        """Carry on an earlier run's alarm, if it was this detector's."""
        if cause := next((each for each in causes_of(alarm) if each.predictor == PREDICTOR), None):
            self._replay = repeated_boot(cause.onset_bit, history.bits)
            self.restart(history, everything=False)

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        start, self._position = self._position, history.size
        findings = []
        if self._replay and self._due_bit is not None and self._due_bit <= history.bits:
            findings.append(replace(self._replay, at_bit=self._due_bit))
            self._due_bit = None
        if self._boots.is_opening and (
            found := self._boots.feed(history.between(start, history.size).data)
        ):
            if found.effect is not Effect.STUCK:
                self._replay = found
            findings.append(found)
        is_searching = self._boots.searches and self._has_begun and not self._replay
        if is_searching and (found := self._boots.search(self._sought, history, start)):
            self._replay = found
            findings.append(found)
        if start < history.size and history.size % SPAN_BYTES == 0:
            self._sought, self._next_sought = self._next_sought, self._boots.starts
        return findings

    def restart(self, history: History, everything: bool) -> None:
        self._due_bit = history.bits + 1

    def suspicions(self, history: History) -> list[Finding]:
        return []

    def evidence(self) -> list[tuple[str, float]]:
        return []


def repeated_boot(onset_bit: int, at_bit: int, statement: str = _STATEMENT) -> Finding:
    """Return the finding that a seed is fixed. That explains every bit which follows."""
    return Finding(
        PREDICTOR,
        PREDICTOR,
        statement,
        onset_bit,
        at_bit,
        math.inf,
        Nature.FIXED_SEED,
        Effect.DETERMINED,
        sporadic=True,
    )


def shared_starts(starts: Mapping[str, Iterable[Start]]) -> dict[str, str]:
    """Map each stream that began like another to that other's name. All must have one key."""
    first: dict[bytes, str] = {}
    twins = {}
    for name, own in starts.items():
        for fingerprint in _fingerprints(own):
            if (other := first.setdefault(fingerprint, name)) != name:
                twins[name], twins[other] = other, name
    return twins


def twin_finding(other: str, at_bit: int) -> Finding:
    """Return the finding for a stream that `shared_starts` pairs with `other`."""
    statement = f"it began with the same bytes as {other!r}, as from a clone"
    return replace(repeated_boot(0, at_bit, statement), family="match", predictor="match")


def _fingerprints(starts: Iterable[Start]) -> list[bytes]:
    size = FINGERPRINT_BYTES
    marks = b"".join(start.fingerprints for start in starts)
    return [marks[at : at + size] for at in range(0, len(marks), size)]


def _finding(opening: _Opening, offset: int) -> Finding:
    end = offset + opening.window
    finding = repeated_boot(max(0, opening.bit), opening.bit + 8 * end)
    # Output that is stuck begins alike whatever its seed, and may recover.
    if _is_stuck(opening.data[offset:end]):
        return replace(finding, nats=0, nature=Nature.EXACT_REPEAT, effect=Effect.STUCK)
    return finding


def _is_stuck(window: bytearray) -> bool:
    bits = f"{int.from_bytes(window):0{8 * len(window)}b}"
    return any(bits[width:] == bits[:-width] for width in range(1, MAX_SAMPLE_BITS + 1))
