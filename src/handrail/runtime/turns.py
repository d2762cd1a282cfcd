"""The work that runs users' code: an agent's turn, and a coordinator's `aggregate`."""

from __future__ import annotations

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

from handrail.protocol import events as e
from handrail.protocol.data import copy_json, to_json
from handrail.protocol.interfaces import current_turn
from handrail.protocol.report import branch_result
from handrail.protocol.results import AgentResult, BranchResult, TaskStatus
from handrail.protocol.state import Branch, Run
from handrail.runtime import recovery
from handrail.runtime.agent import BaseAgent
from handrail.runtime.log import RunLog
from handrail.runtime.meter import Attempt, Refusal, time_limit
from handrail.runtime.steps import Ending
from handrail.runtime.team import Aggregate, Team
from handrail.system import failures
from handrail.system.pace import Job, Pace, call_plainly

logger = logging.getLogger("handrail")


class Work(ABC):
    """Something that the driver has started on a branch."""

    job: Job | None = None
    deadline: float | None = None

    @abstractmethod
    def start(self, pace: Pace, alone: bool) -> None: ...

    @abstractmethod
    def poll(self) -> bool:
        """Record the outcome if there is one, and say whether the work is over."""

    @abstractmethod
    def abandon(self) -> None: ...


class MeteredWork(Work):
    def __init__(self, attempt: Attempt, function: Callable[[], Any], timeout: float | None) -> None:
        self._attempt, self._function, self._timeout = attempt, function, timeout
        self._began = time.monotonic()
        run = attempt.log.run
        self._out_of_time: Refusal | None = None
        limit = time_limit(run, run.branches[attempt.branch])
        if limit and (timeout is None or limit[0] < timeout):
            timeout, self._out_of_time = limit
        if timeout is not None:
            self.deadline = attempt.deadline = self._began + timeout

    def start(self, pace: Pace, alone: bool) -> None:
        token = current_turn.set(self._attempt)
        try:
            if not (alone and self.deadline is None and pace.can_inline(self._function)):
                self.job = pace.start(self._function)
                return
            try:
                result, error = call_plainly(self._function), None
            except Exception as raised:
                result, error = None, raised
        finally:
            current_turn.reset(token)
        self._end(result, error)

    def poll(self) -> bool:
        job, attempt = self.job, self._attempt
        if job is None:
            return True
        if job.done() and not attempt.overran:
            error = job.exception()
            if error is not None and not isinstance(error, Exception):
                raise error
            self._end(job.result() if error is None else None, error)
        elif self.deadline is not None and time.monotonic() >= self.deadline:
            attempt.starved = self._out_of_time
            self._end(None, TimeoutError(f"{attempt.agent} timed out after {self._timeout or 0:g} s"))
        else:
            with attempt.log.lock:
                if attempt.current(attempt.log.run):
                    return False
        self.abandon()
        return True

    def abandon(self) -> None:
        self._attempt.revoked = self._attempt.revoked or "its run was cancelled or interrupted"
        if self.job and not self.job.done():
            self.job.interrupt()

    def _end(self, result: Any, error: BaseException | None) -> None:
        attempt, seconds = self._attempt, round(time.monotonic() - self._began, 6)
        timed_out = self.job is not None and not self.job.done()
        attempt.revoked = "its turn timed out" if timed_out else "its turn is over (a filter runs after it)"
        if error is not None and logger.isEnabledFor(logging.DEBUG):
            logger.debug("%s raised\n%s", attempt.agent, failures.trace(error))
        failed = error is not None or (isinstance(result, AgentResult) and result.status == TaskStatus.FAILED)

        def decide(run: Run) -> e.Event | None:
            branch = attempt.current(run)
            if branch is None:
                return None
            if failed and attempt.starved:
                # Not the agent's failure: its calls are kept, and the turn runs again after a top-up.
                return attempt.starved.halt(branch)
            if error is not None:
                return self._failed(run, branch, failures.describe(error), seconds)
            token = current_turn.set(attempt)  # or a handoff's filter could make calls outside the budget
            try:
                return self._returned(run, branch, result, seconds)
            except Exception as invalid:
                return self._failed(run, branch, failures.describe(invalid), seconds)
            finally:
                current_turn.reset(token)

        attempt.log.record(decide)

    @abstractmethod
    def _returned(self, run: Run, branch: Branch, result: Any, seconds: float) -> e.Event: ...

    @abstractmethod
    def _failed(self, run: Run, branch: Branch, error: str, seconds: float) -> e.Event: ...


class Turn(MeteredWork):
    def __init__(
        self,
        log: RunLog,
        branch: Branch,
        team: Team,
        agent: BaseAgent,
        handle: Callable[..., Any],
        outer: Attempt | None,
    ) -> None:
        self._team = team
        self._loan = branch.lend(team.history_limit)
        attempt = Attempt(log, branch, agent.name, agent.tools, outer)
        super().__init__(attempt, partial(handle, self._loan.context), agent.timeout or team.timeout)

    def _returned(self, run: Run, branch: Branch, result: Any, seconds: float) -> e.Event:
        if not isinstance(result, AgentResult):
            problem = f"{branch.agent} returned {type(result).__name__} instead of an AgentResult."
            return self._failed(run, branch, problem, seconds)
        if result.status == TaskStatus.FAILED:
            error = failures.clean(result.error or f"{branch.agent} failed and gave no reason.")
            return recovery.failed_turn(
                run, branch, self._team, error, seconds, to_json(result.output, "output")
            )
        return Ending(run, branch, self._team, self._loan, result).event(seconds)

    def _failed(self, run: Run, branch: Branch, error: str, seconds: float) -> e.Event:
        return recovery.failed_turn(run, branch, self._team, error, seconds)


class Aggregation(MeteredWork):
    """Gets the branches' results if the team ended in a fan-out, and otherwise those of its turns."""

    def __init__(
        self, log: RunLog, branch: Branch, team: Team, aggregate: Aggregate, outer: Attempt | None
    ) -> None:
        if branch.ended_in_fan_out:
            results = [branch_result(child) for child in branch.children]
        else:
            results = [
                BranchResult(turn.agent, turn.status, copy_json(turn.output), turn.error)
                for turn in branch.turns()
                if turn.status is not TaskStatus.FAILED
            ]
        super().__init__(
            Attempt(log, branch, "aggregate", (), outer), partial(aggregate, results), team.timeout
        )

    def _returned(self, run: Run, branch: Branch, result: Any, seconds: float) -> e.Event:
        assert branch.result
        if not isinstance(result, AgentResult):
            result = AgentResult(branch.result.status, result, branch.result.error)
        elif result.status not in (TaskStatus.COMPLETED, TaskStatus.FAILED):
            return self._failed(run, branch, f"it may not return the status {result.status}.", seconds)
        error = failures.clean(result.error) if result.error else None
        return e.Aggregated(branch.id, TaskStatus(result.status), to_json(result.output, "output"), error)

    def _failed(self, run: Run, branch: Branch, error: str, seconds: float) -> e.Event:
        assert branch.result
        return e.Aggregated(branch.id, TaskStatus.FAILED, branch.result.output, f"aggregate failed: {error}")
