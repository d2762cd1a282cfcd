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
    ],
    [
        # A task's sessions are the newest that were cut for its present hours and due date. So an edit needs
        # new ones, and an undo finds the old ones again.
        """CREATE TABLE sessions (
            id INTEGER PRIMARY KEY AUTOINCREMENT, task INTEGER NOT NULL REFERENCES tasks, hours REAL NOT NULL,
            due TEXT NOT NULL, days TEXT NOT NULL, plan INTEGER REFERENCES plans)""",
        # What the student wished of each approved plan, so that it can be changed later.
        "CREATE TABLE plans (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, brief TEXT NOT NULL)",
    ],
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

    def sessions(self) -> dict[int, dict[date, float]]:
        """The hours by day of each task that has sessions."""
        rows = self._database.execute(
            "SELECT task, days FROM sessions JOIN tasks ON tasks.id = task "
            "WHERE sessions.hours = tasks.hours AND sessions.due = tasks.due AND NOT removed ORDER BY sessions.id"
        )
        return {
            task_id: {date.fromisoformat(day): hours for day, hours in json.loads(days).items()}
            for task_id, days in rows
        }

    def set_sessions(self, task: Task, sessions: dict[date, float], plan: int | None = None) -> None:
        days = json.dumps({str(day): hours for day, hours in sessions.items()})
        self._database.execute(
            "INSERT INTO sessions (task, hours, due, days, plan) VALUES (?, ?, ?, ?, ?)",
            [task.id, task.hours, str(task.due), days, plan],
        )

    def plans(self) -> list[tuple[int, str]]:
        """The number and the brief of each approved plan, newest first."""
        return self._database.execute("SELECT id, brief FROM plans ORDER BY id DESC")

    def add_plan(self, key: str, brief: str, sessions: Iterable[tuple[Task, dict[date, float]]]) -> None:
        """Keep a plan and its sessions, unless this key already has."""
        with self._database.transaction():
            sql = "INSERT INTO plans (key, brief) VALUES (?, ?) ON CONFLICT (key) DO NOTHING RETURNING id"
            for (plan,) in self._database.execute(sql, [key, brief]):
                for task, days in sessions:
                    self.set_sessions(task, days, plan)

    def forget_plan(self, key: str) -> None:
        """The sessions and the plan that came before it hold again."""
        with self._database.transaction():
            self._database.execute(
                "DELETE FROM sessions WHERE plan IN (SELECT id FROM plans WHERE key = ?)", [key]
            )
            self._database.execute("DELETE FROM plans WHERE key = ?", [key])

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
