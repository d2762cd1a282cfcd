"""How a run, a branch or a turn stands."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class TaskStatus(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"
    FAILED = "failed"
    HANDED_OFF = "handed_off"
    WAITING = "waiting"
    REJECTED = "rejected"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


UNFINISHED = frozenset({TaskStatus.IN_PROGRESS, TaskStatus.WAITING})


@dataclass(frozen=True)
class BranchResult:
    """How one branch, or one turn, ended. `agent` is the one that held the task last."""

    agent: str
    status: TaskStatus
    output: Any = None
    error: str | None = None
    handoff_chain: list[str] = field(default_factory=list)
    skipped: bool = False
