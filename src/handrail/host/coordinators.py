"""What the fronts need to know of a coordinator, beyond what its users are promised."""

from handrail import Coordinator, RunResult, Tool
from handrail.journal.base import Journal, RunFilter


def journal_of(desk: Coordinator) -> Journal:
    return desk._records.journal


def has_dispatcher(desk: Coordinator) -> bool:
    return desk._runner.dispatcher is not None


def waiting_runs(desk: Coordinator, thread_id: str) -> list[RunResult]:
    """Those of the thread that need a person, oldest first."""
    rows = journal_of(desk).runs(RunFilter(desk.name, thread=thread_id, unfinished=True, needs_person=True))
    return [desk.result(row.run_id) for row in reversed(rows)]


def tool_of(desk: Coordinator, write_id: str) -> Tool:
    return desk._tool_of(write_id)


def can_undo(desk: Coordinator, run_id: str) -> bool:
    return desk._can_undo(run_id)
