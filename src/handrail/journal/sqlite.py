"""The journal in one SQLite file, for any number of processes on one machine."""

import sqlite3
import time
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from pathlib import Path

from handrail.files.database import Database
from handrail.files.locks import is_locked, try_lock
from handrail.journal import attachments, cursors, rows, shares, terms
from handrail.journal.base import Entry, Journal, Release, RunFilter, RunSummary, spends_key
from handrail.journal.sqlite_schema import APPLICATION_ID, MIGRATIONS
from handrail.journal.sqlite_threads import SQLiteThreads
from handrail.protocol.data import encode
from handrail.protocol.events import Event

# A pruned run gives a NULL id, which the table refuses as it does a place that is taken.
_ADD_EVENT = """INSERT INTO events VALUES (
    (SELECT (number << 32) + ?2 FROM runs WHERE id = ?1), (SELECT id FROM runs WHERE id = ?1), ?2, ?3)"""
_READ_EVENTS = """SELECT position, CAST(body AS BLOB) FROM runs JOIN events
    ON place >= (number << 32) + ?2 AND place < (number + 1) << 32 WHERE id = ?1 ORDER BY place"""
_ADD_ATTACHMENT = "INSERT OR IGNORE INTO attachments VALUES (?, ?, ?)"
_READ_ATTACHMENT = "SELECT data FROM attachments WHERE run_id = ? AND digest = ?"
_ADD_RUN = f"INSERT INTO runs ({rows.SUMMARY_COLUMNS}) VALUES ({', '.join('?' * 12)})"
_UPDATE_RUN = f"UPDATE runs SET ({', '.join(rows.CHANGING_COLUMNS)}) = (?, ?, ?, ?, ?) WHERE id = ?"
_ADD_TERMS = "INSERT INTO terms (rowid, words, labels) SELECT number, ?2, ?3 FROM runs WHERE id = ?1"
# The row is indexed anew at each change, so it is left alone once it is full, unless there is a new label.
_MORE_TERMS = f"""UPDATE terms SET words = iif(length(words) < {terms.MOST_TEXT}, words || ' ' || ?2, words),
    labels = iif(instr(labels || ' ', ?3 || ' '), labels, labels || ' ' || ?3)
    WHERE rowid = (SELECT number FROM runs WHERE id = ?1)
    AND NOT (instr(labels || ' ', ?3 || ' ')
        AND (length(words) >= {terms.MOST_TEXT} OR instr(words || ' ', ' ' || ?2 || ' ')))"""


def _match(wanted: terms.Terms) -> str:
    """A full-text query. Terms have only letters and digits, so none can end its quotes."""
    return " AND ".join(f'{column}: "{term}"' for column, found in wanted._asdict().items() for term in found)


_SQL = rows.Dialect("runs", "?", "number IN (SELECT rowid FROM terms WHERE terms MATCH ?)", _match)


class SQLiteJournal(SQLiteThreads, Journal):
    def __init__(self, path: Path) -> None:
        self._database = Database(path, "journal", APPLICATION_ID, MIGRATIONS)
        # A connection of its own, so that reading never waits behind a write that waits for another process.
        self._reader = Database(path, "journal", APPLICATION_ID, MIGRATIONS)
        # And one for notices, whose search must not keep a run from reading.
        self._notifier = Database(path, "journal", APPLICATION_ID, MIGRATIONS)
        self.cursors = cursors.SqlCursors(self._notifier.execute, cursors.SQLITE)
        real = self._database.path.resolve()
        self._lock_file = real.with_name(f"{real.name}-lock")

    def append(self, run_id: str, position: int, event: Event, summary: RunSummary | None) -> bool:
        taken = shares.taken_by(event)
        if not taken and not event.returns:
            return self._add_event(run_id, position, event, summary)
        counters = shares.SQLiteShares(self._database)
        with self._database.transaction():
            now = time.time()
            if shares.full_limit(taken, lambda counter, seconds: counters.used(counter, now - seconds)):
                return False
            if not self._add_event(run_id, position, event, summary):
                return False
            for counter, write_key in event.returns:
                counters.give_back(counter, write_key)
            for share in taken:
                counters.take(share, now)
        return True

    def _add_event(self, run_id: str, position: int, event: Event, summary: RunSummary | None) -> bool:
        database, found = self._database, terms.brought_by(event, summary)
        body, files = attachments.body_of(event)
        row = run_id, position, body
        try:
            if summary is None and found is None and not files:
                database.execute(_ADD_EVENT, row)
                return True
            # This may be part of a larger transaction, so the statement that can find the place taken comes first.
            with database.transaction():
                if spends_key(event):
                    database.execute("INSERT INTO keyed_ids VALUES (?)", (run_id,))
                if summary and position == 0:
                    database.execute(_ADD_RUN, rows.row_of(summary))
                database.execute(_ADD_EVENT, row)
                for digest, data in files.items():
                    database.execute(_ADD_ATTACHMENT, (run_id, digest, data))
                if summary and position:
                    database.execute(_UPDATE_RUN, (*rows.changes_of(summary), run_id))
                if found:
                    texts = " ".join(found.words), " ".join(found.labels)
                    database.execute(_MORE_TERMS if position else _ADD_TERMS, (run_id, *texts))
        except sqlite3.IntegrityError:
            return False
        return True

    def append_many(self, entries: Sequence[Entry]) -> list[bool]:
        with self._database.transaction():
            return super().append_many(entries)

    def read(self, run_id: str, position: int = 0) -> Sequence[Event]:
        read = self._reader.execute
        found = read(_READ_EVENTS, (run_id, position))
        return rows.events_of(
            run_id, position, found, lambda digest: read(_READ_ATTACHMENT, (run_id, digest))
        )

    def runs(self, wanted: RunFilter) -> list[RunSummary]:
        return [rows.summary_of(row) for row in self._reader.execute(*_SQL.listing(wanted))]

    def count(self, wanted: RunFilter) -> int:
        return int(self._reader.execute(*_SQL.counting(wanted))[0][0])

    def updated_at(self, run_ids: Collection[str]) -> dict[str, float]:
        query = "SELECT runs.id, updated_at FROM json_each(?) JOIN runs ON runs.id = value"
        return dict(self._reader.execute(query, (encode(list(run_ids)).decode(),)))

    def used(self, counter: str, seconds: float) -> Decimal:
        return shares.SQLiteShares(self._reader).used(counter, time.time() - seconds)

    def claim(self, name: str) -> Release | None:
        self._database.open()  # a store that is refused gets no lock file beside it
        return try_lock(self._lock_file, name)

    def is_claimed(self, name: str) -> bool:
        self._database.open()
        return is_locked(self._lock_file, name)

    def prune(self, app: str | None, updated_before: float) -> list[str]:
        due = f"{rows.PRUNABLE} AND updated_at < ?1 AND (?2 IS NULL OR app = ?2)"
        kept_threads = f"SELECT app, thread FROM runs WHERE thread IS NOT NULL AND NOT ({due})"
        old = f"{due} AND (thread IS NULL OR (app, thread) NOT IN ({kept_threads}))"
        with self._database.transaction():
            found = self._database.execute(f"SELECT id FROM runs WHERE {old}", (updated_before, app))
            for table in ("thread_marks", "thread_items"):
                threads = f"SELECT app, thread FROM runs WHERE thread IS NOT NULL AND {old}"
                self._database.execute(
                    f"DELETE FROM {table} WHERE (app, thread) IN ({threads})", (updated_before, app)
                )
            self._database.execute(f"DELETE FROM runs WHERE {old}", (updated_before, app))
            shares.SQLiteShares(self._database).forget_old(time.time())
        return [run_id for (run_id,) in found]

    def hold(self) -> AbstractContextManager[object]:
        return self._database.transaction()

    def close(self) -> None:
        self._notifier.close()
        self._reader.close()
        self._database.close()
