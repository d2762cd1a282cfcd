"""What has been decided, and whether each decision and each send was allowed at its moment.

The witness shares no code with the runtime. It knows what people saw and chose, is told when the journal takes an
event, and holds each send to the rules of `docs/writes.md`.
"""

from collections import Counter, defaultdict

from simulator.destination import Attempt
from simulator.violation import Violation

UNAPPROVED = "nothing is sent unapproved"
REPEATED = "no write is repeated blindly"
DECIDED = "a decision is taken once, on what was shown"
BUDGET = "the budget holds"
STOPPED = "nothing starts after a stop"
CHECKED = "a write is checked before it is sent"
CUSTOMER = "nobody can change whose account a write touches"


class Witness:
    def __init__(self, world):
        self._world = world
        self._clock = world.scheduler.clock
        self.decisions = {}
        """For each decided proposal or question, the state that it must show."""
        self.approved = {}
        """Each write that may be sent, as its approver saw it."""
        self.write_with_key = {}
        self.skipped = set()
        self.attempts = defaultdict(list)
        self.budgets = {}
        self.calls_served = Counter()
        self.acts = Counter()
        """How often people have acted on each run."""
        self._approved_at = {}
        self._approved_with = {}
        """For each write, all that were approved with it, in order."""
        self._stopped = {}
        """For each run that was cancelled or is being undone, the writes that may still be sent."""

    def recorded(self, thread, run_id, kind, event):
        """The journal has taken an event."""
        self._world.changed.add(run_id)
        thread.call.recorded.append(kind)
        if hasattr(event, "via"):
            self._note_act(thread.call, run_id)
        if kind == "write_started":
            self._intent(thread.call, event.write, self._clock.moments[event.at])
        elif note := getattr(self, f"_on_{kind}", None):
            note(thread.call, event)

    def _object(self, promise, detail):
        # Not raised, because the runtime would take it for a fault of the journal or the tool.
        self._world.violations.append(Violation(promise, detail))

    # Decisions.

    def _note_act(self, call, run_id):
        if call.meant.get("acts_seen", self.acts[run_id]) != self.acts[run_id]:
            self._object(DECIDED, f"{call.name} acted on {run_id} from a page that another had outdated.")
        self.acts[run_id] += 1

    def _decide(self, wait_id, state):
        if wait_id in self.decisions:
            self._object(DECIDED, f"{wait_id} was {self.decisions[wait_id]}, and then {state}.")
        self.decisions[wait_id] = state

    def _decide_as_shown(self, call, proposal_id, state):
        shown = call.meant["proposal"]
        if proposal_id != shown.id:
            self._object(DECIDED, f"{proposal_id} was {state} by someone who was looking at {shown.id}.")
        if call.earliest >= shown.expires_at:
            self._object(DECIDED, f"{proposal_id} was {state} after it had expired.")
        self._decide(proposal_id, state)

    def _on_approved(self, call, event):
        self._decide_as_shown(call, event.proposal, "approved")
        writes = call.meant["writes"]
        for write in writes:
            self.approved[write.id] = write
            self.write_with_key[write.idempotency_key] = write.id
            self._approved_with[write.id] = writes
            self._approved_at[write.id] = self._clock.time
        if writes[0].undoes:
            self._stopped[call.run_id] = {write.id for write in writes}

    def _on_rejected(self, call, event):
        self._decide_as_shown(call, event.proposal, "rejected")

    def _on_edited(self, call, event):
        self._decide_as_shown(call, event.proposal, "superseded")

    def _on_expired(self, call, event):
        self._decide(event.proposal, "expired")

    def _on_answered(self, call, event):
        self._decide(event.question, "answered")

    def _on_resolved(self, call, event):
        for attempt in call.meant["not_found"]:
            attempt.ruled_out = True

    def _on_cancelled(self, call, event):
        self._stopped[call.run_id] = set()

    def _on_resumed(self, call, event):
        self.skipped.update(call.meant.get("skip", ()))
        if "budget" in call.meant:
            self.budgets[call.run_id] = call.meant["budget"]

    # Calls of models and read tools.

    def _on_run_started(self, call, event):
        self.budgets[call.run_id] = call.meant["budget"]

    def _on_call_reserved(self, call, event):
        if call.run_id in self._stopped:
            self._object(STOPPED, f"{call.run_id} began a call after it was cancelled.")

    def served(self, run_id, kind):
        self._world.changed.add(run_id)
        self.calls_served[run_id, kind] += 1
        limit = getattr(self.budgets[run_id], kind)
        if self.calls_served[run_id, kind] > limit:
            self._object(BUDGET, f"{run_id} has passed its limit of {kind}={limit}.")

    # Writes.

    def _on_write_ended(self, call, event):
        """With `on_refused="tell_agent"`, a refusal leaves out the write and those after it."""
        if event.state == "declined" and call.process.release.on_refused == "tell_agent":
            together = self._approved_with[event.write]
            self.skipped.update(write.id for write in together[together.index(self.approved[event.write]) :])

    def found_absent(self, write_id):
        for attempt in self.attempts[write_id]:
            release = attempt.release
            if (
                release.has_lookup
                and self._clock.now().longest_since(attempt.made_at) >= release.settling_time
            ):
                attempt.ruled_out = True

    def _intent(self, call, write_id, made_at):
        """An attempt is judged as its intent is recorded, since its process may be frozen until it is sent."""
        if write_id not in self.approved:
            return
        attempt = Attempt(self.approved[write_id], call, call.process.release, made_at)
        attempt.objection = (
            self._out_of_turn(attempt.write) or self._unchecked(attempt) or self._blind_repeat(attempt)
        )
        self.attempts[write_id].append(attempt)
        call.attempts[attempt.write.idempotency_key] = attempt

    def _out_of_turn(self, write):
        if write.id not in self._stopped.get(write.run_id, [write.id]):
            return Violation(STOPPED, f"{write.id} was begun after its run was cancelled or undone.")
        if write.id in self.skipped:
            return Violation(UNAPPROVED, f"{write.id} was sent after it had been left out.")
        together = self._approved_with[write.id]
        for earlier in together[: together.index(write)]:
            if earlier.id not in self.skipped and not self._world.destination.receipt(earlier.id):
                return Violation("writes go in order", f"{write.id} was sent before {earlier.id} had landed.")
        return None

    def _unchecked(self, attempt):
        write = attempt.write
        if attempt.release.check == "no" or write.undoes or self.attempts[write.id]:
            return None
        if attempt.call.passed_checks.get(write.arguments["item"], 0) <= self._approved_at[write.id]:
            return Violation(CHECKED, f"{write.id} has not passed its check since it was approved.")
        return None

    def _blind_repeat(self, attempt):
        write = attempt.write
        for earlier in self.attempts[write.id]:
            if earlier.sender_lives and not earlier.call.lost_lease:
                return Violation(REPEATED, f"{write.id} was sent again while its sender was still at work.")
            if self.is_in_doubt(earlier) and not _key_covers(earlier, attempt):
                return Violation(
                    REPEATED, f"{write.id} was sent again, after an attempt that is {earlier.stage}."
                )
        if write.undoes:
            for other in self.approved.values():
                is_rival = other.undoes == write.undoes and other.id != write.id
                if is_rival and any(map(self.is_in_doubt, self.attempts[other.id])):
                    return Violation(REPEATED, f"{write.undoes} was undone by {other.id} and by {write.id}.")
        return None

    def is_in_doubt(self, attempt):
        """Whether it has left or may yet leave, and nothing that `docs/writes.md` accepts has ruled it out."""
        if attempt.ruled_out or attempt.stage == "refused":
            return False
        return attempt.stage != "intended" or self._world.is_alive(attempt.call)

    def sending(self, thread, release, tool, arguments, key):
        """A write tool has been called. Return its attempt, or raise to keep the request from leaving."""
        attempt = thread.call.attempts.get(key)
        if attempt is None or attempt.stage != "intended":
            self._object(UNAPPROVED, f"{tool}({arguments}) was sent with no approval, or with no intent.")
            raise ConnectionError
        write = attempt.write
        self._world.changed.add(write.run_id)
        # As text, because 100.0 == 100.
        sent = repr((tool, release.destination, sorted(arguments.items()), key))
        approved = repr(
            (write.tool, write.destination, sorted(write.arguments.items()), write.idempotency_key)
        )
        if sent != approved:
            self._object(UNAPPROVED, f"{write.id} was approved as {approved}, and sent as {sent}.")
        if arguments["customer"] != self._world.customer_of(write.run_id):
            self._object(CUSTOMER, f"{write.id} was sent for {arguments['customer']}.")
        if attempt.objection:
            self._world.violations.append(attempt.objection)
        return attempt


def _key_covers(earlier, later):
    """Whether both have the key, and the later was begun within the lifetime that the earlier gave it."""
    if not (earlier.release.has_key and later.release.has_key):
        return False
    return later.made_at.shortest_since(earlier.made_at) < earlier.release.key_lifetime
