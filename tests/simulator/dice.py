"""Choosing a schedule's steps from a seed, each in view of what the steps before it have led to."""

from random import Random

from simulator import app
from simulator.destination import FAILING_READS, FATES
from simulator.ending import someone_new
from simulator.processes import OUTAGES

BOUNDARIES = (
    *("send", "send", "landing", "reply", "reply", "lookup", "lookup_reply", "call", "check"),
    *("write_started", "write_started", "write_ended", "write_ended", "claim", "claimed", "release"),
)
THREAD_BOUNDARIES = ("add_to_thread", "last_mark", "joined", "left", "run_started", "turn_ended", "call")
JOBS = {
    "one": 5,
    "two": 6,
    "three": 2,
    "fan": 4,
    "twice": 2,
    "flaky": 2,
    "ask": 1,
    "nested": 2,
    "timed": 2,
    "long": 0.5,
}
MESSAGES = {"one": 4, "chat": 4, "ask": 3, "withdraw": 3, "two": 1, "twice": 1, "fan": 1, "flaky": 1}
WEIGHTS = {
    "attend": 10,
    "meddle": 3,
    "start": 0.5,
    "wait": 3,
    "crash": 2,
    "interrupt": 0.5,
    "lose_lease": 2,
    "deploy": 1.5,
    "fault": 2,
    "outage": 0.7,
    "land": 1,
    "step_clock": 0.7,
}


class Dice:
    def __init__(self, world, seed):
        self._world, self._random = world, Random(seed)
        self._calls = 0
        # Each schedule leaves some kinds of step out, so that the others meet far more often than they would.
        self._kinds = [kind for kind in WEIGHTS if kind == "attend" or self._chance(0.6)]
        self._weights = {kind: WEIGHTS[kind] for kind in self._kinds}
        self._boundaries = BOUNDARIES
        self._in_thread, self._has_rules = self._chance(0.2), self._chance(0.3)
        self._trouble = self._pick([0.1, 0.3])
        """How often the requests that follow a decision go wrong."""
        if not (self._in_thread or self._has_rules):
            self._trouble = self._pick([0.3, 0.6, 0.7])
        if self._in_thread:
            self._weights["start"] = 10
            self._boundaries += THREAD_BOUNDARIES * 2
        if self._has_rules:
            self._weights |= {"new_rules": 2.5, "start": self._weights.get("start", 0) + 2}
            self._boundaries += ("used", "approved") * 2
        self._processes = self._pick(["ABC"] * 8 + ["ABD", "DE"])
        self._fates = self._random.sample(FATES, 2)
        self._hurry = self._pick([0.2, 0.5, 0.8])
        """How often a call is let go as far as it can, instead of being stopped on its way."""

    def steps(self):
        if "lose_lease" in self._kinds:
            yield "leases"
        usual = ("protection", "timeout", "retries", "key_lifetime", "check", "on_refused")
        yield "deploy " + " ".join(f"{option}={self._pick(app.OPTIONS[option])}" for option in usual)
        if self._has_rules:
            yield f"deploy rules={self._pick(['allow', 'allow', 'two', 'two', 'one', 'empty'])}"
        yield from self._start(hurry=0.8)
        for _ in range(self._random.randint(3, 11)):
            threads = self._world.scheduler.threads
            ready = [thread for thread in threads if thread.can_move()]
            if ready and self._chance(0.3):
                yield self._go(self._pick(ready).name, self._hurry)
            elif threads and not ready and self._chance(0.5):  # all are asleep
                yield f"wait {self._pick([3, 3, 3, 7, 40, 700])}"
                yield self._go(self._pick(threads).call.name, self._hurry)
            else:
                yield from getattr(self, f"_{self._weigh(self._weights)}")()

    def _chance(self, probability):
        return self._random.random() < probability

    def _pick(self, options):
        return options[int(self._random.random() * len(options))]

    def _weigh(self, weights):
        return self._random.choices(list(weights), weights.values())[0]

    def _someone(self, so_far=()):
        """Most often, someone whose word would count."""
        if not self._has_rules:
            return "by=ana"
        return f"by={someone_new(so_far) if self._chance(0.7) else self._pick(list(app.GROUPS))}"

    def _go(self, name, hurry):
        if self._chance(hurry):
            return f"go {name}"
        if self._chance(0.6):
            return f"go {name} {self._pick(self._boundaries)}"
        return f"go {name} {self._random.randint(1, 8)}"

    def _name_call(self, verb, *words):
        self._calls += 1
        name = f"{self._pick(self._processes)}{self._calls}"
        return name, " ".join([verb, name, *words])

    def _call(self, *words, hurry=None):
        name, step = self._name_call(*words)
        yield step
        yield self._go(name, hurry or self._hurry)

    def _busy_process(self):
        threads = self._world.scheduler.threads
        return self._pick(threads).name[0] if threads else self._pick(self._processes)

    # One method for each kind of step.

    def _start(self, hurry=None):
        if self._in_thread:
            return self._say(hurry)
        run_id = self._pick(["r1", "r2", "r2", "r3"]) if self._world.tasks else "r1"
        budget = self._pick(["ample"] * 7 + ["calls", "turns", "time"])
        return self._call("start", run_id, f"job={self._weigh(JOBS)}", f"budget={budget}", hurry=hurry)

    def _say(self, hurry):
        """Mostly a new message. Sometimes a client sends one again, or a stranger tries the thread."""
        sent = len(self._world.tasks)
        number = self._random.randint(1, sent) if sent == 4 or (sent and self._chance(0.2)) else sent + 1
        sender = "eve" if self._chance(0.03) else app.STARTER
        return self._call("say", f"m{number}", f"job={self._weigh(MESSAGES)}", f"by={sender}", hurry=hurry)

    def _attend(self):
        """Someone does one of the things that a run is waiting for."""
        if not self._world.shown:
            return self._start()
        run = self._pick(list(self._world.shown.values()))
        if run.waiting_for:
            return self._answer(self._pick(run.waiting_for))
        if run.out_of_budget:
            return self._call("top_up", run.run_id)
        if run.status in ("in_progress", "waiting"):
            return self._call(self._pick(["resume", "drive"]), run.run_id)
        if any(write.state == "written" for write in run.writes):
            return self._call("undo", run.run_id)
        return self._start()

    def _answer(self, wait):
        while self._chance(self._trouble):
            yield f"fault {self._pick(self._fates)}"
        if wait.kind == "write" and "deploy" in self._weights and self._chance(0.3):
            yield from self._roll_out("protection")
        answers = self._answers_to(wait)
        if self._chance(
            0.4 if wait.kind == "write" else 0.15
        ):  # someone else is looking at the same page, and will act later
            yield self._name_call(*self._pick(answers))[1]
        yield from self._call(*self._pick(answers))

    def _answers_to(self, wait):
        if wait.kind == "question":
            return [("answer", wait.id)]
        if wait.kind == "proposal":
            ways = ["all"] * 5 + ["by_run", "by_run", "first", "last"]
            return [
                ("edit", wait.id, f"argument={self._pick(['item', 'item', 'customer'])}"),
                ("reject", wait.id, self._someone()),
                *(("approve", wait.id, f"how={how}", self._someone(wait.approvals)) for how in ways),
            ]
        fitting = (
            ("resolve", wait.id, self._someone(wait.not_happened))
            if wait.state == "unknown"
            else ("skip", wait.id)
        )
        return [("resume", wait.run_id), fitting] * 4 + [("skip", wait.id), ("undo", wait.run_id)]

    def _meddle(self):
        """Someone does anything at all to a run, whether or not that makes sense."""
        if not self._world.shown:
            return ()
        run = self._pick(list(self._world.shown.values()))
        verbs = ["cancel", "undo", "undo", "resume", "drive", "top_up"]
        if run.status == "in_progress":
            verbs += ["cancel"] * 4
        choices = [(verb, run.run_id) for verb in verbs]
        if run.proposals:
            proposal = self._pick(run.proposals)
            write = self._pick(proposal.writes)
            choices += [(verb, proposal.id) for verb in ("approve", "reject", "edit")]
            choices += [("approve", proposal.id, "how=by_run"), ("skip", write.id)]
            choices += [("resolve", write.id, self._someone())] * 2
        return self._call(*self._pick(choices))

    def _wait(self):
        yield f"wait {self._pick([1, 3, 3, 7, 7, 15, 40, 40, 700, 4000])}"

    def _step_clock(self):
        yield f"step_clock {self._pick([-7200, -45, 45, 7200])}"

    def _crash(self):
        yield f"crash {self._busy_process()}"

    def _interrupt(self):
        if threads := self._world.scheduler.threads:
            yield f"interrupt {self._pick(threads).call.name}"

    def _lose_lease(self):
        yield f"lose_lease {self._busy_process()}"

    def _deploy(self):
        return self._roll_out(self._pick(["protection", "protection", "protection", *app.OPTIONS]))

    def _new_rules(self):
        return self._roll_out("rules")

    def _roll_out(self, option):
        yield f"deploy {option}={self._pick(app.OPTIONS[option])}"
        for process in list(self._world.processes):
            if self._chance(0.7):
                yield f"crash {process}"

    def _fault(self):
        yield f"fault {self._pick([*self._fates, *self._fates, *FAILING_READS])}"

    def _outage(self):
        yield f"fault {self._pick(OUTAGES)} {self._busy_process()}"

    def _land(self):
        yield "land"
