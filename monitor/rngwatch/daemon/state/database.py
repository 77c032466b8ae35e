"""The state folder and its SQLite file. Every call may wait for the disk."""

import errno
import os
import sqlite3
import stat
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, get_args

from rngwatch.daemon.state import passed
from rngwatch.daemon.state.schema import APPLICATION_ID, MIGRATIONS, Table, migrate
from rngwatch.support.errors import UserError
from rngwatch.support.files import lock_folder
from rngwatch.support.text import encodable

FILE_NAME = "state.sqlite"
_DRAFT_NAME = f"{FILE_NAME}.draft"

Row = tuple[Any, ...]
Tables = dict[Table, list[Row]]
"""Each table's rows, oldest first."""
Changes = Mapping[tuple[Table, object], Row | None]
"""New rows by table and key. None deletes."""

_MAGIC = b"SQLite format 3\0"
_VERSION_AT, _APPLICATION_AT = slice(60, 64), slice(68, 72)  # in SQLite's file header


def lock(folder: Path) -> int:
    """Lock the folder, and return the descriptor that holds the lock."""
    return lock_folder(folder, f"another rngwatch keeps its state in {folder}", 0o700)


def make_private(path: Path) -> None:
    """Close the file, or else a new draft of it, and its folder to other users."""
    folder = path.parent
    # A folder that holds other files too, such as /tmp or a home, is not ours to close.
    ours = all(
        each.name.startswith((FILE_NAME, "alarms", passed.PREFIX)) for each in folder.iterdir()
    )
    status = folder.stat()
    if ours and status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX:
        folder.chmod(0o700)
    if not path.exists():
        for leftover in folder.glob(f"{_DRAFT_NAME}*"):
            leftover.unlink()
        path = folder / _DRAFT_NAME
        path.touch(0o600)
    path.chmod(0o600)


def create(path: Path) -> None:
    """Make a state with no rows. It gets its name once whole, so an empty file is always damage."""
    make_private(path)
    draft = path.with_name(_DRAFT_NAME)
    with closing(connect(draft)) as connection:
        migrate(connection)
    draft.rename(path)


def has_content(path: Path) -> bool:
    """Return whether the file holds a state. Raises UserError if it holds anything else.

    Only the header is read, since SQLite may write to a file that it merely opens.
    """
    try:
        with path.open("rb") as file:
            header = file.read(100)
    except FileNotFoundError:
        return False
    if not header.startswith(_MAGIC) or int.from_bytes(header[_APPLICATION_AT]) != APPLICATION_ID:
        raise damaged(path)
    if (version := int.from_bytes(header[_VERSION_AT])) > len(MIGRATIONS):
        raise UserError(
            f"{path} has format version {version}, from a newer rngwatch (this one reads"
            f" up to {len(MIGRATIONS)}), and is left as it is; upgrade, or give another folder"
        )
    return True


def connect(path: Path) -> sqlite3.Connection:
    """Open the file with a rollback journal: a write-ahead log needs space even to be read."""
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.execute("PRAGMA secure_delete = ON")
    return connection


def read(connection: sqlite3.Connection) -> Tables:
    """Return all that the file holds, in the latest format. Raises ValueError if it is damaged.

    Only a copy is migrated, as the rows may yet prove damaged, and the disk may be full.
    """
    if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise ValueError("not intact")
    with closing(sqlite3.connect(":memory:")) as copy:
        connection.backup(copy)
        migrate(copy)
        return {
            table: copy.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall()
            for table in get_args(Table)
        }


def write(connection: sqlite3.Connection, changes: Changes) -> None:
    """Migrate the file if need be, and make all of the changes or none."""
    if connection.execute("PRAGMA user_version").fetchone() == (0,):
        raise sqlite3.DatabaseError("the file was emptied")  # which SQLite takes for a new one
    migrate(connection)
    with connection:
        for (table, key), row in changes.items():
            if row:
                marks = ", ".join("?" * len(row))
                connection.execute(f"REPLACE INTO {table} VALUES ({marks})", [*map(_storable, row)])
            else:
                columns = {"incidents": "id", "outbox": "number", "secrets": "name"}
                column = columns.get(table, "stream")
                connection.execute(f"DELETE FROM {table} WHERE {column} = ?", [_storable(key)])


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Turn the errors of opening into UserError. A full disk is none: a write will try again."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            reason = "it is not a folder" if error.errno == errno.EEXIST else error.strerror
            raise UserError(f"cannot keep the state in {path.parent}: {reason}") from None
    except sqlite3.Error as error:
        if is_damage(error):
            raise damaged(path) from None
        raise UserError(f"cannot open {path}: {error}") from None


def is_damage(error: sqlite3.Error) -> bool:
    """Return whether the file's content is at fault, as with a missing table or bad UTF-8."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def damaged(path: Path) -> UserError:
    return UserError(
        f"{path} is damaged or is no state file of rngwatch, and is left as it is;"
        " restore it from a backup, or move it away to start afresh"
    )


def _storable(value: object) -> object:
    return encodable(value) if isinstance(value, str) else value
