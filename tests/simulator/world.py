"""One simulated world: its processes, journal and destination, and the steps that no person takes."""

import asyncio
import traceback
from dataclasses import replace

from handrail import InputError, StoreError
from handrail.journal import open_journal
from simulator import app, checks, people
from simulator.destination import FAILING_READS, FATES, Destination
from simulator.processes import OUTAGES, Call, Process
from simulator.scheduler import Crash, Scheduler
from simulator.violation import Violation
from simulator.witness import DECIDED, Witness

LEASE = 6.0
STEPS = {}


def step(method):
    STEPS[method.__name__] = method
    return method


class World:
    def __init__(self):
        self.scheduler = Scheduler(on_end=lambda thread: self.changed.add(thread.call.run_id))
        self.destination = Destination(self)
        self.witness = Witness(self)
        self.release = app.Release()
        """What a process runs if it starts now."""
        self.lease = 0.0
        self.processes = {}
        self.lapsing = []
        """The dead processes whose claims still stand, each with the time at which they lapse."""
        self.jobs, self.started_at = {}, {}
        self.shown = {}
        """Each run as Handrail last showed it."""
        self.changed = set()
        """The runs that must be checked after this step."""
        self.interrupted = set()
        """The runs whose driver may have been stopped by a crash, Ctrl-C, a lost lease or an outage."""
        self.violations = []

    def open(self, path):
        """Use the SQLite journal at `path`, with a connection for each process, or else one in memory."""
        self.store = path or open_journal(None)
        self.reader = app.coordinator(self.release, self.store)

    def close(self):
        for name in list(self.processes):
            self.crash(name)
        self._let_leases_lapse(float("inf"))
        self.reader.close()

    def take(self, text):
        """Take one step, such as `approve A2 r1.p1`, and check everything that it may have changed."""
        verb, *words = text.split()
        if verb in people.STEPS:
            people.STEPS[verb](self, *words)
        elif verb in STEPS:
            STEPS[verb](self, *words)
        else:
            raise ValueError(f"{verb!r} is no step. The steps are: {', '.join([*people.STEPS, *STEPS])}.")
        if self.violations:
            raise self.violations[0]
        for run_id in sorted(self.changed & self.witness.budgets.keys()):
            self.shown[run_id] = self.reader.result(run_id)
            checks.check(self, self.shown[run_id])
        self.changed.clear()

    # What is there to see.

    def shown_proposal(self, proposal_id):
        run = self.shown.get(proposal_id.partition(".")[0])
        return run and next((proposal for proposal in run.proposals if proposal.id == proposal_id), None)

    def shown_write(self, write_id):
        proposal = self.shown_proposal(write_id.rpartition(".")[0])
        return proposal and next((write for write in proposal.writes if write.id == write_id), None)

    def customer_of(self, run_id):
        return f"the customer of {run_id}"

    def is_alive(self, call):
        return any(thread.call is call for thread in self.scheduler.threads)

    def is_attended(self, run_id):
        return any(thread.call.run_id == run_id for thread in self.scheduler.threads)

    # Calls.

    def call(self, name, run_id, act, records=None, **meant):
        """Make ready a call of `act(coordinator)`. If it returns, it must have appended the event `records`."""
        if name[0] not in self.processes:
            self.processes[name[0]] = Process(self, self.release)
        call = Call(self, self.processes[name[0]], name, run_id, self.scheduler.clock.wall(), meant)
        self.scheduler.start(name, call, lambda: self._make(call, act, records))

    def _make(self, call, act, records):
        try:
            act(call.process.desk_for(call))
        except (Crash, KeyboardInterrupt, asyncio.CancelledError):
            pass
        except InputError as error:
            if records in call.recorded:
                self.violations.append(Violation(DECIDED, f"{call.name} was recorded, but told: {error}"))
        except Exception as error:
            if not (isinstance(error, StoreError) and call.met_outage):
                self.violations.append(Violation("every error is a clear one", traceback.format_exc()))
        else:
            if records and records not in call.recorded:
                self.violations.append(Violation(DECIDED, f"{call.name} returned, but was not recorded."))

    def _cut_short(self, call):
        call.cut_short = True
        self.interrupted.add(call.run_id)

    def _threads_of(self, process):
        return [thread for thread in self.scheduler.threads if thread.call.process is process]

    def _let_leases_lapse(self, now):
        while self.lapsing and self.lapsing[0][0] <= now:
            _, process = self.lapsing.pop(0)
            process.lose_claims()
            process.journal.close()

    # Steps.

    @step
    def go(self, name, until=None):
        """Move a call, or one of its threads: as far as it can go, to a named boundary, or by so many."""
        self.scheduler.move(name, int(until) if until and until.isdigit() else until)

    @step
    def wait(self, seconds):
        """Time passes. A thread that could move and is not told to is frozen meanwhile."""
        clock = self.scheduler.clock
        clock.time += float(seconds)
        self._let_leases_lapse(clock.time)
        for run in self.shown.values():
            if any(p.state == "pending" and p.expires_at <= clock.wall() for p in run.proposals):
                self.changed.add(run.run_id)

    @step
    def step_clock(self, seconds):
        clock = self.scheduler.clock
        clock.step(float(seconds))
        self.changed.update(self.shown)
        for thread in self.scheduler.threads:
            thread.call.earliest = min(thread.call.earliest, clock.wall())

    @step
    def crash(self, name):
        """The process dies. Its next call starts it again, with the newest release."""
        if process := self.processes.pop(name, None):
            threads = self._threads_of(process)
            for thread in threads:
                self._cut_short(thread.call)
            self.scheduler.kill(threads)
            now = self.scheduler.clock.time
            self.lapsing.append((now + self.lease, process))
            self._let_leases_lapse(now)

    @step
    def interrupt(self, name):
        """A call is cancelled or gets Ctrl-C, and the threads that it has started live on."""
        for thread in self.scheduler.family(name):
            if thread.name == thread.call.name and thread:
                if not thread.task:
                    self._cut_short(thread.call)
                self.scheduler.interrupt(thread)

    @step
    def leases(self):
        """Claims are leases, as on PostgreSQL: they outlast a dead holder, and a live one can lose them."""
        if not self.processes:
            self.lease = LEASE

    @step
    def lose_lease(self, name):
        if self.lease and name in self.processes:
            self.wait(self.lease)
            self.processes[name].lose_claims()
            for thread in self._threads_of(self.processes[name]):
                thread.call.lost_lease = True
                self.interrupted.add(thread.call.run_id)

    @step
    def deploy(self, *changes):
        """Such as `deploy protection=key timeout=2`. A process keeps its release until it is started again."""
        for change in changes:
            option, _, value = change.partition("=")
            self.release = replace(self.release, **{option: int(value) if value.isdigit() else value})

    @step
    def fault(self, kind, process="A"):
        """The next request, lookup or check, or the next append of a process goes wrong in this way."""
        if kind in FATES:
            self.destination.fates.append(kind)
        elif kind in FAILING_READS:
            self.destination.failing_reads.append(kind)
        elif kind not in OUTAGES:
            raise ValueError(
                f"{kind!r} is no fault. The faults are: {', '.join(FATES + FAILING_READS + OUTAGES)}."
            )
        elif process in self.processes:
            self.processes[process].outage = kind

    @step
    def land(self):
        """The oldest request that is still on its way reaches the destination."""
        if self.destination.in_flight:
            self.destination.land(self.destination.in_flight[0])

    @step
    def heal(self):
        """No fault that was waiting to happen does."""
        self.destination.fates.clear()
        self.destination.failing_reads.clear()
        for process in self.processes.values():
            process.outage = None
