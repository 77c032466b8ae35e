"""Which streams there are, whose they are, and when they are forgotten."""

import logging
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rngwatch.daemon.config import Config, Layer, StreamSettings
from rngwatch.daemon.gate import Gate
from rngwatch.daemon.inbox import Memory
from rngwatch.daemon.outlet import Outlet
from rngwatch.daemon.pipeline import SharedParts
from rngwatch.daemon.state.store import Store
from rngwatch.daemon.stream import Stream
from rngwatch.sources.base import numbered
from rngwatch.status import Ending, IncidentEvent
from rngwatch.support.errors import UserError
from rngwatch.support.text import encodable

log = logging.getLogger(__name__)

LEFT_AFTER = 60.0
"""Seconds after which a stream with no silence timeout counts as having left."""
CROWD = 5000
"""From so many streams on, a new one takes the place of one that left, if there is any."""


class Sender(NamedTuple):
    """Who feeds a stream. No stream has two."""

    source: str
    channel: str
    """The source's own name for it: a topic, an address or a path."""
    device: str | None = None

    @property
    def name(self) -> str:
        return encodable(self.device or self.channel)


class Refused(Exception):
    """A sender gets no stream. The one argument is a fixed word, and a metric's label."""


class StreamRegistry:
    def __init__(
        self,
        config: Config,
        shared: SharedParts,
        store: Store,
        publish: Callable[[IncidentEvent], None],
    ) -> None:
        self.config = config
        self.streams: dict[str, Stream] = {}
        self.by_sender: dict[Sender, Stream] = {}
        self.outlets: dict[Path, Outlet] = {}
        self.own_topics: set[str] = set()
        """Where notifications go, or went before a reload. They are no generator's output."""
        self.forgotten = 0
        self._senders: dict[Stream, Sender] = {}
        self._departed: list[Stream] = []
        self._memory = Memory(config.limits)
        self._shared = shared
        self._store = store
        self._publish = publish

    def placeholder(self, name: str) -> Stream:
        """Return a stream that is watched for silence before any sender has claimed it."""
        return self.streams.get(name) or self._add(name, self.config.settings_alone(name))

    def claim(self, sender: Sender) -> Stream:
        """Return a stream for a new sender, numbered if another has its name. Raises Refused."""
        if max(len(sender.channel), len(sender.name)) > self.config.limits.name_length:
            raise Refused("name_too_long")
        names = (numbered(sender.name, n) for n in count(1))
        name = next(name for name in names if self.streams.get(name) not in self._senders)
        if name not in self.streams and not self._make_room():
            raise Refused("too_many_streams")
        try:
            settings = self._settings_of(sender, name)
        except UserError:
            raise Refused("conflicting_settings") from None
        stream = self.streams.get(name) or self._add(name, settings)
        stream.configure(settings)
        self.by_sender[sender], self._senders[stream] = stream, sender
        self._connect_gate(stream)
        return stream

    def sender_of(self, stream: Stream) -> Sender | None:
        return self._senders.get(stream)

    def move(self, stream: Stream, sender: Sender) -> None:
        """Give the stream a new sender, as its device has come back on another channel."""
        del self.by_sender[self._senders[stream]]
        self.by_sender[sender], self._senders[stream] = stream, sender

    def remove(self, stream: Stream, how: Ending) -> None:
        stream.wipe(how)
        stream.retired = True
        del self.streams[stream.name]
        self._release(stream)

    def configure(self, config: Config) -> None:
        """Apply a config, the first or a new one. If it raises UserError, nothing has changed."""
        old, self.config = self.config, config
        try:
            settings = {stream: self._current_settings(stream) for stream in self.streams.values()}
            self._open_outlets()
        except UserError:
            self.config = old
            raise
        self._memory.limits = config.limits
        self.own_topics |= {each.topic for each in config.notify.topics.values()}
        # A stream that the operator has retired stays so, unless it is newly named.
        was_named = set(old.named_streams if old is not config else ())
        named = set(config.named_streams)
        for stream, new in settings.items():
            if self._is_orphan(stream):
                self._release(stream)
                if stream.name not in named:
                    self.remove(stream, "retired")
            elif stream.name in was_named - named:
                stream.expected = False
                if stream not in self._senders:
                    self.remove(stream, "retired")
            stream.configure(new)
            self._connect_gate(stream)
        for name in sorted(named - was_named):
            self.placeholder(name).expected = True

    def tick(self, now: float) -> None:
        """Forget the streams that left long ago, and note which could make room for new ones."""
        departed = [stream for stream in self.streams.values() if _has_only_left(stream, now)]
        self._departed = sorted(departed, key=lambda stream: -stream.health.pace.heard_at)
        for stream in departed:
            if now - stream.health.pace.heard_at >= stream.settings.watch.forget_after:
                self._forget(stream)
        for outlet in self.outlets.values():
            outlet.pump()

    def layer_of(self, source: str) -> Layer:
        return next((e.layer for e in self.config.sources if e.source.name == source), {})

    def _add(self, name: str, settings: StreamSettings) -> Stream:
        self.streams[name] = Stream(
            name, settings, self._shared, self._memory, self._store, self._publish
        )
        return self.streams[name]

    def _settings_of(self, sender: Sender, name: str) -> StreamSettings:
        layer = self.layer_of(sender.source)
        return self.config.settings_for(layer, sender.channel, sender.name, name)

    def _current_settings(self, stream: Stream) -> StreamSettings:
        if sender := self._senders.get(stream):
            return self._settings_of(sender, stream.name)
        return self.config.settings_alone(stream.name)

    def _is_orphan(self, stream: Stream) -> bool:
        sender = self._senders.get(stream)
        return bool(sender and all(e.source.name != sender.source for e in self.config.sources))

    def _release(self, stream: Stream) -> None:
        if sender := self._senders.pop(stream, None):
            del self.by_sender[sender]
        stream.source = None
        self._connect_gate(stream)

    def _make_room(self) -> bool:
        # The limit is sized for live fleets, and would let mere churn take gigabytes.
        limit = min(self.config.limits.streams, max(CROWD, len(self.streams)))
        while len(self.streams) >= limit and self._departed:
            stream = self._departed.pop()
            if not stream.retired and _has_only_left(stream, time.monotonic()):
                self._forget(stream)
        return len(self.streams) < self.config.limits.streams

    def _forget(self, stream: Stream) -> None:
        log.warning("stream %r: forgotten, as it has left and is not named", stream.name)
        self.forgotten += 1
        self.remove(stream, "forgotten")

    def _open_outlets(self) -> None:
        for layer in self.config.layers:
            if (path := layer.get("forward")) and path not in self.outlets:
                self.outlets[path] = Outlet(path)

    def _connect_gate(self, stream: Stream) -> None:
        """Join the stream to its outlet, unless another was first: generators are never mixed."""
        path = stream.settings.watch.forward if stream in self._senders else None
        if stream.gate and stream.gate.outlet.path != path:
            stream.gate.outlet.owner, stream.gate = None, None
        if path and not stream.gate:
            outlet = self.outlets[path]
            if outlet.owner is None:
                outlet.owner, stream.gate = stream.name, Gate(outlet)
            else:
                log.warning(
                    "stream %r: not forwarded; %s takes %r", stream.name, path, outlet.owner
                )


def _has_only_left(stream: Stream, now: float) -> bool:
    """Return whether it is a stranger that fell silent, with nothing known against its bits."""
    if stream.expected or stream.counters.buffered or stream.health.incidents.active("quality"):
        return False
    watch = stream.settings.watch
    return now - stream.health.pace.heard_at >= (
        watch.silence_timeout or min(LEFT_AFTER, watch.forget_after)
    )
