"""What people and rules have decided, and whether they had the right to."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from simulator import app
from simulator.violation import DECIDED, LIMIT, RULES


@dataclass
class Case:
    """One proposal."""

    required: int
    """How many people from finance must approve it. With 0, any one person will do."""
    by_agent: bool
    editors: tuple = ()
    state: str = "pending"
    approvers: list = field(default_factory=list)
    chosen: list | None = None
    """The writes that every approver so far has chosen, as they saw them."""
    approved_at: float = 0.0

    def count(self, people):
        """How many different people among these are in finance, and have no part in the request."""
        names = {name.lower() for name in people if "finance" in app.GROUPS[name]}
        return len(names - {app.STARTER, *self.editors})

    def are_enough(self, people):
        return self.count(people) >= self.required


class Decisions:
    def __init__(self, world):
        self._world, self._clock = world, world.scheduler.clock
        self.cases = {}
        self.approved = {}
        """Each write that has been approved at some time, as it was shown."""
        self.left_out = set()
        self.stopped = {}
        """For each run that was cancelled or is being undone, the writes that may still be sent."""
        self.ruled = set()
        """The runs that a process with rules has driven, and the messages that have followed one in the thread."""
        self._last_message = None
        self.acts = Counter()
        """How often people have acted on each run."""
        self._answered = set()
        self._allowed = defaultdict(list)
        """For each customer, the writes that a rule has let go alone, each with its moment."""

    def case_of(self, write_id):
        return self.cases[write_id.rpartition(".")[0]]

    def is_to_be_sent(self, write_id):
        case = self.case_of(write_id)
        is_chosen = case.state == "approved" and any(write.id == write_id for write in case.chosen)
        return is_chosen and write_id not in self.left_out

    def on_any(self, call, run_id, event):
        via = getattr(event, "via", "rule")
        if via == "library" and call.meant.get("acts_seen", self.acts[run_id]) != self.acts[run_id]:
            self._world.object(
                DECIDED, f"{call.name} acted on {run_id} from a page that another had outdated."
            )
        # Two people who must both approve may do so from the same page.
        if via != "rule" and not getattr(event, "partial", False):
            self.acts[run_id] += 1

    # Making proposals.

    def on_run_started(self, call, run_id, event):
        self.on_claimed(call, run_id, event)
        if "message" in call.meant:
            if self._last_message in call.ruled_before:
                self.ruled.add(run_id)
            self._last_message = run_id

    def on_claimed(self, call, run_id, event):
        if call.release.rules != "none":
            self.ruled.add(run_id)

    def on_turn_ended(self, call, run_id, event):
        if hasattr(event.next, "writes"):
            self.cases[event.next.id] = Case(call.release.required, by_agent=True)
            if run_id in self.ruled and call.release.rules == "none":
                self._world.object(
                    RULES, f"{event.next.id} was proposed by a process without the run's rules."
                )

    def on_edited(self, call, run_id, event):
        old = self._decide(call, event.proposal, "superseded")
        required = max(old.required, call.release.required)
        self.cases[event.replacement.id] = Case(required, False, (*old.editors, call.meant["by"]))

    def on_undo_proposed(self, call, run_id, event):
        originals = [self.case_of(write.undoes).required for write in event.proposal.writes]
        self.cases[event.proposal.id] = Case(max(call.release.required, *originals), by_agent=False)

    def on_referred(self, call, run_id, event):
        case = self.cases[event.proposal]
        case.state, case.required = "pending", max(case.required, call.release.required)

    # Deciding them.

    def _decide(self, call, proposal_id, state, by_person=True):
        case = self.cases[proposal_id]
        if case.state != "pending":
            self._world.object(DECIDED, f"{proposal_id} was {case.state}, and then {state}.")
        if by_person and proposal_id != call.meant["proposal"].id:
            self._world.object(DECIDED, f"{proposal_id} was {state} by someone who was looking at another.")
        if by_person and call.earliest >= call.meant["proposal"].expires_at:
            self._world.object(DECIDED, f"{proposal_id} was {state} after it had expired.")
        case.state = state
        return case

    def on_approved(self, call, run_id, event):
        case = self._decide(call, event.proposal, "approved", by_person=event.via != "rule")
        if event.via == "rule":
            self._allow(call, run_id, event.proposal)
        else:
            self._count_approval(case, event.proposal, call.meant["by"], call.meant["writes"])
        if not case.are_enough(case.approvers):
            case.state = "pending"
            return
        case.approved_at = self._clock.time
        self.approved |= {write.id: write for write in case.chosen}
        if call.meant.get("writes") and event.via != "rule" and call.meant["writes"][0].undoes:
            self.stopped[run_id] = {write.id for write in case.chosen}

    def _count_approval(self, case, proposal_id, person, writes):
        if case.required and case.count([*case.approvers, person]) == case.count(case.approvers):
            self._world.object(RULES, f"{person}'s approval of {proposal_id} cannot count, and was taken.")
        case.approvers.append(person)
        ids = {write.id for write in writes}
        case.chosen = writes if case.chosen is None else [write for write in case.chosen if write.id in ids]

    def _allow(self, call, run_id, proposal_id):
        case, reader = self.cases[proposal_id], self._world.reader
        if call.release.rules != "allow" or case.required or not case.by_agent:
            self._world.object(RULES, f"{proposal_id} went alone, and no rule allows that.")
        (proposal,) = (proposal for proposal in reader.result(run_id).proposals if proposal.id == proposal_id)
        case.chosen = proposal.writes
        if repeated := self._world.conversation.repeated_by(proposal):
            self._world.object(RULES, f"{proposal_id} went alone, although it repeats {repeated}.")
        now, allowed = self._clock.now(), self._allowed[self._world.customer_of(run_id)]
        allowed += [(now, write.id) for write in proposal.writes]
        recent = [write_id for moment, write_id in allowed if now.longest_since(moment) < app.LIMIT_WITHIN]
        if len(recent) > app.LIMIT and len(standing := self._not_declined(recent)) > app.LIMIT:
            self._world.object(LIMIT, f"These went alone, past the limit of {app.LIMIT}: {standing}.")

    def _not_declined(self, write_ids):
        """It can go by what is shown, because another check holds `declined` to be true."""
        runs = (self._world.reader.result(write_id) for write_id in write_ids)
        standing = {write.id for run in runs for write in run.writes if write.state != "declined"}
        return [write_id for write_id in write_ids if write_id in standing]

    def on_rejected(self, call, run_id, event):
        case = self._decide(call, event.proposal, "rejected", by_person=event.via != "rule")
        if event.via == "rule":
            has_right = call.release.rules == "deny"
        else:
            has_right = not case.required or "finance" in app.GROUPS[call.meant["by"]]
        if not has_right:
            self._world.object(RULES, f"{event.proposal} was rejected by {event.by}, who may not.")

    def on_expired(self, call, run_id, event):
        self._decide(call, event.proposal, "expired", by_person=False)

    def on_withdrawn(self, call, run_id, event):
        self._decide(call, event.proposal, "cancelled", by_person=False)

    # Other decisions.

    def on_answered(self, call, run_id, event):
        if event.question in self._answered:
            self._world.object(DECIDED, f"{event.question} was answered twice.")
        self._answered.add(event.question)

    def on_cancelled(self, call, run_id, event):
        self.stopped[run_id] = set()

    def on_resumed(self, call, run_id, event):
        self.left_out.update(call.meant.get("skip", ()))

    def on_write_ended(self, call, run_id, event):
        """With `on_refused="tell_agent"`, a refusal leaves out the write and those after it."""
        if event.state == "declined" and call.release.on_refused == "tell_agent":
            chosen = [write.id for write in self.case_of(event.write).chosen]
            self.left_out.update(chosen[chosen.index(event.write) :])
