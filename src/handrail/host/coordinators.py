"""What the fronts need to know of a coordinator, beyond what its users are promised."""

from handrail import Coordinator, Tool
from handrail.journal.base import Journal


def journal_of(desk: Coordinator) -> Journal:
    return desk._records.journal


def has_dispatcher(desk: Coordinator) -> bool:
    return desk._runner.dispatcher is not None


def tool_of(desk: Coordinator, write_id: str) -> Tool:
    return desk._tool_of(write_id)


def can_undo(desk: Coordinator, run_id: str) -> bool:
    return desk._can_undo(run_id)
