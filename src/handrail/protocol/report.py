"""A run as its user sees it, read from the state and so from receipts, never from what a model says."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeVar

from handrail.protocol.budget import Budget, Usage
from handrail.protocol.context import HandoffContext
from handrail.protocol.data import copy_json, encode, to_json
from handrail.protocol.errors import InputError
from handrail.protocol.proposals import SETTLED, Proposal, Question, Write, snapshot
from handrail.protocol.results import AgentResult, BranchResult, TaskStatus
from handrail.protocol.state import Branch, Phase, Run, Tree

T = TypeVar("T")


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

    def output_as(self, kind: type[T]) -> T:
        from pydantic import TypeAdapter, ValidationError

        try:
            return TypeAdapter(kind).validate_json(encode(self.output), by_name=True)
        except ValidationError as error:
            raise InputError(
                f"The output of this {self.status} run does not fit: {problems(error)}"
            ) from error

    def to_dict(self) -> dict[str, Any]:
        names = "run_id", "app", "status", "output", "error", "handoff_chain", "usage", "proposals", "writes"
        data = {name: to_json(getattr(self, name), name) for name in names}
        waiting_for = [wait_as_dict(wait) for wait in self.waiting_for]
        return data | {"waiting_for": waiting_for, "out_of_budget": self.out_of_budget}


def wait_as_dict(wait: Proposal | Question | Write) -> dict[str, Any]:
    return {"kind": wait.kind, "run_id": wait.run_id, **to_json(wait, wait.kind)}


def problems(error: Any) -> str:
    """A Pydantic validation error on one line, without the values, which may be long or secret."""
    found = [
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
        for problem in error.errors(include_url=False)[:10]
    ]
    return "; ".join(found)


def result_of(run: Run, tree: Tree) -> RunResult:
    root = tree.root
    turns, ledger = root.turns(), root.ledgers[-1]
    calls = [call.usage() for call in run.calls if ledger in call.ledgers]
    proposals = [snapshot(proposal) for proposal in run.proposals.values()] if tree is run.main else []
    starved = next((branch for branch in tree.members if branch.phase is Phase.OUT_OF_BUDGET), None)
    current = (proposal for proposal in proposals if proposal.state != "superseded")
    return RunResult(
        tree.status,
        copy_json(root.result.output if root.result else root.output),
        _error(run, tree, starved),
        run_id=run.id,
        app=run.app,
        handoff_chain=root.chain[:],
        outputs=[
            copy_json(turn.output)
            for turn in turns
            if turn.status is not TaskStatus.FAILED or turn.output is not None
        ],
        branches=[branch_result(child) for child in root.children if child.team == root.team],
        context=root.memory.whole(root.chain),
        budget=ledger.budget,
        usage=Usage.of(calls, ledger.turns, run.seconds - ledger.seconds_at_start),
        proposals=proposals,
        writes=[write for proposal in current for write in proposal.writes if not write.undoes],
        waiting_for=waits(run) if tree is run.main else [],
        out_of_budget=starved is not None,
    )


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
            found += [snapshot(write) for write in wait.writes if write.state not in SETTLED][:1]
    return found + [snapshot(write) for write in _unknown_after_cancel(run)]


def _unknown_after_cancel(run: Run) -> list[Write]:
    return [write for write in run.unknown_writes() if run.owners[write.id].phase is Phase.DONE]


def _error(run: Run, tree: Tree, starved: Branch | None) -> str | None:
    root = tree.root
    found = [root.result.error] if root.result and root.result.error else []
    if starved:
        found.append(f"Out of budget: {starved.error}. Chain: {describe_chain(starved.chain)}.")
    for branch in tree.waiting.values():
        if branch.phase is Phase.STUCK and isinstance(branch.waits_on, Proposal):
            found.append(f"Writes of {branch.waits_on.id}: {branch.waits_on.report()}.")
        elif branch.phase is Phase.HALTED and branch.error:
            found.append(branch.error)
    if tree is run.main:
        found += [f"It is unknown whether write {w.id} happened." for w in _unknown_after_cancel(run)]
    return " ".join(dict.fromkeys(found)) or None


def describe_chain(chain: list[str]) -> str:
    shown = chain if len(chain) <= 40 else [*chain[:20], f"({len(chain) - 40} more)", *chain[-20:]]
    return " -> ".join(shown)
