"""How far each target of notices has read each run that needs a person.

There is a cursor for each target and run, not one for the whole journal. A run's events are numbered without gaps,
so nothing can slip behind its cursor, whatever order transactions commit in. Appends know nothing of cursors, and
the search for unread runs goes through the index of those that need a person, so finished runs cost it nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from handrail.journal.base import Journal, RunFilter

ANY_APP = ""


@dataclass(frozen=True, slots=True)
class Cursor:
    run_id: str
    position: int | None = None
    """How many events have been read. The run is due when it has more."""
    due_at: float | None = None
    """When the run is due even if it has no new event."""
    marks: dict[str, float] = field(default_factory=dict)
    """What the reader has already dealt with, and when."""


class Cursors(ABC):
    @abstractmethod
    def due(self, target: str, app: str | None, now: float, limit: int) -> list[Cursor]:
        """The cursors of the runs that need a person and are due, oldest first. An unread run has an empty one."""

    @abstractmethod
    def save(self, target: str, cursors: Sequence[Cursor]) -> None:
        """Store them all in one step. A cursor is pruned with its run."""

    @abstractmethod
    def remember_inbox(self, app: str | None, url: str) -> None:
        """Note where an app's inbox is, so that notices from any process can link to it."""

    @abstractmethod
    def inboxes(self) -> dict[str, str]:
        """The address for each app. One that shows every app is under `ANY_APP`."""


class MemoryCursors(Cursors):
    """For a journal that has no place to keep them. They last as long as this object."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._saved: dict[str, dict[str, Cursor]] = {}
        self._inboxes: dict[str, str] = {}

    def due(self, target: str, app: str | None, now: float, limit: int) -> list[Cursor]:
        saved = self._saved.get(target, {})
        waiting = self._journal.runs(RunFilter(app, needs_person=True))[::-1]
        cursors = [saved.get(run.run_id) or Cursor(run.run_id) for run in waiting]
        self._saved[target] = {cursor.run_id: cursor for cursor in cursors if cursor.run_id in saved}
        return [one for one in cursors if one.run_id not in saved or self._is_due(one, now)][:limit]

    def _is_due(self, cursor: Cursor, now: float) -> bool:
        if cursor.due_at is not None and cursor.due_at <= now:
            return True
        return cursor.position is not None and bool(self._journal.read(cursor.run_id, cursor.position))

    def save(self, target: str, cursors: Sequence[Cursor]) -> None:
        self._saved.setdefault(target, {}).update({cursor.run_id: cursor for cursor in cursors})

    def remember_inbox(self, app: str | None, url: str) -> None:
        self._inboxes[app or ANY_APP] = url

    def inboxes(self) -> dict[str, str]:
        return dict(self._inboxes)


@dataclass(frozen=True)
class Statements:
    """How one database spells each method of `Cursors`."""

    due: str
    """Takes the app or NULL, the target, the time, the limit, and the target again."""
    save: str
    """Takes the target, and a JSON array of the cursors."""
    remember_inbox: str
    inboxes: str


SQLITE = Statements(
    due="""SELECT id, position, due_at, marks FROM (
            SELECT id, number FROM runs INDEXED BY runs_needing_person
            WHERE needs_person AND app = coalesce(?, app) AND NOT EXISTS (
                SELECT 1 FROM notice_cursors AS seen WHERE run_id = id AND target = ?
                AND (due_at IS NULL OR due_at > ?)
                AND NOT EXISTS (SELECT 1 FROM events WHERE place = (number << 32) + seen.position))
            ORDER BY number LIMIT ?)
        LEFT JOIN notice_cursors ON run_id = id AND target = ? ORDER BY number""",
    save="""REPLACE INTO notice_cursors SELECT runs.id, ?, json_extract(value, '$.position'),
            json_extract(value, '$.due_at'), json_extract(value, '$.marks')
        FROM json_each(?) CROSS JOIN runs ON runs.id = json_extract(value, '$.run_id')""",
    remember_inbox="REPLACE INTO inboxes VALUES (?, ?)",
    inboxes="SELECT app, url FROM inboxes",
)

# Each look-up is a subquery with a LIMIT, which the planner cannot turn into a join that scans a whole table.
POSTGRES = Statements(
    due="""SELECT id, position, due_at, marks FROM (
            SELECT id, number FROM handrail_runs WHERE needs_person AND app = coalesce(%s, app) AND (
                SELECT 1 FROM handrail_notice_cursors AS seen WHERE run_id = id AND target = %s
                AND (due_at IS NULL OR due_at > %s)
                AND (SELECT 1 FROM handrail_events WHERE run_id = id AND position = seen.position LIMIT 1) IS NULL
                LIMIT 1) IS NULL
            ORDER BY number + 0 LIMIT %s) AS due
        LEFT JOIN LATERAL (
            SELECT * FROM handrail_notice_cursors WHERE run_id = id AND target = %s LIMIT 1) AS seen ON TRUE
        ORDER BY number""",
    # The lock keeps a run from being pruned between the join and the insert. It holds up no append.
    save="""INSERT INTO handrail_notice_cursors SELECT id, %s, position, due_at, marks::text
        FROM json_to_recordset(%s::json) AS given (run_id text, position integer, due_at float8, marks json),
            LATERAL (SELECT id FROM handrail_runs WHERE id = given.run_id FOR KEY SHARE) AS run
        ON CONFLICT (run_id, target) DO UPDATE
        SET position = excluded.position, due_at = excluded.due_at, marks = excluded.marks""",
    remember_inbox="INSERT INTO handrail_inboxes VALUES (%s, %s) ON CONFLICT (app) DO UPDATE SET url = excluded.url",
    inboxes="SELECT app, url FROM handrail_inboxes",
)


class SqlCursors(Cursors):
    def __init__(self, execute: Callable[[str, Sequence[Any]], list[Any]], statements: Statements) -> None:
        self._execute, self._sql = execute, statements

    def due(self, target: str, app: str | None, now: float, limit: int) -> list[Cursor]:
        rows = self._execute(self._sql.due, (app, target, now, limit, target))
        return [
            Cursor(run_id, position, due_at, _marks_in(marks)) for run_id, position, due_at, marks in rows
        ]

    def save(self, target: str, cursors: Sequence[Cursor]) -> None:
        self._execute(self._sql.save, (target, msgspec.json.encode(cursors).decode()))

    def remember_inbox(self, app: str | None, url: str) -> None:
        self._execute(self._sql.remember_inbox, (app or ANY_APP, url))

    def inboxes(self) -> dict[str, str]:
        return dict(self._execute(self._sql.inboxes, ()))


def _marks_in(stored: str | None) -> dict[str, float]:
    try:
        return msgspec.json.decode(stored or "{}", type=dict[str, float])
    except msgspec.DecodeError:  # a damaged row costs a repeated notice, and stops no other
        return {}
