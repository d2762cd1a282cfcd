"""The routes' parameters, and the bodies of the API's requests and responses as OpenAPI describes them."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import Form, Path, Query
from pydantic import BaseModel, ConfigDict, Field

from handrail import Budget, Proposal, TaskStatus, Write
from handrail.protocol.approvals import Requirement, Vote
from handrail.protocol.budget import Usage
from handrail.protocol.proposals import Decision, ProposalState, WriteState
from handrail.runtime.records import RUN_ID

Id = Annotated[str, Path(max_length=200)]
FormText = Annotated[str, Form()]
Before = Annotated[
    str | None, Query(pattern=f"^{RUN_ID.pattern}$", description="The last run of the page before.")
]
AppName = Annotated[str | None, Query(max_length=200, pattern=r"^[^\x00]*$")]
Words = Annotated[
    str | None, Query(max_length=500, description="Words of the task, the starter, a tool or its arguments.")
]
Seen = Annotated[
    int | None, Field(ge=0, description="The run's `version` as you read it. Refused if it has moved on.")
]
Limit = Annotated[int, Query(ge=1, le=200, description="How many runs a page covers.")]
Count = Annotated[int | None, Field(ge=0, le=10**15)]
Amount = Annotated[float | None, Field(ge=0, le=10**15)]


class Body(BaseModel):
    """Strict, because a misspelt `only` must not approve everything."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Start(Body):
    task: str = Field(min_length=1)
    type: str | None = Field(None, description="Route by this type. Without it, the first agent starts.")
    app: str | None = Field(None, description="`study` or `support`. Not needed with `--app`.")
    metadata: dict[str, Any] = Field(
        {}, description="The context's metadata, trusted if you may `vouch`. Only with `--app`."
    )


class Approval(Body):
    digest: str = Field(description="The digest of the proposal as you read it.")
    only: list[str] | None = Field(None, description="The ids of the writes to send. The rest are declined.")


class Rejection(Body):
    reason: str = ""
    digest: str | None = None


class Edit(Body):
    digest: str
    changes: dict[str, dict[str, Any]] = Field(description="`{write id: {argument: value}}`")


class Answer(Body):
    text: str = Field(min_length=1)


class Sighted(Body):
    seen: Seen = None


class Resolution(Sighted):
    happened: bool = Field(description="If false, the write is sent again.")
    receipt: Any = None
    sent_at: float | None = Field(
        None, description="The write's `last_sent_at`. A later attempt is not resolved."
    )


class Limits(Body):
    """New totals. A limit that is left out stays as it is, and null lifts it."""

    model_calls: Count = None
    tool_calls: Count = None
    turns: Count = None
    tokens: Count = None
    cost: Amount = None
    seconds: Amount = None

    def over(self, budget: Budget) -> Budget:
        return replace(budget, **self.model_dump(exclude_unset=True))


class Resumption(Sighted):
    budget: Limits | None = None
    skip: list[str] = Field(default=[], description="The ids of refused writes to leave out.")
    retry: list[str] | None = Field(
        default=None, description="The only stopped writes to try again. By default, all."
    )


class Problem(BaseModel):
    error: str


class Accepted(BaseModel):
    """It is recorded. Read the run to learn how it goes on."""

    run_id: str
    status: TaskStatus


class _Pending(BaseModel):
    id: str
    run_id: str


class PendingProposal(_Pending):
    kind: Literal["proposal"]
    agent: str
    reason: str
    writes: list[Write]
    expires_at: float
    digest: str
    state: ProposalState
    decision: Decision | None
    requirements: list[Requirement]
    approvals: list[Vote]
    notes: list[str]
    started_by: str | None
    edited_by: list[str]


class PendingQuestion(_Pending):
    kind: Literal["question"]
    agent: str
    question: str
    escalation: bool
    answer: str | None


class PendingWrite(_Pending):
    kind: Literal["write"]
    tool: str
    destination: str
    arguments: dict[str, Any]
    idempotency_key: str
    state: WriteState
    receipt: Any
    error: str | None
    undoes: str | None
    repeats: str | None
    first_sent_at: float | None
    last_sent_at: float | None
    preview: str
    from_run: list[str]
    not_happened: list[Vote]


class PendingHalt(_Pending):
    kind: Literal["halt"]
    error: str | None


Pending = PendingProposal | PendingQuestion | PendingWrite | PendingHalt


class Run(Accepted):
    """A run as it stands."""

    app: str
    output: Any
    error: str | None
    handoff_chain: list[str]
    usage: Usage
    proposals: list[Proposal]
    writes: list[Write]
    waiting_for: list[Pending]
    out_of_budget: bool
    by: str | None
    metadata: dict[str, Any]
    version: int
    thread: str | None
