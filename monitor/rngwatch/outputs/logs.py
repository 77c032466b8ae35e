"""The daemon's log, as text or as JSON, from a thread: a reader that stalls holds nothing up."""

import json
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue

from rngwatch.outputs.notifications.payload import payload, timestamp

BACKLOG = 20_000
FLUSH_SECONDS = 2.0


class BackgroundLog(QueueHandler):
    """A handler that drops the lines that do not fit in its backlog, and later says how many."""

    def __init__(
        self, fd: int, text: logging.Formatter | None, wants_json: Callable[[], bool]
    ) -> None:
        self._lines: SimpleQueue[logging.LogRecord] = SimpleQueue()
        super().__init__(self._lines)
        self.formatter, self.wants_json, self._dropped = text, wants_json, 0
        self._writer = _LineWriter(self._lines, fd)
        self._writer.start()

    def format(self, record: logging.LogRecord) -> str:
        return _json_line(record) if self.wants_json() else super().format(record)

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() >= BACKLOG:
            self._dropped += 1
            return
        if self._dropped:
            notice = f"{self._dropped:,} lines of this log were dropped, as nothing read them"
            super().emit(logging.LogRecord(__name__, logging.ERROR, "", 0, notice, (), None))
            self._dropped = 0
        super().emit(record)

    def finish(self) -> None:
        """Give the reader a moment to take the backlog. `stop` alone would wait for ever."""
        stopping = threading.Thread(target=self._writer.stop, daemon=True)
        stopping.start()
        stopping.join(FLUSH_SECONDS)


class _LineWriter(QueueListener):
    """A writer with no handler or stream, whose locks a stalled write would hold at exit."""

    def __init__(self, lines: SimpleQueue[logging.LogRecord], fd: int) -> None:
        super().__init__(lines)
        self._fd = fd

    def handle(self, record: logging.LogRecord) -> None:
        data = f"{record.msg}\n".encode(errors="backslashreplace")
        with suppress(OSError):  # a full disk or a closed pipe leaves nowhere to complain
            while data:
                data = data[os.write(self._fd, data) :]


@contextmanager
def background_log(wants_json: Callable[[], bool]) -> Iterator[BackgroundLog]:
    """Put a BackgroundLog in the place of the program's handler while the block runs."""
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
    """Return the record as JSON, without its exception, which may quote a stream's bytes."""
    line: dict[str, object] = {
        "time": timestamp(record.created),
        "level": record.levelname.lower(),
        "message": record.getMessage(),
    }
    if event := getattr(record, "incident_event", None):
        line |= payload(event)
    return json.dumps(line)
