"""From what an agent returned to the event that ends its turn. Whatever does not fit raises."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from handrail.protocol import events as e
from handrail.protocol import history
from handrail.protocol.context import HandoffContext
from handrail.protocol.context_copy import ContextCopy
from handrail.protocol.data import text_of, to_json
from handrail.protocol.edits import Edit
from handrail.protocol.errors import InputError
from handrail.protocol.fold.turns import receive
from handrail.protocol.interfaces import current_turn
from handrail.protocol.report import describe_chain
from handrail.protocol.results import (
    AgentResult,
    Asking,
    FanningOut,
    HandoffRequest,
    Proposing,
    TaskStatus,
    WriteRequest,
)
from handrail.protocol.state import Branch, Run
from handrail.runtime import proposals, rulings
from handrail.runtime.attempt import Attempt, request_digest
from handrail.runtime.team import Team, as_seconds

MAX_WRITES = 10_000
MAX_BRANCHES = 10_000


@dataclass(slots=True)
class Ending:
    """A turn that has returned a result other than a failure, with its output and changes as JSON."""

    run: Run
    branch: Branch
    team: Team
    attempt: Attempt
    output: Any
    changes: list[Edit]
    outermost: Team
    """The team of the whole run, whose rules also stand over the teams within it."""

    def next_step(self, result: AgentResult) -> e.Finish | e.HandOff | e.FanOut | e.Propose | e.Ask:
        status, pause, request = result.status, result.pause, result.handoff_request
        if pause is None and status == TaskStatus.HANDED_OFF:
            handoff = self._handoff(request)
            return self._too_deep(handoff) or handoff
        if request is not None:
            raise InputError(
                f"A handoff_request needs the status HANDED_OFF and no other step, not {status}."
            )
        if pause is None:
            # An agent that goes on after a proposal may pass its outcome on as the branch's own.
            if status in (TaskStatus.COMPLETED, TaskStatus.REJECTED, TaskStatus.EXPIRED):
                return e.Finish(TaskStatus(status))
            raise InputError(f"A turn must end as COMPLETED, FAILED, HANDED_OFF or a pause, not {status}.")
        if pause.then is not None:
            self._check_agent(pause.then)
        if isinstance(pause, FanningOut):
            _check_count(len(pause.requests), MAX_BRANCHES, "A fan-out", "requests")
            handoffs = [self._handoff(request) for request in pause.requests]
            return self._circle(handoffs) or self._too_deep(handoffs[0]) or e.FanOut(handoffs, pause.then)
        if self.branch.tree is not self.run.main:
            raise InputError(
                "A run started by execute() inside a turn cannot propose writes or ask a person. "
                "List its coordinator as an agent and hand off to it instead."
            )
        with self._refusing_calls():
            return self._ask(pause) if isinstance(pause, Asking) else self._propose(pause)

    @contextmanager
    def _refusing_calls(self) -> Iterator[None]:
        """The user's code that runs now is put under the ended turn, or its calls would be outside the budget."""
        token = current_turn.set(self.attempt)
        try:
            yield
        finally:
            current_turn.reset(token)

    def _check_agent(self, name: object) -> None:
        if not isinstance(name, str) or name not in self.team.agents:
            raise InputError(self.team.no_such_agent(name))

    def _handoff(self, request: object) -> e.HandOff:
        if not isinstance(request, HandoffRequest):
            raise InputError(f"A handoff needs a HandoffRequest, not {type(request).__name__}.")
        self._check_agent(request.target_agent)
        updates = to_json(request.context_updates, "context_updates") if request.context_updates else {}
        if type(updates) is not dict:
            raise InputError(f"context_updates must be a dict, not {type(request.context_updates).__name__}.")
        handoff = e.HandOff(str(request.target_agent), text_of(request.reason, "reason"), updates)
        if request.filter is None:
            return handoff
        return e.HandOff(handoff.to, handoff.reason, updates, self._filtered(handoff, request.filter))

    def _filtered(self, handoff: e.HandOff, keep: Any) -> list[Edit]:
        memory = self.branch.memory.fork()
        memory.apply(self.changes)
        receive(memory, handoff, self.branch.agent, self.output)
        copy = ContextCopy(memory, [*self.branch.chain, handoff.to], self.team.history_limit)
        with self._refusing_calls():
            context = keep(copy.context) or copy.context
        if not isinstance(context, HandoffContext):
            raise InputError(f"A filter must return a HandoffContext or None, not {type(context).__name__}.")
        context.task_description = context.task_description or memory.task
        context.conversation_history = history.paired(history.checked(context.conversation_history))
        return copy.changes(context)

    def _too_deep(self, handoff: e.HandOff) -> e.Finish | None:
        """Not a failure of the agent, so no policy applies, and what the turn produced is kept."""
        limit = self.team.max_handoff_depth
        if self.branch.depth < limit:
            return None
        chain = describe_chain([*self.branch.chain, handoff.to])
        return e.Finish(TaskStatus.FAILED, f"Max handoff depth of {limit} exceeded: {chain}.")

    def _circle(self, handoffs: list[e.HandOff]) -> e.Finish | None:
        """Told only that its delegate had failed, each model in the circle would try again, at every depth."""
        if not getattr(self.team.agents.get(self.branch.agent), "_delegates_by_model", False):
            return None
        for handoff in handoffs:
            if handoff.to in self.branch.chain and (too_deep := self._too_deep(handoff)):
                error = f"The agents delegate to each other in a circle. {too_deep.error}"
                return e.Finish(TaskStatus.FAILED, error, stops_run=True)
        return None

    def _ask(self, pause: Asking) -> e.Ask:
        if not isinstance(pause.question, str) or not pause.question.strip():
            raise InputError("A question for a person must be text, and not empty.")
        return e.Ask(to_json(pause.question, "question"), pause.then, pause.staff)

    def _propose(self, pause: Proposing) -> e.Propose:
        _check_count(len(pause.writes), MAX_WRITES, "A proposal", "writes")
        writes = []
        for request in pause.writes:
            if not isinstance(request, WriteRequest):
                raise InputError(
                    f"A write must come from tool.propose(...), not be a {type(request).__name__}."
                )
            writes.append(self._plan(request))
        lifetime = self.team.expires_in if pause.expires_in is None else as_seconds(pause.expires_in)
        reason = text_of(pause.reason, "reason")
        verdict = rulings.verdict_on(self.run, self.outermost, self.branch, writes)
        proposal = proposals.make_proposal(
            self.run, writes, time.time() + lifetime, reason, pause.then, verdict
        )
        return replace(proposal, by_rule=bool(verdict.denied_by or verdict.allowed_by), quiet=pause.quiet)

    def _plan(self, request: WriteRequest) -> e.PlannedWrite:
        tool = self.team.tool_of(self.branch.agent, request.tool)
        write = proposals.plan_write(
            tool, proposals.with_run_values(tool, request.arguments, self.run.metadata)
        )
        if request.repeats:
            write = replace(write, repeats=request.repeats)
        if not self.attempt.must_vet(tool):
            return write
        vetted = self.attempt.vetted.get(request_digest(tool, request.arguments))
        if vetted is None:
            raise InputError(
                f"{tool.name} was not checked: its request changed after the turn had returned it."
            )
        return replace(write, preview=vetted.preview, repeats=vetted.repeats or write.repeats)


def _check_count(count: int, most: int, whole: str, parts: str) -> None:
    if not 1 <= count <= most:
        raise InputError(f"{whole} needs from 1 to {most:,} {parts}, not {count:,}.")
