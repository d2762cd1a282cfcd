"""What came of a proposal, a write or a question, in words. All of it is read from the record."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from handrail import Proposal, RunResult, TaskStatus, Write
from handrail.journal.base import RunSummary
from handrail.protocol.approvals import Quorum
from handrail.protocol.budget import CallUsage, Usage
from handrail.protocol.data import encode
from handrail.protocol.status import UNFINISHED
from handrail.text.display import counted
from handrail.timeline import words

EventReader = Callable[[str], list[dict[str, Any]]]
"""Gives a run's events, which are read only if its result does not say enough."""

_WRITE_STATES = {
    "written": "is written",
    "undone": "has been undone",
    "declined": "was left out",
    "failed": "was refused",
    "not_sent": "has not been sent",
    "unknown": "may or may not have happened",
}


@dataclass(frozen=True)
class Edit:
    """One argument that a person changed. `write` counts from 1."""

    by: str
    write: int
    argument: str
    old: Any
    new: Any


def proposal_of(run: RunResult, any_id: str) -> Proposal | None:
    """The proposal with this id, or the one that has the write with this id."""
    return next((one for one in run.proposals if f"{any_id}.".startswith(f"{one.id}.")), None)


def latest_undo(run: RunResult) -> Proposal:
    return next(proposal for proposal in reversed(run.proposals) if proposal.writes[0].undoes)


def status_of(run: RunSummary) -> str:
    """A run that has been taken back keeps its status in the record, but must not be listed as completed."""
    return "undone" if run.undone and run.status not in UNFINISHED else run.status.value


def is_undone(run: RunResult) -> bool:
    return any(write.state == "undone" for write in run.writes)


def edits_of(events_of: EventReader, run: RunResult, any_id: str) -> list[Edit]:
    """What people changed on the way from the agent's proposal to this one, oldest first."""
    proposal = proposal_of(run, any_id)
    if proposal is None or not any(one.state == "superseded" for one in run.proposals):
        return []
    proposals = {one.id: one for one in run.proposals}
    found: list[Edit] = []
    for event in reversed(events_of(run.run_id)):
        if event["type"] == "edited" and event["replacement"]["id"] == proposal.id:
            earlier = proposals[event["proposal"]]
            found = _differences(event["by"], earlier, proposal) + found
            proposal = earlier
    return found


def _differences(by: str, earlier: Proposal, later: Proposal) -> list[Edit]:
    return [
        Edit(by, number, name, old.arguments.get(name), new.arguments.get(name))
        for number, (old, new) in enumerate(zip(earlier.writes, later.writes, strict=True), 1)
        for name in old.arguments | new.arguments
        if encode(old.arguments.get(name)) != encode(new.arguments.get(name))  # Python takes 1 for True
    ]


def of_subject(events_of: EventReader, run: RunResult, any_id: str) -> str:
    """Where the proposal, write, question or run with this id stands, and who brought that about."""
    proposal = proposal_of(run, any_id)
    if proposal and proposal.id == any_id and proposal.state != "cancelled":
        return f"{decision_on(proposal)}. {of_proposal(proposal, run) or ''}".strip()
    if proposal and (write := next((one for one in proposal.writes if one.id == any_id), None)):
        return _of_write(write, proposal)
    events = events_of(run.run_id)
    for event in events:
        if event["type"] == "answered" and event["question"] == any_id:
            return f"Answered by {event['by']}. {_of_run(run)}"
    if any(wait.id == any_id for wait in run.waiting_for):
        return "It is still waiting for an answer."
    decisions = [event for event in events if "via" in event]
    if decisions:
        return f"{decisions[-1]['by']} {words.sentence(decisions[-1])}. {_of_run(run)}"
    return _of_run(run)


def decision_on(proposal: Proposal) -> str:
    """Such as `Approved by ana`."""
    decision = proposal.decision
    if proposal.state == "pending" and proposal.approvals:
        approvers = " and ".join(approval.by for approval in proposal.approvals)
        return f"Approved by {approvers} so far. {_still_needed(proposal.quorum())}"
    if proposal.state == "pending":
        return "It is still waiting"
    state = "Edited" if proposal.state == "superseded" else proposal.state.capitalize()
    if decision and proposal.state == "cancelled":
        state = "Withdrawn"
    if decision and decision.rules:
        return f"{state} by the rule {' and '.join(decision.rules)}"
    if decision and proposal.state == "approved" and proposal.approvals:
        return f"{state} by {' and '.join(approval.by for approval in proposal.approvals)}"
    return f"{state} by {decision.by}" if decision else state


def requirements_of(quorum: Quorum) -> list[str]:
    """Such as `2 approvals from finance (so far: ana). Large refunds need two people.`"""
    return [
        f"{quorum.describe(one)}. {one.reason or f'The rule is {one.rule}.'}" for one in quorum.requirements
    ]


def _still_needed(quorum: Quorum) -> str:
    return f"Nothing is sent until it has {' and '.join(one.describe() for one in quorum.unmet())}"


def of_proposal(proposal: Proposal, run: RunResult) -> str | None:
    """What became of its writes, or `None` if it is yet to be decided or has been replaced."""
    writes = proposal.writes
    if proposal.state in ("pending", "superseded"):
        return None
    if proposal.state != "approved" and not any(
        write.state in ("written", "undone", "unknown") for write in writes
    ):
        return "Nothing was written for it."
    is_moving = any(write.state in ("not_sent", "unknown") and not write.error for write in writes)
    if run.status is TaskStatus.IN_PROGRESS and is_moving and not any(write.error for write in writes):
        return "Its writes are on their way."
    if any(write.state != "written" for write in writes):
        return f"Write by write: {proposal.report()}."
    if writes[0].undoes:
        return f"Undone: {counted(len(writes), 'write')}."
    destinations = ", ".join(dict.fromkeys(write.destination for write in writes))
    return f"Written: {len(writes)} of {len(writes)}, to {destinations}."


def _of_write(write: Write, proposal: Proposal) -> str:
    number = proposal.writes.index(write) + 1
    if write.state in ("not_sent", "unknown") and not write.error:
        return f"Write {number} ({write.tool}) is on its way."
    if write.state == "unknown" and write.not_happened:
        voters = " and ".join(vote.by for vote in write.not_happened)
        still_needed = _still_needed(proposal.quorum(write.not_happened))
        return f"{voters} said that write {number} did not happen. {still_needed}."
    said = f"Write {number} ({write.tool}) {_WRITE_STATES[write.state]}"
    if len(proposal.writes) > 1:
        return f"{said}. Write by write: {proposal.report()}."
    return f"{said}: {write.error}." if write.error else f"{said}."


def _of_run(run: RunResult) -> str:
    if is_undone(run):
        return "The run has been undone."
    verb = "has" if run.status in (TaskStatus.COMPLETED, TaskStatus.FAILED, TaskStatus.EXPIRED) else "is"
    return f"The run {verb} {run.status.replace('_', ' ')}."


def split_spending(usage: Usage) -> tuple[Usage, Usage]:
    """What calls are known to have used, and what is held for model calls whose use was never reported."""
    known: list[CallUsage] = []
    held: list[CallUsage] = []
    for call in usage.by_call:
        is_reservation = call.tokens > 0 and not (call.input_tokens or call.output_tokens)
        (held if is_reservation else known).append(call)
    return Usage.of(known), Usage.of(held)
