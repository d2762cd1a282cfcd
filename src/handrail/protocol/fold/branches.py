"""How branches begin, take turns, end and join."""

from typing import Any

from handrail.protocol.context import Outcome
from handrail.protocol.proposals import Proposal
from handrail.protocol.state import Branch, Phase, Run
from handrail.protocol.status import BranchResult, TaskStatus


def add(run: Run, branch: Branch) -> Branch:
    run.branches[branch.id] = branch
    branch.tree.members.append(branch)
    return branch


def fork(run: Run, parent: Branch, agent: str) -> Branch:
    child = Branch(
        f"b{len(run.branches)}",
        parent.tree,
        agent,
        parent.memory.fork(),
        [*parent.chain, agent],
        parent.ledgers,
        parent,
        parent.team,
        parent.task_type,
        depth=parent.depth + 1,
    )
    parent.children.append(child)
    parent.unfinished_children += 1
    parent.trail.append(child)
    return add(run, child)


def begin_turn(branch: Branch) -> None:
    """Charge a turn as it becomes due, so that parallel branches cannot share the last one."""
    for ledger in branch.ledgers:
        if refusal := ledger.refuses_turn():
            if ledger is branch.ledgers[0]:
                branch.halted_in, branch.error = None, refusal
                branch.move(Phase.OUT_OF_BUDGET)
            else:
                fail_for_budget(branch, refusal)
            return
    for ledger in branch.ledgers:
        ledger.turns += 1
    branch.move(Phase.TURN)


def fail_for_budget(branch: Branch, refusal: str) -> None:
    branch.aggregates = False
    finish(branch, TaskStatus.FAILED, branch.output, f"Out of the team's own budget: {refusal}.")


def go_on(branch: Branch, agent: str, outcome: Outcome | None) -> None:
    if agent != branch.agent:
        branch.agent = agent
        branch.chain.append(agent)
    branch.outcome = outcome
    begin_turn(branch)


def finish(
    branch: Branch, status: TaskStatus, output: Any, error: str | None = None, skipped: bool = False
) -> None:
    """End the branch, and each one above it that this leaves with nothing more to do."""
    branch.result = BranchResult(branch.agent, status, output, error, branch.chain, skipped)
    ending: Branch | None = branch
    while ending:
        if ending.aggregates and (ending.ended_in_fan_out or _completed(ending)):
            ending.move(Phase.AGGREGATE)
            return
        ending.move(Phase.DONE)
        ending = _rejoin(ending)


def _completed(branch: Branch) -> bool:
    return branch.result is not None and branch.result.status is TaskStatus.COMPLETED


def _rejoin(child: Branch) -> Branch | None:
    """Bring a finished branch back to its parent, and return the parent if that has now ended too."""
    parent = child.parent
    if parent is None:
        return None
    parent.unfinished_children -= 1
    if parent.unfinished_children:
        return None
    results = [branch.result for branch in parent.children if branch.result]
    _inherit_last_proposal(parent)
    if child.team != parent.team:
        status, output, error = results[0].status, results[0].output, results[0].error
        if status is TaskStatus.FAILED:
            parent.move(Phase.RECOVER)
            return None
        parent.memory.keep_output(parent.agent, output)
    elif parent.then:
        go_on(parent, parent.then, Outcome(branches=results))
        return None
    else:
        status, output, error = _unified(results)
        parent.ended_in_fan_out = True
    parent.result = BranchResult(parent.agent, status, output, error, parent.chain)
    return parent


def _inherit_last_proposal(parent: Branch) -> None:
    endings = [child.last_proposal for child in parent.children if child.last_proposal]
    if TaskStatus.COMPLETED in endings:
        parent.last_proposal = TaskStatus.COMPLETED
    elif endings:
        parent.last_proposal = endings[0]


def _unified(results: list[BranchResult]) -> tuple[TaskStatus, Any, str | None]:
    output = [
        {"agent": result.agent, "status": result.status.value, "output": result.output, "error": result.error}
        for result in results
    ]
    counted = [result for result in results if not result.skipped] or results
    if failed := [result for result in counted if result.status is TaskStatus.FAILED]:
        causes = "; ".join(f"{result.agent}: {result.error}" for result in failed[:10])
        return TaskStatus.FAILED, output, f"{len(failed)} of {len(results)} branches failed. {causes}"
    statuses = [result.status for result in counted]
    return TaskStatus.COMPLETED if TaskStatus.COMPLETED in statuses else statuses[0], output, None


def stop_tree(branch: Branch, error: str | None) -> None:
    """Fail the branch and all those above it, and cancel the rest. No `then`, policy or aggregate follows."""
    branch.tree.was_stopped = True
    for other in branch.tree.members:
        cancel(other)
    failing: Branch | None = branch
    while failing:
        failing.result = BranchResult(failing.agent, TaskStatus.FAILED, None, error, failing.chain)
        failing = failing.parent


def cancel(branch: Branch) -> None:
    if branch.phase is Phase.DONE:
        return
    if isinstance(branch.waits_on, Proposal) and branch.waits_on.state == "pending":
        branch.waits_on.state = "cancelled"
    branch.result = BranchResult(branch.agent, TaskStatus.CANCELLED, branch.output, None, branch.chain)
    branch.move(Phase.DONE)
