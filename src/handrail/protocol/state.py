"""The state of a run. Only the fold changes it."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field
from enum import Enum, auto
from heapq import heappop
from typing import Any

from msgspec import Struct

from handrail.protocol.budget import CallUsage, Ledger
from handrail.protocol.context import Outcome
from handrail.protocol.context_copy import ContextCopy
from handrail.protocol.events import CallReserved, CallSettled, Signed
from handrail.protocol.history import HistoryLimit, Item
from handrail.protocol.memory import Memory
from handrail.protocol.proposals import Proposal, Question, Write
from handrail.protocol.status import BranchResult, TaskStatus
from handrail.protocol.threads import ThreadPart

MAIN = "main"


class Phase(Enum):
    # The driver has work to do.
    TURN = auto()
    RULES = auto()  # the approval rules are to decide a proposal
    WRITE = auto()
    RECOVER = auto()  # the branch's nested team failed, and a policy must be chosen
    AGGREGATE = auto()
    # A person has.
    PERSON = auto()  # a proposal or a question is open
    STUCK = auto()  # a write was refused, or its outcome is unknown
    HALTED = auto()  # code or settings must be mended
    # Nobody has.
    CHILDREN = auto()
    OUT_OF_BUDGET = auto()
    DONE = auto()


ACTIVE = (Phase.TURN, Phase.RULES, Phase.WRITE, Phase.RECOVER, Phase.AGGREGATE)
WAITING = (Phase.PERSON, Phase.STUCK, Phase.HALTED)
STOPPED = (Phase.STUCK, Phase.HALTED, Phase.OUT_OF_BUDGET)


class TurnRecord(Struct, frozen=True, gc=False):
    agent: str
    status: TaskStatus
    output: Any
    error: str | None = None


@dataclass(slots=True, eq=False)
class Tree:
    """The branches that one driver looks after: the run's own, or those of an `execute` inside a turn."""

    active: dict[str, Branch] = field(default_factory=dict)
    """Those for which the driver has work."""
    waiting: dict[str, Branch] = field(default_factory=dict)
    """Those that need a person."""
    stopped: dict[str, Branch] = field(default_factory=dict)
    """Those that `resume` could set going again."""
    members: list[Branch] = field(default_factory=list)
    was_stopped: bool = False
    """Whether a guard, or a circle of delegations, ended all of it at once."""

    @property
    def root(self) -> Branch:
        return self.members[0]

    @property
    def status(self) -> TaskStatus:
        if self.active:
            return TaskStatus.IN_PROGRESS
        if self.waiting:
            return TaskStatus.WAITING
        result = self.root.result
        return result.status if result and self.root.phase is Phase.DONE else TaskStatus.FAILED


@dataclass(slots=True, eq=False)
class Branch:
    """One line of work, with its own context."""

    id: str
    tree: Tree
    agent: str
    memory: Memory
    chain: list[str]
    ledgers: list[Ledger]
    parent: Branch | None = None
    team: tuple[str, ...] = ()
    """The names of the nested coordinators that lead to this branch's agents."""
    task_type: str | None = None
    aggregates: bool = False
    depth: int = 0
    phase: Phase = Phase.CHILDREN
    step: int = 0
    """Goes up at every change of phase, so that work begun for an earlier one can be told and dropped."""
    outcome: Outcome | None = None

    # The turn in hand.
    attempts: int = 0
    """Counts every attempt that has ended on this branch."""
    retries: int = 0
    last_error: str | None = None
    failed_agents: tuple[str, ...] = ()
    not_before: float = 0.0
    """When a retry is due, on the run's own clock."""
    retry_delay: float = 0.0
    settled_calls: dict[str, CallSettled] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    # The pause in hand.
    then: str | None = None
    waits_on: Proposal | Question | None = None
    is_quiet: bool = False
    """Whether the words beside its proposal are kept from the customer."""
    settled_writes: int = 0
    """How many writes at the start of the approved proposal need nothing more."""
    children: list[Branch] = field(default_factory=list)
    unfinished_children: int = 0
    halted_in: Phase | None = None
    """The phase to go back to, or `None` if the next turn is yet to be charged."""
    error: str | None = None

    trail: list[TurnRecord | Branch] = field(default_factory=list)
    output: Any = None
    result: BranchResult | None = None
    ended_in_fan_out: bool = False
    has_written: bool = False
    last_proposal: TaskStatus | None = None
    """How the latest proposal of this branch, or of those that it waited for, ended."""

    def move(self, phase: Phase) -> None:
        self.step += 1
        if phase is self.phase:
            return
        self.phase = phase
        tree = self.tree
        tree.waiting.pop(self.id, None)
        tree.stopped.pop(self.id, None)
        if phase in ACTIVE:
            tree.active[self.id] = self
            return
        tree.active.pop(self.id, None)
        if phase in WAITING:
            tree.waiting[self.id] = self
        if phase in STOPPED:
            tree.stopped[self.id] = self

    def copy_context(self, limit: HistoryLimit | None) -> ContextCopy:
        unmet = None if self.last_proposal is TaskStatus.COMPLETED else self.last_proposal
        copy = ContextCopy(self.memory, self.chain, limit, unmet)
        if isinstance(self.waits_on, Proposal) and self.waits_on.decision and self.waits_on.decision.rules:
            copy.context._standing = copy.context._standing._replace(by_rule=True)
        if self.outcome or self.last_error:
            copy.context.outcome, copy.context.last_error = deepcopy(self.outcome), self.last_error
        return copy

    def turns(self) -> list[TurnRecord]:
        """Every turn of this branch and those below it, with branches in the order of their requests."""
        found: list[TurnRecord] = []
        unvisited: list[TurnRecord | Branch] = [self]
        while unvisited:
            entry = unvisited.pop()
            if isinstance(entry, Branch):
                unvisited += reversed(entry.trail)
            else:
                found.append(entry)
        return found


class Call(Struct, gc=False):
    reserved: CallReserved
    ledgers: list[Ledger]
    attempt_calls: dict[str, CallSettled]
    """Where a replay of its attempt looks for its result."""
    began: float
    settled: CallSettled | None = None
    seconds: float = 0.0

    def usage(self) -> CallUsage:
        held, settled, seconds = self.reserved, self.settled, self.seconds
        if settled is None or settled.tokens is None:
            return CallUsage(held.agent, held.kind, held.name, held.tokens, held.cost, 0, 0, seconds)
        read, written = settled.tokens
        return CallUsage(
            held.agent, held.kind, held.name, read + written, settled.cost, read, written, seconds
        )


@dataclass(slots=True)
class Protection:
    """What guards a write against landing twice: only what every attempt that is in doubt was made with."""

    key_lifetime: float | None
    settling_time: float | None
    first_uptime: tuple[str, float] | None
    last_uptime: tuple[str, float] | None


@dataclass(slots=True, eq=False)
class Run:
    id: str
    app: str = ""
    task: str = ""
    by: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    """The trusted metadata, which never changes."""
    thread: ThreadPart | None = None
    past: dict[int, Item] = field(default_factory=dict)
    """Items of the thread's history, by number. Whoever folds puts them here first, or the history lacks them."""
    turns_ended: int = 0
    started_at: float = 0.0
    length: int = 0
    """How many events have been folded."""
    epoch: int = 0
    """Goes up each time a process takes the run over."""
    driverless: bool = False
    """Whether it is known that nobody is doing the work that the run has."""
    why_driverless: str = ""
    ruled: set[tuple[str, ...]] = field(default_factory=set)
    """The coordinators that have had approval rules for it. A process in which one has none does not drive it."""
    seconds: float = 0.0
    clock_steps: float = 0.0
    """How far the wall clock has jumped under its drivers. The wall clock less this is the run's own clock."""
    clock: float = 0.0
    """When `seconds` was last brought up to date, on the run's own clock."""
    last_decision: tuple[int, Signed] | None = None
    """The latest thing that a person did, with the number of its event."""
    last_stop: int = 0
    """The number of the latest event that stopped a branch or a write."""
    main: Tree = field(default_factory=Tree)
    branches: dict[str, Branch] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    proposals: dict[str, Proposal] = field(default_factory=dict)
    expiries: list[tuple[float, str]] = field(default_factory=list)
    """A heap of when each proposal expires, and its id. Decided ones leave as they reach the top."""
    questions: dict[str, Question] = field(default_factory=dict)
    writes: dict[str, Write] = field(default_factory=dict)
    owners: dict[str, Branch] = field(default_factory=dict)
    """The branch of each proposal, question and write."""
    undoing: Branch | None = None
    """The branch of the latest undo."""
    written_order: list[str] = field(default_factory=list)
    unknown: dict[str, Write] = field(default_factory=dict)
    protections: dict[str, Protection] = field(default_factory=dict)
    """For each write that has been sent."""
    identical: dict[str, list[Write]] = field(default_factory=dict)
    """The writes with each content digest, oldest first."""
    undone: bool = False
    shares: dict[str, list[str]] = field(default_factory=dict)
    """The counters of limits from which each write has taken a share, by the write's key."""
    returning: tuple[tuple[str, str], ...] = ()
    """The shares that the latest event gave back."""

    @property
    def status(self) -> TaskStatus:
        return self.main.status

    def open_proposals(self) -> list[Proposal]:
        waits = (branch.waits_on for branch in self.main.waiting.values())
        return [wait for wait in waits if isinstance(wait, Proposal) and wait.state == "pending"]

    def next_to_expire(self) -> Proposal | None:
        while self.expiries:
            expires_at, proposal_id = self.expiries[0]
            proposal = self.proposals[proposal_id]
            if proposal.state == "pending" and proposal.expires_at == expires_at:
                return proposal
            heappop(self.expiries)
        return None

    def proposal_of(self, write_id: str) -> Proposal:
        return self.proposals[write_id.rpartition(".")[0]]

    def unknown_writes(self) -> list[Write]:
        return list(self.unknown.values())

    def standing_write(self, content: str) -> Write | None:
        """The latest write with this content digest that has not been declined."""
        same = self.identical.get(content, [])
        while same and same[-1].state == "declined":  # which is final
            same.pop()
        return same[-1] if same else None
