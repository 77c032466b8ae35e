"""Which repeated messages, without a sequence number, are put down to the transport.

Skipping one is dropping data for its value. docs/method.md shows how that is charged to the budget.
"""

import math
from collections import deque
from dataclasses import replace
from typing import Literal

from rngwatch.analysis.predictors.shares import REDELIVERY
from rngwatch.analysis.stream import Analysis
from rngwatch.daemon.recent import FINGERPRINT_BITS, RecentMessages
from rngwatch.formats.sequence import (
    FEW_REPEATS,
    MOST_DUPLICATES,
    REMEMBERED,
    REPEAT_SHARE,
    Arrival,
    SequenceTracker,
)
from rngwatch.formats.words import Packed

LEAST_REACH = 64
FEW_BURSTS = 16
_MOST_HELD = 64
_SHORT_REACH = 16
_STARTS = 64
_FAR_BACK = 64
_NEW_AFTER_RECONNECTING = 64

Verdict = Literal["new", "explained", "excused", "replay"]
"""A repeat is explained by a flag or a reconnection, excused as one of few, or else a replay."""


def reach(entropy: float, bits: int, budget: float, compared: int = FINGERPRINT_BITS) -> int:
    """Return with how many later messages the budget lets one of `bits` decoded bits be compared.

    Each has its fingerprint with a chance of at most 2^−entropy, plus that of a collision in
    the `compared` bits.
    """
    chance = 2.0 ** -min(entropy, 1000) + 2.0**-compared
    return math.floor(min(REMEMBERED, REDELIVERY * bits / budget / chance))


def reach_of(analysis: Analysis, message: Packed, compared: int = FINGERPRINT_BITS) -> int:
    entropy = analysis.expect.surprise(bytes(message)) / math.log(2)
    return reach(entropy, 8 * len(message), analysis.budget, compared)


def is_long(analysis: Analysis, message: Packed) -> bool:
    """Whether a message of these bits is too long to repeat by chance in this stream."""
    return reach_of(analysis, message) >= LEAST_REACH


class ShortRepeats:
    """Notices if messages that are too short to be skipped repeat more often than by chance."""

    def __init__(self) -> None:
        self._latest: deque[int] = deque(maxlen=_SHORT_REACH)
        self._excess = 0.0

    @property
    def are_many(self) -> bool:
        return self._excess > 1

    def add(self, fingerprint: int, nats: float) -> None:
        allowed = 2 * _SHORT_REACH * math.exp(-nats) + 1 / REMEMBERED**2
        self._excess = max(0.0, self._excess + (fingerprint in self._latest) - allowed)
        self._latest.append(fingerprint)


class Rewinds:
    """Follows a sender that sends its numbered messages again from the very first.

    Once, on a transport that redelivers, that may as well be a resend, however long.
    If it recurs, it is judged as a replay.
    """

    def __init__(self) -> None:
        self._count, self._first = 0, 1
        self._number: int | None = None
        """The latest number of the rewind that is under way."""
        self._may_have_booted = False

    def note_start(self) -> None:
        self._may_have_booted = True

    def classify(
        self,
        tracker: SequenceTracker,
        number: int,
        fingerprint: int,
        resent: bool,
        redelivers: bool,
    ) -> Arrival:
        """Return how a message arrived, by the tracker's rule and this one."""
        goes_on = self._number is not None and number > self._number
        is_excused = redelivers and goes_on and self._count == 1 and not self._may_have_booted
        arrival = tracker.classify(number, fingerprint, resent or is_excused)
        if is_excused and arrival.step == "duplicate":
            arrival = replace(arrival, may_be_replay=True)
        elif is_excused and arrival.step == "restart" and arrival.number_seen:
            # The same number with other data: no resend does that.
            arrival = replace(arrival, is_repeat=True, proves_replay=True)
        if not arrival.may_be_replay:
            if arrival.step in ("next", "restart"):
                self._number, self._may_have_booted = None, False
            if arrival.step == "restart" and not arrival.is_repeat:
                self._count, self._first = 0, 1
            return arrival
        begins = number <= self._first and number != self._number
        if begins:
            self._count, self._first = self._count + 1, number
        self._number = max(number, 0 if begins else self._number or 0)
        if self._count < 2:
            return arrival
        return Arrival("restart" if begins else "next", number_seen=True, is_repeat=True)


class Attribution:
    """Assigns decoded bytes to their messages. A decoder holds some back to learn the format."""

    def __init__(self) -> None:
        self._held: list[tuple[int, int]] = []

    def split(self, fingerprint: int, size: int, packed: Packed) -> list[tuple[int, bytes]]:
        """Return each message's part of `packed`, which this one released; none if sizes differ."""
        if not self._held and packed:
            return [(fingerprint, bytes(packed))]
        if len(self._held) <= _MOST_HELD:
            self._held.append((fingerprint, size))
        if not packed:
            return []
        held, self._held = self._held, []
        each, rest = divmod(len(packed), len(held))
        if rest or len(held) > _MOST_HELD or any(other != size for _, other in held):
            return []
        return [(m, bytes(packed[n * each : (n + 1) * each])) for n, (m, _) in enumerate(held)]


class Redeliveries:
    """Remembers recent messages, and gives a verdict on each that comes again."""

    def __init__(self) -> None:
        self.recent = RecentMessages()
        """The new messages that were judged, and are too long to repeat by chance."""
        self._starts: deque[int] = deque([1], _STARTS)
        """The messages with which the generator may have booted."""
        self._explained = range(0)
        """The messages that the latest reconnection may still bring again, in order."""
        self._by_broker = self._may_be_boot = False
        self._repeated: int | None = None
        """The message that the last one was equal to."""
        self._messages = self._repeats = self._bursts = 0

    def note_start(self) -> None:
        if self._starts[-1] != self.recent.latest + 1:
            self._starts.append(self.recent.latest + 1)

    def reconnect(self, by_broker: bool) -> None:
        """Note a reconnection. A sender's own may be a boot, and so explains less."""
        explained = range(1, self.recent.latest + 1)
        self._by_broker = by_broker or (self._by_broker and explained == self._explained)
        self._explained, self._repeated = explained, None

    def classify(self, fingerprint: int, resent: bool = False, redelivers: bool = True) -> Verdict:
        """Take the next message. Unless its transport `redelivers`, only a reconnection can."""
        before, number = self._repeated, self.recent.find(fingerprint)
        self._repeated = number
        self._count_message()
        if number is None:
            return "new"
        since = self.recent.latest - self._explained.stop
        reconnected = number in self._explained and since < _NEW_AFTER_RECONNECTING
        if reconnected:
            self._explained = range(number + 1, self._explained.stop)
        if resent or (reconnected and self._by_broker):
            return "explained"
        if self.recent.count_skip(number) > MOST_DUPLICATES:
            return "replay"
        is_new_burst = before is None or number <= before
        if is_new_burst:
            self._may_be_boot = number in self._starts
        if reconnected and not self._may_be_boot:
            return "explained"
        # Messages have no connection of their own, so their sender is back after a silence.
        if reconnected and redelivers and is_new_burst and self.recent.latest - number >= _FAR_BACK:
            return "replay"
        self._repeats += 1
        self._bursts += is_new_burst
        return "excused" if (redelivers or reconnected) and self._are_few() else "replay"

    def _are_few(self) -> bool:
        """Whether the repeats are at most a tenth, or too few to tell their share by."""
        too_few = self._repeats <= FEW_REPEATS and self._bursts <= FEW_BURSTS
        return too_few or self._repeats <= REPEAT_SHARE * self._messages

    def _count_message(self) -> None:
        """Count one, and let old counts fade, so that a long clean run excuses no replay."""
        self._messages += 1
        if self._messages == 2 * REMEMBERED:
            self._messages //= 2
            self._repeats //= 2
            self._bursts //= 2
