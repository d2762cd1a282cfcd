"""The coordinator: a team of agents, and the ways to start a run of it."""

from __future__ import annotations

import asyncio
import copy
import os
import queue
from collections.abc import AsyncIterator, Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any, Self, TypedDict, Unpack

from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.journal import Store, open_journal
from handrail.protocol import events as e
from handrail.protocol.budget import Budget, checked_budget
from handrail.protocol.context import HandoffContext
from handrail.protocol.data import to_json
from handrail.protocol.errors import InputError
from handrail.protocol.history import HistoryLimit
from handrail.protocol.interfaces import Dispatcher, Observer
from handrail.protocol.memory import ContextCopy, Memory, checked_task
from handrail.protocol.policies import Policy, check_policy
from handrail.protocol.report import RunResult
from handrail.runtime.attempt import current_attempt
from handrail.runtime.nested import execute_nested
from handrail.runtime.operations import Operations
from handrail.runtime.records import RUN_ID
from handrail.runtime.run_log import RunLog
from handrail.runtime.team import Aggregate, Member, Team, by_name
from handrail.runtime.turn_result import as_seconds

Task = str | HandoffContext
DEFAULT_BUDGET = Budget()


class RunOptions(TypedDict, total=False):
    budget: Budget | None
    """Replaces the coordinator's for this run."""
    run_id: str | None
    """Makes starting idempotent: the same id and task again goes on with that run instead of starting one."""


class Coordinator(Operations):
    """Routes a task through its agents, within bounds, and records every step.

    `name` marks its runs in the store, and is the first agent's by default. `on_failure` and `timeout` are for
    agents that have none of their own. A proposal can be decided for `expires_in`. A turn is given the newest
    history that fits `max_history_items` and `max_history_chars`. `on_event` gets each event once it is
    recorded. With a `dispatcher`, runs are recorded here and driven wherever it sends them.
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
        )
        self._observer, self._dispatcher = on_event, dispatcher
        super().__init__(store, self.name)

    def __repr__(self) -> str:
        return f"Coordinator({self.name!r}, agents={list(self.agents)})"

    def using(
        self, *, store: Store = None, on_event: Observer | None = None, dispatcher: Dispatcher | None = None
    ) -> Self:
        """The same team with another store, one more observer, or a dispatcher."""
        other = copy.copy(self)
        if store is not None:
            other.store, other._journal = store, open_journal(store)
        if on_event is not None:
            first = self._observer
            other._observer = (lambda event: (on_event(event), first(event))) if first else on_event
        other._dispatcher = dispatcher or self._dispatcher
        return other

    def can_handle(self, task_type: str) -> bool:
        return self.route(task_type) is not None

    def route(self, task_type: str) -> Member | None:
        """The capable agent with the fewest capabilities, which is the specialist. Ties go by listed order."""
        return next(iter(self._team.capable(task_type)), None)

    def execute(
        self, task_description: Task, task_type: str | None = None, **options: Unpack[RunOptions]
    ) -> RunResult:
        """Run a task until it ends or needs a person. With no type, the first agent starts.

        Give a `HandoffContext` instead of text to start with history, results or metadata.
        """
        return finish(self._execute(Blocking(), task_description, task_type, **options))

    async def aexecute(
        self, task_description: Task, task_type: str | None = None, **options: Unpack[RunOptions]
    ) -> RunResult:
        return await self._execute(Cooperative(), task_description, task_type, **options)

    def stream(
        self, task_description: Task, task_type: str | None = None, **options: Unpack[RunOptions]
    ) -> Iterator[dict[str, Any]]:
        """Execute, yielding each event. Leaving the loop early does not stop the run: `cancel` does."""
        events: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        watched = self.using(on_event=events.put)
        job = Blocking().start(lambda: watched.execute(task_description, task_type, **options))
        job.when_done(lambda _: events.put(None))
        yield from iter(events.get, None)
        job.result()

    async def astream(
        self, task_description: Task, task_type: str | None = None, **options: Unpack[RunOptions]
    ) -> AsyncIterator[dict[str, Any]]:
        events: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def put(event: dict[str, Any] | None) -> None:
            loop.call_soon_threadsafe(events.put_nowait, event)

        watched = self.using(on_event=put)
        job = Cooperative().start(partial(watched.aexecute, task_description, task_type, **options))
        job.when_done(lambda _: put(None))
        while event := await events.get():
            yield event
        job.result()

    async def _execute(
        self,
        pace: Pace,
        task: Task,
        task_type: str | None,
        budget: Budget | None = None,
        run_id: str | None = None,
    ) -> RunResult:
        start = self._start_event(task, task_type, self.budget if budget is None else checked_budget(budget))
        if attempt := current_attempt():
            own_budget = budget is not None or self._team.own_budget is not None
            return await execute_nested(attempt, self._team, pace, start, own_budget)
        if run_id is not None and not RUN_ID.fullmatch(run_id):
            raise InputError(f"A run id has up to 100 letters, digits, '-' and '_', and {run_id!r} does not.")
        while True:
            log = RunLog(self._journal, run_id or os.urandom(6).hex(), self._observer)
            if result := await self._begin(log, start, pace):
                return result
            if run_id:
                return await self._go_on(self._same_run(run_id, start), pace)

    async def _begin(self, log: RunLog, start: e.RunStarted, pace: Pace) -> RunResult | None:
        """Record the run and set it going. `None` if its id is taken."""
        # Claimed before anyone can see it, which saves recording the claim.
        release = None if self._dispatcher else self._journal.claim(log.run.id)
        begun = False
        try:
            begun = log.begin(start)
        finally:
            if release and not begun:
                release()
        if not begun:
            return None
        return await (self._drive(log, pace, 0, release) if release else self._go_on(log, pace))

    def _same_run(self, run_id: str, start: e.RunStarted) -> RunLog:
        log = self._open(run_id, self._observer)
        if (log.run.task, log.run.main.root.task_type) != (start.task, start.task_type):
            raise InputError(f"The run id {run_id!r} was already used for another task.")
        return log

    def _start_event(self, task: Task, task_type: str | None, budget: Budget) -> e.RunStarted:
        changes = []
        text = checked_task(task.task_description if isinstance(task, HandoffContext) else task)
        if isinstance(task, HandoffContext):
            changes = ContextCopy(Memory(text), [], None).changes(task)
        if task_type is not None and not isinstance(task_type, str):
            raise InputError(f"The task type must be text, not {task_type!r}.")
        task_type = to_json(task_type, "task_type")
        agent = self._team.first() if task_type is None else self.route(task_type)
        if agent is None:
            return e.RunStarted(
                self.name, text, "", budget, task_type, error=self._team.no_route(str(task_type))
            )
        return e.RunStarted(
            self.name, text, agent.name, budget, task_type, changes, bool(self._team.aggregate)
        )


def _check_at_least(least: int, **settings: object) -> None:
    for name, value in settings.items():
        if type(value) is not int or value < least:
            raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
