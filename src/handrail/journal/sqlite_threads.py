"""The threads of a SQLite journal."""

import sqlite3
from collections.abc import Sequence

from handrail.files.database import Database
from handrail.journal import rows
from handrail.journal.base import ThreadKey
from handrail.protocol.data import encode
from handrail.protocol.history import Item
from handrail.protocol.threads import Mark

_OF_THREAD = "app = ? AND thread = ?"


class SQLiteThreads:
    """The methods of `Journal` that are about threads."""

    _database: Database
    _reader: Database

    def add_to_thread(self, thread: ThreadKey, position: int, mark: Mark, items: Sequence[Item]) -> bool:
        database, add = self._database, "INSERT INTO {} VALUES (?, ?, ?, ?)"
        try:
            with database.transaction():
                database.execute(add.format("thread_marks"), (*thread, position, encode(mark).decode()))
                for number, item in enumerate(items, mark.items - len(items)):
                    database.execute(add.format("thread_items"), (*thread, number, encode(item).decode()))
        except sqlite3.IntegrityError:
            return False
        return True

    def last_mark(self, thread: ThreadKey) -> tuple[int, Mark] | None:
        query = f"SELECT position, body FROM thread_marks WHERE {_OF_THREAD} ORDER BY position DESC LIMIT 1"
        found = self._reader.execute(query, thread)
        return (found[0][0], rows.mark_of(thread, found[0][1])) if found else None

    def thread_marks(self, thread: ThreadKey, newest: int | None = None) -> list[Mark]:
        query = (
            f"SELECT body FROM thread_marks WHERE {_OF_THREAD} ORDER BY position DESC{rows.limit_of(newest)}"
        )
        return [rows.mark_of(thread, body) for (body,) in reversed(self._reader.execute(query, thread))]

    def thread_items(self, thread: ThreadKey, numbers: Sequence[int]) -> dict[int, Item]:
        query = f"""SELECT number, body FROM thread_items
            WHERE {_OF_THREAD} AND number IN (SELECT value FROM json_each(?))"""
        return rows.items_of(thread, self._reader.execute(query, (*thread, encode(numbers).decode())))
