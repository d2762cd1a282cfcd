"""The one loop that moves a run forward. Sync, async, streaming and nested runs all come through it.

The driver keeps no plan of its own. It looks at the folded state, starts the work that each active branch's phase
calls for, and waits. Each piece of work ends by recording an event, which moves its branch, and the driver looks
again. It returns when no branch is active: each has ended, or needs a person.

What must always hold:

- One driver owns a run, as `ownership.py` sees to. Taking a run over is an event, so a driver that has lost it
  finds out at its next append, and stops.
- A branch has at most one piece of work under way. Work whose branch has moved on, as by a cancellation, is
  abandoned, and its result is dropped.
"""

import time
from typing import Protocol

from handrail.concurrency.pace import Pace
from handrail.protocol import events as e
from handrail.protocol.state import Branch, Phase, Run
from handrail.runtime import recovery, rulings
from handrail.runtime.agent import BaseAgent
from handrail.runtime.attempt import Attempt
from handrail.runtime.refusals import time_limit
from handrail.runtime.run_log import POLL, RunLog
from handrail.runtime.team import SetupError, Team
from handrail.runtime.turns import Aggregation, Turn
from handrail.runtime.writer import Writer


class Work(Protocol):
    """What the driver does on a branch: a turn, an aggregation, a decision by rule, or sending a proposal's writes."""

    deadline: float | None

    async def start(self, pace: Pace, alone: bool) -> bool:
        """Whether it is still under way. Work that has the driver `alone` may be done on the spot."""

    async def poll(self, pace: Pace) -> bool:
        """Record the outcome if there is one, and say whether the work is over."""

    def abandon(self) -> None: ...


class _Recording:
    """A step that runs none of the user's code, and so is only recorded."""

    deadline: float | None = None

    def __init__(self, log: RunLog, branch: Branch, event: e.Event) -> None:
        self._log, self._branch, self._event = log, branch.id, event
        self._seen = self._standing(log.run)

    def _standing(self, run: Run) -> object:
        return run.branches[self._branch].step, run.main.root.ledgers[0].budget

    async def start(self, pace: Pace, alone: bool) -> bool:
        await self._log.record(pace, lambda run: self._event if self._standing(run) == self._seen else None)
        return False

    async def poll(self, pace: Pace) -> bool:
        return True

    def abandon(self) -> None:
        pass


class Driver:
    """Drives one tree of branches until each has ended or needs a person."""

    def __init__(self, log: RunLog, team: Team, pace: Pace, root: str, outer: Attempt | None = None) -> None:
        self._log, self._team, self._pace, self._root, self._outer = log, team, pace, root, outer
        self._running: dict[str, Work] = {}
        self._pause = POLL
        """Seconds until it is worth looking again."""

    async def drive(self) -> None:
        try:
            while (found := await self._log.look(self._pace, self._find_work)) is not None:
                due, alone = found
                moved_on = False
                for branch_id, work in due.items():
                    if await work.start(self._pace, alone):
                        self._running[branch_id] = work
                    else:
                        moved_on = True
                if not moved_on:
                    await self._wait()
        finally:
            for work in self._running.values():
                work.abandon()

    def _find_work(self, run: Run) -> tuple[dict[str, Work], bool] | None:
        """The work to start now, and whether it is all that there is. `None` when the driving is over."""
        self._log.check_owner()
        if self._outer:
            self._outer.check(run)
        active = run.branches[self._root].tree.active
        if not active and not self._running:
            return None
        due: dict[str, Work] = {}
        self._pause, room = POLL, self._team.max_parallel - len(self._running)
        for branch in active.values():
            if len(due) == room:
                break
            if branch.id in self._running:
                continue
            if branch.not_before and (left := branch.not_before - self._log.now()) > 0:
                self._pause = min(self._pause, left)
            else:
                due[branch.id] = self._work_for(run, branch)
        return due, len(active) == 1 and not self._running

    async def _wait(self) -> None:
        seconds = self._pause
        for work in self._running.values():
            if work.deadline is not None:
                seconds = max(min(seconds, work.deadline - time.monotonic()), 0.0)
        await self._pace.pause(seconds)
        if not await self._collect():
            await self._log.refresh(self._pace)
            await self._collect()

    async def _collect(self) -> bool:
        """Whether any work has ended."""
        before = len(self._running)
        for branch_id, work in list(self._running.items()):
            if await work.poll(self._pace):
                del self._running[branch_id]
        return len(self._running) < before

    def _work_for(self, run: Run, branch: Branch) -> Work:
        try:
            step = self._next_step(run, branch)
        except SetupError as error:
            step = e.Halted(branch.id, "setup", f"{error} Mend that and resume, or cancel the run.")
        return _Recording(self._log, branch, step) if isinstance(step, e.Event) else step

    def _next_step(self, run: Run, branch: Branch) -> Work | e.Event:
        if branch.phase is Phase.RULES:
            return rulings.Ruling(self._log, branch, self._team)
        if branch.phase is Phase.WRITE:
            return Writer(self._log, branch, self._team)
        team = self._team.below(branch.team) if branch.team else self._team
        if branch.phase is Phase.RECOVER:
            failed = branch.children[0].result
            assert failed
            return recovery.failed_turn(run, branch, team, failed.error or "", output=failed.output)
        limit = time_limit(self._log, branch)
        if limit and limit.left <= 0:
            return limit.refusal.halted(branch)
        if branch.phase is Phase.AGGREGATE:
            if team.aggregate is None:
                raise SetupError("The coordinator no longer has an aggregate function.")
            return Aggregation(Attempt(self._log, branch, "aggregate", (), self._outer), branch, team, limit)
        member = team.member(branch.agent)
        if isinstance(member, BaseAgent):
            handle = member.handle if self._pace.blocks else getattr(member, "ahandle", member.handle)
            attempt = Attempt(self._log, branch, member.name, member.tools, self._outer)
            return Turn(attempt, branch, team, limit, handle, member.timeout, self._team)
        inner = member._team
        capable = [] if branch.task_type is None else inner.capable(branch.task_type)
        first = capable[0] if capable else inner.first()
        return e.TeamEntered(branch.id, first.name, inner.own_budget, inner.aggregate is not None)
