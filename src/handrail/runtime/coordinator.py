"""The coordinator: the public face of a team of agents and its runs.

It only names things. `Team` holds the agents and their bounds, `Records` reads runs, and `Runner` sets them going.
Each method that may wait has an async twin, which differs only in its pace.
"""

from __future__ import annotations

import copy
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any, Self, Unpack

from handrail.approval.rulebook import Rules, rulebook_of
from handrail.concurrency.feeds import astream_of, stream_of
from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.journal import Store, background
from handrail.journal.base import RunSummary, ThreadKey
from handrail.models.base import Model
from handrail.protocol.budget import Budget, checked_budget
from handrail.protocol.context import HandoffContext
from handrail.protocol.data import to_json
from handrail.protocol.errors import InputError, StoreError
from handrail.protocol.history import HistoryLimit
from handrail.protocol.interfaces import Dispatcher, Observer
from handrail.protocol.policies import Policy, check_policy
from handrail.protocol.proposals import Proposal, Question, Write, snapshot
from handrail.protocol.report import RunResult
from handrail.protocol.status import TaskStatus
from handrail.runtime.attempt import current_attempt
from handrail.runtime.decisions import Answer, Approve, Cancel, Edit, Reject, Resolve, Resume, Signed, Undo
from handrail.runtime.following import Follower, Update, aupdates, updates
from handrail.runtime.nested import execute_nested
from handrail.runtime.records import Records
from handrail.runtime.runner import Runner
from handrail.runtime.starting import RunOptions, Task, start_event
from handrail.runtime.team import Aggregate, Member, Team, as_seconds, by_name
from handrail.runtime.thread import Thread

DEFAULT_BUDGET = Budget()
Ids = Iterable[str]


class Coordinator:
    """Routes a task through its agents, within bounds, and records every step.

    `name` marks its runs in the store, and is the first agent's by default. `on_failure` and `timeout` are for
    agents that have none of their own. A proposal can be decided for `expires_in`. A turn is given the newest
    history that fits `max_history_items` and `max_history_chars`. `on_event` gets each event once it is
    recorded. With a `dispatcher`, runs are recorded here and driven wherever it sends them. `approval` is a
    list of `Allow`, `Require` and `Deny` rules, or the path of a TOML file of them.
    """

    def __init__(
        self,
        agents: Iterable[Member],
        max_handoff_depth: int = 5,
        *,
        name: str | None = None,
        store: Store = None,
        budget: Budget = DEFAULT_BUDGET,
        on_failure: Policy | None = None,
        aggregate: Aggregate | None = None,
        description: str = "",
        timeout: float | None = None,
        expires_in: timedelta | float = timedelta(days=7),
        max_history_items: int = 100,
        max_history_chars: int = 200_000,
        max_parallel: int = 100,
        on_event: Observer | None = None,
        dispatcher: Dispatcher | None = None,
        approval: Rules | None = None,
    ) -> None:
        check_policy(on_failure, "on_failure")
        _check_at_least(0, max_handoff_depth=max_handoff_depth)
        _check_at_least(
            1,
            max_history_items=max_history_items,
            max_history_chars=max_history_chars,
            max_parallel=max_parallel,
        )
        self.agents = by_name(agents)
        self.name: str = to_json(name or next(iter(self.agents)), "name")
        self.description = description
        self.capabilities = list(dict.fromkeys(kind for a in self.agents.values() for kind in a.capabilities))
        self.max_handoff_depth = max_handoff_depth
        self.budget = checked_budget(budget)
        self.store = store
        self._team = Team(
            self.agents,
            max_handoff_depth,
            HistoryLimit(max_history_items, max_history_chars),
            max_parallel,
            as_seconds(expires_in),
            on_failure,
            None if timeout is None else as_seconds(timeout),
            aggregate,
            own_budget=None if budget is DEFAULT_BUDGET else budget,
            rules=rulebook_of(approval),
        )
        self._records = Records(store, self.name)
        self._runner = Runner(self._team, self._records, on_event, dispatcher)

    def __repr__(self) -> str:
        return f"Coordinator({self.name!r}, agents={list(self.agents)})"

    def using(
        self, *, store: Store = None, on_event: Observer | None = None, dispatcher: Dispatcher | None = None
    ) -> Self:
        """The same team with another store, one more observer, or a dispatcher."""
        other = copy.copy(self)
        if store is not None:
            other.store, other._records = store, Records(store, self.name)
        other._runner = replace(
            self._runner,
            records=other._records,
            observer=_both(on_event, self._runner.observer),
            dispatcher=dispatcher or self._runner.dispatcher,
        )
        return other

    def can_handle(self, task_type: str) -> bool:
        return self.route(task_type) is not None

    def route(self, task_type: str) -> Member | None:
        """The capable agent with the fewest capabilities, which is the specialist. Ties go by listed order."""
        return next(iter(self._team.capable(task_type)), None)

    # Starting a run.

    def execute(
        self, task_description: Task, task_type: str | None = None, **options: Unpack[RunOptions]
    ) -> RunResult:
        """Run a task until it ends or needs a person. With no type, the first agent starts.

        Give a `HandoffContext` instead of text to start with history, results or untrusted metadata.
        """
        return finish(self._execute(Blocking(), task_description, task_type, options))

    async def aexecute(
        self, task_description: Task, task_type: str | None = None, **options: Unpack[RunOptions]
    ) -> RunResult:
        return await self._execute(Cooperative(), task_description, task_type, options)

    def stream(
        self, task_description: Task, task_type: str | None = None, **options: Unpack[RunOptions]
    ) -> Iterator[dict[str, Any]]:
        """Execute, yielding each event. Leaving the loop early does not stop the run: `cancel` does."""
        return stream_of(lambda put: self.using(on_event=put).execute(task_description, task_type, **options))

    def astream(
        self, task_description: Task, task_type: str | None = None, **options: Unpack[RunOptions]
    ) -> AsyncIterator[dict[str, Any]]:
        return astream_of(
            lambda put: self.using(on_event=put).aexecute(task_description, task_type, **options)
        )

    def thread(
        self,
        id: str,
        *,
        by: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        budget: Budget | None = None,
        summarise: Model | None = None,
    ) -> Thread:
        """The conversation with this id, which begins with its first message.

        Another `by` or `metadata` than it began with raises, so leave them out only in code that may see any thread.
        `budget` is for all its messages together. `summarise` is the model that sums up what leaves the window.
        """
        key = ThreadKey(self.name, id)
        return Thread(
            self._runner, key, self.budget, by=by, metadata=metadata, budget=budget, summarise=summarise
        )

    def follow(self, run_id: str) -> Iterator[Update]:
        """What the run's customer may see, from when the run was last set going until it stops."""
        return updates(partial(self._follower, run_id))

    def afollow(self, run_id: str) -> AsyncIterator[Update]:
        return aupdates(partial(self._follower, run_id))

    async def _follower(self, run_id: str, pace: Pace) -> Follower:
        journal = self._records.journal
        row = await background.call(pace, journal, partial(self._records.find, run_id))
        return Follower(pace, journal, row.run_id, row.started_at)

    async def _execute(self, pace: Pace, task: Task, task_type: str | None, options: RunOptions) -> RunResult:
        start = start_event(self.name, self._team, self.budget, task, task_type, options)
        if attempt := current_attempt():
            own_budget = options.get("budget") is not None or self._team.own_budget is not None
            return await execute_nested(attempt, self._team, pace, start, own_budget)
        return await self._runner.start(pace, start, options.get("run_id"))

    # What a person can do to a run, from any process that builds the same coordinator.

    def approve(
        self, id: str, *, digest: str, only: Ids | None = None, **signed: Unpack[Signed]
    ) -> RunResult:
        """Approve the proposal that has this digest, or `only` some of its writes. The last approval sends them."""
        return finish(self._runner.decide_and_go_on(Blocking(), Approve(id, signed, digest, only)))

    async def aapprove(
        self, id: str, *, digest: str, only: Ids | None = None, **signed: Unpack[Signed]
    ) -> RunResult:
        return await self._runner.decide_and_go_on(Cooperative(), Approve(id, signed, digest, only))

    def reject(
        self, id: str, reason: str = "", *, digest: str | None = None, **signed: Unpack[Signed]
    ) -> RunResult:
        """Decline every write. The proposal's `then` agent, if it has one, reads the reason."""
        return finish(self._runner.decide_and_go_on(Blocking(), Reject(id, signed, reason, digest)))

    async def areject(
        self, id: str, reason: str = "", *, digest: str | None = None, **signed: Unpack[Signed]
    ) -> RunResult:
        return await self._runner.decide_and_go_on(Cooperative(), Reject(id, signed, reason, digest))

    def edit(
        self, id: str, changes: Mapping[Any, Any], *, digest: str | None = None, **signed: Unpack[Signed]
    ) -> Proposal:
        """Replace the proposal by one with `{write id: {argument: value}}` changed. That needs approval too."""
        return finish(self._edit(Blocking(), Edit(id, signed, changes, digest)))

    async def aedit(
        self, id: str, changes: Mapping[Any, Any], *, digest: str | None = None, **signed: Unpack[Signed]
    ) -> Proposal:
        return await self._edit(Cooperative(), Edit(id, signed, changes, digest))

    async def _edit(self, pace: Pace, edit: Edit) -> Proposal:
        log = await self._runner.decide(pace, edit)
        made = await log.look(pace, lambda run: snapshot(run.proposals[edit.made]))
        if made.state == "rejected":  # a rule has denied it, so the agent that proposed it may have work
            await self._runner.go_on(pace, log)
            return made
        return await self._records.read_and_close(pace, log, lambda _: made)

    def answer(self, id: str, text: str, **signed: Unpack[Signed]) -> RunResult:
        """Answer a question or an escalation, and go on."""
        return finish(self._runner.decide_and_go_on(Blocking(), Answer(id, signed, text)))

    async def aanswer(self, id: str, text: str, **signed: Unpack[Signed]) -> RunResult:
        return await self._runner.decide_and_go_on(Cooperative(), Answer(id, signed, text))

    def resolve(
        self,
        write_id: str,
        happened: bool,
        *,
        receipt: Any = None,
        sent_at: float | None = None,
        **signed: Unpack[Signed],
    ) -> RunResult:
        """Say what became of an `unknown` write, and go on. If it did not happen, it is sent.

        Give the write's `last_sent_at` as `sent_at`, so that what you saw is not applied to a later attempt.
        """
        decision = Resolve(write_id, signed, happened, receipt, sent_at)
        return finish(self._runner.decide_and_go_on(Blocking(), decision))

    async def aresolve(
        self,
        write_id: str,
        happened: bool,
        *,
        receipt: Any = None,
        sent_at: float | None = None,
        **signed: Unpack[Signed],
    ) -> RunResult:
        decision = Resolve(write_id, signed, happened, receipt, sent_at)
        return await self._runner.decide_and_go_on(Cooperative(), decision)

    def resume(
        self,
        run_id: str,
        *,
        budget: Budget | None = None,
        skip: bool | Ids = False,
        retry: Ids | None = None,
        **signed: Unpack[Signed],
    ) -> RunResult:
        """Go on after a crash or a stop. `budget` is the run's new total. `skip` leaves refused writes out.

        Every other stopped write is tried again, unless `retry` lists those that are to be.
        """
        return finish(self._runner.decide_and_go_on(Blocking(), Resume(run_id, signed, budget, skip, retry)))

    async def aresume(
        self,
        run_id: str,
        *,
        budget: Budget | None = None,
        skip: bool | Ids = False,
        retry: Ids | None = None,
        **signed: Unpack[Signed],
    ) -> RunResult:
        return await self._runner.decide_and_go_on(Cooperative(), Resume(run_id, signed, budget, skip, retry))

    def undo(self, run_id: str, **signed: Unpack[Signed]) -> RunResult:
        """Propose to take the run's writes back, last first. Approving that also ends the run."""
        return finish(self._runner.decide_and_report(Blocking(), Undo(run_id, signed)))

    async def aundo(self, run_id: str, **signed: Unpack[Signed]) -> RunResult:
        return await self._runner.decide_and_report(Cooperative(), Undo(run_id, signed))

    def cancel(self, run_id: str, **signed: Unpack[Signed]) -> RunResult:
        """Let no new call or write start. A write in flight is recorded when it ends."""
        return finish(self._runner.decide_and_report(Blocking(), Cancel(run_id, signed)))

    async def acancel(self, run_id: str, **signed: Unpack[Signed]) -> RunResult:
        return await self._runner.decide_and_report(Cooperative(), Cancel(run_id, signed))

    def drive(self, run_id: str) -> RunResult:
        """Do, in this process, the work that is ready. Unlike `resume`, it leaves a stopped write stopped."""
        return finish(self._runner.drive(Blocking(), run_id))

    async def adrive(self, run_id: str) -> RunResult:
        return await self._runner.drive(Cooperative(), run_id)

    # Reading its runs.

    def result(self, run_id: str) -> RunResult:
        """The run as it stands. The id of one of its proposals, questions or writes will do."""
        return self._records.result(run_id)

    def proposal(self, id: str) -> Proposal:
        """The proposal, if it can still be decided. Otherwise the error says what became of it."""
        return self._records.proposal(id)

    def runs(
        self, status: TaskStatus | str | None = None, *, limit: int | None = 50, before: str | None = None
    ) -> list[RunSummary]:
        """A page of runs, newest first. For the next page, pass the last one's id as `before`."""
        return self._records.runs(status, limit=limit, before=before)

    def pending(self) -> list[Proposal | Question]:
        """The proposals and questions that a person can decide now, oldest run first."""
        return self._records.pending()

    def inbox(
        self,
        *,
        limit: int | None = None,
        before: str | None = None,
        on_damage: Callable[[StoreError], object] | None = None,
    ) -> list[tuple[RunSummary, list[Proposal | Question | Write]]]:
        """A page of the runs that need a person, newest first, each with what it waits for."""
        return self._records.inbox(limit=limit, before=before, on_damage=on_damage)

    def ready(self) -> list[str]:
        """The ids of runs that `drive` would move on, unless a live process is already driving them."""
        return self._records.ready()

    def events(self, run_id: str, after: int = 0) -> list[dict[str, Any]]:
        """The run's events as JSON data, each with its `type` and its `number`, from 1."""
        return self._records.events(run_id, after)

    def context(self, run_id: str, after: int | None = None) -> HandoffContext:
        """The whole context just after the event with this number, on that event's branch."""
        return self._records.context(run_id, after)

    def prune(self, older_than: timedelta | float = timedelta(days=30)) -> list[str]:
        """Delete the runs that finished longer ago than this, and return their ids. One that needs a person stays."""
        return self._records.prune(older_than)

    def close(self) -> None:
        """Let go of the store's connections. A later call opens them again."""
        self._records.close()


def _both(first: Observer | None, second: Observer | None) -> Observer | None:
    if first is None or second is None:
        return first or second
    return lambda event: (first(event), second(event))


def _check_at_least(least: int, **settings: object) -> None:
    for name, value in settings.items():
        if type(value) is not int or value < least:
            raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
