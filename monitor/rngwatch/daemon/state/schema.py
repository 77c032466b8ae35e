"""The state file's format. Each table's first column is its key."""

import sqlite3
from typing import Literal

Table = Literal["secrets", "incidents", "baselines", "boots", "outbox", "fleet"]

APPLICATION_ID = int.from_bytes(b"RNGW")

MIGRATIONS: list[str] = [
    # The n-th takes a file from version n − 1 to n. Once released, none is ever edited: append
    # one, and add a sample of the new version under tests/daemon/state/.
    """
    CREATE TABLE secrets (name TEXT PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE incidents (
        id TEXT PRIMARY KEY, stream TEXT NOT NULL,
        kind TEXT NOT NULL, severity TEXT NOT NULL, predictor TEXT NOT NULL,
        at_bit INTEGER NOT NULL, onset_bit INTEGER NOT NULL, summary TEXT NOT NULL,
        onset REAL NOT NULL, opened REAL NOT NULL, cleared REAL, reopenings INTEGER NOT NULL,
        last_change TEXT NOT NULL, changed REAL NOT NULL
    );
    CREATE TABLE baselines (stream TEXT PRIMARY KEY, baseline TEXT NOT NULL);
    CREATE TABLE boots (stream TEXT PRIMARY KEY, starts TEXT NOT NULL);
    CREATE TABLE outbox (number INTEGER PRIMARY KEY, receiver TEXT NOT NULL, body TEXT NOT NULL);
    """,
    """
    ALTER TABLE incidents ADD COLUMN causes TEXT NOT NULL DEFAULT '[]';
    CREATE TABLE fleet (
        stream TEXT PRIMARY KEY, source TEXT NOT NULL, channel TEXT NOT NULL, device TEXT,
        retired INTEGER NOT NULL, named INTEGER NOT NULL
    );
    """,
]


def migrate(connection: sqlite3.Connection) -> None:
    """Bring the file to the latest version in one transaction, so a failure changes nothing."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version < len(MIGRATIONS):
        with connection:
            connection.executescript(
                f"BEGIN IMMEDIATE; {''.join(MIGRATIONS[version:])}"
                f" PRAGMA application_id = {APPLICATION_ID};"
                f" PRAGMA user_version = {len(MIGRATIONS)};"
            )
