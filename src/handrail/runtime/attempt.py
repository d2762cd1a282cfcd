"""One attempt at a turn: its right to make calls, and the charging of them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from handrail.concurrency.pace import Blocking, Pace, finish, loop_is_running
from handrail.models.streaming import Listener
from handrail.protocol import events as e
from handrail.protocol import prompts
from handrail.protocol.budget import Budget, CallKind
from handrail.protocol.data import digest_of, text_of, to_json
from handrail.protocol.errors import BudgetExceeded, NotFound, Revoked, ToolError
from handrail.protocol.interfaces import current_turn
from handrail.protocol.speech import is_answering
from handrail.protocol.state import Branch, Run
from handrail.runtime import live, proposals, vetting
from handrail.runtime.refusals import Refusal, refusal_by, time_limit
from handrail.runtime.run_log import Fenced, RunLog
from handrail.runtime.tools import Tool


class Attempt:
    def __init__(
        self, log: RunLog, branch: Branch, agent: str, tools: tuple[Tool, ...], outer: Attempt | None
    ) -> None:
        self.log, self.branch, self.agent, self.tools = log, branch.id, agent, tools
        self.outer = outer
        """The attempt that called `execute`, if this one is inside it."""
        self.trusted_metadata = log.run.metadata
        self.revoked: str | None = None
        """Why it may make no further call."""
        self.starved: Refusal | None = None
        """Why the budget refused one of its calls."""
        self.deadline: float | None = None
        self.overran = False
        """Whether it tried to make a call after its deadline."""
        self.vetted: dict[str, vetting.Vetted] = {}
        """Each write that has passed its check in this attempt, by the digest of the request."""
        joined = log.run.thread.joined if log.run.thread else None
        self.waiting = joined.waiting if joined else []
        """The proposals that other runs of its thread have left waiting."""
        self._step = branch.step
        self._recorded = branch.settled_calls
        self._occurrences: dict[str, int] = {}
        self._last_prompt: prompts.Earlier | None = None

    def current(self, run: Run) -> Branch | None:
        """Its branch, unless that has moved on without it."""
        branch = run.branches[self.branch]
        return branch if branch.step == self._step else None

    def check(self, run: Run) -> Branch:
        branch = self.current(run)
        # Checked here too, because a handler that blocks its event loop keeps the driver from looking.
        if self.deadline is not None and not self.revoked and time.monotonic() >= self.deadline:
            self.revoked, self.overran = "its turn timed out", True
        if self.revoked or branch is None:
            raise Revoked(
                f"{self.agent} may make no further call: {self.revoked or 'its run was cancelled'}."
            )
        if self.outer:
            self.outer.check(run)
        return branch

    def permit(self, tool: object, name: str) -> None:
        if tool not in self.tools:
            given = ", ".join(other.name for other in self.tools) or "none"
            raise ToolError(f"{self.agent} was not given the tool {name}. Its tools are: {given}.")

    def recall(self, digest: str) -> tuple[str, e.CallSettled | None]:
        with self.log.lock:
            occurrence = self._occurrences[digest] = self._occurrences.get(digest, 0) + 1
            key = f"{digest}:{occurrence}"
            if recorded := self._recorded.get(key):  # a new call is checked as it is reserved
                self.log.check_owner()
                self.check(self.log.run)
            return key, recorded

    async def reserve(
        self,
        pace: Pace,
        kind: CallKind,
        name: str,
        key: str,
        request: Any,
        tokens: int,
        cost: float | None,
        prompt: prompts.Sent | None,
    ) -> int | None:
        number, sent = -1, None

        def decide(run: Run) -> e.CallReserved | None:
            nonlocal number, sent
            if self.log.calls_in_flight.get(number) is self:  # it lost a race, and is being asked again
                del self.log.calls_in_flight[number]
            branch, number = self.check(run), len(run.calls)
            for ledger in branch.ledgers:
                if message := ledger.refuses_call(kind, name, tokens, cost):
                    if not ledger.refuses_call(kind, name, 0, 0.0) and self._others_may_make_room():
                        return None
                    self.starved = refusal_by(message, ledger, branch)
                    raise BudgetExceeded(f"Out of budget: {message}.")
            if kind == "model":  # noted at once, so that the next caller to be refused knows to wait for it
                self.log.calls_in_flight[number] = self
            earlier = self._last_prompt or self.log.last_prompts.get(self.agent)
            stored, sent = prompts.compress(prompt, branch.memory, earlier) if prompt else (None, None)
            return e.CallReserved(
                number, self.branch, self.agent, kind, name, key, request, tokens, cost, stored
            )

        if self.revoked:
            self.check_now()
        try:
            reserved = await self.log.record(pace, decide)
        except BudgetExceeded:  # a refusal appends nothing, so it could have missed a top-up
            await self.log.refresh(pace)
            reserved = await self.log.record(pace, decide)
            self.starved = None
        if reserved and sent:
            self._last_prompt = self.log.last_prompts[self.agent] = prompts.Earlier(number, sent)
        return number if reserved else None

    def check_now(self) -> None:
        """A filter or a destination runs while the end of its turn is being recorded, and could not wait for that."""
        with self.log.lock:
            self.check(self.log.run)

    def _others_may_make_room(self) -> bool:
        """Whether to wait for calls in flight, which usually settle far below what they have reserved.

        A turn that already holds a reservation must not wait for another one, or two branches could deadlock.
        """
        callers = list(self.log.calls_in_flight.values())
        return self not in callers and any(not caller.revoked for caller in callers)

    async def settle(self, pace: Pace, event: e.CallSettled) -> None:
        """Recorded even for a revoked attempt, because the call was paid for."""
        try:
            await self.log.record(pace, lambda _: event)
        except (Fenced, NotFound):
            self.revoked = self.revoked or "its run has moved on"
        finally:
            self.log.calls_in_flight.pop(event.call, None)

    def note(self, name: str, data: Any) -> None:
        self.check_now()
        key, _ = self.recall(digest_of(["note", name, data])[:24])
        event = e.Noted(self.branch, self.agent, name, key, data)

        def decide(run: Run) -> e.Noted | None:
            branch = self.current(run)
            return event if branch and key not in branch.notes else None

        if self.log.journal.durable and loop_is_running():
            self.log.record_later(decide)  # `note` cannot be awaited, and must not block the loop
        else:
            finish(self.log.record(Blocking(), decide))

    def must_vet(self, tool: Tool) -> bool:
        return vetting.needs_vetting(self.log.run, tool)

    async def vet(self, pace: Pace, tool: Tool, supplied: Mapping[str, Any]) -> None:
        """Vet a write that this turn wants, once however often it is asked. It may raise `WriteRefused`."""
        request = request_digest(tool, supplied)
        if self.must_vet(tool) and request not in self.vetted:
            arguments = proposals.with_run_values(tool, supplied, self.trusted_metadata)
            self.vetted[request] = await vetting.vet(pace, self.log, tool, arguments)

    def listener(self) -> Listener | None:
        """Where this turn's words go as they are written, if they are for the customer and anyone is following."""
        with self.log.lock:
            run = self.log.run
            is_heard = live.readers_of(run) and is_answering(run, run.branches[self.branch])
        return live.GrowingReply(self._tell_readers) if is_heard else None

    def _tell_readers(self, reply: str) -> None:
        if not self.revoked:
            for reader in live.readers_of(self.log.run):
                reader.hear(len(self.log.events), reply)

    def remaining(self) -> Budget:
        with self.log.lock:
            branch = self.check(self.log.run)
            # A replayed turn must see what it saw the first time, so calls still to be replayed are not spent.
            unspent = self._still_to_replay(branch)
            limit = time_limit(self.log, branch)
            left: dict[str, Any] = {"seconds": max(limit.left, 0) if limit else None}
            for name in (field.name for field in fields(Budget) if field.name != "seconds"):
                room = _least_room(branch, name)
                left[name] = None if room is None else max(room + unspent[name], 0)
        return Budget(**left)

    def _still_to_replay(self, branch: Branch) -> dict[str, float]:
        """What the recorded calls that it has yet to reach were charged, by the names of a budget's limits."""
        charged: dict[str, float] = defaultdict(int)
        for key, settled in branch.settled_calls.items():
            digest, _, occurrence = key.partition(":")
            if int(occurrence) > self._occurrences.get(digest, 0):
                call = self.log.run.calls[settled.call].usage()
                charged[f"{call.kind}_calls"] += 1
                charged["tokens"] += call.tokens
                charged["cost"] += call.cost or 0
        return charged


def _least_room(branch: Branch, name: str) -> float | None:
    """What the tightest of the branch's budgets has left under this limit, or `None` if none of them sets it."""
    limits = ((getattr(ledger.budget, name), getattr(ledger, name)) for ledger in branch.ledgers)
    return min((limit - spent for limit, spent in limits if limit is not None), default=None)


def request_digest(tool: Tool, supplied: Mapping[str, Any]) -> str:
    return digest_of([tool.name, to_json(supplied, "arguments")])


def current_attempt() -> Attempt | None:
    turn = current_turn.get()
    return turn if isinstance(turn, Attempt) else None


def remaining_budget() -> Budget:
    """What the current run has left. Outside a run, nothing is limited."""
    attempt = current_attempt()
    return attempt.remaining() if attempt else Budget(None, None, None)


def note(name: str, data: Any = None) -> None:
    """Put a named piece of JSON data in the current run's journal. Outside a run, it does nothing."""
    if attempt := current_attempt():
        attempt.note(text_of(name, "name"), to_json(data, name))
