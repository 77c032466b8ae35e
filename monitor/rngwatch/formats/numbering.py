"""Applies the sequence rule to numbered records and messages, once their format is known."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from xxhash import xxh3_64_intdigest

from rngwatch.formats.counts import DecodeCounts
from rngwatch.formats.envelope import Message, sequence_number
from rngwatch.formats.json.runs import Run
from rngwatch.formats.sequence import IN_ORDER, Arrival, SequenceTracker
from rngwatch.formats.words import Packed, join

MOST_DEVICES = 4096
"""Whose counters are followed at once. One more takes the place of the oldest."""

REPLAY_BYTES = 2**16
"""Of the skipped records that may start a replay, so much is kept, to compare boots by."""

Break = Literal["gap", "restart"]
Item = TypeVar("Item")


@dataclass
class _Device:
    tracker: SequenceTracker = field(default_factory=SequenceTracker)
    was_long: bool = False
    """Whether its last message was long, when another device took over."""
    skipped: list[bytes] = field(default_factory=list)
    """The first of the records that are being skipped, if those may be a replay."""
    room: int = REPLAY_BYTES
    resumed: bool = True
    """Whether a record has been judged since the last that was skipped."""


class _Marked(bytes):
    """The data of a record that did not simply come next, or that is another device's."""

    arrival: Arrival
    device: _Device | None = None
    position: int | None = None
    """None if the caller follows the numbers, and so counts their faults."""


class Numbering:
    """Follows each device's counter, skips what the rule skips, and finds the breaks.

    It works in two steps, since a record's length in bits is known only once the format is.
    """

    def __init__(self, counts: DecodeCounts) -> None:
        self.is_long: Callable[[Packed], bool] = lambda _: False
        """Whether a message of these bits is too long to repeat by chance. No is always safe."""
        self.devices: dict[str | None, _Device] = {}
        self.skipped = 0
        self._counts = counts
        self._name: str | None = None
        self._marking: _Device | None = None
        self._screening = _Device()
        self._last: Packed | None = None
        """The latest message's bits, if the device that is being screened sent it."""
        self._breaks: dict[int, Break] = {}
        self._size = 0

    def mark(self, message: Message, position: int) -> bytes:
        """Return the record's data, marked for `screen` if its number or its device is news."""
        name, number, data = message
        device = before = self._marking
        if not device or name != self._name:
            self._name, self._marking = name, (device := self._device_named(name))
        arrival = IN_ORDER
        if number is not None:
            self._counts.numbered += 1
            arrival = device.tracker.classify(number, xxh3_64_intdigest(data))
        if arrival is IN_ORDER and device is before:
            return data
        marked = _Marked(data)
        marked.arrival, marked.position, marked.device = arrival, position, device
        return marked

    def mark_run(self, run: Run, position: int) -> list[bytes]:
        """Return the data of many records, marked. That is quick if each simply comes next."""
        names, numbers, data = run
        groups = _places_by_name(names)
        places: Iterable[int] = range(len(data))
        if self._follow(groups, run):
            # Marks are slow to screen, and it needs to tell apart only each device's last record.
            ends = {group[-1] + step for group in groups.values() for step in (0, 1)}
            places, numbers = sorted({0, *ends} - {len(data)}), []
        for at in places:
            number = sequence_number(numbers[at]) if numbers else None
            data[at] = self.mark(Message(names[at] or None, number, data[at]), position + at)
        return data

    def screen(self, payloads: list[bytes], decode: Callable[[list[bytes]], Packed]) -> Packed:
        """Return the bits of those payloads that are to be judged."""
        if len(payloads) == 1 and type(payloads[0]) is not _Marked:
            return self._decode_one(payloads[0], decode)
        parts: list[Packed] = []
        start = 0
        for at, payload in enumerate(payloads if _Marked in map(type, payloads) else ()):
            if type(payload) is _Marked:
                parts += self._decode(payloads[start:at], decode)
                start = at
                if not self._admit(payload):
                    decode([b""])  # keeps the reader's count of lines
                    start += 1
                elif payload.arrival.proves_replay:
                    parts += self._decode(self._screening.skipped, decode)
                    self._screening.skipped = []
        return join(parts + self._decode(payloads[start:], decode))

    def take_breaks(self) -> dict[int, Break]:
        """Return the breaks in the bytes given since the last call, by their offset in those."""
        breaks, self._breaks, self._size = self._breaks, {}, 0
        return breaks

    def _follow(self, groups: dict[str, Sequence[int]], run: Run) -> bool:
        """Take all the numbers, if each is the next of a known device. Return whether it did."""
        _, numbers, data = run
        if not (all(data) and all((name or None) in self.devices for name in groups)):
            return False
        trackers = {self.devices[name or None].tracker: group for name, group in groups.items()}
        if numbers:
            if not all(each.expects(_at(group, numbers)) for each, group in trackers.items()):
                return False
            for tracker, group in trackers.items():
                tracker.follow(map(xxh3_64_intdigest, _at(group, data)))
        self._counts.numbered += len(numbers)
        return True

    def _device_named(self, name: str | None) -> _Device:
        if name not in self.devices:
            if len(self.devices) == MOST_DEVICES:
                del self.devices[next(iter(self.devices))]
            self.devices[name] = _Device()
        return self.devices[name]

    def _decode(self, run: list[bytes], decode: Callable[[list[bytes]], Packed]) -> list[Packed]:
        """Decode the last one by itself, since its length stands for that of the next."""
        last = next((at for at in reversed(range(len(run))) if run[at]), None)
        if last is None:
            return [decode(run)] if run else []
        parts = [decode(run[:last])] if last else []
        self._size += sum(map(len, parts))
        parts.append(self._decode_one(run[last], decode))
        return parts + self._decode(run[last + 1 :], decode)

    def _decode_one(self, payload: bytes, decode: Callable[[list[bytes]], Packed]) -> Packed:
        packed = decode([payload])
        self._size += len(packed)
        if payload:  # and not a line without data
            self._last, self._screening.resumed = packed, True
        return packed

    def _admit(self, record: _Marked) -> bool:
        arrival = record.arrival
        if record.device and record.device is not self._screening:
            self._screening.was_long = self._is_last_long()
            self._screening, self._last = record.device, None
        if arrival is IN_ORDER:
            return True
        self._counts.damaged_numbers += arrival.is_odd
        if arrival.breaks_stream and self._breaks.get(self._size) != "restart":
            self._breaks[self._size] = "restart" if arrival.step == "restart" else "gap"
        judged = not arrival.number_seen or arrival.is_judged(self._is_last_long())
        self.skipped += not judged
        if arrival.may_be_replay:
            self._keep(record)
        if record.position is not None:
            self._counts.arrive(record.position, arrival, judged)
        return judged

    def _keep(self, record: bytes) -> None:
        device = self._screening
        if device.resumed:
            device.skipped, device.room, device.resumed = [], REPLAY_BYTES, False
        if device.room > 0:
            device.skipped.append(bytes(record))
            device.room -= len(record) + 1

    def _is_last_long(self) -> bool:
        if self._last is None:
            return self._screening.was_long
        return self.is_long(self._last)


def _places_by_name(names: list[str]) -> dict[str, Sequence[int]]:
    if names.count(names[0]) == len(names):
        return {names[0]: range(len(names))}
    places = defaultdict(list)
    for at, name in enumerate(names):
        places[name].append(at)
    return dict(places)


def _at(places: Sequence[int], items: list[Item]) -> list[Item]:
    return items if len(places) == len(items) else [items[at] for at in places]


def with_arrival(payload: bytes, arrival: Arrival) -> bytes:
    """Return a message, marked for `screen` with what the caller made of its number."""
    if arrival is IN_ORDER:
        return payload
    marked = _Marked(payload)
    marked.arrival = arrival
    return marked
