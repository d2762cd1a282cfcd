"""Letting one run of a thread move at a time, across processes.

A run takes the floor by appending a mark that names it, at the thread's next position, so only one can succeed. No
lock or lease is involved, and the floor stays with a run through any crash. Runs take it in the order in which they
were started. One that finds another in its way waits for it, or drives it if nobody else is doing so.

Giving up the floor is two steps: an event fixes what the run leaves to the thread, and then that is appended to the
thread with a mark that frees the floor. Whoever finds the first step without the second takes the second.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from handrail.concurrency.pace import Pace
from handrail.journal import background
from handrail.journal.base import RunFilter, ThreadKey
from handrail.protocol import events as e
from handrail.protocol.data import digest_of
from handrail.protocol.errors import StoreError
from handrail.protocol.history import Item
from handrail.protocol.state import Run
from handrail.protocol.status import TaskStatus
from handrail.protocol.threads import Farewell, Mark, ThreadPart, numbers_in, ranges_of
from handrail.runtime.other_runs import waiting_in
from handrail.runtime.run_log import POLL, RunLog
from handrail.runtime.team import Team

T = TypeVar("T")
_SUMMARY_BACKLOG = 4
"""Windows of history that are kept for a summary, which a process without the model cannot make."""


class MustGiveWay(Exception):
    """A run would wait for one whose own driver is driving it, and so for ever."""


class Floor:
    """One run's dealings with its thread. `drive_other` drives another run, and says whether it could.

    `driven_for` are the runs whose driver is driving this one, only because it was in their way.
    """

    def __init__(
        self,
        log: RunLog,
        team: Team,
        pace: Pace,
        drive_other: Callable[[str], Awaitable[bool]],
        driven_for: tuple[str, ...],
    ) -> None:
        self._log, self._team, self._pace, self._drive_other = log, team, pace, drive_other
        self._driven_for = driven_for
        self._journal, self._run_id = log.journal, log.run.id
        self.key = ThreadKey(log.run.app, self._part.message.id)

    @property
    def _part(self) -> ThreadPart:
        assert self._log.run.thread
        return self._log.run.thread

    async def is_ours(self) -> bool:
        _, mark = await self._last_mark()
        return mark.floor == self._run_id

    async def take(self) -> bool:
        """Wait for the floor. `False` if the run has no more use for it."""
        pause = 0.005
        while True:
            position, mark = await self._last_mark()
            if mark.floor == self._run_id:
                if await self._join(position, mark):
                    return True
            elif not self._log.run.main.active:
                return False
            elif other := mark.floor or await self._older_run_in_progress():
                if not await self._move(other):
                    await self._pace.sleep(pause)
                    pause = min(pause * 1.5, POLL / 4)
                await self._log.refresh(self._pace)
            # Read again, because a run that was cancelled meanwhile would move its message behind later ones.
            elif (await self._log.refresh(self._pace)).main.active:
                taken = replace(mark, floor=self._run_id, said=[])
                await self._call(self._journal.add_to_thread, position + 1, taken, [])

    async def leave(self) -> None:
        """Give up the floor, unless a decision has just given the run more to do."""

        def decide(run: Run) -> e.Left | None:
            return e.Left() if run.thread and run.thread.has_floor and not run.main.active else None

        await self._log.record(self._pace, decide)
        position, mark = await self._last_mark()
        await self._publish_if_left(position, mark)

    async def _last_mark(self) -> tuple[int, Mark]:
        owner = owner_of(self._log.run.by, self._log.run.metadata)
        last = await self._call(self._journal.last_mark)
        position, mark = last or (-1, Mark(owner))
        if mark.owner != owner:  # two first messages were admitted at once, as only a lost lease allows
            await self._log.record(self._pace, _cancelled)
            raise StoreError(
                f"Thread {self.key.id!r} is someone else's, so run {self._run_id} was cancelled."
            )
        return position, mark

    async def _older_run_in_progress(self) -> str | None:
        wanted = RunFilter(self.key.app, thread=self.key.id, unfinished=True, before=self._run_id)
        rows = await background.call(self._pace, self._journal, partial(self._journal.runs, wanted))
        return next((row.run_id for row in reversed(rows) if row.status is TaskStatus.IN_PROGRESS), None)

    async def _move(self, other: str) -> bool:
        if other in self._driven_for:
            raise MustGiveWay
        is_driven = await background.call(self._pace, self._journal, partial(self._journal.is_claimed, other))
        return not is_driven and await self._drive_other(other)

    async def _join(self, position: int, mark: Mark) -> bool:
        """With the floor ours, bring the run up to date with the thread. `False` if it turns out to have left."""
        joined = self._part.joined
        if joined and joined.position == position:
            return not await self._publish_if_left(position, mark)
        past = await self._call(self._journal.thread_items, numbers_in(mark.shown))
        waiting = await waiting_in(self._pace, self._journal, self.key, apart_from=self._run_id)

        def decide(run: Run) -> e.Joined | None:
            assert run.thread
            if run.thread.joined and run.thread.joined.position >= position:
                return None
            run.past.update(past)
            return self._joined(run.thread, position, mark, waiting)

        return await self._log.record(self._pace, decide)

    def _joined(self, part: ThreadPart, position: int, mark: Mark, waiting: list[e.Waiting]) -> e.Joined:
        is_new = part.visits == 0
        goes_on = is_new and mark.agent in self._team.agents and not self._team.routes_every_message()
        return e.Joined(
            position,
            mark.shown,
            agent=mark.agent if goes_on else None,
            last_agent=mark.agent,
            budget=(part.message.budget if is_new else None) or mark.budget,
            spent={name: amount - part.spent.get(name, 0) for name, amount in mark.spent.items()},
            waiting=waiting,
            interrupted=not is_new and mark.visit != (self._run_id, part.visits - 1),
        )

    async def _publish_if_left(self, position: int, mark: Mark) -> bool:
        with self._log.lock:
            part, past = self._part, self._log.run.past
            if not (part.farewell and part.joined and part.joined.position == position):
                return False
            freed, items = self._mark_after(mark, part, part.joined, part.farewell, past)
        await self._call(self._journal.add_to_thread, position + 1, freed, items)
        return True

    def _mark_after(
        self, mark: Mark, part: ThreadPart, joined: e.Joined, farewell: Farewell, past: dict[int, Item]
    ) -> tuple[Mark, list[Item]]:
        summarises = mark.summarises or part.message.summariser is not None
        # One more than the window, which tells the next run that the window does not start the history.
        most = self._team.history_limit.items * (_SUMMARY_BACKLOG if summarises else 1) + 1
        numbering = _Numbering(past, mark.items)
        shown = [numbering.of(item) for item in farewell.history[-most:]]
        said = [numbering.of_same_words(item) for item in farewell.said]
        freed = Mark(
            mark.owner,
            items=mark.items + len(numbering.new),
            shown=ranges_of(shown),
            agent=farewell.agent or mark.agent,
            budget=joined.budget,
            spent={
                name: amount + joined.spent.get(name, 0)
                for name, amount in part.spent.items()
                if amount or name in joined.spent
            },
            summarises=summarises,
            visit=(self._run_id, part.visits - 1),
            said=said,
        )
        return freed, numbering.new

    async def _call(self, method: Callable[..., T], *arguments: object) -> T:
        return await background.call(self._pace, self._journal, partial(method, self.key, *arguments))


class _Numbering:
    """Gives each item its number in the thread. One that came from the thread keeps the number that it has."""

    def __init__(self, past: dict[int, Item], first: int) -> None:
        self._known = {id(item): number for number, item in past.items()}
        self._first = first
        self.new: list[Item] = []

    def of(self, item: Item) -> int:
        if id(item) in self._known:
            return self._known[id(item)]
        self.new.append(item)
        return self._first + len(self.new) - 1

    def of_same_words(self, item: Item) -> int:
        """What was said to or by the customer is usually among the new items already."""
        for number, other in enumerate(self.new, self._first):
            if (other["role"], other["content"]) == (item["role"], item["content"]):
                return number
        return self.of(item)


def owner_of(by: str | None, metadata: object) -> str:
    return digest_of([by, metadata])[:24]


def _cancelled(run: Run) -> e.Cancelled | None:
    return e.Cancelled(by="handrail", via="thread") if run.main.active else None
