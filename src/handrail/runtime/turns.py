"""The work that runs users' code: an agent's turn, and a coordinator's `aggregate`."""

from __future__ import annotations

import logging
import time
from abc import ABC, abstractmethod
from asyncio import CancelledError
from collections.abc import Callable
from functools import partial
from typing import Any

from handrail.concurrency.jobs import Job
from handrail.concurrency.pace import Blocking, Cooperative, Pace, call_plainly, finish, is_async
from handrail.protocol import events as e
from handrail.protocol.data import copy_json, to_json
from handrail.protocol.edits import Edit
from handrail.protocol.errors import RunStopped, Unrecordable
from handrail.protocol.interfaces import current_turn
from handrail.protocol.report import branch_result
from handrail.protocol.results import AgentResult, BranchResult, Proposing, TaskStatus, WriteRequest
from handrail.protocol.speech import is_answering
from handrail.protocol.state import Branch, Run
from handrail.runtime import recovery
from handrail.runtime.attempt import Attempt
from handrail.runtime.refusals import Refusal, TimeLimit
from handrail.runtime.team import Team
from handrail.runtime.turn_result import Ending
from handrail.text import failures

logger = logging.getLogger("handrail")
_FAILURES = (Exception, CancelledError)
"""What fails a turn. Anything else, such as Ctrl-C or `sys.exit`, ends the process as a crash would."""


class MeteredWork(ABC):
    """Runs a function under an attempt, and records how it ended."""

    def __init__(
        self, attempt: Attempt, function: Callable[[], Any], timeout: float | None, limit: TimeLimit | None
    ) -> None:
        self._attempt, self._function, self._timeout = attempt, function, timeout
        self._began = time.monotonic()
        self._job: Job | None = None
        self._out_of_time: Refusal | None = None
        if limit and (timeout is None or limit.left < timeout):
            timeout, self._out_of_time = limit
        self.deadline = attempt.deadline = None if timeout is None else self._began + timeout

    async def start(self, pace: Pace, alone: bool) -> bool:
        token = current_turn.set(self._attempt)
        try:
            # A plain handler that nothing could interrupt runs on the caller's thread, as its author expects.
            if not (alone and self.deadline is None and pace.blocks and not is_async(self._function)):
                self._job = pace.start(self._function)
                return True
            try:
                result, error = call_plainly(self._function), None
            except BaseException as raised:
                result, error = None, raised
        finally:
            current_turn.reset(token)
        await self._end(pace, result, error)
        return False

    async def poll(self, pace: Pace) -> bool:
        job, attempt = self._job, self._attempt
        assert job
        if job.done and not attempt.overran:
            await self._end(pace, job.result() if job.error is None else None, job.error)
            return True
        if self.deadline is not None and time.monotonic() >= self.deadline:
            attempt.starved = self._out_of_time
            attempt.revoked = "its turn timed out"
            await self._end(
                pace, None, TimeoutError(f"{attempt.agent} timed out after {self._timeout or 0:g} s")
            )
        elif attempt.current(attempt.log.run) is not None:
            return False
        self.abandon()
        return True

    def abandon(self) -> None:
        self._attempt.revoked = self._attempt.revoked or "its run was cancelled or interrupted"
        if self._job and not self._job.done:
            self._job.interrupt()

    async def _end(self, pace: Pace, result: Any, error: BaseException | None) -> None:
        attempt, seconds = self._attempt, round(time.monotonic() - self._began, 6)
        if error is not None and not isinstance(error, _FAILURES):
            self.abandon()
            raise error
        attempt.revoked = attempt.revoked or "its turn is over (filters and destinations run after it)"
        if error is not None and logger.isEnabledFor(logging.DEBUG):
            logger.debug("%s raised\n%s", attempt.agent, failures.trace(error))
        try:
            await attempt.log.record(pace, partial(self._last_event, result, error, seconds))
        except Unrecordable as problem:
            await attempt.log.record(pace, partial(self._last_event, None, problem, seconds))

    def _last_event(
        self, result: Any, error: BaseException | None, seconds: float, run: Run
    ) -> e.Event | None:
        branch, starved = self._attempt.current(run), self._attempt.starved
        if branch is None:
            return None
        if isinstance(error, RunStopped):
            stop = e.Finish(TaskStatus.FAILED, stops_run=True)
            return e.TurnFailed(branch.id, branch.agent, seconds, failures.describe(error), stop)
        if starved and (error is not None or getattr(result, "status", None) == TaskStatus.FAILED):
            # Not the agent's failure: its calls are kept, and the turn runs again after a top-up.
            return None if starved.is_outdated(branch) else starved.halted(branch)
        if error is not None:
            return self._failed(run, branch, failures.describe(error), seconds)
        try:
            return self._returned(run, branch, result, seconds)
        except Exception as invalid:
            return self._failed(run, branch, failures.describe(invalid), seconds)

    @abstractmethod
    def _returned(self, run: Run, branch: Branch, result: Any, seconds: float) -> e.Event: ...

    @abstractmethod
    def _failed(self, run: Run, branch: Branch, error: str, seconds: float) -> e.Event: ...


class Turn(MeteredWork):
    """An agent's `handle`, and then the checks and previews of the writes that it proposes."""

    def __init__(
        self,
        attempt: Attempt,
        branch: Branch,
        team: Team,
        limit: TimeLimit | None,
        handle: Callable[..., Any],
        timeout: float | None,
        outermost: Team,
    ) -> None:
        self._team, self._outermost = team, outermost
        self._changes: list[Edit] | None = None
        self._copy = branch.copy_context(team.history_limit)
        if (thread := attempt.log.run.thread) and thread.joined:
            context = self._copy.context
            interrupted = thread.interrupted and is_answering(attempt.log.run, branch)
            context._standing = context._standing._replace(
                interrupted=interrupted, last_agent=thread.joined.last_agent
            )
        self._handle = partial(handle, self._copy.context)
        take: Callable[[], Any] = self._handle
        if any(map(attempt.must_vet, attempt.tools)):
            take = self._take_async if is_async(handle) else self._take_plainly
        super().__init__(attempt, take, timeout or team.timeout, limit)

    def _take_plainly(self) -> Any:
        return finish(self._vetted(Blocking(), call_plainly(self._handle)))

    async def _take_async(self) -> Any:
        return await self._vetted(Cooperative(), await self._handle())

    async def _vetted(self, pace: Pace, result: Any) -> Any:
        """A result that is malformed is passed on as it is, to be refused with the others."""
        if isinstance(result, AgentResult) and isinstance(result.pause, Proposing):
            tools = {tool.name: tool for tool in self._attempt.tools if tool.writes}
            for request in result.pause.writes:
                if isinstance(request, WriteRequest) and request.tool in tools:
                    await self._attempt.vet(pace, tools[request.tool], request.arguments)
        return result

    def _returned(self, run: Run, branch: Branch, result: Any, seconds: float) -> e.Event:
        if not isinstance(result, AgentResult):
            problem = f"{branch.agent} returned {type(result).__name__} instead of an AgentResult."
            return self._failed(run, branch, problem, seconds)
        output = to_json(result.output, "output")
        if result.status == TaskStatus.FAILED:
            error = failures.clean(result.error or f"{branch.agent} failed and gave no reason.")
            return recovery.failed_turn(run, branch, self._team, error, seconds, output)
        # Only once: an append that loses a race has already applied them to the memory that was copied.
        if self._changes is None:
            self._changes = self._copy.changes(self._copy.context)
        ending = Ending(run, branch, self._team, self._attempt, output, self._changes, self._outermost)
        return e.TurnEnded(branch.id, branch.agent, seconds, ending.next_step(result), output, self._changes)

    def _failed(self, run: Run, branch: Branch, error: str, seconds: float) -> e.Event:
        return recovery.failed_turn(run, branch, self._team, error, seconds)


class Aggregation(MeteredWork):
    """Gets the branches' results if the team ended in a fan-out, and otherwise those of its turns."""

    def __init__(self, attempt: Attempt, branch: Branch, team: Team, limit: TimeLimit | None) -> None:
        assert team.aggregate
        if branch.ended_in_fan_out:
            results = [branch_result(child) for child in branch.children]
        else:
            results = [
                BranchResult(turn.agent, turn.status, copy_json(turn.output), turn.error)
                for turn in branch.turns()
                if turn.status is not TaskStatus.FAILED
            ]
        super().__init__(attempt, partial(team.aggregate, results), team.timeout, limit)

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
