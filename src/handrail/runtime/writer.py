"""Sending an approved proposal: record the intent, send, record the outcome. Nothing is repeated blindly."""

import inspect
import logging
import time
from collections.abc import Callable, Sized
from functools import partial
from typing import Any

from handrail.concurrency.jobs import Job
from handrail.concurrency.pace import Pace, call_plainly, finish, is_async
from handrail.journal.base import Release
from handrail.metering import LONGEST_WAIT, back_off
from handrail.protocol import events as e
from handrail.protocol.data import to_json
from handrail.protocol.errors import HandrailError, ToolError, WriteNotSent, WriteRefused
from handrail.protocol.proposals import SETTLED, Proposal, Write, WriteState, proposal_digest, snapshot
from handrail.protocol.state import Branch, Phase, Run
from handrail.runtime.run_log import POLL, RunLog
from handrail.runtime.team import Team
from handrail.runtime.tools import Tool, destination_of
from handrail.text import failures


class Writer:
    """The driver's work on a branch whose proposal is approved."""

    deadline: float | None = None

    def __init__(self, log: RunLog, branch: Branch, team: Team) -> None:
        assert isinstance(branch.waits_on, Proposal)
        self._log, self._team = log, team
        self._branch, self._proposal = branch.id, branch.waits_on.id
        self._position = 0
        self._abandoned = False

    def start(self, pace: Pace, alone: bool) -> bool:
        if alone and pace.blocks:
            finish(self._send_all(pace))
            return False
        self._job = pace.start(pace.as_function(self._send_all))
        return True

    def poll(self) -> bool:
        """A cancelled run still waits here, so that a write in flight is accounted for."""
        if not self._job.done:
            return False
        self._job.result()
        return True

    def abandon(self) -> None:
        self._abandoned = True

    async def _send_all(self, pace: Pace) -> None:
        with self._log.lock:
            problem = tampering(self._log.run.proposals[self._proposal])
        while write := self._next_write():
            try:
                if problem:
                    raise ToolError(problem)
                tool, arguments = self._prepare(write)
            except Exception as error:
                self._halt(write, failures.describe(error))
                return
            await self._deliver(pace, write, tool, arguments)

    def _is_due(self, run: Run) -> bool:
        branch = run.branches[self._branch]
        waits_here = branch.waits_on is not None and branch.waits_on.id == self._proposal
        return branch.phase is Phase.WRITE and waits_here and not self._abandoned

    def _next_write(self) -> Write | None:
        with self._log.lock:
            if not self._is_due(self._log.run):
                return None
            writes = self._log.run.proposals[self._proposal].writes
            while writes[self._position].state in SETTLED:
                self._position += 1
            return snapshot(writes[self._position])

    def _prepare(self, write: Write) -> tuple[Tool, dict[str, Any]]:
        with self._log.lock:
            tool = self._team.tool_for(self._log.run, write)
        if (destination := destination_of(tool)) != write.destination:
            raise ToolError(f"It was approved for {write.destination}, but would now go to {destination}.")
        arguments, as_json = tool.signature.validate(write.arguments)
        if as_json != write.arguments:
            raise ToolError(f"{tool.name} would now get other arguments than those that were approved.")
        if tool.signature.takes_key:
            arguments["idempotency_key"] = write.idempotency_key
        return tool, arguments

    def _halt(self, write: Write, problem: str) -> None:
        error = f"Stopped before write {write.id}. {problem} Mend that and resume, or cancel the run."
        self._log.record(lambda run: e.Halted(self._branch, "setup", error) if self._is_due(run) else None)

    async def _deliver(self, pace: Pace, write: Write, tool: Tool, arguments: dict[str, Any]) -> None:
        in_doubt = write.state == "unknown"
        if in_doubt and not _key_protects(tool, write):
            await self._investigate(pace, write, tool, arguments)
            return
        retries = tool.retries or 0
        for retry in range(retries + 1):
            outcome = await self._send(pace, write, tool, arguments, in_doubt, may_retry=retry < retries)
            if outcome is None or not outcome.goes_on:
                return
            in_doubt = True
            await self._rest(pace, back_off(retry))

    async def _send(
        self, pace: Pace, write: Write, tool: Tool, arguments: dict[str, Any], in_doubt: bool, may_retry: bool
    ) -> e.WriteEnded | None:
        release = await self._hold(pace, write, "unknown" if in_doubt else write.state)
        if release is None:
            return None
        job, send = None, partial(tool.function, **arguments)
        try:
            if not self._log.record(partial(self._intent, write)):
                return None
            try:
                if tool.timeout is None and pace.blocks and not is_async(send):
                    receipt = call_plainly(send)
                elif await pace.wait(job := pace.start(send), tool.timeout):
                    receipt = job.result()
                else:
                    raise TimeoutError(f"timed out after {tool.timeout:g} s")
            except Exception as error:
                retry = may_retry and not isinstance(error, WriteRefused)
                state = _state_after(error, in_doubt)
                outcome = e.WriteEnded(write.id, state, None, failures.describe(error), goes_on=retry)
            else:
                outcome = e.WriteEnded(write.id, "written", _storable(receipt))
            self._log.record(lambda _: outcome)
            if outcome.state == "written":
                job = None
            return outcome
        finally:
            if job is None:
                release()
            else:
                job.when_done(partial(self._sender_ended, write, release))

    def _intent(self, write: Write, run: Run) -> e.WriteStarted | None:
        due = self._is_due(run) and run.writes[write.id].state not in SETTLED
        return e.WriteStarted(write.id) if due else None

    async def _hold(self, pace: Pace, write: Write, state: WriteState) -> Release | None:
        """The write's own lock, which a sender keeps for as long as it lives, even after a time-out."""
        journal = self._log.journal
        # A dead sender's lease may outlast the one on its run, so only a later refusal shows a live one.
        lapsed_by = time.monotonic() + journal.lease
        while True:
            last_try = time.monotonic() >= lapsed_by
            if release := journal.claim(write.id):
                return release
            if last_try:
                self._stop(write, state, "an earlier attempt is still running; resume when it has ended")
                return None
            await pace.sleep(POLL)

    def _sender_ended(self, write: Write, release: Release, job: Job) -> None:
        """A receipt settles a write however late it comes, so it is recorded without owning the run."""
        try:
            if job.error is None:
                late = RunLog(self._log.journal, write.run_id)
                late.refresh()
                late.record(lambda _: e.WriteEnded(write.id, "written", _storable(job.result())))
        except HandrailError as error:
            logging.getLogger("handrail").warning("The receipt of %s was not recorded: %s", write.id, error)
        finally:
            release()

    async def _investigate(self, pace: Pace, write: Write, tool: Tool, arguments: dict[str, Any]) -> None:
        """Ask the destination about a write that cannot safely be sent again."""
        if tool.lookup is None:
            self._stop(write, "unknown", write.error or "interrupted while it was being sent")
            return
        release = await self._hold(pace, write, "unknown")
        if release is None:
            return
        known = arguments | {"idempotency_key": write.idempotency_key}
        look = partial(tool.lookup, **taken_by(tool.lookup, known))
        try:
            unsettled = (write.last_sent_at or 0.0) + tool.settling_time - time.time()
            try:
                found = await pace.call(look, tool.timeout)
            except Exception as error:
                self._stop(write, "unknown", f"its lookup failed: {failures.describe(error)}")
                return
            if isinstance(found, Sized) and not len(found):
                self._stop(write, "unknown", f"its lookup gave {found!r}, where a receipt or None is needed")
            elif found is not None and found is not False:
                self._log.record(
                    lambda _: e.WriteEnded(write.id, "written", _storable(found), None, "lookup")
                )
            elif unsettled <= 0:
                self._log.record(lambda _: e.WriteEnded(write.id, "not_sent", None, None, "lookup", True))
            elif unsettled <= LONGEST_WAIT:
                await self._rest(pace, unsettled)
            else:
                self._stop(write, "unknown", f"not found, but it may still land; resume in {unsettled:.0f} s")
        finally:
            release()

    def _stop(self, write: Write, state: WriteState, why: str) -> None:
        self._log.record(lambda _: e.WriteEnded(write.id, state, None, why, "writer"))

    async def _rest(self, pace: Pace, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0 and self._is_due(self._log.refresh()):
            await pace.sleep(min(left, POLL))


def taken_by(function: Callable[..., Any], offered: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return offered
    return {name: value for name, value in offered.items() if name in parameters}


def tampering(proposal: Proposal) -> str | None:
    """Why the stored proposal cannot be trusted, if it cannot."""
    digest = proposal_digest(proposal.id, proposal.expires_at, proposal.writes)
    approved = proposal.decision.digest if proposal.decision else digest
    if digest == proposal.digest == approved:
        return None
    return f"Proposal {proposal.id} was changed in the journal: it no longer matches its digest."


def _key_protects(tool: Tool, write: Write) -> bool:
    return tool.idempotent and time.time() - (write.first_sent_at or 0.0) < tool.key_lifetime


def _state_after(error: Exception, in_doubt: bool) -> WriteState:
    """A refusal speaks for this attempt only, so it cannot clear the doubt about an earlier one."""
    if in_doubt or not isinstance(error, WriteRefused):
        return "unknown"
    return "not_sent" if isinstance(error, WriteNotSent) else "failed"


def _storable(receipt: object) -> Any:
    """The write has happened, so a receipt that is not JSON must not turn it into a failure."""
    try:
        return to_json(receipt, "receipt")
    except Exception:
        return failures.clean(repr(receipt))
