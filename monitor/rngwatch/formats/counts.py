"""What was read and what was skipped: by position and reason, never by content."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import groupby
from operator import itemgetter
from typing import Literal

from rngwatch.formats.sequence import Arrival, SequenceFault
from rngwatch.support.text import counted

FIRST_KEPT = 5
_FEW = 20
_CUT_SHORT = "the input is cut short of its stated count or its end record"
_GRAVEST_FIRST: tuple[SequenceFault, ...] = ("gap", "duplicate", "reordered", "restart")


class SkipReason(IntEnum):
    """Why a line, message or sample was skipped."""

    OTHER_TEXT = 0
    NO_FIELD = 1
    BANNER = 2
    WRONG_LENGTH = 3
    FOLDED = 4
    # From here on the input was damaged, not merely something else that the device printed.
    GARBLED = 5
    TOO_SHORT = 6
    TOO_WIDE = 7
    TOO_LONG = 8
    BAD_JSON = 9
    TOO_DEEP = 10
    BAD_FIELD = 11
    STRAY_ID = 12
    BAD_NUMBER = 13
    BAD_CHECKSUM = 14
    AMID_BINARY = 15
    OTHER_FIELD = 16
    # From here on a fault has a name of its own in an alarm.
    DUPLICATE = 17
    NUMBER_REUSED = 18
    MISALIGNED = 19


_WORDING = {
    SkipReason.OTHER_TEXT: "not data",
    SkipReason.NO_FIELD: "no data field",
    SkipReason.BANNER: "text before the binary data",
    SkipReason.GARBLED: "unprintable characters",
    SkipReason.WRONG_LENGTH: "wrong length",
    SkipReason.FOLDED: "a * for any number of lines; dump it with -v",
    SkipReason.TOO_SHORT: "characters missing",
    SkipReason.TOO_WIDE: "value too wide",
    SkipReason.TOO_LONG: "over the length limit",
    SkipReason.BAD_JSON: "invalid JSON",
    SkipReason.TOO_DEEP: "JSON nested too deeply",
    SkipReason.BAD_FIELD: "unreadable data field",
    SkipReason.STRAY_ID: "device id not confirmed",
    SkipReason.BAD_NUMBER: "a fraction or NaN",
    SkipReason.BAD_CHECKSUM: "wrong checksum",
    SkipReason.AMID_BINARY: "text amid the binary data",
    SkipReason.OTHER_FIELD: "data in another field than before",
    SkipReason.DUPLICATE: "sent twice",
    SkipReason.NUMBER_REUSED: "sequence number used before",
    SkipReason.MISALIGNED: "out of step after lost bytes",
}


def too_many_skipped(good: int, skipped: int, damaged: int = 0) -> bool:
    """Whether these counts, of a whole input or a stretch of one, show that much does not decode.

    Healthy devices print status lines among their data, so those must outnumber it. Of damaged
    lines, one in twenty is enough.
    """
    return skipped >= good + _FEW or _is_frequent(damaged, good + skipped)


def _is_frequent(count: int, total: int) -> bool:
    return count >= max(_FEW, total / 20)


@dataclass
class DecodeCounts:
    """Counts of lines or messages; of pieces, for a long line; of samples, for binary input."""

    good: int = 0
    skipped: int = 0
    damaged: int = 0  # those of the skipped that look like the wire's doing
    too_wide: int = 0  # those of the damaged that did not fit the width
    unread: int = 0  # those of the skipped that held data, after its start and not at a cut
    has_begun: bool = False  # whether data has come, although `good` may not count it yet
    stray_ids: int = 0  # those of the damaged that may be another device's
    first: list[tuple[int, str]] = field(default_factory=list)  # position from 1, and reason
    unit: str = "line"  # the word for a position
    numbered: int = 0  # JSON records with a sequence number
    irregular: int = 0  # those of them that came twice, late, or after a gap or a restart
    repeated: int = 0  # those of the damaged that were skipped for their number
    replayed: int = 0  # those of them that a reboot into the same output would explain too
    reused: int = 0  # those of them whose payload was new
    damaged_numbers: int = 0  # records that were judged, but whose number lost or changed a digit
    slips: int = 0  # times that the start of a binary word was found again
    promised: int = 0  # the least `good` of a whole input, by its header or for its end record
    is_cut_short: bool = False  # whether it has ended with fewer
    empty_records: int = 0  # in lists within a JSON record
    assumed_bits: int = 0  # the width of decimal numbers, if it was guessed
    jumps: int = 0  # in a dump's addresses
    new_jumps: list[int] = field(default_factory=list, compare=False)  # by the words before each
    sequence_faults: Counter[SequenceFault] = field(default_factory=Counter)

    def skip(self, position: int, reason: SkipReason, count: int = 1) -> None:
        self.count(reason, count)
        self.note(position, reason)

    def jump(self, words_before: int) -> None:
        self.jumps += 1
        self.new_jumps.append(words_before)

    def arrive(self, position: int, arrival: Arrival, judged: bool) -> None:
        """Count a record whose number did not simply come next."""
        self.sequence_faults.update(arrival.faults)
        self.irregular += arrival.breaks_stream or arrival.number_seen
        if not judged:
            self.repeated += 1
            self.replayed += arrival.may_be_replay
            twice = arrival.step == "duplicate"
            self.reused += not twice
            self.skip(position, SkipReason.DUPLICATE if twice else SkipReason.NUMBER_REUSED)

    def count(self, reason: SkipReason, count: int) -> None:
        self.skipped += count
        self.damaged += count * (reason >= SkipReason.GARBLED)
        self.too_wide += count * (reason == SkipReason.TOO_WIDE)
        self.stray_ids += count * (reason == SkipReason.STRAY_ID)
        # Before the first data, a port was opened in mid-line or a device was starting.
        if (
            self.good or self.has_begun
        ) and SkipReason.WRONG_LENGTH <= reason < SkipReason.DUPLICATE:
            self.unread += count

    @contextmanager
    def at_cut(self) -> Iterator[None]:
        """Count nothing as unread meanwhile: a capture or a connection may end in mid-line."""
        unread = self.unread
        yield
        self.unread = unread

    def note(self, position: int, reason: SkipReason) -> None:
        if len(self.first) < FIRST_KEPT or position < self.first[-1][0]:
            reasons = {position: _WORDING[reason]} | dict(self.first)
            self.first = sorted(reasons.items())[:FIRST_KEPT]

    @property
    def too_many(self) -> bool:
        """Whether much was skipped or out of sequence."""
        lasting = _is_frequent(self.irregular, self.numbered)
        return lasting or too_many_skipped(self.good, self.skipped, self.damaged)

    @property
    def apart_from_numbers(self) -> tuple[int, int, int]:
        """The counts of good, skipped and damaged, without what was skipped for its number."""
        return self.good, self.skipped - self.repeated, self.damaged - self.repeated

    def trouble(self) -> tuple[Literal["undecodable", "lost"] | SequenceFault, str] | None:
        """Return the daemon's name for the gravest fault, and a phrase, if it is an alarm."""
        if not self.too_many:
            return self._lesser_trouble()
        good, skipped, damaged = self.apart_from_numbers
        if self.irregular <= damaged or too_many_skipped(good, skipped, damaged):
            return "undecodable", "much of the input does not decode"
        faults = self.sequence_faults - Counter({"gap": self.sequence_faults["reordered"]})
        return next(fault for fault in _GRAVEST_FIRST if faults[fault]), (
            f"much of the input is out of sequence: {self.irregular:,} of {self.numbered:,} records"
        )

    def _lesser_trouble(self) -> tuple[Literal["undecodable", "lost"] | SequenceFault, str] | None:
        """Return why some data was not judged, however little."""
        if self.unread:
            return "undecodable", f"the data did not decode in {counted(self.unread, 'place')}"
        if self.is_cut_short:
            return "lost", _CUT_SHORT
        if self.slips:
            return "lost", "bytes were lost, and the samples near them were not judged"
        if self.replayed:
            return "duplicate", (
                "its first records came again, from a resend or from a reboot into the same output"
            )
        if self.reused:
            return "restart", f"{counted(self.reused, 'record')} under an old number went unjudged"
        return None

    def describe(self) -> str | None:
        """Return sentences on what was skipped or out of sequence, if anything was."""
        empty, width = counted(self.empty_records, "listed record"), self.assumed_bits
        sentences = (
            self._describe_skips(),
            self._describe_numbers(),
            self._describe_strays(),
            f"The addresses show {counted(self.jumps, 'gap')}." * bool(self.jumps),
            f"Left out {empty} with null or no data field." * bool(self.empty_records),
            f"{_CUT_SHORT.capitalize()}." * self.is_cut_short,
            f"If numbers of over {width} bits are no damage, give their true range, such as "
            f"--range 1..{2**width}." * bool(self.too_wide and 0 < width < 64),
        )
        return " ".join(filter(None, sentences)) or None

    def _describe_strays(self) -> str | None:
        if not self.stray_ids:
            return None
        return (
            f"{counted(self.stray_ids, 'record')} had another id, which was taken for damage; "
            "if a slow device shares this line, list it under streams."
        )

    def _describe_numbers(self) -> str | None:
        faults = self.sequence_faults
        counts = {
            "lost record": faults["gap"] - faults["reordered"],
            "late record": faults["reordered"],
            "restart": faults["restart"],
            "damaged number": self.damaged_numbers,
        }
        found = [counted(n, noun) for noun, n in counts.items() if n > 0]
        return f"The sequence numbers show {', '.join(found)}." if found else None

    def _describe_skips(self) -> str | None:
        if not self.skipped:
            return None
        places = ", ".join(
            f"{self._places([at for at, _ in run])} ({reason})"
            for reason, run in groupby(self.first, itemgetter(1))
        )
        more = ", and more" if self.skipped > len(self.first) else ""
        total = self.good + self.skipped
        return f"Skipped {self.skipped:,} of {total:,} {self.unit}s: {places}{more}."

    def _places(self, positions: list[int]) -> str:
        *others, last = (f"{at:,}" for at in positions)
        return f"{self.unit}s {', '.join(others)} and {last}" if others else f"{self.unit} {last}"
