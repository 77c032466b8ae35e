"""The state folder and its SQLite file. Every call may wait for the disk."""

import errno
import os
import sqlite3
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from rngwatch.daemon.state.schema import APPLICATION_ID, MIGRATIONS, Table, migrate
from rngwatch.support.errors import UserError
from rngwatch.support.files import lock_folder

FILE_NAME = "state.sqlite"

Row = tuple[Any, ...]
Changes = Mapping[tuple[Table, object], Row | None]
"""By table and key. None deletes."""

_MAGIC = b"SQLite format 3\0"
_VERSION_AT, _APPLICATION_AT = slice(60, 64), slice(68, 72)  # in SQLite's file header


class Database:
    """One thread at a time may use it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / FILE_NAME
        self._lock: int | None = None
        self._connection: sqlite3.Connection | None = None

    def read(self) -> dict[Table, list[Row]]:
        """Take the folder, and give all that it holds. Raises UserError, but not for a full disk:
        then there is nothing to read yet, and `write` will try again."""
        try:
            self._take_folder()
            if not self._has_content():
                _make_private(self.path)
                return {}
            connection = self._connect()
            if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise self.damaged()
            migrate(connection)
            self.path.chmod(0o600)
            return {
                table: connection.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall()
                for table in get_args(Table)
            }
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                return {}
            reason = "it is not a folder" if error.errno == errno.EEXIST else error.strerror
            raise UserError(f"cannot keep the state in {self.folder}: {reason}") from None
        except (sqlite3.Error, UnicodeError) as error:
            if _is_damage(error):
                raise self.damaged() from None
            raise UserError(f"cannot open {self.path}: {error}") from None

    def write(self, changes: Changes) -> None:
        """All or none. Raises OSError or sqlite3.Error, or UserError if it must not try again."""
        if not self._connection:
            self._take_folder()
            if self._has_content():
                raise UserError(f"{self.path} has appeared since the start, and is left as it is")
            _make_private(self.path)
        connection = self._connection or self._connect()
        try:
            migrate(connection)
            with connection:
                for (table, key), row in changes.items():
                    _apply(connection, table, key, row)
        except sqlite3.Error as error:
            if _is_damage(error):
                raise self.damaged() from None
            raise

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        if self._lock is not None:
            os.close(self._lock)
        self._connection = self._lock = None

    def damaged(self) -> UserError:
        return UserError(
            f"{self.path} is damaged or is no state file of rngwatch, and is left as it is;"
            " restore it from a backup, or move it away to start afresh"
        )

    def _take_folder(self) -> None:
        if self._lock is not None:
            return
        taken = f"another rngwatch keeps its state in {self.folder}"
        self._lock = lock = lock_folder(self.folder, taken, 0o700)
        # A folder that holds other files too, such as /tmp or a home, is not ours to close.
        ours = all(name.startswith((FILE_NAME, "alarms")) for name in os.listdir(lock))  # noqa: PTH208
        status = os.fstat(lock)
        if ours and status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX:
            os.fchmod(lock, 0o700)

    def _has_content(self) -> bool:
        """Judged by the header alone, since SQLite may write to a file that it merely opens."""
        try:
            with self.path.open("rb") as file:
                header = file.read(100)
        except FileNotFoundError:
            return False
        if not header:
            return False
        if (
            not header.startswith(_MAGIC)
            or int.from_bytes(header[_APPLICATION_AT]) != APPLICATION_ID
        ):
            raise self.damaged()
        if (version := int.from_bytes(header[_VERSION_AT])) > len(MIGRATIONS):
            raise UserError(
                f"{self.path} has format version {version}, from a newer rngwatch (this one reads"
                f" up to {len(MIGRATIONS)}), and is left as it is; upgrade, or give another folder"
            )
        return True

    def _connect(self) -> sqlite3.Connection:
        """With a rollback journal, which unlike a write-ahead log needs no space to be read."""
        self._connection = sqlite3.connect(self.path, check_same_thread=False)
        self._connection.execute("PRAGMA secure_delete = ON")
        return self._connection


def _make_private(path: Path) -> None:
    path.touch(0o600)
    path.chmod(0o600)


def _apply(connection: sqlite3.Connection, table: Table, key: object, row: Row | None) -> None:
    if row:
        marks = ", ".join("?" * len(row))
        connection.execute(f"REPLACE INTO {table} VALUES ({marks})", [*map(_storable, row)])
    else:
        column = {"incidents": "id", "outbox": "number"}.get(table, "stream")
        connection.execute(f"DELETE FROM {table} WHERE {column} = ?", [_storable(key)])


def _storable(value: object) -> object:
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def _is_damage(error: Exception) -> bool:
    """A table that is missing, or text that is not UTF-8, is damage too."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
