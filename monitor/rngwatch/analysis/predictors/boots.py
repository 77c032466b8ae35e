"""Catches a generator that begins as it did on an earlier boot. It has no I/O and no clock.

docs/state.md shows how its false alarms are charged to the budget.
"""

import hashlib
import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.analysis.models.expectation import Expectation
from rngwatch.analysis.predictors.shares import BOOTS

PREDICTOR = "boot"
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


class Start(NamedTuple):
    certain: bool
    fingerprints: bytes
    """Of the windows at as many of the marks as it reached."""


def window_bytes(expect: Expectation, budget: float) -> int | None:
    """The shortest window that healthy output repeats rarely enough, if there is one.

    At most one window ends at each byte, and it is compared with all that are remembered.
    Half the share is left for fingerprints that collide.
    """
    remembered = 2 * STARTS * len(MARKS)
    needed = max(LEAST_SURPRISE, math.log(remembered * budget / (8 * BOOTS / 2)))
    size = bisect_left(
        range(LONGEST_WINDOW + 1), needed - 1e-9, key=lambda size: expect.surprise(bytes(size))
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

    >>> boots = Boots(key=b"secret")
    >>> for bit in 0, 8000:
    ...     boots.begin(bit, Fair(), budget=1e18)
    ...     alarm = boots.feed(b"the same at each power-on")
    >>> alarm.onset_bit, alarm.at_bit
    (8000, 8128)
    """

    def __init__(self, key: bytes, starts: Iterable[Start] = ()) -> None:
        self.starts = tuple(starts)
        """Oldest first. With the key, this is all that there is to store."""
        self._keyed = hashlib.blake2b(key=key, digest_size=FINGERPRINT_BYTES)
        self._opening: _Opening | None = None

    def begin(self, bit: int, expect: Expectation, budget: float, certain: bool = True) -> None:
        """The generator may have started anew at this bit. A mere pause is not `certain`."""
        opening = self._opening
        if opening and not opening.start:
            # Too few bytes to tell by. They pass for a prefix, so tiny connections add up.
            opening.certain |= certain
            opening.bit = bit - 8 * len(opening.data)
        elif window := window_bytes(expect, budget):
            earlier = {mark for start in self.starts for mark in _split(start.fingerprints)}
            self._opening = _Opening(certain, bit, window, earlier)

    def feed(self, packed: bytes | memoryview) -> Alarm | None:
        """The stream's next bytes. A start raises at most one alarm, however it is chunked."""
        opening = self._opening
        if not opening:
            return None
        data, window = opening.data, opening.window
        first = max(0, len(data) - window + 1)
        data += packed[: MARKS[-1] + window - len(data)]
        alarm = None
        for offset in range(first, len(data) - window + 1):
            if not opening.earlier and offset not in MARKS:
                continue
            digest = self._keyed.copy()
            digest.update(data[offset : offset + window])
            fingerprint = digest.digest()
            if offset in MARKS:
                self._remember(opening, fingerprint)
            if fingerprint in opening.earlier:
                alarm, opening.earlier = _alarm(opening, offset), set()
        if len(data) == MARKS[-1] + window:
            self._opening = None
        return alarm

    def _remember(self, opening: _Opening, fingerprint: bytes) -> None:
        before = opening.start
        opening.start = Start(
            opening.certain, (before.fingerprints if before else b"") + fingerprint
        )
        starts = [start for start in self.starts if start is not before] + [opening.start]
        alike = [index for index, start in enumerate(starts) if start.certain == opening.certain]
        if len(alike) > STARTS:
            del starts[alike[EARLIEST_KEPT]]
        self.starts = tuple(starts)


def _split(fingerprints: bytes) -> list[bytes]:
    size = FINGERPRINT_BYTES
    return [fingerprints[at : at + size] for at in range(0, len(fingerprints), size)]


def _alarm(opening: _Opening, offset: int) -> Alarm:
    onset = max(0, opening.bit)
    summary = (
        "the generator gives the same first bytes as on an earlier boot, so its seed does not"
        f" change, since about bit {onset:,}"
    )
    at_bit = opening.bit + 8 * (offset + opening.window)
    return Alarm("quality", "critical", PREDICTOR, at_bit, onset, summary)
