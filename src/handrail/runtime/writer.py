"""Sending an approved proposal, one write at a time, so that nothing is repeated blindly.

For each write, the writer takes the write's own lock, records the intent, calls the tool, and records the outcome.
The intent makes the write `unknown`, so a crash at any later moment leaves a state that is true. Only proof takes it
out of `unknown` again: a receipt, a refusal of its only attempt, a lookup, or a person's word.

What must always hold:

- What is sent is what was approved. The digest, the destination and the arguments are compared again under today's
  code, and any difference halts the run.
- The approval rules are asked again before every attempt.
- Nothing is sent before its intent is durable, and an intent is recorded only by the run's present driver.
- A write that may have landed is sent again only if every such attempt carried a key that is still good. Otherwise
  the destination is asked, and failing that a person.
- A sender keeps the write's lock for as long as it lives, even past its time-out, so no other attempt overlaps it.
"""

import inspect
import logging
import time
from collections.abc import Sized
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from msgspec.structs import replace

from handrail.concurrency import clock
from handrail.concurrency.jobs import Job
from handrail.concurrency.pace import Blocking, Pace, call_plainly, finish, is_async
from handrail.journal import background
from handrail.journal.base import Release
from handrail.metering import LONGEST_WAIT, back_off
from handrail.protocol import events as e
from handrail.protocol.data import to_json
from handrail.protocol.errors import (
    HandrailError,
    ToolError,
    WriteAnsweredInError,
    WriteNotSent,
    WriteRefused,
)
from handrail.protocol.proposals import SETTLED, Proposal, Write, snapshot
from handrail.protocol.state import Branch, Phase, Run
from handrail.runtime import proposals, protection, rulings
from handrail.runtime.run_log import POLL, Fenced, RunLog
from handrail.runtime.signatures import KEY
from handrail.runtime.team import Team
from handrail.runtime.tools import Tool, destination_of
from handrail.text import failures


@dataclass(frozen=True)
class _Delivery:
    """A write as it stood when the writer took it up, with today's tool and the arguments as that takes them."""

    write: Write
    tool: Tool
    arguments: dict[str, Any]


class Writer:
    """The driver's work on a branch whose proposal is approved."""

    deadline: float | None = None

    def __init__(self, log: RunLog, branch: Branch, team: Team) -> None:
        assert isinstance(branch.waits_on, Proposal)
        self._log, self._team = log, team
        self._branch, self._proposal = branch.id, branch.waits_on.id
        self._abandoned = self._has_asked_rules = False
        self._was_in_doubt = False
        """Whether an earlier attempt at the write in hand may have landed."""

    async def start(self, pace: Pace, alone: bool) -> bool:
        if alone and pace.blocks:
            await self._send_all(pace)
            return False
        self._job = pace.start(pace.as_function(self._send_all))
        return True

    async def poll(self, pace: Pace) -> bool:
        """A cancelled run still waits here, so that a write in flight is accounted for."""
        if not self._job.done:
            return False
        self._job.result()
        return True

    def abandon(self) -> None:
        self._abandoned = True

    async def _send_all(self, pace: Pace) -> None:
        problem = await self._log.look(pace, lambda run: proposals.tampering(run.proposals[self._proposal]))
        while write := await self._log.look(pace, self._next_write):
            try:
                if problem:
                    raise ToolError(problem)
                delivery = self._prepare(write)
            except Exception as error:
                await self._halt(pace, write, failures.describe(error))
                return
            await self._deliver(pace, delivery)

    def _is_due(self, run: Run) -> bool:
        branch = run.branches[self._branch]
        waits_here = branch.waits_on is not None and branch.waits_on.id == self._proposal
        return branch.phase is Phase.WRITE and waits_here and not self._abandoned

    def _next_write(self, run: Run) -> Write | None:
        if not self._is_due(run):
            return None
        return snapshot(run.proposals[self._proposal].writes[run.branches[self._branch].settled_writes])

    def _prepare(self, write: Write) -> _Delivery:
        with self._log.lock:
            tool, metadata = self._team.tool_for(self._log.run, write), self._log.run.metadata
        if (destination := destination_of(tool)) != write.destination:
            raise ToolError(f"It was approved for {write.destination}, but would now go to {destination}.")
        return _Delivery(write, tool, proposals.approved_arguments(tool, write, metadata))

    async def _halt(self, pace: Pace, write: Write, problem: str) -> None:
        error = f"Stopped before write {write.id}. {problem} Mend that and resume, or cancel the run."
        event = e.Halted(self._branch, "setup", error)
        await self._log.record(pace, lambda run: event if self._is_due(run) else None)

    async def _deliver(self, pace: Pace, delivery: _Delivery) -> None:
        write, tool = delivery.write, delivery.tool
        if write.state == "unknown":
            if not await self._log.look(pace, lambda run: protection.key_protects(run, write.id, tool)):
                await self._investigate(pace, delivery)
                return
        elif not await self._passes_check(pace, delivery):
            return
        retries = tool.retries or 0
        for retry in range(retries + 1):
            if self._team.ruled and await self._log.record(pace, partial(self._objection, delivery)):
                return
            outcome = await self._send(pace, delivery, may_retry=retry < retries)
            if outcome is None or not outcome.goes_on:
                return
            await self._rest(pace, back_off(retry))

    def _objection(self, delivery: _Delivery, run: Run) -> e.Event | None:
        write = run.writes[delivery.write.id]
        if not self._is_due(run) or write.state in SETTLED:
            return None
        found = rulings.objection(run, self._team, write.id, and_later=not self._has_asked_rules)
        if found is None:
            self._has_asked_rules = True
        if not isinstance(found, str):
            return found
        state = "unknown" if write.state == "unknown" else _refused(delivery.tool, WriteNotSent())
        return e.WriteEnded(write.id, state, None, found, "rule")

    async def _passes_check(self, pace: Pace, delivery: _Delivery) -> bool:
        """The world may have changed since the approval. A check that cannot be made keeps the gate shut."""
        write, tool = delivery.write, delivery.tool
        try:
            await proposals.run_check(pace, tool, write.arguments, self._log.run.metadata)
        except WriteRefused as refusal:
            outcome = e.WriteEnded(
                write.id, _refused(tool, refusal), None, failures.describe(refusal), "check"
            )
        except Exception as error:
            outcome = e.WriteEnded(
                write.id, "not_sent", None, f"its check failed: {failures.describe(error)}", "check"
            )
        else:
            return True
        await self._record_unless_changed(pace, write, outcome)
        return False

    async def _send(self, pace: Pace, delivery: _Delivery, may_retry: bool) -> e.WriteEnded | None:
        """One attempt, and its outcome. `None` if the run's latest state no longer allows it."""
        write, tool = delivery.write, delivery.tool
        release = await self._hold(pace, write)
        if release is None:
            return None
        key = {KEY: write.idempotency_key} if tool.signature.takes_key else {}
        send = partial(tool.function, **delivery.arguments, **key)
        job = None  # a sender whose receipt may yet come, and which keeps the write's lock until then
        try:
            if not await self._log.record(pace, partial(self._intent, delivery)):
                return None
            try:
                if tool.timeout is None and pace.blocks and not is_async(send):
                    outcome = _outcome_of(write, call_plainly(send))
                elif await pace.wait(job := pace.start(send), tool.timeout):
                    outcome = _outcome_of(write, job.result())
                else:
                    raise TimeoutError(f"timed out after {tool.timeout:g} s")
            except Exception as error:
                outcome = self._outcome_of_error(delivery, error, may_retry)
            await self._record_outcome(pace, outcome)
            if outcome.state == "written":
                job = None
            return outcome
        finally:
            if job is None or (job.done and job.error is not None):
                await background.call(pace, self._log.journal, release)
            else:
                job.when_done(partial(self._sender_ended, write, release))

    async def _record_outcome(self, pace: Pace, outcome: e.WriteEnded) -> None:
        try:
            await self._log.record(pace, lambda _: outcome)
        except Fenced:
            await self._keep_receipt(pace, outcome)
            raise

    async def _keep_receipt(self, pace: Pace, outcome: e.WriteEnded) -> None:
        """A receipt settles a write however late it comes, so it is recorded without owning the run."""
        if outcome.state != "written":
            return

        def unless_known(run: Run) -> e.WriteEnded | None:
            is_known = run.writes[outcome.write].state in ("written", "undone")
            return None if is_known else replace(outcome, late=True)

        late = RunLog(self._log.journal, self._log.run.id)
        try:
            await late.refresh(pace)
            await late.record(pace, unless_known)
        except HandrailError as error:
            logging.getLogger("handrail").warning(
                "The receipt of %s was not recorded: %s", outcome.write, error
            )

    def _intent(self, delivery: _Delivery, run: Run) -> e.WriteStarted | None:
        write, tool = run.writes[delivery.write.id], delivery.tool
        if not self._is_due(run) or write.state in SETTLED:
            return None
        self._was_in_doubt = write.state == "unknown"
        if self._was_in_doubt and not protection.key_protects(run, write.id, tool):
            return None
        key_lifetime = tool.key_lifetime if tool.idempotent else None
        settling_time = tool.settling_time if tool.lookup else None
        return e.WriteStarted(write.id, key_lifetime, settling_time, clock.uptime())

    def _outcome_of_error(self, delivery: _Delivery, error: Exception, may_retry: bool) -> e.WriteEnded:
        write_id, cause = delivery.write.id, failures.describe(error)
        if isinstance(error, WriteAnsweredInError):
            return e.WriteEnded(write_id, "unknown", _storable(error.answer), cause, final=True)
        if not isinstance(error, WriteRefused):
            return e.WriteEnded(write_id, "unknown", None, cause, goes_on=may_retry)
        # A refusal speaks for this attempt only, so it cannot clear the doubt about an earlier one.
        return e.WriteEnded(
            write_id, "unknown" if self._was_in_doubt else _refused(delivery.tool, error), None, cause
        )

    async def _hold(self, pace: Pace, write: Write) -> Release | None:
        """Take the write's own lock, or stop the write because an earlier sender still has it."""
        journal = self._log.journal
        # A dead sender's lease may outlast the one on its run, so only a later refusal shows a live one.
        lapsed_by = time.monotonic() + journal.lease
        while True:
            last_try = time.monotonic() >= lapsed_by
            if release := await background.claim(pace, journal, write.id):
                return release
            if last_try:
                await self._stop(pace, write, "an earlier attempt is still running; resume when it has ended")
                return None
            await pace.sleep(POLL)

    def _sender_ended(self, write: Write, release: Release, job: Job) -> None:
        # On a thread, because an async sender ends on an event loop, which must not wait for the journal.
        Blocking().start(partial(self._record_late, write, release, job))

    def _record_late(self, write: Write, release: Release, job: Job) -> None:
        try:
            if job.error is None:
                finish(self._keep_receipt(Blocking(), _outcome_of(write, job.result())))
        finally:
            release()

    async def _investigate(self, pace: Pace, delivery: _Delivery) -> None:
        """Ask the destination about a write that cannot safely be sent again."""
        write, tool = delivery.write, delivery.tool
        if tool.lookup is None:
            await self._stop(pace, write, write.error or "interrupted while it was being sent")
            return
        release = await self._hold(pace, write)
        if release is None:
            return
        try:
            # Measured before looking: a request that lands while the lookup runs would be missed by it.
            unsettled = await self._log.look(pace, lambda run: protection.time_to_settle(run, write.id, tool))
            known = delivery.arguments | {KEY: write.idempotency_key}
            try:
                found = await pace.call(
                    proposals.bound(tool.lookup, known, self._log.run.metadata), tool.timeout
                )
            except Exception as error:
                await self._stop(pace, write, f"its lookup failed: {failures.describe(error)}")
            else:
                await self._act_on_lookup(pace, write, found, unsettled)
        finally:
            await background.call(pace, self._log.journal, release)

    async def _act_on_lookup(self, pace: Pace, write: Write, found: Any, unsettled: float | None) -> None:
        if _is_lazy(found) or (isinstance(found, Sized) and not len(found)):
            shown = failures.describe_value(found)
            await self._stop(pace, write, f"its lookup gave {shown}, where a receipt or None is needed")
        elif found is not None and found is not False:
            event = e.WriteEnded(write.id, "written", _storable(found), None, "lookup")
            await self._log.record(pace, lambda _: event)
        elif unsettled is None:
            await self._stop(pace, write, "not found, but it was sent before its tool had a lookup")
        elif unsettled <= 0:
            await self._record_unless_changed(
                pace, write, e.WriteEnded(write.id, "not_sent", None, None, "lookup", True)
            )
        elif unsettled <= LONGEST_WAIT:
            await self._rest(pace, unsettled)
        else:
            await self._stop(pace, write, f"not found, but it may still land; resume in {unsettled:.0f} s")

    async def _stop(self, pace: Pace, write: Write, why: str) -> None:
        await self._record_unless_changed(
            pace, write, e.WriteEnded(write.id, write.state, None, why, "writer")
        )

    async def _record_unless_changed(self, pace: Pace, write: Write, event: e.WriteEnded) -> None:
        """If a person or a late receipt has changed the write meanwhile, the writer takes it up afresh instead."""
        await self._log.record(pace, lambda run: event if run.writes[write.id].state == write.state else None)

    async def _rest(self, pace: Pace, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0 and self._is_due(await self._log.refresh(pace)):
            await pace.sleep(min(left, POLL))


def _refused(tool: Tool, refusal: WriteRefused) -> Literal["declined", "not_sent", "failed"]:
    if tool.on_refused == "tell_agent":
        return "declined"
    return "not_sent" if isinstance(refusal, WriteNotSent) else "failed"


def _outcome_of(write: Write, returned: object) -> e.WriteEnded:
    if _is_lazy(returned):
        cause = f"the tool returned a {type(returned).__name__}, so its body may never have run"
        return e.WriteEnded(write.id, "unknown", None, cause)
    return e.WriteEnded(write.id, "written", _storable(returned))


def _is_lazy(value: object) -> bool:
    """Whether it is work that has yet to be done, as a decorator returns for a generator or a coroutine."""
    pending = inspect.isgenerator(value) or inspect.isasyncgen(value) or inspect.isawaitable(value)
    return pending or type(value).__module__ == "contextlib"


def _storable(receipt: object) -> Any:
    """The write has happened, so a receipt that is not JSON must not turn it into a failure."""
    try:
        return to_json(receipt, "receipt")
    except Exception:
        return failures.describe_value(receipt)
