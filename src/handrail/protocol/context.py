"""What a turn is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from handrail.protocol.data import as_data
from handrail.protocol.errors import InputError
from handrail.protocol.proposals import Write
from handrail.protocol.status import BranchResult, TaskStatus


@dataclass(frozen=True)
class Outcome:
    """What happened while the branch was paused. Fields that do not apply are empty."""

    decision: str | None = None
    """`approved`, `rejected` or `expired`, after a proposal."""
    reason: str = ""
    receipts: list[Any] = field(default_factory=list)
    """What the tools returned, for the writes that were written."""
    writes: list[Write] = field(default_factory=list)
    answer: str | None = None
    branches: list[BranchResult] = field(default_factory=list)
    """In the order of the requests."""


class Standing(NamedTuple):
    """What the run knows of a branch that its history does not show."""

    earlier_items: int | None = None
    """How many items at the start of the given history were there before the present task was set."""
    unmet: TaskStatus | None = None
    """`REJECTED` or `EXPIRED` if nothing of the branch's latest proposal was written."""
    by_rule: bool = False
    """Whether it was a rule, and no person, that decided that proposal."""
    interrupted: bool = False
    """Whether other messages of the thread have come between the pause and this turn."""
    last_agent: str | None = None
    """Who answered the thread's last message."""


@dataclass
class HandoffContext:
    """The data that travels with a task. Changes in place are kept if the turn succeeds.

    `handoff_chain` lists the agents that have held the task, the current one last. `outcome` is set after a
    pause, and `last_error` after a failed attempt. The runtime owns those three.
    """

    task_description: str
    conversation_history: list[dict[str, Any]] = field(default_factory=list)
    intermediate_results: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    handoff_chain: list[str] = field(default_factory=list)
    outcome: Outcome | None = field(default=None, kw_only=True)
    last_error: str | None = field(default=None, kw_only=True)

    # Not a field: the runtime sets it for the ready-made agents, and it is never stored or compared.
    _standing = Standing()

    def to_dict(self) -> dict[str, Any]:
        fields = ((name, getattr(self, name)) for name in self.__dataclass_fields__)
        return {name: as_data(value, name) for name, value in fields if value is not None}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> HandoffContext:
        try:
            return msgspec.convert(as_data(data, "context"), cls)
        except msgspec.ValidationError as error:
            raise InputError(f"This is not a context: {error}.") from None
