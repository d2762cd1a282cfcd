"""The student's task list and time log, in a private SQLite file."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from handrail import NotFound
from handrail.files.database import Database
from handrail.files.paths import home

LOCAL = "local"
MAX_TITLE = 200
MAX_TASK_HOURS = 100
_APPLICATION_ID = 0x48525453
_MIGRATIONS = [
    [
        # AUTOINCREMENT, so that an id in an old receipt or audit never comes to mean another row.
        """CREATE TABLE tasks (
            id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL, hours REAL NOT NULL, due TEXT NOT NULL,
            topic TEXT NOT NULL, added TEXT NOT NULL, done TEXT, destination TEXT NOT NULL, receipt TEXT NOT NULL,
            key TEXT UNIQUE, removed INTEGER NOT NULL DEFAULT 0)""",
        """CREATE TABLE log (
            id INTEGER PRIMARY KEY AUTOINCREMENT, day TEXT NOT NULL, hours REAL NOT NULL, activity TEXT NOT NULL,
            task INTEGER REFERENCES tasks, source TEXT NOT NULL, fingerprint TEXT UNIQUE)""",
        "CREATE TABLE writes (key TEXT PRIMARY KEY, receipt TEXT NOT NULL)",
    ]
]
_TASK_COLUMNS = "id, title, hours, due, topic, added, done, destination, receipt"


@dataclass(frozen=True)
class Task:
    """`destination` is the address of where it was written, and `receipt` is what that place gave back."""

    id: int
    title: str
    hours: float
    due: date
    topic: str
    added: date
    done: date | None = None
    destination: str = LOCAL
    receipt: Any = None


@dataclass(frozen=True)
class Entry:
    """Time spent on one day. `source` is the file and line of an imported entry."""

    day: date
    hours: float
    activity: str
    task: int | None = None
    source: str = ""
    id: int = 0


class TaskList:
    """By default, the one in Handrail's home. It also holds a copy of each task that was written elsewhere."""

    def __init__(self, path: Path | None = None) -> None:
        self._database = Database(path or home() / "tasks.db", "task list", _APPLICATION_ID, _MIGRATIONS)
        self.path = self._database.path

    def tasks(self) -> list[Task]:
        """Soonest due first."""
        sql = f"SELECT {_TASK_COLUMNS} FROM tasks WHERE NOT removed ORDER BY due, id"
        return [_task(row) for row in self._database.execute(sql)]

    def task(self, task_id: int) -> Task:
        sql = f"SELECT {_TASK_COLUMNS} FROM tasks WHERE NOT removed AND id = ?"
        if not (rows := self._database.execute(sql, [task_id]) if 0 < task_id < 2**63 else []):
            raise NotFound(f"There is no task {task_id}. `handrail tasks` lists them.")
        return _task(rows[0])

    def add(
        self,
        title: str,
        hours: float,
        due: date,
        topic: str = "",
        *,
        key: str | None = None,
        destination: str = LOCAL,
        receipt: Any = None,
        added: date | None = None,
    ) -> int:
        """The new task's id. A `key` that was used before adds nothing, and gives the same id again."""
        values = title, hours, str(due), topic, str(added or date.today()), destination, json.dumps(receipt)
        ((task_id,),) = self._database.execute(
            "INSERT INTO tasks (title, hours, due, topic, added, destination, receipt, key) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET key = key RETURNING id",
            [*values, key],
        )
        return int(task_id)

    def edit(
        self, task_id: int, *, title: str | None = None, hours: float | None = None, due: date | None = None
    ) -> Task:
        self._database.execute(
            "UPDATE tasks SET title = coalesce(?, title), hours = coalesce(?, hours), due = coalesce(?, due) "
            "WHERE id = ?",
            [title, hours, due and str(due), self.task(task_id).id],
        )
        return self.task(task_id)

    def mark_done(self, task_id: int, day: date | None) -> None:
        """`None` opens the task again."""
        self._database.execute(
            "UPDATE tasks SET done = ? WHERE id = ?", [day and str(day), self.task(task_id).id]
        )

    def remove(self, task_id: int) -> None:
        """Its logged time stays, and `restore` brings it back. Removing it twice does no harm."""
        self._database.execute("UPDATE tasks SET removed = 1 WHERE id = ?", [task_id])

    def restore(self, task_id: int) -> None:
        self._database.execute("UPDATE tasks SET removed = 0 WHERE id = ?", [task_id])

    def once(self, key: str, change: Callable[[], Any]) -> Any:
        """Make the change unless this key already has, and give what it returned the first time."""
        with self._database.transaction():
            if rows := self._database.execute("SELECT receipt FROM writes WHERE key = ?", [key]):
                return json.loads(rows[0][0])
            receipt = change()
            self._database.execute("INSERT INTO writes VALUES (?, ?)", [key, json.dumps(receipt)])
            return receipt

    def result_of(self, key: str) -> Any:
        """What `once` gave for this key, or `None` if the key is new."""
        rows = self._database.execute("SELECT receipt FROM writes WHERE key = ?", [key])
        return json.loads(rows[0][0]) if rows else None

    def entries(self) -> list[Entry]:
        """The time log, oldest day first."""
        rows = self._database.execute(
            "SELECT day, hours, activity, task, source, id FROM log ORDER BY day, id"
        )
        return [Entry(date.fromisoformat(day), *rest) for day, *rest in rows]

    def entry(self, entry_id: int) -> Entry:
        if found := next((entry for entry in self.entries() if entry.id == entry_id), None):
            return found
        raise NotFound(f"There is no log entry L{entry_id}. `handrail tasks log` lists them.")

    def log(self, entry: Entry, fingerprint: str | None = None) -> int | None:
        """The new entry's id, or `None` if one with this fingerprint is already there."""
        rows = self._database.execute(
            "INSERT INTO log (day, hours, activity, task, source, fingerprint) SELECT ?, ?, ?, ?, ?, ?6 "
            "WHERE NOT EXISTS (SELECT 1 FROM log WHERE fingerprint = ?6) RETURNING id",
            [str(entry.day), entry.hours, entry.activity, entry.task, entry.source, fingerprint],
        )
        return int(rows[0][0]) if rows else None

    def log_all(self, entries: Iterable[tuple[Entry, str]]) -> int:
        """Log all of these, each with its fingerprint, or none. Gives how many were new."""
        with self._database.transaction():
            return sum(self.log(entry, fingerprint) is not None for entry, fingerprint in entries)

    def replace_entry(self, entry: Entry) -> None:
        self._database.execute(
            "UPDATE log SET day = ?, hours = ?, activity = ?, task = ? WHERE id = ?",
            [str(entry.day), entry.hours, entry.activity, entry.task, entry.id],
        )

    def remove_entry(self, entry_id: int) -> None:
        self._database.execute("DELETE FROM log WHERE id = ?", [entry_id])


def _task(row: Sequence[Any]) -> Task:
    task_id, title, hours, due, topic, added, done, destination, receipt = row
    due, added, done = (day and date.fromisoformat(day) for day in (due, added, done))
    return Task(task_id, title, hours, due, topic, added, done, destination, json.loads(receipt))
