"""A private, durable SQLite file with a format version and numbered migrations."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from handrail import forks
from handrail.files.paths import make_private_folder
from handrail.protocol.errors import StoreError

BUSY_SECONDS = 30

_creating = forks.Guard()


class Database:
    """Opened on first use, and safe to share between threads.

    `migrations[n]` holds the statements that take format `n` to `n + 1`. `application_id` tells this kind of
    file from any other SQLite file, and `noun` is what errors call it.
    """

    def __init__(
        self, path: Path, noun: str, application_id: int, migrations: Sequence[Sequence[str]]
    ) -> None:
        self.path = path.expanduser().absolute()
        self._noun = noun
        self._application_id = application_id
        self._migrations = migrations
        self._link = _Link(self.path)

    def __del__(self) -> None:
        self.close()

    def open(self) -> None:
        if self._link.connection is None:
            self.execute("SELECT 1")

    def close(self) -> None:
        self._link.close()

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run one statement, as a transaction of its own unless one is open, and return its rows."""
        with self._link.lock:
            try:
                connection = self._link.connection or self._connect()
                return connection.execute(sql, parameters).fetchall()
            except sqlite3.IntegrityError:
                raise
            except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
                raise self._explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the `execute` calls inside all happen, or none. Inside another, it is part of that one."""
        link = self._link
        with link.lock:
            if link.connection and link.connection.in_transaction:
                yield
                return
            self.execute("BEGIN IMMEDIATE")
            try:
                yield
                self.execute("COMMIT")
            except BaseException:
                if link.connection:
                    link.connection.rollback()
                raise

    def _connect(self) -> sqlite3.Connection:
        self._prepare_file()
        connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            version = self._version(connection)  # first, so that a file we refuse is left as it was
            _use_wal(connection)
            connection.execute("PRAGMA synchronous = FULL")
            # On macOS a plain sync leaves the data in the drive's cache. Other systems ignore this.
            connection.execute("PRAGMA fullfsync = ON")
            # A short log is soon written over, and that is cheaper to sync than a file that grows.
            connection.execute("PRAGMA wal_autocheckpoint = 128")
            connection.execute("PRAGMA foreign_keys = ON")
            if version < len(self._migrations):
                self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        self._link.keep(connection)
        return connection

    def _prepare_file(self) -> None:
        if _open_across_fork and self.path.resolve() in _open_across_fork:
            raise StoreError(
                f"Cannot use the {self._noun} {self.path}: this process was forked in the middle of a "
                "transaction on it. Fork at another moment, or start a new process."
            )
        if self.path.is_dir():
            raise StoreError(f"The {self._noun} {self.path} is a folder: name a file.")
        make_private_folder(self.path.parent)
        for place in (self.path, self.path.parent):
            if place.exists() and not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
                raise StoreError(f"Cannot use the {self._noun} {self.path}: {place} is read-only.")
        # Closing any handle on an open database would drop this process's locks on it, so only ever create.
        with _creating:
            if not self.path.exists():
                self.path.touch(mode=0o600)

    def _version(self, connection: sqlite3.Connection) -> int:
        version, application_id, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if application_id != self._application_id and (tables or application_id):
            raise StoreError(f"{self.path} is not a Handrail {self._noun}. It was left as it is.")
        if version > len(self._migrations):
            raise StoreError(
                f"The {self._noun} {self.path} is from a newer version of Handrail (format {version}; "
                f"this one reads up to {len(self._migrations)}). Upgrade Handrail to open it."
            )
        return int(version)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        connection.execute("BEGIN IMMEDIATE")
        # Read again under the lock, because another process may have just done it.
        for migration in self._migrations[self._version(connection) :]:
            for statement in migration:
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {self._application_id}")
        connection.execute(f"PRAGMA user_version = {len(self._migrations)}")
        connection.execute("COMMIT")

    def _explain(self, error: Exception) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        cause = error.strerror if isinstance(error, OSError) else error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return StoreError(
                f"The {self._noun} {self.path} is damaged ({cause}). Restore a backup, or move it away."
            )
        return StoreError(f"Cannot use the {self._noun} {self.path}: {cause}.")


class _Link:
    """A database's connection, which must not cross a fork.

    SQLite keeps a note of the file locks that its process holds. A child inherits the note without the locks,
    so another process could delete the log that the child is writing. A fork therefore waits for the
    statement or transaction in hand and closes the connection, and each process then opens its own.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.connection: sqlite3.Connection | None = None
        self.lock = forks.Guard(before_fork=self._close_if_idle)

    def keep(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        _open_links.add(self)

    def close(self) -> None:
        with self.lock:
            if connection := self.connection:
                self.connection = None
                connection.close()
                _open_links.discard(self)

    def _close_if_idle(self) -> None:
        if self.connection and not self.connection.in_transaction:
            self.close()


_open_links: set[_Link] = set()
"""Held strongly, so that a fork also finds the link of a database that is being collected."""
_open_across_fork: set[Path] = set()


def _abandon_parents_connections() -> None:
    """One is open in a child only if the fork came from inside a transaction, or could not wait for it."""
    while _open_links:
        link = _open_links.pop()
        forks.abandon(link.connection)
        link.connection = None
        _open_across_fork.add(link.path.resolve())


forks.in_child(_abandon_parents_connections)


def _use_wal(connection: sqlite3.Connection) -> None:
    # SQLite does not wait for this lock, and several processes may be creating the file at once.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
