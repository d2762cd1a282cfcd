"""Events that take a run over, stop it, or set it going again."""

from handrail.protocol import events as e
from handrail.protocol.budget import Budget
from handrail.protocol.fold import branches, writes
from handrail.protocol.state import Branch, Phase, Run


def claimed(run: Run, event: e.Claimed) -> None:
    run.epoch += 1
    run.driverless, run.why_driverless = False, ""
    run.ruled.update(event.ruled)
    run.clock = event.at - run.clock_steps
    # The new driver's clock may be far behind the last one's.
    for branch in run.main.active.values():
        branch.not_before = min(branch.not_before, run.clock + branch.retry_delay)


def abandoned(run: Run, event: e.Abandoned) -> None:
    run.driverless, run.why_driverless = True, event.reason


def halted(run: Run, event: e.Halted) -> None:
    branch = run.branches[event.branch]
    if event.cause == "team_budget":
        branches.fail_for_budget(branch, event.error)
        return
    run.last_stop = run.length + 1
    branch.halted_in, branch.error = branch.phase, event.error
    branch.move(Phase.OUT_OF_BUDGET if event.cause == "budget" else Phase.HALTED)


def resumed(run: Run, event: e.Resumed) -> None:
    if event.budget:
        _set_budget(run, event.budget)
    for write_id in event.skip:
        writes.decline(run, run.writes[write_id])
    named = {run.owners[write_id].id for write_id in (*event.skip, *(event.retry or ()))}
    # A budget also frees the trees that `execute` began inside a turn, which can stop for nothing else.
    candidates = run.branches if event.budget else run.main.stopped
    for branch in list(candidates.values()):
        if _is_resumed(branch, event, named):
            _set_going(branch)


def _set_budget(run: Run, budget: Budget) -> None:
    if run.thread:
        run.thread.own_budget = budget
        if run.thread.has_floor:  # otherwise the thread's budget is applied as it takes the floor
            budget = run.thread.allowed()
    run.main.root.ledgers[0].budget = budget


def _is_resumed(branch: Branch, event: e.Resumed, named: set[str]) -> bool:
    if branch.phase is Phase.OUT_OF_BUDGET:
        return event.budget is not None
    if event.retry is None:
        return branch.phase in (Phase.STUCK, Phase.HALTED)
    # The person has said just what they mean, so nothing else moves.
    if branch.phase is Phase.STUCK:
        return branch.id in named
    return branch.phase is Phase.HALTED and not named and event.budget is None


def _set_going(branch: Branch) -> None:
    branch.error = None
    if branch.phase is Phase.STUCK or branch.halted_in is Phase.WRITE:
        writes.carry_on(branch)
    elif branch.halted_in:
        branch.move(branch.halted_in)
    else:
        branches.begin_turn(branch)


def cancelled(run: Run, event: e.Cancelled) -> None:
    for branch in run.branches.values():
        branches.cancel(branch)
