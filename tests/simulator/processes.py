"""Processes that share one journal. Each can be paused or killed just before any use of it."""

import abc
import inspect
from contextlib import contextmanager
from dataclasses import dataclass, field

from greenlet import getcurrent

from handrail import Coordinator, StoreError
from handrail.journal import open_journal
from handrail.journal.base import Journal
from simulator import app

OUTAGES = ("full_disk", "lost_commit")
"""An append fails: before it is stored, or after, as when the answer to a commit is lost."""


@dataclass(eq=False)
class Call:
    """One call of Handrail's public API, with all the threads that it starts."""

    world: object
    process: "Process"
    name: str
    run_id: str
    earliest: float
    """The earliest time that the wall clock has shown since it began."""
    meant: dict = field(default_factory=dict)
    """What the caller was looking at, and what they chose."""
    recorded: list = field(default_factory=list)
    """The types of the events that it has appended."""
    lost_lease: bool = False
    met_outage: bool = False


class Process:
    def __init__(self, world, release):
        self.release = release
        self.journal = ProcessJournal(world, open_journal(world.store))
        self.desk = Coordinator(app.team(release), name="desk", store=self.journal, expires_in=app.EXPIRES_IN)


class ProcessJournal(Journal):
    """The real journal, with a boundary before each use, and claims that can lapse."""

    def __init__(self, world, real):
        self._world, self.real = world, real
        self.lease = world.lease
        self.outage = None
        self.claims = []
        """What releases each claim that this process holds."""

    def append(self, run_id, position, event, *more, **options):
        thread, kind = getcurrent(), event.__struct_config__.tag
        made_at = self._world.scheduler.clock.now()
        thread.boundary(kind)
        outage, self.outage = self.outage, None
        appended = outage != "full_disk" and self.real.append(run_id, position, event, *more, **options)
        if appended:
            self._world.witness.recorded(thread, run_id, kind, event, made_at)
        if outage:
            thread.call.met_outage = True
            self._world.interrupted.add(run_id)
            raise StoreError(f"Cannot use the journal: {outage}.")
        return appended

    def claim(self, *arguments, **options):
        getcurrent().boundary("claim")
        release = self.real.claim(*arguments, **options)
        if release is None:
            return None
        self.claims.append(release)

        def let_go():
            try:
                getcurrent().boundary("release")
            except (
                KeyboardInterrupt
            ):  # Ctrl-C is taken to come just after, since nothing could guard against it
                self._release(release)
                raise
            self._release(release)

        return let_go

    def _release(self, release):
        if release in self.claims:
            self.claims.remove(release)
            release()

    def lose_claims(self):
        while self.claims:
            self.claims.pop()()

    @contextmanager
    def hold(self, *arguments, **options):
        thread = getcurrent()
        thread.boundary("hold")
        # What an outage does inside a transaction differs between journals, so it waits for the next append.
        outage, self.outage = self.outage, None
        outer, thread.in_transaction = thread.in_transaction, True
        try:
            with self.real.hold(*arguments, **options):
                yield
        finally:
            thread.in_transaction, self.outage = outer, outage


def _passed_on(name):
    def method(self, *arguments, **options):
        getcurrent().boundary(name)
        return getattr(self.real, name)(*arguments, **options)

    return method


# Every other method of a journal, present or future, is a boundary and nothing more.
for _name, _ in inspect.getmembers(Journal, inspect.isfunction):
    if not _name.startswith("_") and _name not in vars(ProcessJournal):
        setattr(ProcessJournal, _name, _passed_on(_name))
abc.update_abstractmethods(ProcessJournal)
