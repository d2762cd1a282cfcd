"""Events that take a run over, stop it, or set it going again."""

from handrail.protocol import events as e
from handrail.protocol.fold import branches, writes
from handrail.protocol.state import Phase, Run


def claimed(run: Run, event: e.Claimed) -> None:
    run.epoch += 1
    run.clock = event.at


def halted(run: Run, event: e.Halted) -> None:
    branch = run.branches[event.branch]
    if event.cause == "team_budget":
        branches.fail_for_budget(branch, event.error)
        return
    branch.halted_in, branch.error = branch.phase, event.error
    branch.move(Phase.OUT_OF_BUDGET if event.cause == "budget" else Phase.HALTED)


def resumed(run: Run, event: e.Resumed) -> None:
    if event.budget:
        run.main.root.ledgers[0].budget = event.budget
    for write_id in event.skip:
        run.writes[write_id].state = "declined"
    for branch in list(run.branches.values()):
        if branch.phase is Phase.STUCK:
            writes.carry_on(branch)
        elif branch.phase is Phase.HALTED or (branch.phase is Phase.OUT_OF_BUDGET and event.budget):
            branch.error = None
            if branch.halted_in is Phase.WRITE:
                writes.carry_on(branch)
            elif branch.halted_in:
                branch.move(branch.halted_in)
            else:
                branches.begin_turn(branch)


def cancelled(run: Run, event: e.Cancelled) -> None:
    for branch in run.branches.values():
        branches.cancel(branch)
