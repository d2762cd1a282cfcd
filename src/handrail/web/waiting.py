"""What needs a person, a page at a time."""

from dataclasses import dataclass
from typing import Any, ClassVar

from handrail import Proposal, Question, RunResult, StoreError, TaskStatus, Write
from handrail.journal.base import RunSummary
from handrail.protocol.report import wait_as_dict
from handrail.runtime.records import Records


@dataclass(frozen=True)
class Halt:
    """A run that has stopped until its code or settings are mended."""

    kind: ClassVar[str] = "halt"
    id: str
    error: str | None


Wait = Proposal | Question | Write | Halt


@dataclass(frozen=True)
class Item:
    run: RunSummary
    wait: Wait
    origin: Proposal | None = None
    """The proposal that a write belongs to, which says who wanted it and why."""


@dataclass(frozen=True)
class Inbox:
    items: list[Item]
    damaged: list[StoreError]
    older: str | None
    """The `before` of the next page, if there is one."""


def inbox(records: Records, before: str | None, limit: int) -> Inbox:
    damaged: list[StoreError] = []
    rows = records.inbox(limit=limit + 1, before=before, on_damage=damaged.append)
    items: list[Item] = []
    for summary, waits in rows[:limit]:
        if waits and not any(isinstance(wait, Write) for wait in waits):
            items += [Item(summary, wait) for wait in waits]
        else:  # a stuck write's proposal, and the reason for a halt, are only in the whole result
            items += items_of(summary, records.result(summary.run_id))
    has_more = rows and len(rows) + len(damaged) > limit
    return Inbox(items, damaged, rows[:limit][-1][0].run_id if has_more else None)


def items_of(summary: RunSummary, run: RunResult) -> list[Item]:
    if run.status is TaskStatus.WAITING and not run.waiting_for:
        return [Item(summary, Halt(run.run_id, run.error))]
    origins = {write.id: proposal for proposal in run.proposals for write in proposal.writes}
    return [Item(summary, wait, origins.get(wait.id)) for wait in run.waiting_for]


def undo_of(run: RunResult) -> Proposal:
    return next(proposal for proposal in reversed(run.proposals) if proposal.writes[0].undoes)


def as_dict(wait: Wait) -> dict[str, Any]:
    if isinstance(wait, Halt):
        return {"kind": wait.kind, "id": wait.id, "run_id": wait.id, "error": wait.error}
    return wait_as_dict(wait)
