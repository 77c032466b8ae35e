"""The state as the daemon uses it: read once at the start, and then changed without waiting."""

from contextlib import ExitStack
from pathlib import Path

from rngwatch.analysis.predictors.boots import Start
from rngwatch.daemon.history import KEPT
from rngwatch.daemon.state.database import Changes, Database, Row
from rngwatch.daemon.state.rows import KEY_NAME, Saved, event_row, saved_from, starts_text
from rngwatch.daemon.state.schema import Table
from rngwatch.daemon.state.writer import Writer
from rngwatch.status import IncidentEvent, Notification
from rngwatch.support.errors import UserError


class Store:
    """Without a folder it keeps nothing. Make it, and call every method, on the event loop."""

    def __init__(self, folder: Path | None) -> None:
        self.writer: Writer[tuple[Table, object], Row] | None = None
        self._database = Database(folder) if folder else None
        self._ended: dict[str, None] = {}
        self._refusal: UserError | None = None

    def open(self) -> Saved:
        """Raises UserError if the folder is in use, or its file is damaged or too new."""
        if not self._database:
            return Saved()
        with ExitStack() as on_failure:
            on_failure.callback(self._database.close)
            tables = self._database.read()
            try:
                saved = saved_from(tables)
            except (ValueError, TypeError):
                raise self._database.damaged() from None
            on_failure.pop_all()
        stored = [(table, row[0]) for table, rows in tables.items() for row in rows]
        self.writer = Writer("database", self._write, stored)
        self._ended = {e.incident.id: None for e in saved.events if e.incident.cleared is not None}
        self._put("secrets", (KEY_NAME, saved.key))  # which also shows whether writing works
        return saved

    async def close(self) -> None:
        if self.writer and self._database:
            await self.writer.close(self._database.close)

    def save_event(self, event: IncidentEvent) -> None:
        """Only incidents that have ended make room for new ones."""
        self._put("incidents", event_row(event))
        self._ended.pop(event.incident.id, None)
        if event.incident.cleared is not None:
            self._ended[event.incident.id] = None
        while len(self._ended) > KEPT:
            oldest = next(iter(self._ended))
            del self._ended[oldest]
            self._delete("incidents", oldest)

    def save_baseline(self, stream: str, text: str) -> None:
        self._put("baselines", (stream, text))

    def save_starts(self, stream: str, starts: tuple[Start, ...]) -> None:
        if self.writer:
            self._put("boots", (stream, starts_text(starts)))

    def forget(self, stream: str) -> None:
        self._delete("baselines", stream)
        self._delete("boots", stream)

    def keep(self, notification: Notification) -> None:
        self._put("outbox", notification)

    def discard(self, notification: Notification) -> None:
        self._delete("outbox", notification.number)

    def _put(self, table: Table, row: Row) -> None:
        if self.writer:
            self.writer.put((table, row[0]), row)

    def _delete(self, table: Table, key: object) -> None:
        if self.writer:
            self.writer.delete((table, key))

    def _write(self, changes: Changes) -> None:
        """A file that turns out to be damaged is not written to again."""
        assert self._database
        if self._refusal:
            raise UserError(str(self._refusal))
        try:
            self._database.write(changes)
        except UserError as error:
            self._refusal = error
            raise
