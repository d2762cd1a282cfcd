"""What a run may wait on: proposals with their writes, and questions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, ClassVar, Literal, Protocol, TypeVar

from handrail.protocol.approvals import Quorum, Requirement, Vote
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
    """The id of an identical write of the same proposal, run or thread, which had not been declined."""
    first_sent_at: float | None = None
    last_sent_at: float | None = None
    preview: str = ""
    """What the tool's `preview` said that it would do."""
    from_run: list[str] = field(default_factory=list)
    """The arguments that came from the run's trusted metadata. No model is told them, and nobody edits them."""
    not_happened: tuple[Vote, ...] = ()
    """Those who have said that this unknown write did not happen, while its proposal requires more of them."""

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
    rules: tuple[str, ...] = ()
    """The names of the rules that decided, if no person did."""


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
    requirements: tuple[Requirement, ...] = ()
    """What the rules ask of it. With none, any one person decides."""
    approvals: tuple[Vote, ...] = ()
    notes: tuple[str, ...] = ()
    """Why it waits where a rule might have let it go, such as a limit that is reached."""
    started_by: str | None = None
    edited_by: tuple[str, ...] = ()
    """Everyone whose edits led to it."""

    def quorum(self, approvals: Sequence[Vote] | None = None) -> Quorum:
        """Who has been counted and who still can be: for its approvals, or for a write's `not_happened`."""
        given = self.approvals if approvals is None else approvals
        return Quorum(self.requirements, given, self.started_by, self.edited_by)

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
        arguments, receipt = copy_json(held.arguments), copy_json(held.receipt)
        return replace(held, arguments=arguments, receipt=receipt, from_run=held.from_run[:])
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
    @property
    def preview(self) -> str: ...
    @property
    def from_run(self) -> list[str]: ...


def proposal_digest(
    proposal_id: str, expires_at: float, writes: Iterable[Sendable], requirements: Sequence[Requirement] = ()
) -> str:
    covered = {"id": proposal_id, "expires_at": expires_at, "writes": list(map(_as_approved, writes))}
    if requirements:
        covered["requirements"] = copy_json(requirements)
    return digest_of(covered)


def _as_approved(write: Sendable) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "tool": write.tool,
        "destination": write.destination,
        "arguments": write.arguments,
    }
    # Left out when they are empty, so that proposals stored without them keep their digests.
    if write.preview:
        shown["preview"] = write.preview
    if write.from_run:
        shown["from_run"] = write.from_run
    return shown


def content_digest(write: Sendable) -> str:
    """The same for two writes that would do the same thing in the same place."""
    return digest_of([write.tool, write.destination, write.arguments])


def supplied_arguments(write: Sendable) -> dict[str, Any]:
    """The arguments that an agent or an editor chose, which are all that a model may be told."""
    return {name: value for name, value in write.arguments.items() if name not in write.from_run}


def run_id_of(any_id: str) -> str:
    """Ids nest, as in `RUN`, `RUN.p1`, `RUN.p1.w2` and `RUN.q1`, so each one leads to its run."""
    return any_id.partition(".")[0]
