"""What the fronts need to know of a coordinator, beyond what its users are promised."""

from handrail import Coordinator, DecisionError, RunResult, Tool, ToolError
from handrail.journal.base import Journal, RunFilter
from handrail.runtime.decisions.on_proposals import plan_undo
from handrail.runtime.proposals import write_of


def journal_of(desk: Coordinator) -> Journal:
    return desk._records.journal


def has_dispatcher(desk: Coordinator) -> bool:
    return desk._runner.dispatcher is not None


def waiting_runs(desk: Coordinator, thread_id: str) -> list[RunResult]:
    """Those of the thread that need a person, oldest first."""
    rows = journal_of(desk).runs(RunFilter(desk.name, thread=thread_id, unfinished=True, needs_person=True))
    return [desk.result(row.run_id) for row in reversed(rows)]


def tool_of(desk: Coordinator, write_id: str) -> Tool:
    """Today's tool for a write, whose schema says how it can be edited."""
    return desk._records.read(write_id, lambda run: desk._team.tool_for(run, write_of(run, write_id)))


def can_undo(desk: Coordinator, run_id: str) -> bool:
    """Whether `undo` would propose anything."""
    try:
        desk._records.read(run_id, lambda run: plan_undo(run, desk._team))
    except (DecisionError, ToolError):
        return False
    return True
