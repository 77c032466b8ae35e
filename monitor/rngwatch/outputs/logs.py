"""The daemon's log, as text or as JSON, from a thread: a reader that stalls holds nothing up."""

import json
import logging
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rngwatch.outputs.notifications.payload import payload, timestamp

BACKLOG = 20_000
FLUSH_SECONDS = 2.0


class BackgroundLog(logging.Handler):
    """Lines that do not fit in the backlog are dropped, and the next one that does says so."""

    def __init__(
        self, fd: int, text: logging.Formatter | None, wants_json: Callable[[], bool]
    ) -> None:
        super().__init__()
        self.formatter = text
        self.wants_json = wants_json
        self._fd = fd
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._dropped = 0
        self._thread = threading.Thread(target=self._write, name="log", daemon=True)
        self._thread.start()

    def format(self, record: logging.LogRecord) -> str:
        return _json_line(record) if self.wants_json() else super().format(record)

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() >= BACKLOG:
            self._dropped += 1
            return
        if self._dropped:
            notice = f"{self._dropped:,} lines of this log were dropped, as nothing read them"
            self._lines.put(
                self.format(logging.LogRecord(__name__, logging.ERROR, "", 0, notice, (), None))
            )
            self._dropped = 0
        try:
            self._lines.put(self.format(record))
        except Exception:
            self.handleError(record)

    def finish(self) -> None:
        self._lines.put(None)
        self._thread.join(FLUSH_SECONDS)

    def _write(self) -> None:
        """Not through `sys.stderr`, whose lock a stalled write would hold at exit."""
        while (line := self._lines.get()) is not None:
            data = f"{line}\n".encode(errors="backslashreplace")
            with suppress(OSError):  # a full disk or a closed pipe leaves nowhere to complain
                while data:
                    data = data[os.write(self._fd, data) :]


@contextmanager
def background_log(wants_json: Callable[[], bool]) -> Iterator[BackgroundLog]:
    """Takes the place of the program's handler while the block runs."""
    root = logging.getLogger()
    before = root.handlers
    handler = BackgroundLog(
        sys.stderr.fileno(), before[0].formatter if before else None, wants_json
    )
    root.handlers = [handler]
    try:
        yield handler
    finally:
        root.handlers = before
        handler.finish()


def _json_line(record: logging.LogRecord) -> str:
    """Without the record's exception, whose message may quote a stream's bytes."""
    line: dict[str, object] = {
        "time": timestamp(record.created),
        "level": record.levelname.lower(),
        "message": record.getMessage(),
    }
    if event := getattr(record, "incident_event", None):
        line |= payload(event)
    return json.dumps(line)
