"""One live sender of a byte stream."""

from typing import TYPE_CHECKING

from monitor.daemon.stream import Stream
from monitor.formats.envelope import Envelope
from monitor.formats.lines import MAX_LINE
from monitor.formats.settings import FormatSettings

if TYPE_CHECKING:
    from monitor.daemon.intake import SourceIntake


class Connection:
    """Lines of JSON that name a device or carry a sequence number are handed on as messages."""

    def __init__(self, intake: "SourceIntake", channel: str, form: FormatSettings) -> None:
        self._intake = intake
        self._channel = channel
        self._form = form
        self._by_line: bool | None = None
        self._line = bytearray()
        self._streams: set[Stream] = set()
        intake.connected.add(channel)

    async def send(self, data: bytes) -> None:
        if not data:
            return
        if self._by_line is None:
            self._by_line = self._starts_with_envelope(data)
        if self._by_line:
            fed = {self._take_line(line) for line in self._whole_lines(data)}
        else:
            fed = {self._intake.take_chunk(self._channel, data)}
        self._streams = {stream for stream in self._streams | fed if stream and not stream.retired}
        for stream in filter(None, fed):
            await stream.inbox.wait_for_room()

    def close(self) -> None:
        self._intake.connected.discard(self._channel)
        last = self._take_line(bytes(self._line)) if self._line else None
        for stream in filter(None, self._streams | {last}):
            self._intake.interrupt(stream)

    def _starts_with_envelope(self, data: bytes) -> bool:
        if self._form.device_field or self._form.sequence_field:
            return True
        if self._form.sequence_bytes:  # A byte stream has no messages for it to start.
            return False
        first = Envelope(self._form).open(data.partition(b"\n")[0])
        return first.device is not None or first.sequence is not None

    def _whole_lines(self, data: bytes) -> list[bytes]:
        self._line += data
        end = len(self._line) - len(data) + data.rfind(b"\n") + 1 if b"\n" in data else 0
        if len(self._line) - end > MAX_LINE:
            end = len(self._line)
        lines = bytes(self._line[:end]).splitlines(keepends=True)
        del self._line[:end]
        return lines

    def _take_line(self, line: bytes) -> Stream | None:
        return self._intake.take_message(self._channel, line, may_drop=False)
