"""Events and summaries as the rows of an SQL journal."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from handrail.journal.attachments import whole_body
from handrail.journal.base import RunFilter, RunSummary, ThreadKey
from handrail.journal.terms import Terms, wanted_by
from handrail.protocol.data import encode
from handrail.protocol.errors import StoreError, Unrecordable
from handrail.protocol.events import AnyEvent, Event
from handrail.protocol.history import Item
from handrail.protocol.status import TaskStatus
from handrail.protocol.threads import Mark

SUMMARY_COLUMNS = """id, app, task, status, needs_person, expires_at, started_at, updated_at,
    started_by, metadata, undone, thread"""
CHANGING_COLUMNS = "status", "needs_person", "expires_at", "updated_at", "undone"
UNFINISHED = "(needs_person OR status = 'in_progress')"
PRUNABLE = "status NOT IN ('in_progress', 'waiting') AND NOT needs_person"

_decode_item = msgspec.json.Decoder(Item).decode
_decode = msgspec.json.Decoder(AnyEvent).decode


def check_readable(event: Event) -> None:
    """Events are not checked as they are made, and one that cannot be read back would make its run unreadable."""
    try:
        _decode(encode(event))
    except (msgspec.MsgspecError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise Unrecordable(f"This cannot be recorded, because it could not be read back: {error}.") from error


def events_of(
    run_id: str,
    position: int,
    rows: Iterable[tuple[int, str | bytes]],
    find_attachment: Callable[[str], Sequence[Sequence[str]]],
) -> list[Event]:
    """`find_attachment` gives the rows, one or none, with the data that has a digest."""
    loaded: dict[str, str] = {}

    def load(digest: str) -> str:
        if digest not in loaded:
            if not (stored := find_attachment(digest)):
                raise StoreError(f"An attachment of run {run_id} is missing from the journal.")
            loaded[digest] = stored[0][0]
        return loaded[digest]

    events: list[Event] = []
    for expected, (found, body) in enumerate(rows, position):
        if found != expected:
            raise StoreError(f"Event {expected + 1} of run {run_id} is missing from the journal.")
        try:
            events.append(_decode(whole_body(body, load)))
        except (msgspec.DecodeError, TypeError, UnicodeDecodeError) as error:
            raise StoreError(f"Event {expected + 1} of run {run_id} cannot be read: {error}.") from error
    return events


def mark_of(thread: ThreadKey, body: str) -> Mark:
    try:
        return msgspec.json.decode(body, type=Mark)
    except (msgspec.DecodeError, TypeError) as error:
        raise StoreError(f"The record of thread {thread.id!r} cannot be read: {error}.") from error


def items_of(thread: ThreadKey, rows: Iterable[tuple[int, str]]) -> dict[int, Item]:
    try:
        return {number: _decode_item(body) for number, body in rows}
    except (msgspec.DecodeError, TypeError) as error:
        raise StoreError(f"The history of thread {thread.id!r} cannot be read: {error}.") from error


def summary_of(row: Sequence[Any]) -> RunSummary:
    run_id, app, task, status, needs_person, expires, started, updated, by, metadata, undone, thread = row
    try:
        status, metadata = TaskStatus(status), msgspec.json.decode(metadata, type=dict[str, Any])
    except (ValueError, TypeError, msgspec.DecodeError):
        # A damaged row must not stop a list. The run's events say how it really stands.
        status, metadata = TaskStatus.FAILED, {}
    state = status, bool(needs_person), expires
    return RunSummary(run_id, app, task, *state, started, updated, by, metadata, bool(undone), thread)


def row_of(summary: RunSummary) -> tuple[Any, ...]:
    """The values of `SUMMARY_COLUMNS`."""
    state = summary.status.value, summary.needs_person, summary.expires_at
    times = summary.started_at, summary.updated_at
    identity = summary.by, encode(summary.metadata).decode()
    return (
        summary.run_id,
        summary.app,
        summary.task,
        *state,
        *times,
        *identity,
        summary.undone,
        summary.thread,
    )


def changes_of(summary: RunSummary) -> tuple[Any, ...]:
    """The values of `CHANGING_COLUMNS`."""
    return summary.status.value, summary.needs_person, summary.expires_at, summary.updated_at, summary.undone


def limit_of(most: int | None) -> str:
    """The end of a query that is to give no more rows than this."""
    return "" if most is None else f" LIMIT {int(most)}"


@dataclass(frozen=True)
class Dialect:
    """How one database spells the queries on runs."""

    table: str
    mark: str
    """The driver's placeholder."""
    has_terms: str
    """A condition with one placeholder, which `terms_value` fills."""
    terms_value: Callable[[Terms], Any]

    def listing(self, wanted: RunFilter) -> tuple[str, list[Any]]:
        """The query for `Journal.runs`, and its parameters."""
        where, values = self._conditions(wanted)
        limit = limit_of(wanted.limit)
        # Few runs are overdue, and an order that no index gives makes the planner find them by their expiry.
        order = "number" if wanted.expires_before is None else "number + 0"
        return (
            f"SELECT {SUMMARY_COLUMNS} FROM {self.table} WHERE {where} ORDER BY {order} DESC{limit}",
            values,
        )

    def counting(self, wanted: RunFilter) -> tuple[str, list[Any]]:
        where, values = self._conditions(wanted)
        limit = limit_of(wanted.limit)
        return f"SELECT count(*) FROM (SELECT 1 FROM {self.table} WHERE {where}{limit}) AS found", values

    def _conditions(self, wanted: RunFilter) -> tuple[str, list[Any]]:
        mark, terms = self.mark, wanted_by(wanted)
        conditions = {
            f"id = {mark}": wanted.run_id,
            f"app = {mark}": wanted.app,
            f"thread = {mark}": wanted.thread,
            f"status = {mark}": wanted.status and wanted.status.value,
            f"expires_at <= {mark}": wanted.expires_before,
            f"number < (SELECT number FROM {self.table} WHERE id = {mark})": wanted.before,
            self.has_terms: terms and self.terms_value(terms),
        }
        given = {condition: value for condition, value in conditions.items() if value is not None}
        # Spelt out, so that the planner can see that the partial indexes apply.
        person = {None: "TRUE", True: "needs_person", False: "NOT needs_person"}[wanted.needs_person]
        unfinished = UNFINISHED if wanted.unfinished else "TRUE"
        return " AND ".join([person, unfinished, *given]), [*given.values()]
