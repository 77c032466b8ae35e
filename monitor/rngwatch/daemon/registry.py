"""Which streams there are, whose they are, and when they are forgotten."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from rngwatch.daemon.config import Config, StreamSettings
from rngwatch.daemon.gate import Gate
from rngwatch.daemon.inbox import Memory
from rngwatch.daemon.outlet import Outlet
from rngwatch.daemon.pipeline import SharedParts
from rngwatch.daemon.senders import Sender, successors
from rngwatch.daemon.state.roster import Member
from rngwatch.daemon.state.store import Store
from rngwatch.daemon.stream import MOVED, Stream
from rngwatch.sources.base import numbered
from rngwatch.status import Ending, IncidentEvent
from rngwatch.support.errors import UserError
from rngwatch.support.text import quoted

log = logging.getLogger(__name__)

LEFT_AFTER = 60.0
"""Seconds after which a stream with no silence timeout counts as having left."""
CROWD = 5000
"""From so many streams on, a new one takes the place of one that left, if there is any."""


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
        self._moved_at_start: set[str] = set()
        self._memory = Memory(config.limits)
        self._shared = shared
        self._store = store
        self._roster = store.roster
        self._publish = publish

    def recall(self) -> None:
        """Before the first `configure`: expect the streams of earlier runs to go on."""
        sources, senders = self.config.sources_by_name, self._latest_senders()
        changes = successors(senders, sources, {each.source: None for each in senders.values()})
        self._move_all(changes)
        self._moved_at_start = set(changes)
        for name, member in list(self._roster.members.items()):
            if member.retired:
                continue
            sender = changes.get(name, senders.get(name))
            try:
                settings = self.admit(sender, name) if sender else None
            except Refused:
                settings = None
            if sender and settings and len(self.streams) < self.config.limits.streams:
                stream = self._add(name, settings)
                stream.source, stream.is_recalled = sources[sender.source], True
            else:
                log.info(
                    "stream %s: no longer expected, as the config has no place for it", quoted(name)
                )
                self._roster.discard(name)

    def report_absence(self, was_killed: bool) -> None:
        """Raise `transport` on the last run's streams, where its end may have cost them data."""
        for stream in self.streams.values():
            if not (stream.is_recalled and (source := stream.source)):
                continue
            if was_killed and not source.is_recording:
                stream.lose("lost", "rngwatch was killed before it had judged the last bytes")
            elif source.loses_while_closed:
                stream.lose("lost", "nothing kept what was sent while rngwatch was stopped")
            elif stream.name in self._moved_at_start:
                stream.lose("lost", MOVED)

    def placeholder(self, name: str) -> Stream:
        """Return a stream that is watched for silence before any sender has claimed it."""
        if self._roster.is_retired(name):
            self._roster.discard(name)
        stream = self.streams.get(name) or self._add(name, self.config.settings_alone(name))
        stream.wake()
        return stream

    def admit(self, sender: Sender, name: str) -> StreamSettings:
        """Return the sender's settings under a name. Raises Refused if the config bars it."""
        if max(len(sender.channel), len(sender.name)) > self.config.limits.name_length:
            raise Refused("name_too_long")
        try:
            settings = _settings(self.config, sender, name)
        except UserError:
            raise Refused("conflicting_settings") from None
        if self._is_unlisted(sender, settings):
            raise Refused("unlisted_device")
        return settings

    def claim(self, sender: Sender) -> Stream:
        """Return a stream for a new sender, numbered if another has its name. Raises Refused."""
        names = (numbered(sender.name, n) for n in count(1))
        name = next(name for name in names if self.streams.get(name) not in self._senders)
        settings = self.admit(sender, name)
        is_new = name not in self.streams
        if is_new and not self._make_room():
            raise Refused("too_many_streams")
        stream = self.streams.get(name) or self._add(name, settings)
        stream.configure(settings)
        self.by_sender[sender], self._senders[stream] = stream, sender
        # A source claims its stream when it opens, which is no sign that anything will come.
        stands_in = self._roster.has_devices(sender.source, sender.channel)
        if is_new and not sender.device and (stands_in or self._roster.is_retired(name)):
            stream.on_waking = self._enrol
        else:
            self._enrol(stream)
        return stream

    def sender_of(self, stream: Stream) -> Sender | None:
        return self._senders.get(stream)

    def latest_sender(self, stream: Stream) -> Sender | None:
        """Return its sender, or else the one that it had in an earlier run."""
        member = self._roster.members.get(stream.name)
        return self._senders.get(stream, _sender_of(member) if member else None)

    def move(self, stream: Stream, sender: Sender) -> None:
        """Give the stream a new sender, as its device has come back on another channel."""
        self._move_all({stream.name: sender})

    def dismiss(self, stand_in: Stream) -> None:
        """Take a channel's stream from it, as a device id has shown up there.

        One with a past is a generator's and no stand-in, so it stays, for its device to claim.
        """
        sender = self._senders.get(stand_in)
        if sender and sender.device:
            return
        if stand_in.has_past:
            self._release(stand_in)
            stand_in.start_over()
        else:
            self._end(stand_in, "retired")

    def retire(self, stream: Stream) -> None:
        """End a stream at the operator's word, which holds until it sends or is newly named."""
        member = self._roster.members.get(stream.name, Member())
        self._end(stream, "retired")
        named = stream.name in self.config.streams
        self._roster.put(stream.name, member._replace(retired=True, named=named))
        self._roster.trim(self.config.limits.streams)

    def prepare(self, config: Config) -> None:
        """Open a config's pipes, or raise UserError if it cannot be applied. No stream changes."""
        self._plan(config)
        self._open_outlets(config)

    def configure(self, config: Config) -> None:
        """Apply a prepared config, whose changed sources have stopped. Raises as `prepare` does."""
        changes, settings = self._plan(config)
        old, self.config = self.config, config
        self._memory.configure(config.limits)
        self.own_topics |= {each.topic for each in config.notify.topics.values()}
        self._move_all(changes)
        was_named = set(old.named_streams if old is not config else ())
        named = set(config.named_streams)
        awaited = named | {entry.source.own_stream for entry in config.sources}
        for stream, new in settings.items():
            sender = changes.get(stream.name, self.latest_sender(stream))
            if stream.name in changes and (sender or stream.name in awaited):
                stream.change_source(config.sources_by_name[sender.source] if sender else None)
            if self._is_unlisted(sender, new) if sender else stream.name in changes:
                if stream.name not in awaited or stream.is_dormant:
                    self._end(stream, "retired")
                    continue
                self._release(stream)
                self._roster.discard(stream.name)
            elif stream.name in was_named - named:
                stream.expected = False
                if not sender:
                    self._end(stream, "retired")
                    continue
            stream.configure(new)
        for stream in self.streams.values():  # All first, as two may swap their pipes.
            self._close_stale_gate(stream)
        for stream in self.streams.values():
            self._connect_gate(stream)
        self._expect_newly_named(named, was_named)

    def tick(self, now: float) -> None:
        """Forget the streams that left long ago, and note which could make room for new ones."""
        departed = [stream for stream in self.streams.values() if self._has_only_left(stream, now)]
        self._departed = sorted(departed, key=lambda stream: -stream.health.pace.heard_at)
        for stream in departed:
            if stream.health.pace.quiet_for(now) >= stream.settings.watch.forget_after:
                self._forget(stream)
        for outlet in self.outlets.values():
            outlet.pump()

    def _add(self, name: str, settings: StreamSettings) -> Stream:
        self.streams[name] = Stream(
            name, settings, self._shared, self._memory, self._store, self._publish
        )
        return self.streams[name]

    def _expect_newly_named(self, named: set[str], was_named: set[str]) -> None:
        # A stream that the operator has retired stays so, unless it is newly named.
        kept_retired = {name: each for name, each in self._roster.members.items() if each.named}
        for name in kept_retired.keys() - named:
            self._roster.put(name, kept_retired[name]._replace(named=False))
        for name in sorted(named - was_named - kept_retired.keys()):
            self.placeholder(name).expected = True

    def _enrol(self, stream: Stream) -> None:
        """Count a stream that has a sender among the fleet."""
        self._roster.put(stream.name, Member(*self._senders[stream]))
        stream.expected |= stream.name in self.config.streams
        self._connect_gate(stream)

    def _end(self, stream: Stream, how: Ending) -> None:
        if not stream.is_dormant:
            self._roster.discard(stream.name)
        stream.wipe(how)
        stream.retired, stream.on_waking = True, None
        del self.streams[stream.name]
        self._release(stream)
        stream.log_withheld()

    def _latest_senders(self) -> dict[str, Sender]:
        """Return the sender of each stream or member that has had one, by name."""
        members = self._roster.members
        earlier = {name: _sender_of(each) for name, each in members.items() if each.source}
        return earlier | {stream.name: sender for stream, sender in self._senders.items()}

    def _plan(
        self, config: Config
    ) -> tuple[dict[str, Sender | None], dict[Stream, StreamSettings]]:
        """Return the senders that a config changes, and every stream's settings under it."""
        senders = self._latest_senders()
        changes = successors(senders, config.sources_by_name, self.config.sources_by_name)
        return changes, {
            stream: _settings(config, changes.get(name, senders.get(name)), name)
            for name, stream in self.streams.items()
        }

    def _move_all(self, changes: Mapping[str, Sender | None]) -> None:
        """Give the named streams their new senders, if any."""
        for name, sender in changes.items():
            if sender and (member := self._roster.members.get(name)):
                self._roster.put(name, Member(*sender, member.retired, member.named))
            if sender and (stream := self.streams.get(name)) and stream in self._senders:
                del self.by_sender[self._senders[stream]]
                self.by_sender[sender], self._senders[stream] = stream, sender

    def _is_unlisted(self, sender: Sender, settings: StreamSettings) -> bool:
        must_be_listed = bool(sender.device) and settings.watch.only_listed_devices
        return must_be_listed and not self.config.lists(sender.name)

    def _has_only_left(self, stream: Stream, now: float) -> bool:
        """Return whether it is a stranger that fell silent, with nothing known against its bits."""
        if stream.expected or stream.counters.buffered:
            return False
        watch, health = stream.settings.watch, stream.health
        patience = watch.silence_timeout or min(LEFT_AFTER, watch.forget_after)
        return health.pace.quiet_for(now) >= patience and not (
            health.incidents.active("quality") or self._is_awaited(stream)
        )

    def _is_awaited(self, stream: Stream) -> bool:
        """Return whether it is a device of an earlier run, on a channel that should speak."""
        sender = None if stream in self._senders else self.latest_sender(stream)
        stand_in = self.by_sender.get(sender._replace(device=None)) if sender else None
        return bool(stand_in and stand_in.expected)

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
            if not stream.retired and self._has_only_left(stream, time.monotonic()):
                self._forget(stream)
        return len(self.streams) < self.config.limits.streams

    def _forget(self, stream: Stream) -> None:
        if not stream.is_dormant:
            log.warning(
                "stream %s: forgotten, as it has left and is not named", quoted(stream.name)
            )
            self.forgotten += 1
        self._end(stream, "forgotten")

    def _open_outlets(self, config: Config) -> None:
        """Open all that are new, or none."""
        paths = dict.fromkeys(filter(None, (layer.get("forward") for layer in config.layers)))
        opened = {}
        with ExitStack() as on_failure:
            for path in (path for path in paths if path not in self.outlets):
                opened[path] = Outlet(path)
                on_failure.callback(opened[path].close)
            on_failure.pop_all()
        self.outlets |= opened

    def _pipe_of(self, stream: Stream) -> Path | None:
        is_fed = stream in self._senders and not stream.is_dormant
        return stream.settings.watch.forward if is_fed else None

    def _close_stale_gate(self, stream: Stream) -> None:
        if stream.gate and stream.gate.outlet.path != self._pipe_of(stream):
            stream.gate.close()
            stream.gate = None

    def _connect_gate(self, stream: Stream) -> None:
        """Give the stream the gate that its settings ask for, if it has a sender."""
        self._close_stale_gate(stream)
        if (path := self._pipe_of(stream)) and not stream.gate:
            stream.gate = Gate(stream.name, outlet := self.outlets[path], stream.gate_totals)
            if not stream.gate.has_outlet:
                log.warning(
                    "stream %s: not forwarded; %s takes %s",
                    quoted(stream.name),
                    path,
                    quoted(outlet.owner or ""),
                )
        if stream.gate:
            stream.gate.shuts_on_warning = stream.settings.watch.shut_on_warning


def _sender_of(member: Member) -> Sender:
    return Sender(member.source, member.channel, member.device)


def _settings(config: Config, sender: Sender | None, name: str) -> StreamSettings:
    if not sender:
        return config.settings_alone(name)
    return config.settings_for(config.layer_of(sender.source), sender.channel, sender.name, name)
