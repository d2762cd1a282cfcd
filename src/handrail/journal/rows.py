"""Events and summaries as the rows of an SQL journal."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from handrail.journal.base import RunFilter, RunSummary
from handrail.protocol.errors import StoreError
from handrail.protocol.events import AnyEvent, Event
from handrail.protocol.results import TaskStatus

SUMMARY_COLUMNS = "id, app, task, status, needs_person, expires_at, started_at, updated_at"
PRUNABLE = "status NOT IN ('in_progress', 'waiting') AND NOT needs_person"

_decode = msgspec.json.Decoder(AnyEvent).decode


def events_of(run_id: str, position: int, rows: Iterable[tuple[int, str | bytes]]) -> list[Event]:
    events: list[Event] = []
    for expected, (found, body) in enumerate(rows, position):
        if found != expected:
            raise StoreError(f"Event {expected + 1} of run {run_id} is missing from the journal.")
        try:
            events.append(_decode(body))
        except (msgspec.DecodeError, TypeError, UnicodeDecodeError) as error:
            raise StoreError(f"Event {expected + 1} of run {run_id} cannot be read: {error}.") from error
    return events


def summary_of(row: Sequence[Any]) -> RunSummary:
    run_id, app, task, status, needs_person, *times = row
    try:
        return RunSummary(run_id, app, task, TaskStatus(status), bool(needs_person), *times)
    except ValueError as error:
        raise StoreError(f"The status of run {run_id} cannot be read: {error}.") from error


def row_of(summary: RunSummary) -> tuple[Any, ...]:
    times = summary.expires_at, summary.started_at, summary.updated_at
    return summary.run_id, summary.app, summary.task, summary.status.value, summary.needs_person, *times


def listing(wanted: RunFilter, mark: str, table: str = "runs") -> tuple[str, list[Any]]:
    """The query for `Journal.runs` and its parameters. `mark` is the driver's placeholder."""
    conditions = {
        f"id = {mark}": wanted.run_id,
        f"app = {mark}": wanted.app,
        f"status = {mark}": wanted.status and wanted.status.value,
        f"expires_at <= {mark}": wanted.expires_before,
        f"number < (SELECT number FROM {table} WHERE id = {mark})": wanted.before,
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    # Spelt out, so that the planner can see that the partial index applies.
    person = {None: "TRUE", True: "needs_person", False: "NOT needs_person"}[wanted.needs_person]
    limit = "" if wanted.limit is None else f" LIMIT {int(wanted.limit)}"
    where = " AND ".join([person, *given])
    # Few runs are overdue, and an order that no index gives makes the planner find them by their expiry.
    order = "number" if wanted.expires_before is None else "number + 0"
    query = f"SELECT {SUMMARY_COLUMNS} FROM {table} WHERE {where} ORDER BY {order} DESC{limit}"
    return query, [*given.values()]
