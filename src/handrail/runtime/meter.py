"""One attempt at a turn: its right to make calls, and the charging of them."""

from __future__ import annotations

import time
from dataclasses import fields
from typing import Any

from handrail.protocol import events as e
from handrail.protocol.budget import Budget, CallKind
from handrail.protocol.data import digest_of, to_json
from handrail.protocol.errors import BudgetExceeded, NotFound, Revoked, ToolError
from handrail.protocol.interfaces import current_turn
from handrail.protocol.state import Branch, Run
from handrail.runtime.log import Fenced, RunLog
from handrail.runtime.tools import Tool

OUT_OF_TIME = "the limit on working time (seconds) is reached"


class Attempt:
    __slots__ = ("_occurrences", "_step", "agent", "branch", "log", "outer", "revoked", "starved", "tools")

    def __init__(
        self, log: RunLog, branch: Branch, agent: str, tools: tuple[Tool, ...], outer: Attempt | None
    ) -> None:
        self.log, self.branch, self.agent, self.tools = log, branch.id, agent, tools
        self.outer = outer
        """The attempt that called `execute`, if this one is inside it."""
        self.revoked: str | None = None
        self.starved: str | None = None
        """Why the budget refused one of its calls."""
        self._step = branch.step
        self._occurrences: dict[str, int] = {}

    def current(self, run: Run) -> Branch | None:
        """Its branch, unless that has moved on without it."""
        branch = run.branches[self.branch]
        return branch if branch.step == self._step else None

    def check(self, run: Run) -> Branch:
        branch = self.current(run)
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
            self.log.check_owner()
            occurrence = self._occurrences[digest] = self._occurrences.get(digest, 0) + 1
            key = f"{digest}:{occurrence}"
            return key, self.check(self.log.run).settled_calls.get(key)

    def reserve(
        self, kind: CallKind, name: str, key: str, request: Any, tokens: int, cost: float | None
    ) -> int:
        def decide(run: Run) -> e.CallReserved:
            branch = self.check(run)
            left = run.seconds_left(branch, time.time())
            refusal = OUT_OF_TIME if left is not None and left <= 0 else None
            for ledger in branch.ledgers:
                refusal = refusal or ledger.refuses_call(kind, name, tokens, cost)
            if refusal:
                self.starved = refusal
                raise BudgetExceeded(f"Out of budget: {refusal}.")
            return e.CallReserved(
                len(run.calls), self.branch, self.agent, kind, name, key, request, tokens, cost
            )

        with self.log.lock:
            self.log.record(decide)
            return len(self.log.run.calls) - 1

    def settle(self, event: e.CallSettled) -> None:
        """Recorded even for a revoked attempt, because the call was paid for."""
        try:
            self.log.record(lambda _: event)
        except (Fenced, NotFound):
            self.revoked = self.revoked or "its run has moved on"

    def note(self, name: str, data: Any) -> None:
        key, _ = self.recall(digest_of(["note", name, data])[:24])
        event = e.Noted(self.branch, self.agent, name, key, data)
        self.log.record(lambda run: None if key in self.check(run).notes else event)

    def remaining(self) -> Budget:
        with self.log.lock:
            run = self.log.run
            branch = self.check(run)
            left: dict[str, Any] = {"seconds": run.seconds_left(branch, time.time())}
            for name in (field.name for field in fields(Budget) if field.name != "seconds"):
                limits = ((getattr(ledger.budget, name), getattr(ledger, name)) for ledger in branch.ledgers)
                left[name] = min(
                    (limit - spent for limit, spent in limits if limit is not None), default=None
                )
            # A replayed turn must see what it saw the first time, so calls still to be replayed are not spent.
            for key, settled in branch.settled_calls.items():
                digest, _, occurrence = key.partition(":")
                if int(occurrence) > self._occurrences.get(digest, 0):
                    call = run.calls[settled.call].usage
                    for name, spent in (
                        (f"{call.kind}_calls", 1),
                        ("tokens", call.tokens),
                        ("cost", call.cost),
                    ):
                        left[name] = None if left[name] is None else left[name] + (spent or 0)
        return Budget(**{name: None if value is None else max(value, 0) for name, value in left.items()})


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
        attempt.note(to_json(str(name), "name"), to_json(data, name))
