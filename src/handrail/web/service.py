"""The apps that a server offers, on one journal. The pages and the API both act through this."""

import os
import threading
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Request

from handrail import (
    Coordinator,
    DecisionError,
    HandoffContext,
    InputError,
    NotFound,
    RunResult,
    TaskStatus,
    apps,
)
from handrail.journal.base import Journal, RunFilter, RunSummary
from handrail.protocol.data import digest_of, to_json
from handrail.protocol.proposals import run_id_of
from handrail.runtime.records import RUN_ID, Records
from handrail.web.built_in import Desks, Settings
from handrail.web.drivers import Drivers


class Service:
    """Serves `own`, a user's coordinator, or else the built-in apps with their `settings`.

    `attach` puts a coordinator on the journal, with whatever observer or dispatcher the caller has. Up to
    `workers` runs are driven here at once; with 0, driving is left to that dispatcher.
    """

    def __init__(
        self,
        journal: Journal,
        own: Coordinator | None,
        *,
        settings: Settings,
        attach: Callable[[Coordinator], Coordinator],
        workers: int,
    ) -> None:
        self.journal = journal
        self.records = Records(journal, own.name if own else None)
        self.apps = [own.name] if own else list(apps.BUILT_IN)
        self.task_types = own.capabilities if own else []
        self.drivers = Drivers(self._drive, self._ready, workers) if workers else None
        self.closing = threading.Event()

        def connect(desk: Coordinator) -> Coordinator:
            return attach(desk).using(dispatcher=self.drivers.dispatch if self.drivers else None)

        self._own = connect(own) if own else None
        self._settings = settings
        self._built_in = Desks(journal, settings.model, connect)

    def summary(self, any_id: str) -> RunSummary:
        """The row of the run that this id belongs to, which is far cheaper to read than the run."""
        run_id, own = run_id_of(any_id), self._own
        found = self.journal.runs(RunFilter(run_id=run_id)) if RUN_ID.fullmatch(run_id) else []
        if not found or (own and own.name != found[0].app):
            raise NotFound(f"Nothing here has the id {any_id[:100]!r}.")
        return found[0]

    def runs(
        self, status: TaskStatus | None, app: str | None, before: str | None, limit: int
    ) -> tuple[list[RunSummary], str | None]:
        """A page of runs, and the `before` of the next page if there is one."""
        if self._own and app not in (None, self._own.name):
            return [], None
        records = Records(self.journal, app) if app else self.records
        rows = records.runs(status, limit=limit + 1, before=before)
        return rows[:limit], rows[limit - 1].run_id if len(rows) > limit else None

    def desk_of(self, any_id: str) -> Coordinator:
        """The coordinator that can decide on, and go on with, the run that this id belongs to."""
        run = self.summary(any_id)
        if self._own:
            return self._own
        if run.app not in self.apps:
            raise DecisionError(
                f"Run {run.run_id} belongs to {run.app!r}. Serve that coordinator with --app."
            )
        return self._built_in.get(run.app, self._first_metadata(run.run_id))

    def start(
        self,
        task: str,
        *,
        by: str,
        app: str | None = None,
        task_type: str | None = None,
        metadata: dict[str, Any] | None = None,
        key: str | None = None,
    ) -> RunResult:
        """Record a run and queue it. The same `key` from the same token gives the same run."""
        app = app or (self._own.name if self._own else None)
        if app is None or app not in self.apps:
            raise InputError(f"Name the app to start, as one of: {', '.join(self.apps)}.")
        if self._own:
            desk, context = self._own, HandoffContext(task, metadata=to_json(metadata or {}, "metadata"))
        elif metadata:  # it would say where the app reads and writes, which is the operator's choice
            raise InputError("A built-in app takes its settings from `handrail serve`, and no metadata.")
        else:
            context = self._settings.context_for(app, task)
            desk = self._built_in.get(app, context.metadata)
        if task_type is not None and not desk.can_handle(task_type):
            raise InputError(
                f"No agent takes that type of task. The types are: {', '.join(desk.capabilities)}."
            )
        # The built-in apps share their keys, so that one that is reused for another app is refused.
        scope = app if self._own else None
        run_id = os.urandom(6).hex() if key is None else digest_of([by, scope, key])[:20]
        if self.journal.runs(RunFilter(run_id=run_id)) and not self._began_as(
            run_id, app, context, task_type
        ):
            raise InputError("That idempotency key was already used for a different request.")
        return desk.execute(context, task_type, run_id=run_id)

    def _began_as(self, run_id: str, app: str, context: HandoffContext, task_type: str | None) -> bool:
        """A built-in app's metadata is not compared, because it is the server's and not the request's."""
        first = self.records.events(run_id)[0]
        same_metadata = not self._own or self._first_metadata(run_id) == context.metadata
        asked = app, context.task_description, task_type
        return same_metadata and (first["app"], first["task"], first.get("task_type")) == asked

    def _first_metadata(self, run_id: str) -> dict[str, Any]:
        return dict(self.records.context(run_id, after=1).metadata)

    def _ready(self) -> list[str]:
        return [run_id for app in self.apps for run_id in Records(self.journal, app).ready()]

    def _drive(self, run_id: str) -> None:
        self.desk_of(run_id).drive(run_id)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
