"""What every journal does: keep each run's events in order, and let one driver own a run at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from handrail.protocol.events import Event, RunStarted
from handrail.protocol.history import Item
from handrail.protocol.status import TaskStatus
from handrail.protocol.threads import Mark

if TYPE_CHECKING:
    from handrail.journal.cursors import Cursors

Release = Callable[[], None]


@dataclass(frozen=True, slots=True)
class RunSummary:
    """A run's row in the index, which lets a journal list runs without folding them."""

    run_id: str
    app: str
    task: str
    """Its first 200 characters."""
    status: TaskStatus
    needs_person: bool
    expires_at: float | None
    """When the first of its open proposals expires."""
    started_at: float
    updated_at: float
    """When this row last changed."""
    by: str | None = None
    """Who started the run."""
    metadata: dict[str, Any] = field(default_factory=dict, hash=False)
    """The trusted metadata that it was started with."""
    undone: bool = False
    """Whether an undo has taken back any of its writes."""
    thread: str | None = None


@dataclass(frozen=True, slots=True)
class RunFilter:
    """Fields that are `None` match every run."""

    app: str | None = None
    status: TaskStatus | None = None
    needs_person: bool | None = None
    expires_before: float | None = None
    before: str | None = None
    """Only runs that started before the one with this id: the last of the page before."""
    limit: int | None = None
    run_id: str | None = None
    thread: str | None = None
    unfinished: bool = False
    """Only runs that are in progress or need a person."""
    scope: Mapping[str, Any] | None = None
    """Only runs whose trusted metadata has each of these keys, with the same value."""
    words: str | None = None
    """Only runs that have all of these words in their task, their starter's name, or a proposed write."""
    tool: str | None = None
    """Only runs that have proposed a write of this tool."""
    label: str | None = None
    """Only runs with this label from `journal.terms`."""


class ThreadKey(NamedTuple):
    app: str
    id: str


class Entry(NamedTuple):
    """The arguments of one `append`."""

    run_id: str
    position: int
    event: Event
    summary: RunSummary | None


def spends_key(event: Event) -> bool:
    """Whether the journal must remember the run's id for ever, and refuse the event if it already does."""
    return isinstance(event, RunStarted) and event.keyed


class Journal(ABC):
    durable = True
    lease = 0.0
    """Seconds for which a claim may outlast a holder that has died."""
    cursors: "Cursors | None" = None
    """Where the progress of notices is kept, if this journal has a place for it."""

    @abstractmethod
    def append(self, run_id: str, position: int, event: Event, summary: RunSummary | None) -> bool:
        """Durably add `event` as the run's event number `position`, from 0, and update the index with it.

        Return `False`, changing nothing, if that place is taken or the run has been pruned. Every decision is
        atomic because of this: it is recorded only if nothing has happened since the state that it checked.

        A journal that has `used` takes and returns the event's shares of limits in the same step, and also
        returns `False` if they do not fit.
        """

    def append_many(self, entries: Sequence[Entry]) -> list[bool]:
        """Append each in turn. A journal may make them durable together, with one sync."""
        return [self.append(*entry) for entry in entries]

    @abstractmethod
    def read(self, run_id: str, position: int = 0) -> Sequence[Event]:
        """The run's events from `position` on. There are none if there is no such run."""

    @abstractmethod
    def runs(self, wanted: RunFilter) -> list[RunSummary]:
        """Newest first."""

    def used(self, counter: str, seconds: float) -> Decimal | None:
        """What a limit's counter has taken in the last `seconds`. `None` if this journal keeps no such count."""
        return None

    def count(self, wanted: RunFilter) -> int:
        """How many runs `runs` would give."""
        return len(self.runs(wanted))

    def updated_at(self, run_ids: Collection[str]) -> dict[str, float]:
        """When the row of each of these runs last changed. A journal may find them all with one query."""
        found = (row for run_id in run_ids for row in self.runs(RunFilter(run_id=run_id)))
        return {row.run_id: row.updated_at for row in found}

    @abstractmethod
    def add_to_thread(self, thread: ThreadKey, position: int, mark: Mark, items: Sequence[Item]) -> bool:
        """Durably add the mark at this position, from 0, and the items that bring the thread's count up to its own.

        Return `False`, changing nothing, if that place is taken.
        """

    @abstractmethod
    def last_mark(self, thread: ThreadKey) -> tuple[int, Mark] | None:
        """The thread's newest mark, with its position."""

    @abstractmethod
    def thread_marks(self, thread: ThreadKey, newest: int | None = None) -> list[Mark]:
        """All of them, or only that many of the `newest`, oldest first."""

    @abstractmethod
    def thread_items(self, thread: ThreadKey, numbers: Sequence[int]) -> dict[int, Item]:
        """The items with these numbers."""

    @abstractmethod
    def claim(self, name: str) -> Release | None:
        """Own a run or a write until it is released or this process dies. `None` if someone else does."""

    def is_claimed(self, name: str) -> bool:
        """Whether anyone owns it now. A journal that can look without claiming it should do so."""
        release = self.claim(name)
        if release:
            release()
        return release is None

    @abstractmethod
    def prune(self, app: str | None, updated_before: float) -> list[str]:
        """Delete finished runs that need nobody, and return their ids. A thread goes whole or not at all."""

    def hold(self) -> AbstractContextManager[object]:
        """Keep other writers out meanwhile, if this journal can, so that an append inside wins its place."""
        return nullcontext()

    def close(self) -> None:  # noqa: B027 - not every journal holds something open
        """Let go of connections. A later call opens them again."""
