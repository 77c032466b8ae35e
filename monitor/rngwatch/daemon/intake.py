"""The daemon as one source sees it: where bytes and messages find their streams."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from xxhash import xxh3_128_intdigest

from rngwatch.daemon.connection import BANNER_BYTES, IntakeConnection
from rngwatch.daemon.inbox import RECONNECTED, Item
from rngwatch.daemon.registry import Refused, StreamRegistry
from rngwatch.daemon.senders import Sender
from rngwatch.daemon.stream import Stream
from rngwatch.daemon.workers import Workers
from rngwatch.formats.envelope import Envelope, Field, Message
from rngwatch.formats.sequence import MOST_DUPLICATES
from rngwatch.sources.base import Source, numbered
from rngwatch.status import SourceStatus
from rngwatch.support.errors import UserError

log = logging.getLogger(__name__)

REFUSAL_LOG_SECONDS = 60.0


@dataclass
class _Channel:
    """A topic or a sender of datagrams."""

    envelope: Envelope
    latest: Stream | None = None
    streams: set[Stream] = field(default_factory=set)


class SourceIntake:
    """The `Intake` of one source, which routes its data to streams."""

    def __init__(self, source: Source, registry: StreamRegistry, workers: Workers) -> None:
        self.source = source
        self.reported = asyncio.Event()
        self.connected: dict[str, IntakeConnection] = {}
        self._name = source.name
        self._registry = registry
        self._workers = workers
        self._channels: dict[str, _Channel] = {}
        self._delivered_to: Stream | None = None
        self._up, self._reason = False, "starting"
        self._refused: Counter[str] = Counter()
        self._refusal_logged: dict[str, float] = {}

    def connect(self, stream: str) -> IntakeConnection | None:
        names = (numbered(stream, n) for n in count(1))
        channel = next(name for name in names if name not in self.connected)
        if claimed := self.stream_of(channel):
            self.connected[channel] = IntakeConnection(self, channel, claimed)
        return self.connected.get(channel)

    def is_forwarded(self, stream: str) -> bool:
        """Whether the sender of this name, or a device on its connection, feeds a gate's pipe."""
        own = self._registry.by_sender.get(Sender(self._name, stream))
        connection = self.connected.get(stream)
        streams = [own, *(connection.streams if connection else ())]
        return any(each and each.gate and each.gate.has_outlet for each in streams)

    def deliver(self, stream: str, payload: bytes, resent: bool = False) -> None:
        if stream not in self._registry.own_topics:
            self._delivered_to = self.take_message(stream, payload, may_drop=True, resent=resent)

    def is_nearly_full(self) -> bool:
        return bool(self._delivered_to and self._delivered_to.inbox.is_nearly_full)

    def take_message(
        self,
        name: str,
        payload: bytes,
        *,
        may_drop: bool,
        resent: bool = False,
        opened: Message | None = None,
    ) -> Stream | None:
        """Route a message, which the caller may have `opened` already, and return its stream."""
        channel = self._channels.get(name) or self._open_channel(name)
        if not channel or not payload:
            return None
        if len(payload) > self._registry.config.limits.message_size:
            self.refuse("message_too_large")
            if stream := channel.latest or self.stream_of(name):
                stream.drop(len(payload), "oversize")
            return None
        device, sequence, data = opened or channel.envelope.open(payload)
        # A broken message names no device, and is put down to the one that spoke last.
        stream = None if device or isinstance(data, Field) else channel.latest
        if not stream or stream.retired:
            stream = self.stream_of(name, device)
        if not stream:
            return None
        if stream not in channel.streams:
            channel.streams = {each for each in channel.streams if not each.retired} | {stream}
        self._channels[name], channel.latest = channel, stream
        if may_drop and not stream.inbox.has_room(len(payload)):
            stream.drop(len(payload), "overflow")
        else:
            stream.redelivers = may_drop and self.source.redelivers
            fingerprint = xxh3_128_intdigest(data)
            copied = self._is_copy(stream, device or name, fingerprint)
            stream.accept(Item(data, len(payload), fingerprint, sequence, resent, copied))
        self._workers.wake(stream)
        return stream

    def knows(self, device: str) -> bool:
        """Whether a stream goes by this id, or the config names one so."""
        return device in self._registry.streams or device in self._registry.config.streams

    def take_chunk(self, name: str, data: bytes) -> Stream | None:
        if stream := self.stream_of(name):
            stream.accept(Item(data, len(data)))
            self._workers.wake(stream)
        return stream

    def interrupt(self, stream: Stream, *, cut: bool) -> None:
        if not stream.retired:
            stream.interrupt(cut=cut)
            stream.record.arrivals.disconnected = True
            self._workers.wake(stream)

    def lost(self, stream: str | None, reason: str) -> None:
        if stream in self._registry.own_topics:
            return
        for each in self._heard() if stream is None else self._on_channel(stream):
            each.lose("lost", reason)

    def lost_among(self, concerns: Callable[[str], bool], reason: str) -> None:
        for each in self._heard(concerns):
            each.lose("lost", reason)

    def lost_since_last_run(self, concerns: Callable[[str], bool], reason: str) -> None:
        for each in self._heard(concerns):
            if not each.counters.received:
                each.lose("lost", reason)

    def _heard(self, concerns: Callable[[str], bool] = lambda _: True) -> list[Stream]:
        """Return the source's streams that have sent, on the channels that a loss `concerns`."""
        return [
            each
            for each in self._registry.streams.values()
            if each.has_sent and each.source and each.source.name == self._name
            if not (sender := self._registry.latest_sender(each)) or concerns(sender.channel)
        ]

    def _on_channel(self, name: str) -> list[Stream]:
        """Return the streams of all a channel's devices, or else its own, new if need be."""
        channel = self._channels.get(name)
        streams = [each for each in channel.streams if not each.retired] if channel else []
        return streams or list(filter(None, [self.stream_of(name)]))

    async def drained(self) -> None:
        waiting = [stream for stream in self.streams() if stream.inbox.held]
        for stream in waiting:
            self._workers.wake(stream, hurry=stream is waiting[-1])
        for stream in waiting:
            await stream.inbox.wait_until_empty()

    def expect(self, stream: str) -> None:
        devices = (
            sender.device
            for sender in self._registry.by_sender
            if sender[:2] == (self._name, stream)
        )
        if not any(devices) and (claimed := self.stream_of(stream)):
            claimed.expected = True

    def refuse(self, reason: str) -> None:
        self._refused[reason] += 1
        now = time.monotonic()
        if now - self._refusal_logged.get(reason, -REFUSAL_LOG_SECONDS) >= REFUSAL_LOG_SECONDS:
            self._refusal_logged[reason] = now
            log.warning("%s: refused: %s (%d so far)", self._name, reason, self._refused[reason])

    def set_up(self, up: bool, reason: str = "") -> None:
        if (up, reason) != (self._up, self._reason):
            if up:
                log.info("%s: up", self._name)
            else:
                log.warning("%s: down: %s", self._name, reason)
        if up and not self._up and self.source.redelivers:
            for stream in self.streams():
                if stream.counters.messages:
                    stream.inbox.put(RECONNECTED)
                    self._workers.wake(stream)
        self._up, self._reason = up, reason
        self.reported.set()

    def streams(self) -> list[Stream]:
        return [s for sender, s in self._registry.by_sender.items() if sender.source == self._name]

    def stream_of(self, channel: str, device: str | None = None) -> Stream | None:
        """Return the sender's stream, new if need be, or None if a limit refuses it."""
        sender = Sender(self._name, channel, device)
        if stream := self._registry.by_sender.get(sender):
            return stream
        if stream := self._reconnected(sender):
            self._registry.move(stream, sender)
            return stream
        try:
            self._registry.admit(sender, sender.name)  # A refused device dismisses no stand-in.
            stand_in = self._stand_in_for(sender)
            expected = bool(stand_in and self.dismiss(stand_in) and stand_in.expected)
            stream = self._registry.claim(sender)
        except Refused as refusal:
            self.refuse(str(refusal))
            return None
        stream.source = self.source
        stream.expected |= expected
        return stream

    def dismiss(self, stand_in: Stream) -> bool:
        """Remove a channel's stream in favour of its devices', if it has had a banner at most."""
        sender = self._registry.sender_of(stand_in)
        connection = self.connected.get(sender.channel) if sender and not sender.device else None
        if connection and connection.is_preamble(stand_in):
            stand_in.wipe("reset")  # The end of a record that was cut may have read as data.
        has_data = stand_in.health.progress.bits or stand_in.counters.received > BANNER_BYTES
        if has_data or stand_in.retired:
            return False
        self._registry.dismiss(stand_in)
        return True

    def replace_source(self, source: Source) -> None:
        """Take the source of the same name that a reload has made, equal or changed."""
        self.source = source
        self._channels.clear()
        for stream in self.streams():
            stream.source = source

    def tidy(self) -> None:
        for name, channel in list(self._channels.items()):
            if not channel.latest or channel.latest.retired:
                del self._channels[name]

    def status(self) -> SourceStatus:
        return SourceStatus(self._name, self._up, self._reason, dict(self._refused))

    def _is_copy(self, stream: Stream, name: str, fingerprint: int) -> bool:
        """Whether another source has brought this message, to a stream of the same name."""
        sources = len(self._registry.config.sources)
        if sources < 2:
            return False
        for number in range(1, sources + 1):
            other = self._registry.streams.get(numbered(name, number))
            if not other and number > 1:
                break
            if other and other.source is not stream.source:
                found = other.inbox.recent.find(fingerprint)
                if found and other.inbox.recent.count_skip(found) <= MOST_DUPLICATES:
                    return True
        stream.inbox.recent.add(fingerprint)
        return False

    def _reconnected(self, sender: Sender) -> Stream | None:
        """The stream of a device whose connection has ended, and which is back on another."""
        stream = self._registry.streams.get(sender.name)
        old = self._registry.sender_of(stream) if stream else None
        if not old or not sender.device or old._replace(channel=sender.channel) != sender:
            return None
        earlier = self.connected.get(old.channel)
        is_live = earlier is not None and stream in earlier.streams
        return stream if sender.channel in self.connected and not is_live else None

    def _stand_in_for(self, sender: Sender) -> Stream | None:
        """The stream that has gone by the name of a device's channel so far."""
        if not sender.device:
            return None
        if own := self._registry.by_sender.get(sender._replace(device=None)):
            return own
        named = self._registry.streams.get(sender.channel)
        return named if named and not named.counters.received else None

    def _open_channel(self, name: str) -> _Channel | None:
        """Return a new channel. It is kept once it has a stream, so their limit bounds channels."""
        try:
            layer = self._registry.config.layer_of(self._name)
            form = self._registry.config.settings_for(layer, name).form
        except UserError:
            self.refuse("conflicting_settings")
            return None
        return _Channel(Envelope(form))
