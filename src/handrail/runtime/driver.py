"""The one loop that moves a run forward. Sync, async, streaming and nested runs all come through it."""

import time

from handrail.journal.base import Release
from handrail.protocol import events as e
from handrail.protocol.state import Branch, Phase, Run
from handrail.runtime import gate, recovery
from handrail.runtime.agent import BaseAgent
from handrail.runtime.log import POLL, Fenced, RunLog
from handrail.runtime.meter import Attempt, time_limit
from handrail.runtime.team import SetupError, Team
from handrail.runtime.turns import Aggregation, Turn, Work
from handrail.runtime.writer import Writer
from handrail.system.pace import Pace


class Driver:
    """Drives one tree of branches until each has ended or needs a person."""

    def __init__(self, log: RunLog, team: Team, pace: Pace, root: str, outer: Attempt | None = None) -> None:
        self._log, self._team, self._pace, self._root, self._outer = log, team, pace, root, outer
        self._running: dict[str, Work] = {}

    async def drive(self) -> None:
        try:
            while True:
                with self._log.lock:
                    self._log.check_owner()
                    if self._outer:
                        self._outer.check(self._log.run)
                    active = self._log.run.branches[self._root].tree.active
                    if not active and not self._running:
                        return
                    alone = len(active) == 1 and not self._running
                    due, pause = self._due(active)
                for branch_id in due:
                    if work := self._prepare(branch_id):
                        self._running[branch_id] = work
                        work.start(self._pace, alone)
                if not self._collect() and not due:
                    await self._pace.pause(pause)
                    if not self._collect():
                        self._log.refresh()
        finally:
            for work in self._running.values():
                work.abandon()

    def _due(self, active: dict[str, Branch]) -> tuple[list[str], float]:
        """The branches to start now, and how long to wait if there are none."""
        due: list[str] = []
        now, pause = time.time(), POLL
        for branch in active.values():
            if work := self._running.get(branch.id):
                pause = pause if work.deadline is None else min(pause, work.deadline - time.monotonic())
            elif branch.not_before > now:
                pause = min(pause, branch.not_before - now)
            elif len(self._running) + len(due) < self._team.max_parallel:
                due.append(branch.id)
            else:
                break
        return due, max(pause, 0.0)

    def _collect(self) -> bool:
        over = [branch_id for branch_id, work in self._running.items() if work.poll()]
        for branch_id in over:
            del self._running[branch_id]
        return bool(over)

    def _prepare(self, branch_id: str) -> Work | None:
        """The work that the branch is ready for. A step that runs none of the user's code is just recorded."""
        with self._log.lock:
            run = self._log.run
            branch = run.branches[branch_id]
            try:
                step = self._next_step(run, branch)
            except SetupError as error:
                step = e.Halted(branch_id, "setup", f"{error} Mend that and resume, or cancel the run.")
            if not isinstance(step, e.Event):
                return step
            event, seen = step, branch.step
            self._log.record(lambda latest: event if latest.branches[branch_id].step == seen else None)
            return None

    def _next_step(self, run: Run, branch: Branch) -> Work | e.Event | None:
        if branch.id not in branch.tree.active:
            return None
        if branch.phase is Phase.WRITE:
            return Writer(self._log, branch, self._team)
        team = self._team.below(branch.team)
        if branch.phase is Phase.RECOVER:
            failed = branch.children[0].result
            assert failed
            return recovery.failed_turn(run, branch, team, failed.error or "", output=failed.output)
        if (limit := time_limit(run, branch)) and limit[0] <= 0:
            return limit[1].halt(branch)
        if branch.phase is Phase.AGGREGATE:
            if team.aggregate is None:
                raise SetupError("The coordinator no longer has an aggregate function.")
            return Aggregation(self._log, branch, team, team.aggregate, self._outer)
        member = team.member(branch.agent)
        if isinstance(member, BaseAgent):
            handle = member.handle if self._pace.blocks else getattr(member, "ahandle", member.handle)
            return Turn(self._log, branch, team, member, handle, self._outer)
        inner = member._team
        capable = [] if branch.task_type is None else inner.capable(branch.task_type)
        first = capable[0] if capable else inner.first()
        return e.TeamEntered(branch.id, first.name, inner.own_budget, inner.aggregate is not None)


async def own_and_drive(log: RunLog, team: Team, pace: Pace, release: Release | None = None) -> bool:
    """Drive the run until it has no work. `False` if another process is driving it.

    `release` is the claim on a run that this process has just started.
    """
    while True:
        fresh = release is not None
        if not fresh:
            gate.expire(log)
            if not log.run.main.active:
                return True
        release = release or log.journal.claim(log.run.id)
        if release is None:
            return False
        try:
            with log.lock:
                log.epoch = None
                if fresh or log.record(lambda run: e.Claimed() if run.main.active else None):
                    log.epoch = log.run.epoch
            await Driver(log, team, pace, log.run.main.root.id).drive()
        except Fenced:
            return False
        finally:
            release()
            release = None
        # Looked at only after letting go: whoever decided meanwhile found the run owned, and left it to us.
        if log.epoch not in (log.refresh().epoch, None):
            return not log.run.main.active
