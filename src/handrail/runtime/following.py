"""Following a run as its customer may see it.

A follower reads the run's events from the journal, so it works in any process. If the run is moving in this one, the
follower is also woken at each event and given the reply as it is written. It only reads: the run neither waits for it
nor notices when it leaves.

The text that a reader holds, which is every delta since the last `reset`, ends as the run's answer.
"""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import partial
from typing import Any

from handrail.concurrency.jobs import Job
from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.journal import background
from handrail.journal.base import Journal
from handrail.protocol import events as e
from handrail.protocol import speech
from handrail.protocol.data import copy_json
from handrail.protocol.errors import NotFound
from handrail.protocol.fold import fold
from handrail.protocol.proposals import Question
from handrail.protocol.state import Phase, Run
from handrail.protocol.status import TaskStatus
from handrail.runtime import live
from handrail.runtime.run_log import POLL

Update = dict[str, Any]
Begin = Callable[[Pace], Coroutine[Any, Any, "Follower"]]


def updates(begin: Begin) -> Iterator[Update]:
    """It begins at once, rather than at the first `next`, so the caller can then set the run going and miss nothing."""
    return _read(finish(begin(Blocking())))


def _read(follower: Follower) -> Iterator[Update]:
    while update := finish(follower.next()):
        yield update


async def aupdates(begin: Begin) -> AsyncIterator[Update]:
    follower = await begin(Cooperative())
    while update := await follower.next():
        yield update


class Follower:
    """It starts from where the run was last set going: its start, or the decision that it was waiting for."""

    def __init__(self, pace: Pace, journal: Journal, run_id: str, started_at: float) -> None:
        self._pace, self._journal, self._run = pace, journal, Run(run_id)
        self._wake = pace.waker()
        self._heard: deque[tuple[int, str]] = deque()
        self._unread: deque[e.Event] = deque()
        self._due: deque[Update] = deque()
        self._shown = ""
        self._turns_before = 0
        """How many turns had ended where this follower starts."""
        self._last_break = 0
        """The number of the latest event that ended a reply."""
        self._driver: Job | None = None
        self._is_over = False
        live.add((run_id, started_at), self)

    def wait_for(self, driver: Job) -> None:
        """The job that moves the run. What it raises is raised to the reader."""
        self._driver = driver

    def wake(self) -> None:
        self._wake()

    def hear(self, after_event: int, reply: str) -> None:
        self._heard.append((after_event, reply))
        self.wake()

    async def next(self) -> Update | None:
        while not self._due and not self._is_over:
            await self._look()
        return self._due.popleft() if self._due else None

    async def _look(self) -> None:
        if self._heard:
            after_event, reply = self._heard.popleft()
            if self._run.length < after_event:
                await self._read_events(up_to=after_event)
            # Words from before a break belong to a reply that is over, as when its turn has timed out.
            if self._last_break <= after_event:
                self._show(reply)
            return
        # Asked before reading, so that nothing which the driver records before it ends can be missed.
        driver_has_ended = self._driver is None or self._driver.done
        if await self._read_events():
            return
        if driver_has_ended and self._driver:
            self._driver.result()
        if driver_has_ended and await self._has_stopped():
            self._end()
        else:
            await self._pace.pause(POLL / 4 if driver_has_ended else POLL)

    async def _has_stopped(self) -> bool:
        if self._run.main.active:
            return self._run.driverless
        if self._driver and self._driver.result().version == self._run.length:
            return True
        # Its driver may be about to go on, or to add what it said to its thread.
        if await background.call(self._pace, self._journal, partial(self._journal.is_claimed, self._run.id)):
            return False
        return not await self._read_events()

    async def _read_events(self, up_to: int | None = None) -> bool:
        """Whether there was anything new. Words that were heard before an event are taken before it."""
        is_first = self._run.length == 0
        if not self._unread:
            read = partial(self._journal.read, self._run.id, self._run.length)
            self._unread += await background.call(self._pace, self._journal, read)
        if is_first and not self._unread:
            raise NotFound(f"There is no run {self._run.id!r}.")
        had_news = bool(self._unread)
        while self._unread and not (self._heard and up_to is None) and self._run.length != up_to:
            event = self._unread.popleft()
            if is_first and self._sets_going(event):
                self._due.clear()
                self._turns_before = self._run.turns_ended
            fold(self._run, [event])
            self._tell(event)
        return had_news

    def _sets_going(self, event: e.Event) -> bool:
        """Whether it is a person's decision on the run while that stood still."""
        return isinstance(event, e.Signed) and event.via != "rule" and not self._run.main.active

    def _tell(self, event: e.Event) -> None:
        run = self._run
        if isinstance(event, e.WriteStarted):
            self._break({"type": "tool", "name": run.writes[event.write].tool})
            return
        if not isinstance(event, e.CallReserved | e.TurnEnded | e.TurnFailed):
            return
        if not speech.is_answering(run, run.branches[event.branch]):
            return
        if isinstance(event, e.CallReserved):
            if event.kind == "tool":
                self._break({"type": "tool", "name": event.name})
        elif isinstance(event.next, e.HandOff | e.Replace):
            self._break({"type": "handoff", "name": event.next.to})
        elif isinstance(event, e.TurnFailed) or isinstance(event.next, e.FanOut):
            self._break(None)

    def _break(self, update: Update | None) -> None:
        """What has been said so far turns out not to be the answer."""
        self._show("")
        self._last_break = self._run.length
        if update:
            self._due.append(update)

    def _show(self, text: str) -> None:
        if not text.startswith(self._shown):
            self._due.append({"type": "reset"})
            self._shown = ""
        if text != self._shown:
            self._due.append({"type": "text", "text": text[len(self._shown) :]})
        self._shown = text

    def _end(self) -> None:
        run = self._run
        answer = speech.answer_of(run) if run.turns_ended > self._turns_before else None
        words = [text] if (text := speech.text_in(answer)) else []
        words += [question.question for question in speech.questions_of(run)]
        if self._shown.strip() != "\n\n".join(words).strip():
            self._show("\n\n".join(words))
        if run.status is TaskStatus.WAITING:
            self._due.append({"type": "waiting", "for": _awaited(run)})
        self._due.append(
            {"type": "done", "run_id": run.id, "status": run.status.value, "output": _output(run)}
        )
        self._is_over = True


def _awaited(run: Run) -> str:
    if speech.questions_of(run):
        return "answer"
    return "approval" if run.open_proposals() else "staff"


def _output(run: Run) -> Any:
    """The run's output, unless that holds errors or is only the note of an agent that handed the task on."""
    root = run.main.root
    if root.phase is Phase.DONE:
        return copy_json(speech.answer_of(run))
    is_escalated = isinstance(root.waits_on, Question) and root.waits_on.escalation
    return copy_json(root.output) if root.phase is Phase.PERSON and not is_escalated else None
