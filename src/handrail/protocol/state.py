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
from handrail.protocol.events import CallReserved, CallSettled
from handrail.protocol.history import HistoryLimit
from handrail.protocol.memory import ContextCopy, Memory
from handrail.protocol.proposals import Proposal, Question, Write
from handrail.protocol.results import BranchResult, TaskStatus

MAIN = "main"


class Phase(Enum):
    # The driver has work to do.
    TURN = auto()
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


ACTIVE = (Phase.TURN, Phase.WRITE, Phase.RECOVER, Phase.AGGREGATE)
WAITING = (Phase.PERSON, Phase.STUCK, Phase.HALTED)


class TurnRecord(Struct, frozen=True, gc=False):
    agent: str
    status: TaskStatus
    output: Any
    error: str | None = None


@dataclass(slots=True, eq=False)
class Tree:
    """The branches that one driver looks after: the run's own, or those of an `execute` inside a turn."""

    active: dict[str, Branch] = field(default_factory=dict)
    waiting: dict[str, Branch] = field(default_factory=dict)
    members: list[Branch] = field(default_factory=list)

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
    settled_calls: dict[str, CallSettled] = field(default_factory=dict)
    notes: frozenset[str] = frozenset()

    # The pause in hand.
    then: str | None = None
    waits_on: Proposal | Question | None = None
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

    def move(self, phase: Phase) -> None:
        self.step += 1
        if phase is self.phase:
            return
        self.phase = phase
        tree = self.tree
        tree.waiting.pop(self.id, None)
        if phase in ACTIVE:
            tree.active[self.id] = self
            return
        tree.active.pop(self.id, None)
        if phase in WAITING:
            tree.waiting[self.id] = self

    def lend(self, limit: HistoryLimit | None) -> ContextCopy:
        loan = ContextCopy(self.memory, self.chain, limit)
        if self.outcome or self.last_error:
            loan.context.outcome, loan.context.last_error = deepcopy(self.outcome), self.last_error
        return loan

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
    settled: CallSettled | None = None

    def usage(self) -> CallUsage:
        held, settled = self.reserved, self.settled
        seconds = settled.at - held.at if settled and settled.at > held.at else 0.0
        if settled is None or settled.tokens is None:
            return CallUsage(held.agent, held.kind, held.name, held.tokens, held.cost, 0, 0, seconds)
        read, written = settled.tokens
        return CallUsage(
            held.agent, held.kind, held.name, read + written, settled.cost, read, written, seconds
        )


@dataclass(slots=True, eq=False)
class Run:
    id: str
    app: str = ""
    task: str = ""
    started_at: float = 0.0
    length: int = 0
    """How many events have been folded."""
    epoch: int = 0
    """Goes up each time a process takes the run over."""
    seconds: float = 0.0
    clock: float = 0.0
    """When `seconds` was last brought up to date."""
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
    written: dict[str, str] = field(default_factory=dict)
    """The id of each written write, by the digest of what it sent."""

    @property
    def status(self) -> TaskStatus:
        return self.main.status

    def open_proposals(self) -> list[Proposal]:
        waits = (branch.waits_on for branch in self.main.waiting.values())
        return [wait for wait in waits if isinstance(wait, Proposal) and wait.state == "pending"]

    def next_to_expire(self) -> Proposal | None:
        while self.expiries:
            proposal = self.proposals[self.expiries[0][1]]
            if proposal.state == "pending":
                return proposal
            heappop(self.expiries)
        return None

    def unknown_writes(self) -> list[Write]:
        return [write for write in self.writes.values() if write.state == "unknown"]
