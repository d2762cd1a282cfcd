"""What some rules would have done to the proposals in a journal, beside what was really decided."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from handrail.approval.rulebook import Rulebook
from handrail.approval.rules import ProposedWrite
from handrail.approval.verdict import Case, Verdict, judge
from handrail.journal.shares import MemoryShares, full_limit
from handrail.protocol import events as e
from handrail.protocol.proposals import Proposal
from handrail.protocol.state import Run

Fate = Literal["alone", "over_limit", "required", "one_person", "denied"]
_REGRETTED = ("rejected", "edited", "approved in part", "undone")


@dataclass(slots=True)
class Replayed:
    """One proposal that an agent made. Edits and undos are left out, because no rule allows them."""

    proposal: Proposal
    at: float
    verdict: Verdict
    outcome: str
    """What became of it, such as `approved`, `rejected` or `edited`."""
    fate: Fate = "one_person"
    """What these rules would have done."""

    @property
    def disagrees(self) -> bool:
        """Whether the rules would have sent what a person stopped, or stopped what a person approved."""
        if self.proposal.decision is None or (self.proposal.decision.rules and self.outcome != "undone"):
            return False
        if self.fate == "alone":
            return self.outcome in _REGRETTED
        return self.fate == "denied" and self.outcome == "approved"


@dataclass(slots=True)
class Replay:
    proposals: list[Replayed]
    """Oldest first."""
    tools: set[str] = field(default_factory=set)
    notes: Counter[str] = field(default_factory=Counter)
    """Each thing that kept a rule from working as written, with the number of proposals that it touched."""


def judged(rulebook: Rulebook, run: Run, events: Sequence[e.Event]) -> list[Replayed]:
    """The proposals of one run, each judged alone."""
    found = []
    for event in events:
        if isinstance(event, e.TurnEnded) and isinstance(event.next, e.Propose):
            proposal = run.proposals[event.next.id]
            verdict = judge(_cases(rulebook, run, proposal))
            found.append(Replayed(proposal, event.at, verdict, _outcome(proposal)))
    return found


def replay(proposals: Iterable[Replayed]) -> Replay:
    """Take them in the order in which they were made, so that limits fill as they would have."""
    result, counters = Replay(sorted(proposals, key=lambda one: one.at)), MemoryShares()
    for one in result.proposals:
        one.fate = _fate(one, counters)
        result.tools.update(write.tool for write in one.proposal.writes)
        result.notes.update(one.verdict.notes)
    return result


def _cases(rulebook: Rulebook, run: Run, proposal: Proposal) -> Iterator[Case]:
    for write in proposal.writes:
        seen = ProposedWrite(
            write.tool, write.arguments, write.destination, run.by, run.metadata, proposal.agent
        )
        needs_person = "No rule allows a repeat." if write.repeats else None
        yield Case(seen, write.idempotency_key, [rulebook], needs_person)


def _outcome(proposal: Proposal) -> str:
    if proposal.state == "superseded":
        return "edited"
    if proposal.state != "approved":
        return proposal.state
    if any(write.state == "undone" for write in proposal.writes):
        return "undone"
    everything = {write.id for write in proposal.writes}
    if any(one.only is not None and set(one.only) != everything for one in proposal.approvals):
        return "approved in part"
    return "approved"


def _fate(one: Replayed, counters: MemoryShares) -> Fate:
    verdict = one.verdict
    if verdict.denied_by:
        return "denied"
    if verdict.requirements:
        return "required"
    if not verdict.allowed_by:
        return "one_person"

    def used(counter: str, seconds: float) -> Decimal:
        return counters.used(counter, one.at - seconds)

    if full_limit(verdict.shares, used):
        return "over_limit"
    for share in verdict.shares:
        counters.take(share, one.at)
    return "alone"
