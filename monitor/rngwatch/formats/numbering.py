"""Applies the sequence rule to numbered JSON records, which are decoded many at a time."""

from collections.abc import Callable
from typing import Literal

from xxhash import xxh3_64_intdigest

from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.envelope import Message
from rngwatch.formats.sequence import IN_ORDER, Arrival, SequenceTracker
from rngwatch.formats.words import Packed, join

MOST_DEVICES = 4096
"""Whose counters are followed at once. One more takes the place of the oldest."""

Break = Literal["gap", "restart"]


class _Irregular(bytes):
    """The data of a record that did not simply come next."""

    arrival: Arrival
    position: int
    same_device: bool
    """Whether one device sent this and the record before it."""


class Numbering:
    """Follows each device's counter, skips what the rule skips, and finds the breaks.

    It works in two steps, since a record's length in bits is known only once the format is.
    """

    def __init__(self, counts: DecodeCounts) -> None:
        self.is_long: Callable[[Packed], bool] = lambda _: False
        """Whether a message of these bits is too long to repeat by chance. No is always safe."""
        self.trackers: dict[str | None, SequenceTracker] = {}
        self._counts = counts
        self._device: str | None = None
        self._tracker: SequenceTracker | None = None
        self._last: Packed = b""
        self._breaks: dict[int, Break] = {}
        self._size = 0

    def mark(self, message: Message, position: int) -> bytes:
        """Return the record's data, marked for `screen` if its number is irregular."""
        device, number, data = message
        tracker, same_device = self._tracker, device == self._device
        if not (tracker and same_device):
            self._device, self._tracker = device, (tracker := self._tracker_of(device))
        if number is None:
            return data
        self._counts.numbered += 1
        arrival = tracker.classify(number, xxh3_64_intdigest(data))
        if arrival is IN_ORDER:
            return data
        marked = _Irregular(data)
        marked.arrival, marked.position, marked.same_device = arrival, position, same_device
        return marked

    def screen(self, payloads: list[bytes], decode: Callable[[list[bytes]], Packed]) -> Packed:
        """Return the bits of those payloads that are to be judged."""
        if len(payloads) == 1 and type(payloads[0]) is not _Irregular:
            self._last = decode(payloads)
            self._size += len(self._last)
            return self._last
        parts: list[Packed] = []
        start = 0
        for at, payload in enumerate(payloads):
            if type(payload) is _Irregular:
                parts += self._decode(payloads[start:at], decode)
                start = at
                if not self._admit(payload):
                    decode([b""])  # keeps the reader's count of lines
                    start += 1
        return join(parts + self._decode(payloads[start:], decode))

    def take_breaks(self) -> dict[int, Break]:
        """Return the breaks in the bytes given since the last call, by their offset in those."""
        breaks, self._breaks, self._size = self._breaks, {}, 0
        return breaks

    def _tracker_of(self, device: str | None) -> SequenceTracker:
        if device not in self.trackers:
            if len(self.trackers) == MOST_DEVICES:
                del self.trackers[next(iter(self.trackers))]
            self.trackers[device] = SequenceTracker()
        return self.trackers[device]

    def _decode(self, run: list[bytes], decode: Callable[[list[bytes]], Packed]) -> list[Packed]:
        """Decode the last one by itself, since its length stands for that of the next."""
        parts = [decode(part) for part in (run[:-1], run[-1:]) if part]
        self._last = parts[-1] if parts else self._last
        self._size += sum(map(len, parts))
        return parts

    def _admit(self, record: _Irregular) -> bool:
        arrival = record.arrival
        self._counts.sequence_faults.update(arrival.faults)
        self._counts.irregular += arrival.breaks_stream or arrival.number_seen
        if arrival.breaks_stream and self._breaks.get(self._size) != "restart":
            self._breaks[self._size] = "restart" if arrival.step == "restart" else "gap"
        if not record.same_device:
            self._last = b""
        if arrival.is_judged(self.is_long(self._last)):
            return True
        reason = SkipReason.DUPLICATE if arrival.step == "duplicate" else SkipReason.NUMBER_REUSED
        self._counts.skip(record.position, reason)
        return False
