"""What a run may wait on: proposals with their writes, and questions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, ClassVar, Literal, Protocol, TypeVar

from handrail.protocol.data import copy_json, digest_of

WriteState = Literal["not_sent", "written", "failed", "unknown", "declined", "undone"]
ProposalState = Literal["pending", "approved", "rejected", "expired", "superseded", "cancelled"]

SETTLED: frozenset[WriteState] = frozenset({"written", "declined", "undone"})


@dataclass(slots=True)
class Write:
    """One call of a write tool, and what became of it. Times are seconds since the epoch."""

    kind: ClassVar[str] = "write"
    id: str
    tool: str
    destination: str
    arguments: dict[str, Any]
    idempotency_key: str
    state: WriteState = "not_sent"
    receipt: Any = None
    error: str | None = None
    undoes: str | None = None
    """The id of the write that this one compensates."""
    repeats: str | None = None
    """The id of an identical write that this run had already written when this one was proposed."""
    first_sent_at: float | None = None
    last_sent_at: float | None = None

    @property
    def run_id(self) -> str:
        return run_id_of(self.id)


@dataclass(frozen=True, slots=True)
class Decision:
    """Who decided, when, by which means, and on which digest."""

    by: str
    via: str
    at: float
    digest: str | None = None
    reason: str = ""


@dataclass(slots=True)
class Proposal:
    """Writes that an agent wants made. `digest` covers everything that would be sent, and where."""

    kind: ClassVar[str] = "proposal"
    id: str
    run_id: str
    agent: str
    reason: str
    writes: list[Write]
    expires_at: float
    digest: str
    state: ProposalState = "pending"
    decision: Decision | None = None

    def report(self) -> str:
        """Such as `1-3 written, 4 refused (422: hours too large), 5 not sent`."""
        parts = []
        for (state, error), group in groupby(enumerate(self.writes, 1), lambda w: (w[1].state, w[1].error)):
            numbers = [number for number, _ in group]
            span = f"{numbers[0]}-{numbers[-1]}" if len(numbers) > 1 else str(numbers[0])
            word = "refused" if state == "failed" else state.replace("_", " ")
            parts.append(f"{span} {word} ({error})" if error else f"{span} {word}")
        return ", ".join(parts)


@dataclass(slots=True)
class Question:
    """An agent's question, or a failure escalated to a person."""

    kind: ClassVar[str] = "question"
    id: str
    run_id: str
    agent: str
    question: str
    escalation: bool = False
    answer: str | None = None


Held = TypeVar("Held", bound=Write | Proposal | Question)


def snapshot(held: Held) -> Held:
    """A copy for a user, who may change it without touching the run."""
    if isinstance(held, Write):
        return replace(held, arguments=copy_json(held.arguments), receipt=copy_json(held.receipt))
    if isinstance(held, Proposal):
        return replace(held, writes=[snapshot(write) for write in held.writes])
    return replace(held)


class Sendable(Protocol):
    @property
    def tool(self) -> str: ...
    @property
    def destination(self) -> str: ...
    @property
    def arguments(self) -> dict[str, Any]: ...


def proposal_digest(proposal_id: str, expires_at: float, writes: Iterable[Sendable]) -> str:
    sent = [{"tool": w.tool, "destination": w.destination, "arguments": w.arguments} for w in writes]
    return digest_of({"id": proposal_id, "expires_at": expires_at, "writes": sent})


def run_id_of(any_id: str) -> str:
    """Ids nest, as in `RUN`, `RUN.p1`, `RUN.p1.w2` and `RUN.q1`, so each one leads to its run."""
    return any_id.partition(".")[0]
