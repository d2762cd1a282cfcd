"""What a turn returns. Every way to go on, pausing included, is a value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from handrail.protocol.context import HandoffContext

# Named again, because whoever makes a result needs its status too.
from handrail.protocol.status import UNFINISHED as UNFINISHED
from handrail.protocol.status import BranchResult as BranchResult
from handrail.protocol.status import TaskStatus as TaskStatus


@dataclass
class HandoffRequest:
    """Pass the task to `target_agent`, merging `context_updates` into `intermediate_results`.

    `filter` gets the context that the target would see, and changes it in place or returns another.
    """

    target_agent: str
    reason: str
    context_updates: dict[str, Any] = field(default_factory=dict)
    filter: Callable[[HandoffContext], HandoffContext | None] | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class WriteRequest:
    """One call of a write tool, as made by `tool.propose(...)`."""

    tool: str
    arguments: dict[str, Any]
    repeats: str | None = field(default=None, kw_only=True, repr=False)
    """The id of an identical write in another run, if the proposer knows of one."""


@dataclass(frozen=True)
class Proposing:
    writes: tuple[WriteRequest, ...]
    then: str | None
    reason: str
    expires_in: timedelta | float | None
    quiet: bool = False


@dataclass(frozen=True)
class FanningOut:
    requests: tuple[HandoffRequest, ...]
    then: str | None


@dataclass(frozen=True)
class Asking:
    question: str
    then: str | None
    staff: bool = False


@dataclass
class AgentResult:
    """The end of a turn: `COMPLETED`, `FAILED`, `HANDED_OFF`, or a pause made by one of the class methods.

    In those methods, `then` names the agent that goes on afterwards. It reads `context.outcome`.
    """

    status: TaskStatus
    output: Any = None
    error: str | None = None
    handoff_request: HandoffRequest | None = None
    pause: Proposing | FanningOut | Asking | None = field(default=None, kw_only=True, repr=False)

    @staticmethod
    def propose(
        *writes: WriteRequest,
        then: str | None = None,
        output: Any = None,
        reason: str = "",
        expires_in: timedelta | float | None = None,
    ) -> AgentResult:
        """Ask a person to approve `writes`. Without `then`, the outcome ends the branch."""
        return AgentResult(TaskStatus.WAITING, output, pause=Proposing(writes, then, reason, expires_in))

    @staticmethod
    def fan_out(*requests: HandoffRequest, then: str | None = None, output: Any = None) -> AgentResult:
        """Run one branch for each request, concurrently. Without `then`, their results are aggregated."""
        return AgentResult(TaskStatus.HANDED_OFF, output, pause=FanningOut(requests, then))

    @staticmethod
    def ask_person(
        question: str, then: str | None = None, *, output: Any = None, staff: bool = False
    ) -> AgentResult:
        """Wait for a person's answer. Without `then`, it returns to the agent that asked.

        In a thread the customer is asked. With `staff`, it is an escalation, which they neither see nor answer.
        """
        return AgentResult(TaskStatus.WAITING, output, pause=Asking(question, then, bool(staff)))
