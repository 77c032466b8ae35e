"""One live sender of a byte stream."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from rngwatch.daemon.stream import Stream
from rngwatch.formats.envelope import Envelope
from rngwatch.formats.lines import MAX_LINE

if TYPE_CHECKING:
    from rngwatch.daemon.intake import SourceIntake

BANNER_BYTES = 16 * 2**10
"""How much a device may print before its first record."""

_SEPARATOR = re.compile(rb"[\s,;]")
_OBJECT_LINE = re.compile(rb'(?m)^(?:\xef\xbb\xbf)?[ \t]*\{(?:[ \t]*"[^\x00-\x08\n]*)?(\n|\Z)')


class IntakeConnection:
    """Hands on a sender's bytes: as messages, if lines of JSON name a device or carry a number."""

    def __init__(self, intake: "SourceIntake", channel: str, stream: Stream) -> None:
        self.streams: set[Stream] = set()
        self._intake = intake
        self._channel = channel
        self._take_chunk = partial(intake.take_chunk, channel)
        self._take_line = partial(intake.take_message, channel, may_drop=False)
        self._stand_in: Stream | None = stream
        self._form = form = stream.settings.form
        self._by_line = bool(form.device_field or form.sequence_field)
        # A byte stream has no messages for a binary sequence number to start.
        self._to_search = 0 if form.sequence_bytes or form.format == "binary" else BANNER_BYTES
        self._line = bytearray()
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

    def close(self) -> None:
        take = self._take_line if self._by_line else self._take_chunk
        last = take(bytes(self._line)) if self._line else None
        self._intake.connected.pop(self._channel, None)
        for stream in filter(None, self.streams | {last}):
            self._intake.interrupt(stream, cut=not (self._ends_line or self._is_one_token))

    def _hand_on(self, data: bytes) -> Iterator[Stream | None]:
        plain, records = (b"", data) if self._by_line else self._split_at_first_record(data)
        if plain:
            yield self._take_chunk(plain)
        if records:
            yield from map(self._take_line, self._whole_lines(records))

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
        end = len(self._line) - len(data) + data.rfind(b"\n") + 1 if b"\n" in data else 0
        if len(self._line) - end > MAX_LINE:
            end = len(self._line)
        lines = bytes(self._line[:end]).splitlines(keepends=True)
        del self._line[:end]
        return lines
