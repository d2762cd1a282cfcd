"""A run as its user sees it, read from the state and so from receipts, never from what a model says."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from handrail.protocol.budget import Budget, Usage
from handrail.protocol.context import HandoffContext
from handrail.protocol.data import as_data, copy_json, encode
from handrail.protocol.errors import InputError
from handrail.protocol.proposals import Proposal, Question, Write, snapshot
from handrail.protocol.results import AgentResult, BranchResult, TaskStatus
from handrail.protocol.state import Branch, Phase, Run, Tree

T = TypeVar("T")
_REPORTED = (
    *("run_id", "app", "status", "output", "error", "handoff_chain", "usage", "proposals", "writes"),
    *("by", "metadata", "version", "thread"),
)


@dataclass(kw_only=True)
class RunResult(AgentResult):
    run_id: str
    app: str = field(repr=False)
    handoff_chain: list[str]
    outputs: list[Any] = field(repr=False)
    """Each turn's, with branches in the order of their requests. A failed turn is here if it had one."""
    branches: list[BranchResult] = field(repr=False)
    """Those of the main branch's latest fan-out."""
    context: HandoffContext = field(repr=False)
    """The main branch's, with its whole history."""
    budget: Budget = field(repr=False)
    usage: Usage = field(repr=False)
    proposals: list[Proposal] = field(repr=False)
    """All of them, oldest first."""
    writes: list[Write] = field(repr=False)
    """Those that agents proposed, as last edited. The writes of an undo are in its proposal."""
    waiting_for: list[Proposal | Question | Write] = field(repr=False)
    out_of_budget: bool = field(repr=False)
    """Whether a branch has stopped at the run's budget, so that `resume(budget=...)` would go on with it."""
    by: str | None = field(default=None, repr=False)
    """Who started the run."""
    metadata: dict[str, Any] = field(default_factory=dict, repr=False)
    """The trusted metadata that it was started with."""
    version: int = field(default=0, repr=False, compare=False)
    """How many events it had. Pass it to a decision as `seen`, which is then refused if the run has moved on."""
    thread: str | None = field(default=None, repr=False)
    """The id of the thread whose message it is."""

    def output_as(self, kind: type[T]) -> T:
        from pydantic import TypeAdapter, ValidationError

        try:
            return TypeAdapter(kind).validate_json(encode(self.output), by_name=True)
        except ValidationError as error:
            raise InputError(
                f"The output of this {self.status} run does not fit: {problems(error)}"
            ) from error

    def to_dict(self) -> dict[str, Any]:
        data = {name: as_data(getattr(self, name), name) for name in _REPORTED}
        waiting_for = [wait_as_dict(wait) for wait in self.waiting_for]
        return data | {"waiting_for": waiting_for, "out_of_budget": self.out_of_budget}


def wait_as_dict(wait: Proposal | Question | Write) -> dict[str, Any]:
    return {"kind": wait.kind, "run_id": wait.run_id, **as_data(wait, wait.kind)}


def problems(error: Any) -> str:
    """A Pydantic validation error on one line, without the values, which may be long or secret."""
    found = [
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
        for problem in error.errors(include_url=False)[:10]
    ]
    return "; ".join(found)


def result_of(run: Run, tree: Tree) -> RunResult:
    return RunResult(**outline_of(run, tree), **{name: read(run, tree) for name, read in DETAILS.items()})


def outline_of(run: Run, tree: Tree) -> dict[str, Any]:
    """The fields of a result that cost the same however long the run is."""
    root = tree.root
    starved = next((branch for branch in tree.stopped.values() if branch.phase is Phase.OUT_OF_BUDGET), None)
    return {
        "status": tree.status,
        "output": copy_json(root.result.output if root.result else root.output),
        "error": _error(run, tree, starved),
        "run_id": run.id,
        "app": run.app,
        "budget": root.ledgers[-1].budget,
        "out_of_budget": starved is not None,
        "by": run.by,
        "metadata": copy_json(run.metadata),
        "version": run.length,
        "thread": run.thread.message.id if run.thread else None,
    }


def _outputs(run: Run, tree: Tree) -> list[Any]:
    turns = tree.root.turns()
    return [copy_json(t.output) for t in turns if t.status is not TaskStatus.FAILED or t.output is not None]


def _branches(run: Run, tree: Tree) -> list[BranchResult]:
    return [branch_result(child) for child in tree.root.children if child.team == tree.root.team]


def _usage(run: Run, tree: Tree) -> Usage:
    ledger = tree.root.ledgers[-1]
    calls = [call.usage() for call in run.calls if ledger in call.ledgers]
    return Usage.of(calls, ledger.turns, run.seconds - ledger.seconds_at_start)


def _proposals(run: Run, tree: Tree) -> list[Proposal]:
    return [snapshot(proposal) for proposal in run.proposals.values()] if tree is run.main else []


def _writes(run: Run, tree: Tree) -> list[Write]:
    if tree is not run.main:
        return []
    current = (proposal for proposal in run.proposals.values() if proposal.state != "superseded")
    return [snapshot(write) for proposal in current for write in proposal.writes if not write.undoes]


DETAILS: dict[str, Callable[[Run, Tree], Any]] = {
    "handoff_chain": lambda run, tree: tree.root.chain[:],
    "outputs": _outputs,
    "branches": _branches,
    "context": lambda run, tree: tree.root.memory.whole(tree.root.chain),
    "usage": _usage,
    "proposals": _proposals,
    "writes": _writes,
    "waiting_for": lambda run, tree: waits(run) if tree is run.main else [],
}
"""How to read each field of a result that grows with the run."""


def branch_result(branch: Branch) -> BranchResult:
    if result := branch.result:
        output = copy_json(result.output)
        return BranchResult(
            result.agent, result.status, output, result.error, branch.chain[:], result.skipped
        )
    if branch.phase is Phase.OUT_OF_BUDGET:
        return BranchResult(branch.agent, TaskStatus.FAILED, None, branch.error, branch.chain[:])
    status = TaskStatus.WAITING if branch.id in branch.tree.waiting else TaskStatus.IN_PROGRESS
    return BranchResult(branch.agent, status, None, branch.error, branch.chain[:])


def waits(run: Run) -> list[Proposal | Question | Write]:
    """What a person can act on now."""
    found: list[Proposal | Question | Write] = []
    for branch in run.main.waiting.values():
        wait = branch.waits_on
        if branch.phase is Phase.PERSON and wait:
            found.append(snapshot(wait))
        elif branch.phase is Phase.STUCK and isinstance(wait, Proposal):
            found.append(snapshot(wait.writes[branch.settled_writes]))
    return found + [snapshot(write) for write in _unknown_after_cancel(run)]


def _unknown_after_cancel(run: Run) -> list[Write]:
    return [write for write in run.unknown_writes() if run.owners[write.id].phase is Phase.DONE]


def _error(run: Run, tree: Tree, starved: Branch | None) -> str | None:
    root = tree.root
    found = [root.result.error] if root.result and root.result.error else []
    if starved:
        found.append(f"Out of budget: {starved.error}. Chain: {describe_chain(starved.chain)}.")
        if run.thread and run.thread.allowed() != run.thread.own_budget:
            found.append("The run was held to what earlier messages had left of its thread's budget.")
    for branch in tree.stopped.values():
        if branch.phase is Phase.STUCK and isinstance(branch.waits_on, Proposal):
            found.append(f"Writes of {branch.waits_on.id}: {branch.waits_on.report()}.")
        elif branch.phase is Phase.HALTED and branch.error:
            found.append(branch.error)
    if tree is run.main:
        found += [f"It is unknown whether write {w.id} happened." for w in _unknown_after_cancel(run)]
        if run.driverless and tree.active:
            found.append(run.why_driverless or "The run has work left, and nobody is doing it. Resume it.")
    return " ".join(dict.fromkeys(found)) or None


def describe_chain(chain: list[str]) -> str:
    shown = chain if len(chain) <= 40 else [*chain[:20], f"({len(chain) - 40} more)", *chain[-20:]]
    return " -> ".join(shown)
