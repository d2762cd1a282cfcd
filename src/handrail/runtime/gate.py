"""The gate alone, for an agent that is not Handrail's.

A gated call is a run of one turn. The call is recorded as the run starts, and the gate's only agent proposes it. From
there on it is a run like any other, so rules, decisions, recovery and the inbox need to know nothing of gates.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Any, TypedDict, Unpack

import msgspec

from handrail.approval.rulebook import Rules
from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.journal import Store, background
from handrail.models.base import stand_in
from handrail.protocol import events as e
from handrail.protocol.context import HandoffContext
from handrail.protocol.data import digest_of, text_of, to_json
from handrail.protocol.errors import InputError, NotFound, ToolError
from handrail.protocol.interfaces import Dispatcher, Observer
from handrail.protocol.proposals import Proposal
from handrail.protocol.report import RunResult
from handrail.protocol.results import UNFINISHED, AgentResult, TaskStatus
from handrail.protocol.state import Run
from handrail.runtime.agent import BaseAgent
from handrail.runtime.attempt import current_attempt
from handrail.runtime.coordinator import Coordinator
from handrail.runtime.run_log import POLL
from handrail.runtime.starting import start_event
from handrail.runtime.team import as_seconds
from handrail.runtime.tools import Tool
from handrail.runtime.watcher import wait_for_change
from handrail.text.display import clipped

CALL = "call"
"""The key of the run's context metadata under which its call is kept."""
Timeout = timedelta | float | None


class KeyPruned(InputError):
    """The key was used for a run that is no longer in the journal."""

    def __init__(self, message: str, run_id: str = "") -> None:
        super().__init__(message)
        self.run_id = run_id


@dataclass
class Call:
    tool: str
    arguments: dict[str, Any]
    reason: str = ""
    repeats: str | None = None
    """The id of an identical write that its caller has lately been told of."""
    origin: dict[str, Any] = field(default_factory=dict)
    """What a front needs in order to make the same tool again, as the gateway must."""

    @staticmethod
    def of(run: Run) -> Call:
        return Call(**run.main.root.memory.metadata[CALL])


class Proposer(BaseAgent):
    """Proposes the call that its run began with. A read needs no approval, so it is made at once."""

    allows_repeats = False
    """Whether a rule may allow a write that is marked as a repeat."""

    def __init__(self, name: str, tools: Iterable[Tool]) -> None:
        super().__init__(name, [], "Proposes one call.", tools)

    def tool_named(self, name: object) -> Tool:
        for tool in self.tools:
            if tool.name == name:
                return tool
        known = ", ".join(tool.name for tool in self.tools)
        raise ToolError(f"The gate has no tool named {name!r}. It has: {known}.")

    def handle(self, context: HandoffContext) -> AgentResult:
        tool, call = self._wanted(context)
        if tool.writes:
            return self._propose(tool, call)
        return AgentResult(TaskStatus.COMPLETED, tool.call(**call.arguments))

    async def ahandle(self, context: HandoffContext) -> AgentResult:
        tool, call = self._wanted(context)
        if tool.writes:
            return self._propose(tool, call)
        return AgentResult(TaskStatus.COMPLETED, await tool.acall(**call.arguments))

    def _wanted(self, context: HandoffContext) -> tuple[Tool, Call]:
        if CALL not in context.metadata:
            raise InputError("A gate takes no task in words. Give it a call, with submit().")
        call = Call(**context.metadata[CALL])
        return self.tool_named(call.tool), call

    def _propose(self, tool: Tool, call: Call) -> AgentResult:
        request = replace(tool.propose(**call.arguments), repeats=call.repeats)
        return AgentResult.propose(request, reason=call.reason)


class GateOptions(TypedDict, total=False):
    """As for `Coordinator`."""

    approval: Rules | None
    expires_in: timedelta | float
    on_event: Observer | None
    dispatcher: Dispatcher | None


class CallOptions(TypedDict, total=False):
    key: str | None
    """Names the call. The same key and call give the same run, for ever."""
    by: str | None
    """Who makes the call."""
    metadata: Mapping[str, Any] | None
    """What the caller vouches for, which `FromRun` and rules read."""
    reason: str
    """Why, for the approver."""


class Gate(Coordinator):
    """Approval, and writes that are never repeated blindly, for calls that come from anywhere."""

    def __init__(
        self,
        tools: Iterable[Tool],
        *,
        name: str = "gate",
        store: Store = None,
        **options: Unpack[GateOptions],
    ) -> None:
        self._proposer = Proposer(name, tools)
        if not self._proposer.tools:
            raise InputError("A gate needs at least one tool.")
        super().__init__([self._proposer], store=store, **options)

    def __repr__(self) -> str:
        return f"Gate({self.name!r}, tools={[tool.name for tool in self.tools]})"

    @property
    def tools(self) -> tuple[Tool, ...]:
        return self._proposer.tools

    def submit(
        self, tool: str | Tool, arguments: Mapping[str, Any] | None = None, **options: Unpack[CallOptions]
    ) -> RunResult:
        """Propose one call, and return its run when it ends or needs a person.

        Inside a turn it starts a run of its own, whose `by` and `metadata` are by default those of the turn's.
        """
        return finish(self._submit(Blocking(), tool, arguments, options))

    async def asubmit(
        self, tool: str | Tool, arguments: Mapping[str, Any] | None = None, **options: Unpack[CallOptions]
    ) -> RunResult:
        return await self._submit(Cooperative(), tool, arguments, options)

    def wait(self, run_id: str, timeout: Timeout = None) -> RunResult:
        """The run, when it has ended or the time is up.

        If the run has work and nobody to do it, as after a crash, this process does it. A write that it has begun
        to send is seen to its end even past the time, or its outcome would be unknown.
        """
        return finish(self._wait(Blocking(), run_id, timeout, has_ended))

    async def await_(self, run_id: str, timeout: Timeout = None) -> RunResult:
        return await self._wait(Cooperative(), run_id, timeout, has_ended)

    async def _submit(
        self, pace: Pace, tool: str | Tool, arguments: Mapping[str, Any] | None, options: CallOptions
    ) -> RunResult:
        for name in options.keys() - CallOptions.__annotations__.keys():
            raise TypeError(f"A call takes no option named {name!r}.")
        if not isinstance(arguments, Mapping | None):
            raise ToolError(f"The arguments must be a dict, not {type(arguments).__name__}.")
        call = Call(
            tool.name if isinstance(tool, Tool) else tool,
            to_json(arguments or {}, "arguments"),
            text_of(options.get("reason") or "", "reason"),
        )
        by, metadata = options.get("by"), options.get("metadata")
        if attempt := current_attempt():
            by = attempt.log.run.by if by is None else by
            metadata = attempt.trusted_metadata if metadata is None else metadata
        return await self._start(pace, call, self._start_event(call, by, metadata), options.get("key"))

    def _start_event(self, call: Call, by: str | None, metadata: Mapping[str, Any] | None) -> e.RunStarted:
        """A call that could never be proposed raises here, so that it leaves no run and spends no key."""
        tool = self._proposer.tool_named(call.tool)
        # Only a comparison sets a stand-in. It promises to send nothing, and this gate's own rules might.
        if tool.writes and stand_in.get():
            raise ToolError(f"A gate takes no write during a comparison, so {tool.name} was not proposed.")
        context = HandoffContext(_in_words(call), metadata={CALL: vars(call)})
        start = start_event(
            self.name, self._team, self.budget, context, None, {"by": by, "metadata": metadata}
        )
        if CALL in start.metadata:
            raise InputError(f"A gate keeps the call under the metadata key {CALL!r}. Use another name.")
        tool.signature.validate_with(call.arguments, start.metadata)
        return start

    async def _start(self, pace: Pace, call: Call, start: e.RunStarted, key: str | None) -> RunResult:
        if key is None:
            return await self._runner.start(pace, start, None)
        run_id, start = self._run_id_for(key), msgspec.structs.replace(start, keyed=True)
        used = f"The key {clipped(key, 100)!r} was already used"
        try:
            log, release = await self._runner.begin(pace, start, run_id)
        except NotFound:
            raise KeyPruned(
                f"{used}, for run {run_id}, which has been pruned. Nothing was proposed.", run_id
            ) from None
        except InputError:
            raise InputError(f"{used} for another call, or with another `by` or other metadata.") from None
        first = await log.look(pace, Call.of)
        if digest_of([first.tool, first.arguments]) != digest_of([call.tool, call.arguments]):
            raise InputError(f"{used} for another call.")
        return await self._runner.go_on(pace, log, release)

    def _run_id_for(self, key: object) -> str:
        if not isinstance(key, str) or not key:
            raise InputError(f"A key must be text that is not empty, not {key!r:.60}.")
        return digest_of([self.name, to_json(key, "key")])[:20]

    async def _wait(
        self, pace: Pace, run_id: str, timeout: Timeout, is_over: Callable[[RunResult], bool]
    ) -> RunResult:
        deadline = time.monotonic() + (math.inf if timeout is None else as_seconds(timeout))
        journal, had_work = self._records.journal, False
        while True:
            # The row is read before the run, so that a change between the two is not slept through.
            row = await background.call(pace, journal, partial(self._records.find, run_id))
            run = await background.call(pace, journal, partial(self.result, run_id))
            has_work = run.status is TaskStatus.IN_PROGRESS and self._runner.dispatcher is None
            # Whoever has just decided is about to drive the run, and is given one pause to take it.
            if has_work and had_work:
                run = await self._runner.drive(pace, run_id)
            left = deadline - time.monotonic()
            if is_over(run) or left <= 0:
                return run
            # Two things happen without a word in the journal: a driver's death, and a proposal's expiry.
            await wait_for_change(pace, journal, row, min(left, POLL if has_work else _until_expiry(run)))
            had_work = has_work


def has_ended(run: RunResult) -> bool:
    return run.status not in UNFINISHED


def _until_expiry(run: RunResult) -> float:
    """Seconds, and at most a minute, because the wall clock may be set meanwhile."""
    expiries = [wait.expires_at - time.time() for wait in run.waiting_for if isinstance(wait, Proposal)]
    return max(min([60.0, *expiries]), 0.0)


def _in_words(call: Call) -> str:
    """The run's task, for lists and search. It is the same for the same call, whatever the order of its keys."""
    shown = (f"{name}={_shortly(value)}" for name, value in sorted(call.arguments.items()))
    return clipped(f"{call.tool}({', '.join(shown)})", 200)


def _shortly(value: object) -> str:
    return clipped(msgspec.json.encode(value, order="sorted").decode(), 60)
