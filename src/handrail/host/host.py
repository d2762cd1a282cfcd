"""The apps that one process looks after, on one journal."""

import json
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from handrail import Coordinator, DecisionError, HandoffContext, InputError, NotFound, apps, forks
from handrail.host import gateway_runs
from handrail.host.drivers import Drivers
from handrail.host.sweeper import Routine, Sweeper
from handrail.journal.base import Journal, RunFilter, RunSummary
from handrail.protocol.data import digest_of
from handrail.protocol.proposals import run_id_of
from handrail.runtime import live
from handrail.runtime.records import RUN_ID, Records

SWEEP_SECONDS = 2.0
KEEP_SECONDS = 60.0
"""A built-in app's coordinator is built again after this long, so that it sees documents that have changed."""


class Host:
    """Looks after `own`, a user's coordinator, or else the built-in apps with their `settings`.

    `attach` puts a coordinator on the journal, with whatever observer or dispatcher the front has. With `workers`,
    that many runs are driven in the background between `start` and `stop`. Without, whoever starts or decides
    on a run drives it, unless the coordinator has a dispatcher.
    """

    def __init__(
        self,
        journal: Journal,
        own: Coordinator | None,
        *,
        attach: Callable[[Coordinator], Coordinator],
        settings: apps.Settings | None = None,
        workers: int = 0,
    ) -> None:
        self.journal, self.own = journal, own
        self.records = Records(journal, own.name if own else None)
        self.apps = [own.name] if own else list(apps.BUILT_IN)
        """The apps whose runs it starts and drives."""
        self._drivers = forks.PerProcess(lambda: Drivers(self._drive, workers)) if workers else None
        self.routines: list[Routine] = []
        """What it does again and again in the background."""
        if drivers := self._drivers:
            sweeper = Sweeper(journal, self.apps, lambda run: drivers.get().take_up(run))
            self.routines.append(Routine("Looking for runs to go on with", sweeper.sweep, SWEEP_SECONDS))
        self.closing = threading.Event()
        self._attach, self._settings = attach, settings or apps.Settings()
        self._own = self._connect(own) if own else None
        self._kept: dict[str, dict[str, tuple[float, Coordinator]]] = {app: {} for app in apps.BUILT_IN}
        self._building = {app: forks.Lock() for app in apps.BUILT_IN}

    @property
    def drivers(self) -> Drivers | None:
        return self._drivers.get() if self._drivers else None

    def start(self) -> None:
        """Start whatever is not running. It is cheap to call again, as a process must after a fork."""
        if not self.closing.is_set():
            for routine in self.routines:
                routine.start()

    def stop(self, patience: float) -> None:
        """Take up nothing more, and give the runs in hand some seconds to pause or end."""
        self.closing.set()
        for routine in self.routines:
            routine.stop()
        if self.drivers:
            self.drivers.stop(patience)

    def find(self, any_id: str, app: str | None = None, scope: Mapping[str, Any] | None = None) -> RunSummary:
        """The row of the run that this id belongs to, if it is of that app and in that scope."""
        run_id = run_id_of(any_id.strip())
        for run in self.journal.runs(RunFilter(app, run_id=run_id)) if RUN_ID.fullmatch(run_id) else ():
            # Compared here, because the index would list every run in the scope first.
            shared = {key: run.metadata[key] for key in scope or () if key in run.metadata}
            if digest_of(shared) == digest_of(scope or {}):
                return run
        raise NotFound(f"Nothing in this journal has the id {any_id[:100]!r}.")

    def can_decide(self, app: str) -> bool:
        return app in self.apps or app in apps.BUILT_IN or app == gateway_runs.APP

    def coordinator_of(self, run: RunSummary) -> Coordinator:
        """The coordinator that can decide on the run, and go on with it."""
        if self._own and self._own.name == run.app:
            return self._own
        if run.app == gateway_runs.APP:
            return self._attach(gateway_runs.stand_in(self.journal, run.run_id))
        if self.can_decide(run.app):
            first_context = Records(self.journal).context(run.run_id, after=1)
            return self._built_in(run.app, dict(first_context.metadata))
        advice = f", not {self._own.name!r}." if self._own else ". Name it with --app MODULE:ATTRIBUTE."
        raise DecisionError(f"Run {run.run_id} belongs to the coordinator {run.app!r}{advice}")

    def prepare(
        self, app: str | None, task: str, metadata: dict[str, Any]
    ) -> tuple[Coordinator, HandoffContext]:
        """The coordinator for a new run, and the context that it starts with."""
        if self._own and app in (None, self._own.name):
            return self._own, HandoffContext(task, metadata=metadata)
        if app is None or app not in self.apps:
            raise InputError(f"Name the app to start, as one of: {', '.join(self.apps)}.")
        if metadata:  # it would say where the app reads and writes, which is the operator's choice
            raise InputError("A built-in app takes its settings from `handrail serve`, and no metadata.")
        context = apps.BUILT_IN[app].context_for(task, self._settings)
        return self._built_in(app, context.metadata), context

    def _built_in(self, app: str, metadata: dict[str, Any]) -> Coordinator:
        """One coordinator is kept for each app and its settings, because building one may mean indexing a folder."""
        key = json.dumps(metadata, sort_keys=True)
        with self._building[app]:
            now = time.monotonic()
            kept = self._kept[app] = {key: one for key, one in self._kept[app].items() if one[0] > now}
            if key not in kept:
                desk = apps.BUILT_IN[app].reopen(metadata, store=self.journal, model=self._settings.model)
                kept[key] = time.monotonic() + KEEP_SECONDS, self._connect(desk)
            return kept[key][1]

    def _connect(self, desk: Coordinator) -> Coordinator:
        desk = self._attach(desk)
        if drivers := self._drivers:
            return desk.using(
                dispatcher=lambda run_id: drivers.get().dispatch(run_id),
                on_event=lambda event: drivers.get().watch(event),
            )
        return desk

    def _drive(self, run_id: str) -> None:
        run, ear = self.find(run_id), _Ear()
        if run.thread:
            # A turn streams only if someone is listening as it begins, and the thread's page connects a moment later.
            live.add((run.run_id, run.started_at), ear)
        self.coordinator_of(run).drive(run_id)


class _Ear:
    """Follows a run for as long as it exists, and does nothing with what it hears."""

    def wake(self) -> None:
        pass

    def hear(self, after_event: int, reply: str) -> None:
        pass
