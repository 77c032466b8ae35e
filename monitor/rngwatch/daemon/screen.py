"""Decides which of a stream's messages are judged, and which of those may pass the gate."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from rngwatch.analysis.stream import Analysis
from rngwatch.daemon.decoding import Decoding
from rngwatch.daemon.inbox import Item
from rngwatch.daemon.recent import BRIEF_BITS
from rngwatch.daemon.redelivery import (
    LEAST_REACH,
    Attribution,
    Redeliveries,
    Rewinds,
    ShortRepeats,
    Verdict,
    reach_of,
)
from rngwatch.daemon.state.passed import PassedMessages
from rngwatch.formats.sequence import IN_ORDER, REMEMBERED, Arrival, SequenceTracker
from rngwatch.formats.words import Packed

_MOST_UNMEASURED = 64
_ARRIVALS: dict[Verdict, Arrival] = {
    "new": IN_ORDER,
    "explained": Arrival("duplicate", number_seen=True),
    "excused": Arrival("duplicate", number_seen=True, may_be_replay=True),
    "replay": Arrival("next", is_repeat=True),
}


Output = tuple[Packed, bool]
"""What the decoder gave, and whether that may pass the gate."""


@dataclass(frozen=True)
class MessageMemory:
    """A stream's recent messages, with numbers and without. It may outlast an analysis."""

    sequence: SequenceTracker = field(default_factory=SequenceTracker)
    redeliveries: Redeliveries = field(default_factory=Redeliveries)
    rewinds: Rewinds = field(default_factory=Rewinds)


class MessageScreen:
    """One stream's messages on their way through its decoder, which counts their faults."""

    def __init__(self, decoding: Decoding, analysis: Analysis, memory: MessageMemory) -> None:
        self._decoding, self._analysis = decoding, analysis
        self.passed: PassedMessages | None = None
        """Set while the stream has a gate and a state folder."""
        self._sequence, self._redeliveries = memory.sequence, memory.redeliveries
        self._rewinds, self._short_repeats = memory.rewinds, ShortRepeats()
        self._attribution, self._passing = Attribution(), Attribution()
        self._is_short = False
        self._was_excused = False
        self._unmeasured: list[Item] = []

    @property
    def has_short_repeats(self) -> bool:
        """Whether duplicates may have been judged, as they were too short to be skipped."""
        return self._short_repeats.are_many

    @cached_property
    def _copies(self) -> Decoding:
        return Decoding(self._decoding.decoder.settings)

    def broker_reconnected(self) -> None:
        self._note_break()
        self._sequence.forgive()
        self._redeliveries.reconnect(by_broker=True)

    def sender_started(self, certain: bool) -> None:
        """Note a new connection or a pause, after which the generator may have booted."""
        self._redeliveries.note_start()
        if certain:
            self._note_break()
            self._rewinds.note_start()
            self._redeliveries.reconnect(by_broker=False)

    def take(self, item: Item, redelivers: bool) -> Iterator[Output]:
        """Yield each output of the decoder for a message, or mark the message as skipped."""
        arrival = IN_ORDER
        assert item.fingerprint is not None
        if item.sequence is not None:
            arrival = self._rewinds.classify(
                self._sequence, item.sequence, item.fingerprint, item.resent, redelivers
            )
            self._decoding.faults.update(arrival.faults)
            if arrival.breaks_stream:
                self._note_break()
                yield self._decoding.gap(cut=True), True
        if item.copied and arrival.step != "duplicate":
            if (too_short := self._measure_copy(item)) is None:
                item.is_skipped = True
                return
            for earlier in too_short:
                if output := self._decode(earlier, earlier.fingerprint or 0, IN_ORDER):
                    yield output
        if item.sequence is None:
            arrival = self._classify(item, item.fingerprint, redelivers)
        is_duplicate = arrival.step == "duplicate" and not arrival.may_be_replay
        if not is_duplicate and (output := self._decode(item, item.fingerprint, arrival)):
            yield output
        else:
            item.is_skipped = True

    def _classify(self, item: Item, fingerprint: int, redelivers: bool) -> Arrival:
        """Return how a message without a number arrived."""
        verdict = self._redeliveries.classify(fingerprint, item.resent, redelivers)
        if item.resent and self._is_short:
            verdict = "explained"  # Its value cannot tell whether it is new, so must not decide.
        was_excused, self._was_excused = self._was_excused, verdict == "excused"
        if verdict in ("explained", "excused"):
            self._decoding.faults["repeat"] += 1
        if verdict == "replay" and was_excused:
            return Arrival("next", is_repeat=True, proves_replay=True)
        return _ARRIVALS[verdict]

    def _decode(self, item: Item, fingerprint: int, arrival: Arrival) -> Output | None:
        # The decoder applies the rest of the rule, which must wait until the format is known.
        decoding = self._decoding
        skipped = decoding.decoder.numbering.skipped
        packed = decoding.attempt(decoding.decoder.feed_message, item.data, arrival)
        if not packed and decoding.decoder.numbering.skipped > skipped:
            return None
        if item.sequence is None and arrival is IN_ORDER:
            for message, own in self._attribution.split(fingerprint, len(item.data), packed):
                self._remember(message, own)
        may_pass = not (arrival.is_repeat or item.resent)
        return packed, self._is_unpassed(item, fingerprint, packed) and may_pass

    def _remember(self, fingerprint: int, packed: bytes) -> None:
        analysis, self._is_short = self._analysis, False
        if reach_of(analysis, packed, BRIEF_BITS) == REMEMBERED:
            self._redeliveries.recent.add_briefly(fingerprint)
        elif (reach := reach_of(analysis, packed)) >= LEAST_REACH:
            self._redeliveries.recent.add(fingerprint, reach)
        else:
            self._is_short = True
            self._short_repeats.add(fingerprint, analysis.expect.surprise(packed))

    def _is_unpassed(self, item: Item, fingerprint: int, packed: Packed) -> bool:
        """Return whether no earlier run can have passed the message, and note it for the next."""
        if not self.passed:
            return True
        had = [
            self.passed.take(message, self._analysis.expect.surprise(own))
            for message, own in self._passing.split(fingerprint, len(item.data), packed)
        ]
        return not (any(had) or self.passed.had(fingerprint))

    def _note_break(self) -> None:
        if self.passed:
            self.passed.note_break()

    def _measure_copy(self, item: Item) -> list[Item] | None:
        """Return None to skip a message that another source has brought, else those that waited.

        It must be too long to be equal by chance. A second decoder measures it, and until that
        knows the format, the copies wait.
        """
        copies = self._copies
        packed = copies.attempt(copies.decoder.feed_message, item.data)
        self._unmeasured.append(item)
        if packed or len(self._unmeasured) > _MOST_UNMEASURED:
            waiting, self._unmeasured = self._unmeasured, []
            if reach_of(self._analysis, packed[: len(packed) // len(waiting)]) < REMEMBERED:
                return waiting[:-1]
            self._decoding.faults["repeat"] += len(waiting)
        return None
