"""Why a budget has no room for more, and how much working time it has left."""

from typing import NamedTuple

from handrail.protocol import events as e
from handrail.protocol.budget import Budget, Ledger
from handrail.protocol.state import Branch
from handrail.runtime.run_log import RunLog


class Refusal(NamedTuple):
    """Why the budget has no room. A top-up helps only if the limit is the run's, not a nested team's own."""

    message: str
    by_run: bool
    run_budget: Budget

    def is_outdated(self, branch: Branch) -> bool:
        """Whether the run has been topped up since, so that the turn can simply be taken again."""
        return self.by_run and branch.ledgers[0].budget != self.run_budget

    def halted(self, branch: Branch) -> e.Halted:
        return e.Halted(branch.id, "budget" if self.by_run else "team_budget", self.message)


def refusal_by(message: str, ledger: Ledger, branch: Branch) -> Refusal:
    return Refusal(message, ledger is branch.ledgers[0], branch.ledgers[0].budget)


class TimeLimit(NamedTuple):
    """The seconds left, and what to say when they are gone."""

    left: float
    refusal: Refusal


def time_limit(log: RunLog, branch: Branch) -> TimeLimit | None:
    """The tightest limit on the branch's working time."""
    run, tightest = log.run, None
    for ledger in branch.ledgers:
        if ledger.budget.seconds is not None:
            left = ledger.budget.seconds + ledger.seconds_at_start - run.seconds - (log.now() - run.clock)
            if tightest is None or left < tightest.left:
                message = f"the limit of {ledger.budget.seconds:g} seconds of working time is reached"
                tightest = TimeLimit(left, refusal_by(message, ledger, branch))
    return tightest
