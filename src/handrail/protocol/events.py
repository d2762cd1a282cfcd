"""The events of a run. They are the stored format: add optional fields and new events, and change nothing."""

import time
from typing import Any, Literal

from msgspec import Struct, field

from handrail.protocol.approvals import Requirement, Share
from handrail.protocol.budget import Budget, CallKind
from handrail.protocol.edits import Edit
from handrail.protocol.proposals import WriteState
from handrail.protocol.results import TaskStatus


def _snake_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name).lstrip("_")


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """It holds only JSON, so it is in no cycle, and the collector need not walk a journal in memory."""


class Tagged(Record, frozen=True, tag=_snake_case):
    pass


def _now() -> float:
    return time.time()


class Event(Tagged, frozen=True, kw_only=True):
    at: float = field(default_factory=_now)
    clock_step: float = 0.0
    """Seconds by which the driver saw the wall clock jump since its last event. Durations leave them out."""
    returns: tuple[tuple[str, str], ...] = ()
    """The counter and the write's key of each share of a limit that goes back, because this declines its write."""


# What comes after a turn.


class Finish(Tagged, frozen=True):
    status: TaskStatus
    error: str | None = None
    skipped: bool = False
    stops_run: bool = False
    """Whether every other branch ends with this one, so that no parent or policy can go round it."""


class HandOff(Tagged, frozen=True):
    to: str
    reason: str
    updates: dict[str, Any] = {}
    filtered: list[Edit] = []


class FanOut(Tagged, frozen=True):
    requests: list[HandOff]
    then: str | None = None


class PlannedWrite(Record, frozen=True):
    tool: str
    destination: str
    arguments: dict[str, Any]
    key: str
    undoes: str | None = None
    preview: str = ""
    from_run: list[str] = []
    """The arguments that came from the run's trusted metadata."""
    repeats: str | None = None
    """An identical write in another run of the thread. The fold finds those of this run by itself."""


class Propose(Tagged, frozen=True):
    id: str
    writes: list[PlannedWrite]
    expires_at: float
    digest: str
    reason: str = ""
    then: str | None = None
    requirements: list[Requirement] = []
    notes: list[str] = []
    by_rule: bool = False
    """Whether the rules deny or allow it, so that the driver is to decide it and no person is asked."""
    quiet: bool = False
    """Whether what a model said beside its calls is kept from the customer, because no output guard has seen it."""


class Ask(Tagged, frozen=True):
    question: str
    then: str | None = None
    staff: bool = False


class TryAgain(Tagged, frozen=True):
    not_before: float


class Replace(Tagged, frozen=True):
    to: str
    policy: Literal["skip", "escalate"]


# The parts of a thread's events.

Ranges = list[tuple[int, int]]
"""Numbers of a thread's items, each range with its start and the number after its end."""
Spent = dict[str, int | float]
"""What has been spent, under the names of a budget's limits."""


class Message(Record, frozen=True):
    """Which thread a run belongs to, and what its sender asked of that."""

    id: str
    message_id: str | None = None
    budget: Budget | None = None
    summariser: str | None = None
    """The name of a model."""


class Waiting(Record, frozen=True):
    """A proposal of another run of the thread, as an agent is told of it."""

    id: str
    writes: str
    approved: bool = False
    tools: list[str] = []


# Recorded by the run's driver.


class RunStarted(Event, frozen=True):
    """`agent` is empty, and `error` says why, when no agent can take the task."""

    app: str
    task: str
    agent: str
    budget: Budget
    task_type: str | None = None
    changes: list[Edit] = []
    aggregates: bool = False
    error: str | None = None
    by: str | None = None
    metadata: dict[str, Any] = {}
    """The trusted metadata. What a `HandoffContext` brought is among `changes`."""
    keyed: bool = False
    """Whether its id was made from a caller's key. A journal never takes such an id twice, even after `prune`."""
    label: str | None = None
    """One more label from `journal.terms` by which the run can be found."""
    ruled: tuple[tuple[str, ...], ...] = ()
    """The coordinators that have approval rules, each as the names that lead to it from the outermost."""
    thread: Message | None = None


class Claimed(Event, frozen=True):
    """A process began to drive the run. Any earlier driver is stale from here on."""

    ruled: tuple[tuple[str, ...], ...] = ()
    """As in `RunStarted`, since a deploy may add rules."""


class Abandoned(Event, frozen=True):
    """The run has work for someone else to take up: its caller was cancelled, or could not drive it."""

    reason: str = ""


class Joined(Event, frozen=True):
    """The run took its thread's floor, by the mark at `position`, and found the thread like this."""

    position: int
    shown: Ranges
    agent: str | None = None
    """Who takes the message, if not the first agent."""
    last_agent: str | None = None
    budget: Budget | None = None
    spent: Spent = {}
    """By the thread's other runs."""
    waiting: list[Waiting] = []
    interrupted: bool = False
    """Whether other runs have had the floor since this one last did."""


class Summarised(Event, frozen=True):
    """The text takes the place of this many items at the start of the history."""

    text: str
    items: int


class Left(Event, frozen=True):
    """The run has stopped, and gives up its thread's floor."""


class TeamEntered(Event, frozen=True):
    """The branch's agent is a coordinator, so its team takes the task, in a branch of its own."""

    branch: str
    agent: str
    budget: Budget | None = None
    aggregates: bool = False


class NestedRunStarted(Event, frozen=True):
    """A turn of `parent` called `execute`."""

    branch: str
    parent: str
    start: RunStarted
    own_budget: bool = False


class NewMessage(Record, frozen=True):
    item: dict[str, Any]
    shared: tuple[int, int] | None = None
    """How much its text has, before and after that of `item`, of the earlier prompt's message at the same place."""


class Prompt(Record, frozen=True):
    """What a model was sent, as new messages and ranges of older ones. `prompts.py` explains it."""

    parts: list[NewMessage | tuple[int, int]]
    offered: tuple[Any, Any] | None = None
    """The schema and the tools, unless they are those of the earlier prompt."""
    after: int | None = None
    """The call whose prompt it draws on."""


class CallReserved(Event, frozen=True):
    """`call` numbers the run's calls from 0. `key` is the request's digest and its occurrence in the attempt."""

    call: int
    branch: str
    agent: str
    kind: CallKind
    name: str
    key: str
    request: Any = None
    tokens: int = 0
    cost: float | None = 0.0
    prompt: Prompt | None = None
    """For a model, unless `request`, which is the start of the last message, is all that it was sent."""


class Failure(Record, frozen=True):
    """An exception, with enough to raise its like again when a turn is replayed."""

    module: str
    name: str
    message: str
    passing: bool = False
    retry_after: float | None = None
    attributes: dict[str, Any] = {}


class CallSettled(Event, frozen=True):
    """Without `tokens`, what was reserved stays spent. A `cost` of `None` is unknown."""

    call: int
    result: Any = None
    failure: Failure | None = None
    tokens: tuple[int, int] | None = None
    cost: float | None = 0.0


class Noted(Event, frozen=True):
    """Something that an agent wanted on the record. `key` is as for a call."""

    branch: str
    agent: str
    name: str
    key: str
    data: Any = None


class TurnEnded(Event, frozen=True):
    branch: str
    agent: str
    seconds: float
    next: Finish | HandOff | FanOut | Propose | Ask
    output: Any = None
    changes: list[Edit] = []


class TurnFailed(Event, frozen=True):
    branch: str
    agent: str
    seconds: float
    error: str
    next: Finish | TryAgain | Replace | Ask
    output: Any = None


class Aggregated(Event, frozen=True):
    branch: str
    status: TaskStatus
    output: Any = None
    error: str | None = None


class Halted(Event, frozen=True):
    """The branch cannot go on until the budget is raised, or the code or settings are mended.

    A nested team's own budget cannot be raised, so that fails the branch instead.
    """

    branch: str
    cause: Literal["budget", "team_budget", "setup"]
    error: str


class WriteStarted(Event, frozen=True):
    """The intent, durable before anything is sent, with what the tool declared at that moment.

    Later code may declare more, but a key or a lookup protects only an attempt that was made with it.
    """

    write: str
    key_lifetime: float | None = None
    """`None` if the tool was not idempotent."""
    settling_time: float | None = None
    """`None` if the tool had no lookup."""
    uptime: tuple[str, float] | None = None
    """Which machine's steady clock was read, and what it showed."""


class WriteEnded(Event, frozen=True):
    """Unless it is written or the writer `goes_on` with it, the write stops those after it.

    The state `declined` is a refusal that the agent is to be told of. It declines the later writes too.
    """

    write: str
    state: WriteState
    receipt: Any = None
    error: str | None = None
    source: Literal["tool", "lookup", "writer", "check", "rule"] = "tool"
    goes_on: bool = False
    final: bool = False
    """For `unknown`: `receipt` is the destination's own error. The branch fails with it, and needs no person."""
    late: bool = False
    """Whether it was recorded by a sender that no longer drove the run, so that its time is not the run's."""


class Expired(Event, frozen=True):
    proposal: str


class Referred(Event, frozen=True):
    """The rules hand a proposal to people: one that they could not allow after all, or one that needs more of them."""

    proposal: str
    requirements: list[Requirement]
    expires_at: float
    digest: str
    notes: list[str] = []


# Recorded for a person, by any process, without owning the run.


class Signed(Event, frozen=True, kw_only=True):
    by: str
    via: str
    groups: tuple[str, ...] = ()


class Approved(Signed, frozen=True):
    proposal: str
    digest: str
    only: list[str] | None = None
    partial: bool = False
    """Whether more people must still approve."""
    rules: list[str] = []
    """The rules that approved it, if no person did."""
    shares: list[Share] = []


class Rejected(Signed, frozen=True):
    proposal: str
    digest: str
    reason: str = ""
    rules: list[str] = []
    """The rule that denied it, if no person did."""


class Edited(Signed, frozen=True):
    proposal: str
    replacement: Propose


class Answered(Signed, frozen=True):
    question: str
    text: str
    message_id: str | None = None


class Withdrawn(Signed, frozen=True):
    """A later run of the thread took the proposal back. It is signed by that run's agent."""

    proposal: str


class Resolved(Signed, frozen=True):
    write: str
    happened: bool
    receipt: Any = None
    partial: bool = False
    """Whether more people must still say that it did not happen."""


class Resumed(Signed, frozen=True):
    budget: Budget | None = None
    skip: list[str] = []
    retry: list[str] | None = None
    """The stopped writes to try again. `None` stands for all of them."""


class UndoProposed(Signed, frozen=True):
    proposal: Propose


class Cancelled(Signed, frozen=True):
    pass


AnyEvent = (
    RunStarted
    | Claimed
    | Abandoned
    | Joined
    | Summarised
    | Left
    | Withdrawn
    | TeamEntered
    | NestedRunStarted
    | CallReserved
    | CallSettled
    | Noted
    | TurnEnded
    | TurnFailed
    | Aggregated
    | Halted
    | WriteStarted
    | WriteEnded
    | Expired
    | Referred
    | Approved
    | Rejected
    | Edited
    | Answered
    | Resolved
    | Resumed
    | UndoProposed
    | Cancelled
)
