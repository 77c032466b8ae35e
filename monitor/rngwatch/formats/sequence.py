"""What a message's sequence number says happened on the way, and whether to judge the message.

Files and live streams follow this one rule. docs/method.md shows why it causes no false alarm.
"""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rngwatch.formats.damage import could_become

REMEMBERED = 8192
"""Messages back within which one can be known for a repeat."""
LATEST = 256
"""Messages back within which a number that has not come is a latecomer, not a restart."""
IN_FLIGHT = 32
"""More messages than are likely lost across a wrap."""
MOST_DUPLICATES = 3
"""Of one message. More is a device that keeps restarting with the same output."""
FEW_REPEATS = 128
REPEAT_SHARE = 0.1
"""Repeats that nothing explains are put down to the transport up to the greater of these."""
MOST_ODD = 3
"""Numbers in a row that may be damaged, and records that may be lost just before one."""
COUNTER_WIDTHS = (8, 15, 16, 24, 31, 32, 63, 64)

Step = Literal["next", "wrap", "duplicate", "reordered", "restart"]
SequenceFault = Literal["gap", "wrap", "duplicate", "reordered", "restart"]


@dataclass(frozen=True)
class Arrival:
    """How one message stands to those before it."""

    step: Step
    missing: int = 0
    number_seen: bool = False
    """Only the payload told whether this is a duplicate or a restart."""
    is_repeat: bool = False
    """Its payload has come before, although it is to be judged."""
    may_be_replay: bool = False
    """It is skipped, but may turn out to be the start of a replay."""
    proves_replay: bool = False
    """Those that were skipped just before it are a replay, and are judged after all."""
    is_odd: bool = False
    """Its number looks like the next one, damaged. If it was real, a later arrival says so."""

    @property
    def faults(self) -> dict[SequenceFault, int]:
        """What to count for it. A gap counts once for each missing message."""
        faults: dict[SequenceFault, int] = {"gap": self.missing} if self.missing else {}
        if self.step != "next":
            faults[self.step] = 1
        return faults

    @property
    def breaks_stream(self) -> bool:
        """Whether its bits do not continue those that came before."""
        return bool(self.missing) or self.step in ("reordered", "restart")

    def is_judged(self, long_messages: bool) -> bool:
        """Whether to judge the message, given whether messages are too long to repeat by chance.

        A short payload may equal the earlier one by chance, so its value must not decide.
        """
        return not self.number_seen or (self.step != "duplicate" and long_messages)


IN_ORDER = Arrival("next")


class SequenceTracker:
    """Follows one sender's counter, whose width is unknown until it wraps."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._modulus: int | None = None
        self._position = 0
        """The last number, as if the counter never wrapped."""
        self._seen = array("Q")
        """The payloads' fingerprints, up to that of the last number; 0 for one that is missing."""
        self._former: tuple[int, array[int]] | None = None
        self._duplicates: dict[int, int] = {}
        self._standstill = 0
        """Messages in a row that had the number of the one before."""
        self._is_explained = False
        """Whether a broker has reconnected since the counter last moved on."""
        self._is_replaying = False
        """Whether the duplicates since then began with the first number, as a boot would."""
        self._replayed = 0
        self._repeated = 0
        """The number of the latest duplicate."""
        self._odd: list[tuple[int, int]] = []
        """The latest numbers, if they look damaged, with their fingerprints."""

    def forgive(self) -> None:
        """Note that a broker has reconnected, which explains the duplicates that come next."""
        self._duplicates.clear()
        self._standstill = 0
        self._is_explained = True

    def classify(self, number: int, fingerprint: int, resent: bool = False) -> Arrival:
        """Take the next message, and return how it arrived: mostly the very object IN_ORDER.

        `resent` is a broker's word that it has sent the message before.
        """
        fingerprint = fingerprint % (2**64 - 1) + 1
        last = self._last
        if last is None or (number == last + 1 and not self._odd):
            return self._classify(number, fingerprint, resent)
        if not resent and self._is_odd(last, number, fingerprint):
            self._odd.append((number, fingerprint))
            is_seen = number < last and bool(self._earlier(last - number))
            return Arrival("next", number_seen=is_seen, is_odd=True)
        odd, self._odd = self._odd, []
        if len(odd) < number - last <= IN_FLIGHT:  # The numbers on both sides agree.
            odd = [(last + 1 + at, earlier) for at, (_, earlier) in enumerate(odd)]
        late = [self._classify(*each, resent=False) for each in odd]
        arrival = self._classify(number, fingerprint, resent)
        for each in late:
            if each.breaks_stream or each.step == "wrap":
                step = each.step if arrival.step == "next" else arrival.step
                arrival = replace(arrival, step=step, missing=arrival.missing + each.missing)
        return arrival

    def expects(self, numbers: list[int]) -> bool:
        """Return whether each of these numbers would simply come next."""
        if self._last is None or self._odd or self._former or numbers[-1] >= 2**64:
            return False
        return numbers == list(range(self._last + 1, self._last + 1 + len(numbers)))

    def follow(self, fingerprints: Iterable[int]) -> None:
        """Take many messages at once, whose numbers it `expects`."""
        assert self._last is not None
        rest = np.fromiter(fingerprints, np.uint64) % np.uint64(2**64 - 1) + 1
        self._standstill = 0
        while len(rest):  # in steps that end where the oldest are forgotten
            count = max(1, min(len(rest), REMEMBERED + LATEST + 1 - len(self._seen)))
            self._seen.frombytes(rest[: count - 1].tobytes())
            self._position += count - 1
            self._advance(self._last + count, 1, int(rest[count - 1]))
            rest = rest[count:]

    def _is_odd(self, last: int, number: int, fingerprint: int) -> bool:
        """Whether a number is likelier to be the next one, damaged, than to be meant.

        A count from 0 or 1 is believed at once, since boots are compared from their first record.
        """
        odd = self._odd
        if number <= 1 or len(odd) == MOST_ODD or self._former:
            return False
        ahead = self._distance(last, number)
        is_near = -LATEST < ahead < LATEST and len(str(number)) >= len(str(last + 1))
        if is_near or 0 < ahead < LATEST:
            return False
        if any(
            back >= 0 and self._earlier(back) == fingerprint for back in (-ahead, last - number)
        ):
            return False
        expected = range(last + 1, last + 1 + len(odd) + MOST_ODD)
        return any(could_become(str(each), str(number)) for each in expected)

    def _classify(self, number: int, fingerprint: int, resent: bool) -> Arrival:
        if self._last is None:
            return self._begin(number, fingerprint, IN_ORDER)
        last = self._last
        ahead = 1 if number == last + 1 else self._distance(last, number)
        self._standstill = 0 if ahead else self._standstill + (not resent)
        if self._standstill > MOST_DUPLICATES:
            # The counter is stuck, or the device boots for each message, whatever they hold.
            is_repeat = self._earlier(0) == fingerprint
            return self._begin(number, fingerprint, Arrival("restart", is_repeat=is_repeat))
        if ahead <= 0:
            return self._look_back(number, -ahead, fingerprint, resent)
        if number > last:
            self._advance(number, ahead, fingerprint)
            if self._former and self._is_former(number, fingerprint):
                return Arrival("duplicate", number_seen=True)
            return IN_ORDER if ahead == 1 else Arrival("next", ahead - 1)
        # A counter that has not wrapped before may be wider, and its first messages resent.
        is_open = not self._modulus and (ahead > 1 or resent or self._is_explained)
        earlier = self._earlier(last - number) if is_open else 0
        if earlier == fingerprint:
            return self._look_back(number, last - number, fingerprint, resent)
        self._former = None if self._modulus or ahead == 1 else self._set_aside(number)
        self._modulus = ahead + last - number
        self._advance(number, ahead, fingerprint)
        return Arrival("wrap", ahead - 1, number_seen=bool(earlier))

    def _set_aside(self, number: int) -> "tuple[int, array[int]] | None":
        """Return the last number and the fingerprints, if `number` is from before all of them.

        That looks like a restart or a wrap, but may be a resend of what an earlier run has had.
        """
        assert self._last is not None
        is_earlier = max(1, self._last - REMEMBERED) < number <= self._last - len(self._seen)
        return (self._last, self._seen[:]) if is_earlier else None

    def _is_former(self, number: int, fingerprint: int) -> bool:
        """Return whether such a resend has come to a message that this run has had too."""
        assert self._former
        last, seen = self._former
        if number >= last:
            self._former = None
        return 0 <= last - number < len(seen) and seen[number - last - 1] == fingerprint

    def _distance(self, last: int, number: int) -> int:
        """Return how far the counter moved; negative if it went back."""
        if number < last:
            modulus = next((1 << width for width in COUNTER_WIDTHS if last < 1 << width), None)
            if modulus and number + modulus - last <= IN_FLIGHT:
                return number + modulus - last
        elif modulus := self._modulus:
            reach = REMEMBERED if modulus > 2 * REMEMBERED else IN_FLIGHT
            if 0 < last + modulus - number <= reach:
                return number - modulus - last
        return number - last

    def _earlier(self, back: int) -> int:
        return self._seen[-1 - back] if back < min(len(self._seen), REMEMBERED) else 0

    def _look_back(self, number: int, back: int, fingerprint: int, resent: bool) -> Arrival:
        earlier = self._earlier(back)
        if earlier == fingerprint:
            return self._repeat(number, back, fingerprint, resent)
        if earlier:
            # A boot that began like the last one has gone on with other bytes.
            replay = self._is_replaying and number == self._repeated + 1
            restart = Arrival("restart", 0, True, is_repeat=replay, proves_replay=replay)
            return self._begin(number, fingerprint, restart)
        if resent and back >= REMEMBERED:
            return Arrival("duplicate", number_seen=True)
        began_again = number <= 1 and (back > IN_FLIGHT or back > len(self._seen))
        if not resent and (began_again or back >= LATEST):
            former = self._set_aside(number)
            arrival = self._begin(number, fingerprint, Arrival("restart"))
            self._former = former
            return arrival
        self._seen[:0] = array("Q", bytes(8 * max(0, back + 1 - len(self._seen))))
        self._seen[-1 - back] = fingerprint
        return Arrival("reordered")

    def _repeat(self, number: int, back: int, fingerprint: int, resent: bool) -> Arrival:
        if resent:
            return Arrival("duplicate", number_seen=True)
        position, self._repeated = self._position - back, number
        self._duplicates[position] = self._duplicates.get(position, 0) + 1
        # A device that gives the same bytes after each boot must not pass for a redelivery.
        may_be_boot = number <= 1 and back > IN_FLIGHT and not self._modulus
        self._is_replaying |= may_be_boot and not self._is_explained
        self._replayed += self._is_replaying
        allowed = max(FEW_REPEATS, REPEAT_SHARE * len(self._seen))
        is_replay = self._is_replaying and self._replayed > allowed
        if is_replay or self._duplicates[position] > MOST_DUPLICATES:
            restart = Arrival("restart", 0, True, is_repeat=True, proves_replay=self._is_replaying)
            return self._begin(number, fingerprint, restart)
        return Arrival("duplicate", number_seen=True, may_be_replay=self._is_replaying)

    def _begin(self, number: int, fingerprint: int, arrival: Arrival) -> Arrival:
        self._last = self._position = number
        self._modulus = self._former = None
        self._seen, self._duplicates = array("Q", [fingerprint]), {}
        self._is_explained = self._is_replaying = False
        self._replayed = 0
        return arrival

    def _advance(self, number: int, ahead: int, fingerprint: int) -> None:
        self._last = number
        self._position += ahead
        self._is_explained = self._is_replaying = False
        if ahead > 1:
            self._seen.frombytes(bytes(8 * min(ahead - 1, REMEMBERED)))
        self._seen.append(fingerprint)
        if len(self._seen) > REMEMBERED + LATEST:
            del self._seen[:-REMEMBERED]
            oldest = self._position - REMEMBERED
            self._duplicates = {at: n for at, n in self._duplicates.items() if at > oldest}
