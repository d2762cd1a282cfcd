"""The one loop that moves a run forward. Sync, async, streaming and nested runs all come through it."""

import time
from functools import partial
from typing import Protocol

from handrail.concurrency.pace import Pace
from handrail.journal.base import Release
from handrail.protocol import events as e
from handrail.protocol.state import ACTIVE, Branch, Phase, Run
from handrail.runtime import gate, recovery
from handrail.runtime.agent import BaseAgent
from handrail.runtime.attempt import Attempt, time_limit
from handrail.runtime.relay import Relay
from handrail.runtime.run_log import POLL, Fenced, RunLog
from handrail.runtime.team import SetupError, Team
from handrail.runtime.turns import Aggregation, Turn
from handrail.runtime.writer import Writer


class Work(Protocol):
    """What the driver does on a branch: a turn, an aggregation, or sending a proposal's writes."""

    deadline: float | None

    def start(self, pace: Pace, alone: bool) -> bool:
        """Whether it is still under way. Work that has the driver `alone` may be done on the spot."""

    def poll(self) -> bool:
        """Record the outcome if there is one, and say whether the work is over."""

    def abandon(self) -> None: ...


class Driver:
    """Drives one tree of branches until each has ended or needs a person."""

    def __init__(self, log: RunLog, team: Team, pace: Pace, root: str, outer: Attempt | None = None) -> None:
        self._log, self._team, self._pace, self._root, self._outer = log, team, pace, root, outer
        self._running: dict[str, Work] = {}

    async def drive(self) -> None:
        log, running = self._log, self._running
        try:
            while True:
                with log.lock:
                    log.check_owner()
                    if self._outer:
                        self._outer.check(log.run)
                    active = log.run.branches[self._root].tree.active
                    if not active and not running:
                        return
                    alone = len(active) == 1 and not running
                    due, pause = self._due(active)
                moved_on = False
                for branch_id in due:
                    work = self._prepare(branch_id)
                    if alone and not self._pace.blocks and isinstance(work, Turn) and work.can_be_awaited():
                        work = Relay(work, partial(self._next_in_relay, branch_id))
                    if work and work.start(self._pace, alone):
                        running[branch_id] = work
                    else:
                        moved_on = True
                if not moved_on:
                    await self._wait(pause)
        finally:
            for work in running.values():
                work.abandon()

    def _due(self, active: dict[str, Branch]) -> tuple[list[str], float]:
        """The branches to start now, and the seconds until it is worth looking again."""
        due: list[str] = []
        pause, room = POLL, self._team.max_parallel - len(self._running)
        for branch_id in active:
            if len(due) == room:
                break
            if branch_id not in self._running:
                not_before = active[branch_id].not_before
                if not_before and (left := not_before - time.time()) > 0:
                    pause = min(pause, left)
                else:
                    due.append(branch_id)
        return due, pause

    async def _wait(self, seconds: float) -> None:
        for work in self._running.values():
            if work.deadline is not None:
                seconds = max(min(seconds, work.deadline - time.monotonic()), 0.0)
        await self._pace.pause(seconds)
        if not self._collect():
            self._log.refresh()
            self._collect()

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
            self._record_step(branch, step)
            return None

    def _next_in_relay(self, branch_id: str) -> Turn | None:
        with self._log.lock:
            branch = self._log.run.branches[branch_id]
            if self._outer:
                self._outer.check(self._log.run)
            if branch.phase is not Phase.TURN or branch.not_before > time.time():
                return None
            work = self._prepare(branch_id)
        return work if isinstance(work, Turn) and work.can_be_awaited() else None

    def _record_step(self, branch: Branch, event: e.Event) -> None:
        def standing(run: Run) -> object:
            return run.branches[branch.id].step, run.main.root.ledgers[0].budget

        seen = standing(self._log.run)
        self._log.record(lambda latest: event if standing(latest) == seen else None)

    def _next_step(self, run: Run, branch: Branch) -> Work | e.Event | None:
        phase = branch.phase
        if phase not in ACTIVE:
            return None
        if phase is Phase.WRITE:
            return Writer(self._log, branch, self._team)
        team = self._team.below(branch.team) if branch.team else self._team
        if phase is Phase.RECOVER:
            failed = branch.children[0].result
            assert failed
            return recovery.failed_turn(run, branch, team, failed.error or "", output=failed.output)
        limit = time_limit(run, branch)
        if limit and limit.left <= 0:
            return limit.refusal.halt(branch)
        if phase is Phase.AGGREGATE:
            if team.aggregate is None:
                raise SetupError("The coordinator no longer has an aggregate function.")
            return Aggregation(Attempt(self._log, branch, "aggregate", (), self._outer), branch, team, limit)
        member = team.member(branch.agent)
        if isinstance(member, BaseAgent):
            handle = member.handle if self._pace.blocks else getattr(member, "ahandle", member.handle)
            attempt = Attempt(self._log, branch, member.name, member.tools, self._outer)
            return Turn(attempt, branch, team, limit, handle, member.timeout)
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
