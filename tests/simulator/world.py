"""One simulated world: its processes, journal and destination, and those who watch them."""

import asyncio
import traceback

from handrail import InputError, StoreError
from handrail.journal import open_journal
from simulator import app, checks, mishaps, people, witness
from simulator.destination import Destination
from simulator.processes import Call, Process
from simulator.scheduler import Crash, Scheduler
from simulator.violation import CLEAR, DECIDED, Violation

STEPS = people.STEPS | mishaps.STEPS


class World:
    def __init__(self):
        self.scheduler = Scheduler(on_end=self._thread_ended)
        self.destination = Destination(self)
        self.decisions = witness.Decisions(self)
        self.sends = witness.Sends(self)
        self.spending = witness.Spending(self)
        self.conversation = witness.Conversation(self)
        self.violations = []

        self.release = app.Release()
        """What a process runs if it starts now."""
        self.lease = 0.0
        self.processes = {}
        self.lapsing = []
        """The dead processes whose claims still stand, each with the time at which they lapse."""

        self.tasks = {}
        """The text of each run or message that a step has named."""
        self.shown = {}
        """Each run as Handrail last showed it."""
        self.changed = set()
        """The runs that must be checked after this step."""
        self.interrupted = set()
        """The subjects whose driver may have been stopped by a crash, Ctrl-C, a lost lease or an outage."""

    def open(self, path):
        """Use the SQLite journal at `path`, with a connection for each process, or else one in memory."""
        self.store = path or open_journal(None)
        self.reader = app.coordinator(self.release, self.store)

    def close(self):
        for name in list(self.processes):
            mishaps.crash(self, name)
        self.let_leases_lapse(float("inf"))
        self.reader.close()

    # Taking a step.

    def take(self, step):
        """Take one step, such as `approve A2 r1.p1 by=ben`, and check everything that it may have changed."""
        verb, *words = step.split()
        if verb not in STEPS:
            raise ValueError(f"{verb!r} is no step. The steps are: {', '.join(STEPS)}.")
        options = dict(word.split("=") for word in words if "=" in word)
        arguments = [word if verb == "say" else self.id_of(word) for word in words if "=" not in word]
        STEPS[verb](self, *arguments, **options)
        if self.violations:
            raise self.violations[0]
        if self.changed:
            self._check(sorted(self.changed & self.spending.budgets.keys()))
            self.changed.clear()

    def _check(self, run_ids):
        for run_id in run_ids:
            self.shown[run_id] = self.reader.result(run_id)
            checks.check_run(self, self.shown[run_id])
        if any(map(self.conversation.has, run_ids)):
            checks.check_thread(self)
        if self.interrupted and not self.lapsing:
            busy = [run_id for run_id, run in self.shown.items() if run.status == "in_progress"]
            self.interrupted &= set(map(self.subject_of, busy))

    def recorded(self, call, run_id, kind, event):
        """The journal has taken an event."""
        self.changed.add(run_id)
        call.recorded.append(kind)
        self.decisions.on_any(call, run_id, event)
        for one in (self.decisions, self.sends, self.spending, self.conversation):
            if note := getattr(one, f"on_{kind}", None):
                note(call, run_id, event)

    def object(self, promise, detail):
        # Not raised yet, because the runtime would take it for a fault of the journal or the tool.
        self.violations.append(Violation(promise, detail))

    # Names. Handrail chooses the id of a message's run, so a schedule says `m1.p1` for that run's first proposal.

    def id_of(self, name):
        run, dot, rest = name.partition(".")
        return self.conversation.runs.get(run, run) + dot + rest

    def with_names(self, text):
        for message, run_id in self.conversation.runs.items():
            text = text.replace(run_id, message)
        return text

    def subject_of(self, run_id):
        """What a call about this run may drive: the run, or any run of its thread."""
        return app.THREAD if self.conversation.has(run_id) else run_id

    def customer_of(self, run_id):
        return "Bea" if run_id == "r3" else "Al"

    # What is there to see.

    def shown_proposal(self, proposal_id):
        run = self.shown.get(proposal_id.partition(".")[0])
        return run and next((proposal for proposal in run.proposals if proposal.id == proposal_id), None)

    def shown_write(self, write_id):
        proposal = self.shown_proposal(write_id.rpartition(".")[0])
        return proposal and next((write for write in proposal.writes if write.id == write_id), None)

    def is_alive(self, call):
        return any(thread.call is call for thread in self.scheduler.threads)

    def is_attended(self, run_id):
        subject = self.subject_of(run_id)
        return any(thread.call.subject == subject for thread in self.scheduler.threads)

    # Calls.

    def call(self, name, run_id, act, records=None, **meant):
        """Make ready a call of `act(coordinator)`. If it returns, it must have appended the event `records`."""
        if name[0] not in self.processes:
            self.processes[name[0]] = Process(self, self.release)
        call = Call(self, self.processes[name[0]], name, self.subject_of(run_id), meant)
        self.scheduler.start(name, call, lambda: self._make(call, act, records))

    def _make(self, call, act, records):
        try:
            act(call.process.desk_for(call))
        except (Crash, KeyboardInterrupt, asyncio.CancelledError):
            pass
        except InputError as error:
            if records in call.recorded:
                self.object(DECIDED, f"{call.name} was recorded, but its caller was told: {error}")
        except Exception as error:
            if not (isinstance(error, StoreError) and call.met_outage):
                self.object(CLEAR, traceback.format_exc())
        else:
            if records and records not in call.recorded:
                self.object(DECIDED, f"{call.name} returned, but was not recorded.")

    def _thread_ended(self, thread):
        subject = thread.call.subject
        self.changed.update(self.conversation.runs.values() if subject == app.THREAD else [subject])

    def let_leases_lapse(self, now):
        while self.lapsing and self.lapsing[0][0] <= now:
            _, process = self.lapsing.pop(0)
            process.lose_claims()
            process.journal.close()
