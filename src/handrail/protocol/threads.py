"""What a thread stores beside its runs, and a run's own part in its thread.

A thread keeps two lists that only grow. Its items are the history, numbered from 0 and stored once. Its marks say who
has the floor, and which items the next run is to be shown. A run takes the floor by appending a mark, and refers to
the history by the numbers in it. When it stops, it appends its new items and a mark that frees the floor.
"""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from msgspec import Struct

from handrail.protocol.budget import Budget
from handrail.protocol.events import Joined, Message, Ranges, Spent
from handrail.protocol.history import Item


class Mark(Struct, frozen=True, omit_defaults=True):
    """How a thread stands. It is part of the stored format."""

    owner: str
    """A digest of the `by` and the trusted metadata that all its runs have."""
    floor: str | None = None
    """The run that is moving."""
    items: int = 0
    """How many items the thread has."""
    shown: Ranges = []
    """The items that the next run is shown. What a filter has hidden, or a summary replaced, is not among them."""
    agent: str | None = None
    """Who answered last."""
    budget: Budget | None = None
    spent: Spent = {}
    summarises: bool = False
    visit: tuple[str, int] | None = None
    """The run that had the floor last, and how often it had had it before."""
    said: list[int] = []
    """The items that the customer said and was told in that visit. Only the mark that ends a visit has them."""


@dataclass(frozen=True)
class Farewell:
    """What a run leaves to its thread when it gives up the floor."""

    history: list[Item]
    said: list[Item]
    agent: str | None
    """`None` if the run said nothing, so that the agent who answered last stays as it was."""


@dataclass(slots=True, eq=False)
class ThreadPart:
    """A run's part in its thread. Only the fold changes it."""

    message: Message
    own_budget: Budget
    """The run's budget, before the thread's is taken into account."""
    joined: Joined | None = None
    """Its latest taking of the floor."""
    farewell: Farewell | None = None
    """Set from the moment that it gives that up."""
    visits: int = 0
    """How often it has given up the floor."""
    said: list[Item] = field(default_factory=list)
    """What the customer has said and been asked since then."""
    shared_items: int = 0
    """How long its history was then."""
    shared_turns: int = 0
    """How many turns had ended then."""
    told_writes: int = 0
    """How many of its writes had been made when its answering agent last ended a turn, or it last left."""
    spent: Spent = field(default_factory=dict)
    """What it had spent then."""
    interrupted: bool = False
    """Whether other runs have spoken since its last turn."""
    summary: Item | None = None
    """The item that it put in place of the thread's older history."""
    messages: dict[str, str] = field(default_factory=dict)
    """The text of each message that it took, by its id."""

    @property
    def has_floor(self) -> bool:
        return self.joined is not None and self.farewell is None

    def allowed(self) -> Budget:
        """The run's own budget, cut down to what the other runs have left of the thread's."""
        if self.joined is None or self.joined.budget is None:
            return self.own_budget
        limits: dict[str, Any] = {}
        for name in (limit.name for limit in fields(Budget)):
            own, whole = getattr(self.own_budget, name), getattr(self.joined.budget, name)
            left = None if whole is None else max(whole - self.joined.spent.get(name, 0), 0)
            limits[name] = min((limit for limit in (own, left) if limit is not None), default=None)
        return Budget(**limits)


def numbers_in(ranges: Ranges) -> list[int]:
    return [number for start, end in ranges for number in range(start, end)]


def ranges_of(numbers: list[int]) -> Ranges:
    ranges: Ranges = []
    for number in numbers:
        if ranges and ranges[-1][1] == number:
            ranges[-1] = ranges[-1][0], number + 1
        else:
            ranges.append((number, number + 1))
    return ranges
