"""One live sender of a byte stream."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from rngwatch.daemon.device_ids import DeviceIds
from rngwatch.daemon.stream import Stream
from rngwatch.formats.envelope import STRAY, Envelope, Field, Message
from rngwatch.formats.lines import MAX_LINE

if TYPE_CHECKING:
    from rngwatch.daemon.intake import SourceIntake

BANNER_BYTES = 16 * 2**10
"""How much a device may print before its first record."""

_DAMAGED = Message(None, None, b"{")
"""Stands for a record that cannot be believed, so that it is counted and none of it is read."""
_SEPARATOR = re.compile(rb"[\s,;]")
_OBJECT_LINE = re.compile(
    rb'(?<![^\r\n])(?:\xef\xbb\xbf)?[ \t]*\{(?:[ \t]*"[^\x00-\x08\r\n]*)?(\r?\n|\r|\Z)'
)


class IntakeConnection:
    """Hands on a sender's bytes: as messages, if lines of JSON name a device or carry a number."""

    def __init__(self, intake: "SourceIntake", channel: str, stream: Stream) -> None:
        self.streams: set[Stream] = set()
        self._intake = intake
        self._channel = channel
        self._take_chunk = partial(intake.take_chunk, channel)
        self._take_message = partial(intake.take_message, channel, may_drop=False)
        self._stand_in: Stream | None = stream
        self._form = form = stream.settings.form
        self._by_line = bool(form.device_field or form.sequence_field)
        # A byte stream has no messages for a binary sequence number to start.
        self._to_search = 0 if form.sequence_bytes or form.format == "binary" else BANNER_BYTES
        self._line = bytearray()
        self._envelope = Envelope(form)
        # A source that has advice on decoding is a bare wire, with no checksum.
        self._ids = DeviceIds(intake.knows, self._count_damaged, not intake.source.decode_advice)
        self._has_named = self._has_damage = False
        self._was_blank = not (stream.record.boots.starts or stream.counters.received)
        self._sent = 0
        self._is_one_token = self._ends_line = True

    async def send(self, data: bytes) -> None:
        if not data:
            return
        self._sent += len(data)
        self._is_one_token &= self._sent <= BANNER_BYTES and not _SEPARATOR.search(data)
        self._ends_line = data.endswith((b"\n", b"\r"))
        fed = set(filter(None, self._hand_on(data)))
        if self._stand_in and fed - {self._stand_in}:
            self._intake.dismiss(self._stand_in)
            self._stand_in = None
        self.streams = {stream for stream in self.streams | fed if not stream.retired}
        for stream in fed:
            await stream.inbox.wait_for_room()
            if len(self.streams) == 1:  # Or one device's reader would silence the others.
                await stream.wait_for_reader()

    def close(self) -> None:
        last: list[Stream | None] = []
        if rest := bytes(self._line):
            last += self._take_line(rest) if self._by_line else [self._take_chunk(rest)]
        last += map(self._take_record, self._ids.end(is_clean=not self._has_damage))
        self._intake.connected.pop(self._channel, None)
        for stream in filter(None, self.streams | set(last)):
            self._intake.interrupt(stream, cut=not (self._ends_line or self._is_one_token))

    def is_preamble(self, stand_in: Stream) -> bool:
        """Whether all that the channel's stream has had is what came before a device's records."""
        return (
            stand_in is self._stand_in
            and bool(self._ids.heard)
            and stand_in.name not in self._ids.heard
            and self._was_blank
            and 0 < stand_in.counters.received <= BANNER_BYTES
            and not stand_in.health.incidents.active("quality")
        )

    def _hand_on(self, data: bytes) -> Iterator[Stream | None]:
        plain, records = (b"", data) if self._by_line else self._split_at_first_record(data)
        if plain:
            yield self._take_chunk(plain)
        if records:
            for line in self._whole_lines(records):
                yield from self._take_line(line)

    def _take_line(self, line: bytes) -> list[Stream | None]:
        message = self._envelope.open(line)
        if message.device:
            self._has_named = True
            if not (lines := self._ids.take(message.device, line)):
                return []
            return [*map(self._take_record, lines[:-1]), self._take_message(line, opened=message)]
        if not isinstance(message.data, Field):
            self._has_damage |= bool(line.strip())
        elif self._has_named:  # Its id, or the name of that field, was damaged.
            self._has_damage, message = True, _DAMAGED
        self._ids.line_is_noisy |= self._has_named and b'"' in line
        return [self._take_message(line, opened=message)]

    def _take_record(self, line: bytes) -> Stream | None:
        return self._take_message(line, opened=self._envelope.open(line))

    def _count_damaged(self, size: int) -> None:
        self._has_damage = True
        self._take_message(bytes(size), opened=STRAY)

    def _split_at_first_record(self, data: bytes) -> tuple[bytes, bytes]:
        """Return what lies before the first record, and the rest. A possible first is held back."""
        if self._to_search <= 0:
            return data, b""
        data = bytes(self._line) + data
        self._line.clear()
        for line in _OBJECT_LINE.finditer(data):
            if line.start() >= self._to_search:
                break
            message = Envelope(self._form).open(line[0])
            if message.device is not None or message.sequence is not None:
                self._by_line = True
                return data[: line.start()], data[line.start() :]
            if not line[1] and len(line[0]) < BANNER_BYTES:
                data, self._line = data[: line.start()], bytearray(line[0])
        self._to_search -= len(data)
        return data, b""

    def _whole_lines(self, data: bytes) -> list[bytes]:
        self._line += data
        last = max(data.rfind(b"\n"), data.rfind(b"\r"))
        end = len(self._line) - len(data) + last + 1 if last >= 0 else 0
        if len(self._line) - end > MAX_LINE:
            end = len(self._line)
        lines = bytes(self._line[:end]).splitlines(keepends=True)
        del self._line[:end]
        return lines
