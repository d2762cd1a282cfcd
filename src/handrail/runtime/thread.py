"""A conversation as its user holds it: sending messages, and reading what was said."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from msgspec.structs import replace

from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.journal import background, terms
from handrail.journal.base import Release, RunFilter, RunSummary, ThreadKey
from handrail.models.base import Model
from handrail.protocol import events as e
from handrail.protocol.budget import Budget, checked_budget
from handrail.protocol.data import copy_json, digest_of
from handrail.protocol.errors import DecisionError, InputError
from handrail.protocol.report import RunResult
from handrail.runtime.decisions import Answer
from handrail.runtime.following import Follower, Update, aupdates, updates
from handrail.runtime.other_runs import runs_of
from handrail.runtime.run_log import RunLog
from handrail.runtime.runner import Runner
from handrail.runtime.starting import checked_metadata, checked_name, start_event
from handrail.runtime.threads.holding import sending
from handrail.runtime.threads.transcript import question_in_hand, transcript


class Thread:
    """A conversation with one customer. Get one from `Coordinator.thread`: it holds no state of its own."""

    def __init__(
        self,
        runner: Runner,
        key: ThreadKey,
        message_budget: Budget,
        *,
        by: str | None,
        metadata: Mapping[str, Any] | None,
        budget: Budget | None,
        summarise: Model | None,
    ) -> None:
        if summarise is not None and not isinstance(summarise, Model):
            raise InputError(f"summarise must be a Model, such as load_model('local'), not {summarise!r}.")
        self.id = checked_name(key.id, "A thread's id") or ""
        if not self.id:
            raise InputError("A thread needs an id.")
        self._runner, self._journal, self._key = runner, runner.records.journal, key
        self._by = checked_name(by, "by")
        self._metadata = None if metadata is None else checked_metadata(metadata)
        self._message_budget, self._summariser = message_budget, summarise
        self._budget = None if budget is None else checked_budget(budget)
        self._check_owner()

    def __repr__(self) -> str:
        return f"Thread({self.id!r})"

    def send(self, text: str, *, message_id: str | None = None) -> RunResult:
        """Start a run for the message, or answer an agent's question with it. The same id gives the same run."""
        return finish(self._send(Blocking(), text, message_id))

    async def asend(self, text: str, *, message_id: str | None = None) -> RunResult:
        return await self._send(Cooperative(), text, message_id)

    def stream(self, text: str, *, message_id: str | None = None) -> Iterator[Update]:
        """Send the message, and yield what the customer may see. Leaving the loop early does not stop the run."""
        return updates(partial(self._send_and_follow, text, message_id))

    def astream(self, text: str, *, message_id: str | None = None) -> AsyncIterator[Update]:
        return aupdates(partial(self._send_and_follow, text, message_id))

    def history(self) -> list[dict[str, Any]]:
        """All that the customer has said and been told, oldest first, as items with `role` and `content`."""
        self._check_owner()
        return [{"role": said.role, "content": said.content} for said in transcript(self._journal, self._key)]

    def runs(self) -> list[RunResult]:
        """The run of each message, oldest first."""
        self._check_owner()
        rows = self._journal.runs(self._filter())
        return [self._runner.records.result(row.run_id) for row in reversed(rows)]

    async def _send(self, pace: Pace, text: str, message_id: str | None) -> RunResult:
        with sending(pace, self._key):
            log, release = await self._admit(pace, text, message_id)
            return await self._runner.go_on(pace, log, release, self._summariser)

    async def _send_and_follow(self, text: str, message_id: str | None, pace: Pace) -> Follower:
        with ExitStack() as stack:
            stack.enter_context(sending(pace, self._key))
            log, release = await self._admit(pace, text, message_id)
            follower = Follower(pace, self._journal, log.run.id, log.run.started_at)
            go_on = partial(self._runner.go_on, log=log, release=release, summariser=self._summariser)
            driver = pace.start(pace.as_function(go_on))
            still_sending = stack.pop_all()
        driver.when_done(lambda _: still_sending.close())
        follower.wait_for(driver)
        return follower

    async def _admit(self, pace: Pace, text: str, message_id: str | None) -> tuple[RunLog, Release | None]:
        """Record the message. Messages are admitted one at a time, so that two cannot both be the first or answer."""
        message_id = checked_name(message_id, "message_id")
        start = start_event(
            self._key.app, self._runner.team, self._message_budget, _only_text(text), None, {}
        )
        name = f"thread {digest_of(self._key)}"
        while (release := await background.claim(pace, self._journal, name)) is None:
            await pace.sleep(0.003)
        try:
            admitted = await self._take_in(pace, start, message_id)
        except BaseException:
            await background.call(pace, self._journal, release)
            raise
        try:
            await background.call(pace, self._journal, release)
        except BaseException:  # a claim on the run that was kept would hold up every later message
            await self._runner.give_up(pace, *admitted)
            raise
        return admitted

    async def _take_in(
        self, pace: Pace, start: e.RunStarted, message_id: str | None
    ) -> tuple[RunLog, Release | None]:
        look = partial(self._look, start.task, message_id)
        found = await background.call(pace, self._journal, look)
        if found.question:
            if log := await self._answer(pace, found, start.task, message_id):
                return log, None
            # If this process froze and lost its claim, what closed the question may be a retry of this message.
            found = await background.call(pace, self._journal, look)
        if found.same_message:
            return await self._runner.records.open(pace, found.same_message, self._runner.observer), None
        ruled = tuple(sorted({*start.ruled, *found.ruled}))
        start = replace(start, by=found.by, metadata=found.metadata, ruled=ruled)
        return await self._begin(pace, start, message_id)

    async def _answer(self, pace: Pace, found: _Found, text: str, message_id: str | None) -> RunLog | None:
        assert found.question
        answer = Answer(found.question, {"by": found.by or "customer", "via": "thread"}, text, message_id)
        try:
            return await self._runner.decide(pace, answer)
        except DecisionError:  # it has just been answered or cancelled in the inbox
            return None

    async def _begin(
        self, pace: Pace, start: e.RunStarted, message_id: str | None
    ) -> tuple[RunLog, Release | None]:
        summariser = self._summariser.name if self._summariser else None
        start = replace(start, thread=e.Message(self.id, message_id, self._budget, summariser))
        run_id = None if message_id is None else digest_of([self._key, message_id])[:20]
        return await self._runner.begin(pace, start, run_id)

    def _look(self, text: str, message_id: str | None) -> _Found:
        newest = self._newest_run()
        if newest is None:
            return _Found(self._by, self._metadata or {})
        found = _Found(newest.by, copy_json(newest.metadata))
        question = question_in_hand(self._journal, self._key)
        for event in self._journal.read(newest.run_id):
            if isinstance(event, e.RunStarted | e.Claimed):
                found.ruled.update(event.ruled)
        # The id is looked up last, so that a retry which took the message during the reads above is seen.
        if message_id is not None:
            for run in runs_of(self._journal, self._filter(label=terms.message_label(message_id))):
                if run.thread and run.thread.messages.get(message_id) != text:
                    raise InputError(f"The message id {message_id!r} was already used for another message.")
                found.same_message = run.id
                return found
        found.question = question
        return found

    def _newest_run(self) -> RunSummary | None:
        """The row of the thread's newest run, if it has any. Raises if the thread is someone else's."""
        rows = self._journal.runs(self._filter(limit=1))
        if not rows:
            return None
        newest = rows[0]
        other_by = self._by is not None and self._by != newest.by
        other_data = self._metadata is not None and digest_of(self._metadata) != digest_of(newest.metadata)
        if other_by or other_data:
            # The error does not say whose it is, because it may be shown to whoever asked.
            raise InputError(f"Thread {self.id!r} began with another `by` or other metadata.")
        return newest

    def _check_owner(self) -> None:
        self._newest_run()

    def _filter(self, **conditions: Any) -> RunFilter:
        return RunFilter(self._key.app, thread=self.id, **conditions)


@dataclass
class _Found:
    """What a message finds as it is admitted."""

    by: str | None
    metadata: dict[str, Any]
    same_message: str | None = None
    """The run that has taken this message already."""
    question: str | None = None
    """The question that it answers."""
    ruled: set[tuple[str, ...]] = field(default_factory=set)
    """The coordinators that had rules for the run before it. Its own run goes on only where they have some too."""


def _only_text(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"A message must be text, not {type(text).__name__}.")
    if not text.strip():
        raise InputError("The message is empty.")
    return text
