"""The journal in PostgreSQL, for any number of machines."""

import os
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import Any

from psycopg import IntegrityError

from handrail.journal import attachments, cursors, rows, terms
from handrail.journal.base import Journal, Release, RunFilter, RunSummary, spends_key
from handrail.journal.postgres import shares
from handrail.journal.postgres.leases import LEASE, Leases
from handrail.journal.postgres.server import server_at
from handrail.journal.postgres.threads import PostgresThreads
from handrail.protocol.events import Event

_PRUNE_BATCH = 1000

# Each run has an advisory lock. Appends share it, so they wait only for a `hold`, which takes it alone.
_RUN_LOCK = f"{int.from_bytes(b'HRrn')}, hashtext(%s)"
_HOLD_RUN = f"SELECT pg_advisory_lock({_RUN_LOCK})"
_ADD_EVENT = f"""INSERT INTO handrail_events (run_id, position, token, body)
    SELECT %s, %s, %s, %s FROM pg_advisory_xact_lock_shared({_RUN_LOCK})"""
_ADD_RUN = f"""WITH event AS ({_ADD_EVENT})
    INSERT INTO handrail_runs ({rows.SUMMARY_COLUMNS}, terms) VALUES ({", ".join(["%s"] * 13)})"""
_ADD_KEYED_RUN = _ADD_RUN.replace(
    "INSERT INTO handrail_runs",
    ", keyed AS (INSERT INTO handrail_keyed_ids VALUES (%s)) INSERT INTO handrail_runs",
)
_UPDATE_RUN = f"""WITH event AS ({_ADD_EVENT} RETURNING run_id)
    UPDATE handrail_runs SET {{}} WHERE id = (SELECT run_id FROM event)"""
_ADD_ATTACHMENTS = """INSERT INTO handrail_attachments
    SELECT %s, * FROM unnest(%s::text[], %s::text[]) ON CONFLICT DO NOTHING"""
_READ_ATTACHMENT = "SELECT data FROM handrail_attachments WHERE run_id = %s AND digest = %s"
_NEW_STATE = f"({', '.join(rows.CHANGING_COLUMNS)}) = (%s, %s, %s, %s, %s)"
# Past the limit on words, only labels are added.
_MORE_TERMS = f"""terms = terms || ARRAY(SELECT term FROM unnest(%s::text[]) AS term
    WHERE term <> ALL(terms) AND (cardinality(terms) < {2 * terms.MOST_WORDS} OR term LIKE ':%%'))"""
_PRUNE = f"""DELETE FROM handrail_runs WHERE number IN (
    SELECT number FROM handrail_runs WHERE {rows.PRUNABLE} AND updated_at < %s AND app = coalesce(%s, app)
    AND thread IS NULL ORDER BY number LIMIT {_PRUNE_BATCH} FOR UPDATE SKIP LOCKED) RETURNING id"""


def _as_array(found: terms.Terms) -> list[str]:
    """No word has a colon, so none can pass for a label."""
    return [*found.words, *(f":{label}" for label in found.labels)]


_SQL = rows.Dialect("handrail_runs", "%s", "terms @> %s::text[]", _as_array)


def _adding(position: int, event: Event, summary: RunSummary | None) -> tuple[str, list[Any]]:
    """The one statement that adds an event and updates its run, and the values that follow the event's own."""
    found = terms.brought_by(event, summary)
    if summary and position == 0:
        row = [*rows.row_of(summary), _as_array(found) if found else []]
        return (_ADD_KEYED_RUN, [summary.run_id, *row]) if spends_key(event) else (_ADD_RUN, row)
    changes, values = [], list[Any]()
    if summary:
        changes.append(_NEW_STATE)
        values += rows.changes_of(summary)
    if found:
        changes.append(_MORE_TERMS)
        values.append(_as_array(found))
    return _UPDATE_RUN.format(", ".join(changes)) if changes else _ADD_EVENT, values


def _with_attachments(statement: str) -> str:
    """Still one statement, so that an event and its attachments are stored together or not at all."""
    if statement.startswith("WITH "):
        return f"WITH files AS ({_ADD_ATTACHMENTS}), {statement.removeprefix('WITH ')}"
    return f"WITH files AS ({_ADD_ATTACHMENTS}) {statement}"


class PostgresJournal(PostgresThreads, Journal):
    def __init__(self, url: str, lease: float = LEASE) -> None:
        self.lease = lease
        self._server = server_at(url)
        self._leases = Leases(self._server, lease)
        self.cursors = cursors.SqlCursors(self._server.execute, cursors.POSTGRES)

    def append(self, run_id: str, position: int, event: Event, summary: RunSummary | None) -> bool:
        token = int.from_bytes(os.urandom(8), signed=True)
        body, files = attachments.body_of(event)
        statement, values = _adding(position, event, summary)
        values = [run_id, position, token, body, run_id, *values]
        if files:
            statement = _with_attachments(statement)
            values = [run_id, [*files], [*files.values()], *values]
        try:
            self._server.execute_together([(statement, values), *shares.changes_by(event)])
        except IntegrityError:
            # If the reply to a commit was lost, what took the place is our own first try.
            query = "SELECT 1 FROM handrail_events WHERE run_id = %s AND position = %s AND token = %s"
            return bool(self._server.execute(query, (run_id, position, token)))
        return True

    def read(self, run_id: str, position: int = 0) -> Sequence[Event]:
        self._server.execute_if_pinned(_HOLD_RUN, (run_id,))
        query = "SELECT position, body FROM handrail_events WHERE run_id = %s AND position >= %s ORDER BY 1"
        read = self._server.execute
        found = read(query, (run_id, position))
        return rows.events_of(
            run_id, position, found, lambda digest: read(_READ_ATTACHMENT, (run_id, digest))
        )

    def runs(self, wanted: RunFilter) -> list[RunSummary]:
        return [rows.summary_of(row) for row in self._server.execute(*_SQL.listing(wanted))]

    def count(self, wanted: RunFilter) -> int:
        return int(self._server.execute(*_SQL.counting(wanted))[0][0])

    def updated_at(self, run_ids: Collection[str]) -> dict[str, float]:
        query = "SELECT id, updated_at FROM handrail_runs WHERE id = ANY(%s)"
        return dict(self._server.execute(query, (list(run_ids),)))

    def used(self, counter: str, seconds: float) -> Decimal:
        return shares.used(self._server, counter, seconds)

    def claim(self, name: str) -> Release | None:
        return self._leases.take(name)

    def is_claimed(self, name: str) -> bool:
        return self._leases.is_held(name)

    def prune(self, app: str | None, updated_before: float) -> list[str]:
        pruned = self._prune_threads(app, updated_before)
        while deleted := self._server.execute(_PRUNE, (updated_before, app)):
            pruned += (run_id for (run_id,) in deleted)
        self._leases.forget_lapsed()
        self._server.execute(shares.FORGET_OLD)
        return pruned

    def hold(self) -> AbstractContextManager[object]:
        """Only the runs that are read meanwhile are held, so that the rest of a cluster goes on."""
        return self._server.pinned()

    def close(self) -> None:
        self._server.close()
