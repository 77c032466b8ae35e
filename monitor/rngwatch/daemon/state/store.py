"""The state as the daemon uses it: read once at the start, and then changed without waiting."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from rngwatch.analysis.alarms.alarm import Kind
from rngwatch.analysis.models.baseline.file import from_text
from rngwatch.analysis.predictors.boots import Start
from rngwatch.daemon.config import Config
from rngwatch.daemon.events import Sink
from rngwatch.daemon.history import KEPT
from rngwatch.daemon.state import database
from rngwatch.daemon.state.database import Changes, Row, Tables
from rngwatch.daemon.state.excerpts import Excerpt, ExcerptFiles
from rngwatch.daemon.state.passed import PassedMessages
from rngwatch.daemon.state.record import Record
from rngwatch.daemon.state.roster import Member, Roster
from rngwatch.daemon.state.rows import event_from, event_row, member_from, starts_from
from rngwatch.daemon.state.schema import Table
from rngwatch.daemon.state.writer import Writer
from rngwatch.status import Ending, IncidentEvent, Notification, WriterStatus
from rngwatch.support.errors import UserError

KEY_NAME = "fingerprint key"
KEY_BYTES = 32
RUNNING = "running"
"""A row beside the key, from the start of a run until all that it took has been judged."""


class Store(Sink):
    """The incidents, the fleet, the streams' records and the undelivered notifications.

    Use it on the event loop. All changes of one step of the loop are one transaction.
    Without a folder it remembers the fleet and the records only until the daemon stops.
    """

    def __init__(self, config: Config) -> None:
        """Open the folder. Raises UserError if it is in use, or its file is damaged or too new."""
        self.events: list[IncidentEvent] = []
        """The last event of each incident that an earlier run left, oldest first."""
        self.undelivered: list[Notification] = []
        """The notifications that it left, oldest first."""
        self.was_killed = False
        """Whether that run ended before it had judged all that it held."""
        self.roster = Roster({}, self._save_member)
        self._config = config
        self._key = os.urandom(KEY_BYTES)
        self._present: dict[str, Record] = {}
        self._absent: dict[str, tuple[str | None, tuple[Start, ...]]] = {}
        self._writer: Writer[tuple[Table, object], Row] | None = None
        self._excerpts: ExcerptFiles | None = None
        # Once the folder is open, only the writer's thread uses these three.
        self._lock: int | None = None
        self._connection: sqlite3.Connection | None = None
        self._refusal: UserError | None = None
        if folder := config.state.state:
            self._open(folder / database.FILE_NAME)
            reach = config.state.keep_bytes
            self._excerpts = ExcerptFiles(folder, reach) if reach else None
        self._ended: defaultdict[Kind, dict[str, None]] = defaultdict(dict)
        for incident in (e.incident for e in self.events if e.incident.cleared is not None):
            self._ended[incident.alarm.kind][incident.id] = None

    def configure(self, config: Config) -> None:
        self._config = config

    def writers(self) -> Iterable[WriterStatus]:
        writers = self._writer, self._excerpts and self._excerpts.writer
        return (writer.status() for writer in writers if writer)

    async def close(self) -> None:
        """Save all that waits. The sources have stopped, and acknowledged all that was judged."""
        for record in self._present.values():
            record.save_starts()
        if self._excerpts:
            await self._excerpts.writer.close()
        if self._writer:
            await self._writer.close(self._release)

    def mark_running(self, is_running: bool) -> None:
        if is_running:
            self._put("secrets", RUNNING, b"")
        else:
            self._delete("secrets", RUNNING)

    # Incidents and notifications.

    def notify(self, event: IncidentEvent) -> None:
        """Store the event. Only incidents that have ended make room, for their own kind."""
        self._put("incidents", *event_row(event))
        ended = self._ended[event.incident.alarm.kind]
        ended.pop(event.incident.id, None)
        if event.incident.cleared is not None:
            ended[event.incident.id] = None
        while len(ended) > KEPT:
            oldest = next(iter(ended))
            del ended[oldest]
            self._delete("incidents", oldest)

    def keep(self, notification: Notification) -> None:
        self._put("outbox", *notification)

    def discard(self, notification: Notification) -> None:
        self._delete("outbox", notification.number)

    # The streams' records.

    def open_record(self, name: str) -> Record:
        """Return the record of a stream that has appeared, with all that is known of its past."""
        baseline, starts = self._absent.pop(name, (None, ()))
        put = (lambda table, text: self._put(table, name, text)) if self._writer else None
        excerpt = Excerpt(self._excerpts) if self._excerpts else None
        folder = self._config.state.state
        passed = PassedMessages(folder, name, self._key) if folder else None
        self._present[name] = Record(self._key, baseline, starts, put, excerpt, passed)
        return self._present[name]

    def end_record(self, name: str, how: Ending) -> Record:
        """Return a blank record for the stream, since a worker may still be using the old one.

        A stream that merely left may return, and is then held to its past.
        """
        record = self._present.pop(name)
        record.save_starts()
        if how != "forgotten":
            self._forget(name)
        elif not record.is_blank:
            self._absent[name] = record.baseline, record.boots.starts
        if how == "reset":
            return self.open_record(name)
        while len(self._absent) > self._config.limits.streams:
            self._forget(next(iter(self._absent)))
        return Record(self._key)

    def _forget(self, name: str) -> None:
        self._absent.pop(name, None)
        self._delete("baselines", name)
        self._delete("boots", name)

    def _save_member(self, name: str, member: Member | None) -> None:
        if member:
            self._put("fleet", name, *member)
        else:
            self._delete("fleet", name)

    # The file.

    def _put(self, table: Table, *row: object) -> None:
        if self._writer:
            self._writer.put((table, row[0]), row)

    def _delete(self, table: Table, key: object) -> None:
        if self._writer:
            self._writer.delete((table, key))

    def _open(self, path: Path) -> None:
        tables: Tables = {}
        with ExitStack() as on_failure:
            on_failure.callback(self._release)
            with database.opening(path):
                self._lock = database.lock(path.parent)
                if database.has_content(path):
                    self._connection = database.connect(path)
                    try:
                        self._load(tables := database.read(self._connection))
                    except (ValueError, TypeError):
                        raise database.damaged(path) from None
                database.make_private(path)
            on_failure.pop_all()
        stored = [(table, row[0]) for table, rows in tables.items() for row in rows]
        self._writer = Writer("database", partial(self._write, path), stored)
        self._put("secrets", KEY_NAME, self._key)  # which also shows whether writing works

    def _load(self, tables: Tables) -> None:
        self.events = [event_from(row) for row in tables["incidents"]]
        self.undelivered = [Notification(*row) for row in tables["outbox"]]
        members = {row[0]: member_from(row) for row in tables["fleet"]}
        self.roster = Roster(members, self._save_member)
        self._key = next((key for name, key in tables["secrets"] if name == KEY_NAME), self._key)
        if not isinstance(self._key, bytes) or len(self._key) != KEY_BYTES:
            raise ValueError("not a key")
        self.was_killed = any(name == RUNNING for name, _ in tables["secrets"])
        starts = {name: starts_from(text) for name, text in tables["boots"]}
        baselines: dict[str, str] = dict(tables["baselines"])
        for text in baselines.values():
            from_text(text)
        self._absent = {n: (baselines.get(n), starts.get(n, ())) for n in starts | baselines}

    def _write(self, path: Path, changes: Changes) -> None:
        """Write one transaction. A file that is damaged or not ours is never written to again."""
        if self._refusal:
            raise UserError(str(self._refusal))
        try:
            database.write(self._connection or self._create(path), changes)
        except UserError as error:
            self._refusal = error
            raise
        except sqlite3.Error as error:
            if not database.is_damage(error):
                raise
            self._refusal = database.damaged(path)
            raise self._refusal from None

    def _create(self, path: Path) -> sqlite3.Connection:
        if self._lock is None:  # the disk was full at the start
            self._lock = database.lock(path.parent)
        if path.exists():
            raise UserError(f"{path} has appeared since the start, and is left as it is")
        database.create(path)
        self._connection = database.connect(path)
        return self._connection

    def _release(self) -> None:
        if self._connection:
            self._connection.close()
        if self._lock is not None:
            os.close(self._lock)
