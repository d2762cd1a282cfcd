"""The journal in one SQLite file, for any number of processes on one machine."""

import sqlite3
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from handrail.files.database import Database
from handrail.files.locks import try_lock
from handrail.journal import rows
from handrail.journal.base import Journal, Release, RunFilter, RunSummary
from handrail.protocol.data import encode
from handrail.protocol.events import Event

APPLICATION_ID = int.from_bytes(b"HRjr")
MIGRATIONS = [
    [
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, app TEXT NOT NULL, task TEXT NOT NULL,
            status TEXT NOT NULL, needs_person INTEGER NOT NULL, expires_at REAL,
            started_at REAL NOT NULL, updated_at REAL NOT NULL)""",
        "CREATE INDEX runs_by_status ON runs (status, number)",
        "CREATE INDEX runs_needing_person ON runs (number) WHERE needs_person",
        "CREATE INDEX runs_by_expiry ON runs (expires_at) WHERE expires_at IS NOT NULL",
        """CREATE TABLE events (
            run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE, position INTEGER NOT NULL,
            body TEXT NOT NULL, PRIMARY KEY (run_id, position)) WITHOUT ROWID""",
    ],
    [
        # Keyed by the run's number and the position in one integer. A new run's events then go at the end of
        # the table, and a commit syncs one page; keyed by random ids, it often had to rebalance several.
        """CREATE TABLE placed_events (
            place INTEGER PRIMARY KEY, run_id TEXT NOT NULL, position INTEGER NOT NULL, body TEXT NOT NULL)""",
        """INSERT INTO placed_events SELECT (number << 32) + position, run_id, position, body
            FROM runs JOIN events ON run_id = id ORDER BY 1""",
        "DROP TABLE events",
        "ALTER TABLE placed_events RENAME TO events",
        """CREATE TRIGGER events_go_with_their_run AFTER DELETE ON runs BEGIN
            DELETE FROM events WHERE place >= old.number << 32 AND place < (old.number + 1) << 32; END""",
    ],
]

# A pruned run gives a NULL id, which the table refuses as it does a place that is taken.
_ADD_EVENT = """INSERT INTO events VALUES (
    (SELECT (number << 32) + ?2 FROM runs WHERE id = ?1), (SELECT id FROM runs WHERE id = ?1), ?2, ?3)"""
_READ_EVENTS = """SELECT position, CAST(body AS BLOB) FROM runs JOIN events
    ON place >= (number << 32) + ?2 AND place < (number + 1) << 32 WHERE id = ?1 ORDER BY place"""
_ADD_RUN = f"INSERT INTO runs ({rows.SUMMARY_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_UPDATE_RUN = "UPDATE runs SET status = ?4, needs_person = ?5, expires_at = ?6, updated_at = ?8 WHERE id = ?1"


class SQLiteJournal(Journal):
    def __init__(self, path: Path) -> None:
        self._database = Database(path, "journal", APPLICATION_ID, MIGRATIONS)
        real = self._database.path.resolve()
        self._lock_file = real.with_name(f"{real.name}-lock")

    def append(self, run_id: str, position: int, event: Event, summary: RunSummary | None) -> bool:
        database, row = self._database, (run_id, position, encode(event).decode())
        try:
            if summary is None:
                database.execute(_ADD_EVENT, row)
            else:
                with database.transaction():
                    database.execute(_UPDATE_RUN if position else _ADD_RUN, rows.row_of(summary))
                    database.execute(_ADD_EVENT, row)
        except sqlite3.IntegrityError:
            return False
        return True

    def read(self, run_id: str, position: int = 0) -> Sequence[Event]:
        return rows.events_of(run_id, position, self._database.execute(_READ_EVENTS, (run_id, position)))

    def runs(self, wanted: RunFilter) -> list[RunSummary]:
        return [rows.summary_of(row) for row in self._database.execute(*rows.listing(wanted, "?"))]

    def claim(self, name: str) -> Release | None:
        self._database.open()  # a store that is refused gets no lock file beside it
        return try_lock(self._lock_file, name)

    def prune(self, app: str | None, updated_before: float) -> list[str]:
        old = f"{rows.PRUNABLE} AND updated_at < ?1 AND (?2 IS NULL OR app = ?2)"
        with self._database.transaction():
            found = self._database.execute(f"SELECT id FROM runs WHERE {old}", (updated_before, app))
            self._database.execute(f"DELETE FROM runs WHERE {old}", (updated_before, app))
        return [run_id for (run_id,) in found]

    def hold(self) -> AbstractContextManager[object]:
        return self._database.transaction()

    def close(self) -> None:
        self._database.close()
