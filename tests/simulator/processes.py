"""Processes that share one journal. Each can be paused or killed just before any use of it."""

import abc
import inspect
from contextlib import contextmanager
from functools import partial

from greenlet import getcurrent

from handrail import StoreError
from handrail.journal import open_journal
from handrail.journal.base import Journal
from simulator import app
from simulator.event_loop import Twins

ASYNC = "DE"
"""The processes that use the async twin of each method."""
OUTAGES = ("full_disk", "lost_commit")
"""An append fails: before it is stored, or after, as when the answer to a commit is lost."""


class Call:
    """One call of Handrail's public API, with all the threads that it starts."""

    def __init__(self, world, process, name, subject, meant):
        self.world, self.process, self.release, self.name = world, process, process.release, name
        self.subject = subject
        """The run or the thread that it is about."""
        self.meant = meant
        """What the caller was looking at, and what they chose."""
        self.began_at = world.scheduler.clock.time
        self.earliest = world.scheduler.clock.wall()
        """The earliest time that the wall clock has shown since it began."""
        self.ruled_before = set(world.decisions.ruled)
        """The runs that had rules when it began."""
        self.recorded = []
        """The types of the events that it has appended."""
        self.attempts = {}
        """By its key, the latest attempt at each write whose intent this call has recorded."""
        self.passed_checks = {}
        """When each item passed its tool's `check`, if it did so the last time."""
        self.cut_short = False
        """Whether a crash or Ctrl-C has reached it. An async call that is cancelled is expected to tidy up."""
        self.lost_lease = self.met_outage = False


class Process:
    def __init__(self, world, release):
        self.world, self.release = world, release
        self.journal = open_journal(world.store)
        self.outage = None
        self.claims = []
        """What releases each claim that it holds."""
        self._desk = app.coordinator(release, ProcessJournal(self))

    def desk_for(self, call):
        if call.name[0] not in ASYNC:
            return self._desk
        # Async calls use a journal through its own thread. With one for each, every event has a known author.
        return Twins(self._desk.using(store=ProcessJournal(self)))

    def threads(self):
        return [thread for thread in self.world.scheduler.threads if thread.call.process is self]

    def release_claim(self, release):
        if release in self.claims:
            self.claims.remove(release)
            release()

    def lose_claims(self):
        while self.claims:
            self.claims.pop()()


class ProcessJournal(Journal):
    """The real journal, with a boundary before each use, and claims that can lapse."""

    append_many = Journal.append_many

    def __init__(self, process):
        self._process, self.real = process, process.journal
        self.lease = process.world.lease

    def append(self, run_id, position, event, *more, **options):
        process, thread, kind = self._process, getcurrent(), event.__struct_config__.tag
        thread.boundary(kind)
        outage, process.outage = process.outage, None
        appended = outage != "full_disk" and self.real.append(run_id, position, event, *more, **options)
        if appended:
            process.world.recorded(thread.call, run_id, kind, event)
        if outage:
            thread.call.met_outage = True
            process.world.interrupted.add(thread.call.subject)
            raise StoreError(f"Cannot use the journal: {outage}.")
        return appended

    def claim(self, *arguments, **options):
        getcurrent().boundary("claim")
        release = self.real.claim(*arguments, **options)
        if release is None:
            return None
        self._process.claims.append(release)
        return partial(self._let_go, release)

    def _let_go(self, release):
        try:
            getcurrent().boundary("release")
        except KeyboardInterrupt:  # taken to come just afterwards, since no code could guard against it
            self._process.release_claim(release)
            raise
        self._process.release_claim(release)

    @contextmanager
    def hold(self, *arguments, **options):
        process, thread = self._process, getcurrent()
        thread.boundary("hold")
        # What an outage does inside a transaction differs between journals, so it waits for the next append.
        outage, process.outage = process.outage, None
        outer, thread.in_transaction = thread.in_transaction, True
        try:
            with self.real.hold(*arguments, **options):
                yield
        finally:
            thread.in_transaction, process.outage = outer, outage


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
