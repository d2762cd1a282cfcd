"""`execute` called inside a turn: a tree of the same run, on the same journal and budget."""

from handrail.concurrency.pace import Pace
from handrail.protocol import events as e
from handrail.protocol.data import digest_of
from handrail.protocol.errors import InputError
from handrail.protocol.report import RunResult, result_of
from handrail.protocol.state import Phase, Run
from handrail.runtime.attempt import Attempt
from handrail.runtime.driver import Driver
from handrail.runtime.refusals import Refusal
from handrail.runtime.team import Team


async def execute_nested(
    outer: Attempt, team: Team, pace: Pace, start: e.RunStarted, own_budget: bool
) -> RunResult:
    log = outer.log
    if start.by not in (None, log.run.by) or (start.metadata and start.metadata != log.run.metadata):
        raise InputError(
            "execute() inside a turn is part of that run, so it cannot have another `by` or metadata."
        )
    with log.lock:
        # Named as a call is, so that a replayed turn finds the tree that it had begun.
        attempts = outer.check(log.run).attempts
        request = [outer.branch, attempts, start.app, start.task, start.task_type, start.changes]
        root, _ = outer.recall(f"n{digest_of(request)[:12]}")

    def decide(run: Run) -> e.NestedRunStarted | None:
        outer.check(run)
        return None if root in run.branches else e.NestedRunStarted(root, outer.branch, start, own_budget)

    await log.record(pace, decide)
    await Driver(log, team, pace, root, outer).drive()
    with log.lock:
        tree = log.run.branches[root].tree
        for branch in tree.stopped.values():
            if branch.phase is Phase.OUT_OF_BUDGET:
                outer.starved = Refusal(str(branch.error), True, branch.ledgers[0].budget)
        return result_of(log.run, tree)
