"""What a message's sequence number says happened on the way, and whether to judge the message.

Files and live streams follow this one rule. docs/method.md shows why it causes no false alarm.
"""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Literal

REMEMBERED = 256
"""Messages back within which a number is a duplicate or a latecomer, not a restart."""
IN_FLIGHT = 32
"""More messages than a broker resends at once, or than are likely lost across a wrap."""
MOST_DUPLICATES = 3
"""Of one message. More is a device that keeps restarting with the same output."""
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
        return not self.number_seen or (self.step == "restart" and long_messages)


IN_ORDER = Arrival("next")


class SequenceTracker:
    """Follows one sender's counter, whose width is unknown until it wraps."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._modulus: int | None = None
        self._position = 0
        """The last number, as if the counter never wrapped."""
        self._seen: OrderedDict[int, int] = OrderedDict()
        self._duplicates: dict[int, int] = {}
        self._standstill = 0
        """Messages in a row that had the number of the one before."""

    def forgive(self) -> None:
        """Forget the duplicates so far, since a reconnection explains them."""
        self._duplicates.clear()
        self._standstill = 0

    def classify(self, number: int, fingerprint: int) -> Arrival:
        """Take the next message, and return how it arrived: mostly the very object IN_ORDER."""
        if self._last is None:
            self._begin(number, fingerprint)
            return IN_ORDER
        ahead = 1 if number == self._last + 1 else self._distance(self._last, number)
        self._standstill = 0 if ahead else self._standstill + 1
        if self._standstill > MOST_DUPLICATES:
            # The counter is stuck, or the device boots for each message, whatever they hold.
            self._begin(number, fingerprint)
            return Arrival("restart")
        if ahead > 0:
            wrapped = number < self._last
            self._last = number
            self._position += ahead
            self._remember(self._position, fingerprint)
            if ahead == 1 and not wrapped:
                return IN_ORDER
            return Arrival("wrap" if wrapped else "next", ahead - 1)
        return self._look_back(number, -ahead, fingerprint)

    def _distance(self, last: int, number: int) -> int:
        """How far the counter moved; negative if it went back."""
        if number < last:
            modulus = next((1 << width for width in COUNTER_WIDTHS if last < 1 << width), None)
            if modulus and number + modulus - last <= IN_FLIGHT:
                self._modulus = modulus
                return number + modulus - last
        elif self._modulus and 0 < last + self._modulus - number <= IN_FLIGHT:
            return number - self._modulus - last
        return number - last

    def _look_back(self, number: int, back: int, fingerprint: int) -> Arrival:
        position = self._position - back
        earlier = self._seen.get(position)
        # A device that gives the same bytes after each boot must not pass for a redelivery.
        began_again = number <= 1 and (back > IN_FLIGHT or position < min(self._seen) - 1)
        if began_again or back >= REMEMBERED:
            self._begin(number, fingerprint)
            return Arrival("restart")
        if earlier is None:
            self._remember(position, fingerprint)
            return Arrival("reordered")
        if earlier == fingerprint and self._duplicates.get(position, 0) < MOST_DUPLICATES:
            self._duplicates[position] = self._duplicates.get(position, 0) + 1
            return Arrival("duplicate", number_seen=True)
        self._begin(number, fingerprint)
        return Arrival("restart", number_seen=True)

    def _begin(self, number: int, fingerprint: int) -> None:
        self._last = self._position = number
        self._modulus = None
        self._seen, self._duplicates = OrderedDict({number: fingerprint}), {}

    def _remember(self, position: int, fingerprint: int) -> None:
        self._seen[position] = fingerprint
        if len(self._seen) > REMEMBERED:
            self._duplicates.pop(self._seen.popitem(False)[0], None)
