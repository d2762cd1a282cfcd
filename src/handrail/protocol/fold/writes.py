"""Events of proposals and their writes."""

from heapq import heappush

from handrail.protocol import events as e
from handrail.protocol.context import Outcome
from handrail.protocol.data import digest_of
from handrail.protocol.fold import branches
from handrail.protocol.memory import Memory
from handrail.protocol.proposals import SETTLED, Decision, Proposal, Write
from handrail.protocol.results import TaskStatus
from handrail.protocol.state import Branch, Phase, Run


def open_proposal(run: Run, branch: Branch, step: e.Propose) -> None:
    writes = [
        Write(
            f"{step.id}.w{number}", plan.tool, plan.destination, plan.arguments, plan.key, undoes=plan.undoes
        )
        for number, plan in enumerate(step.writes, 1)
    ]
    proposal = Proposal(step.id, run.id, branch.agent, step.reason, writes, step.expires_at, step.digest)
    run.proposals[proposal.id] = proposal
    run.owners[proposal.id] = branch
    heappush(run.expiries, (proposal.expires_at, proposal.id))
    for write in writes:
        write.repeats = run.written.get(_content(write)) if run.written else None
        run.writes[write.id] = write
        run.owners[write.id] = branch
    branch.then, branch.waits_on = step.then, proposal
    branch.move(Phase.PERSON)


def undo_proposed(run: Run, event: e.UndoProposed) -> None:
    branch = Branch(f"b{len(run.branches)}", run.main, "undo", Memory(run.task), [], run.main.root.ledgers)
    run.undoing = branches.add(run, branch)
    open_proposal(run, branch, event.proposal)


def approved(run: Run, event: e.Approved) -> None:
    proposal, branch = run.proposals[event.proposal], run.owners[event.proposal]
    proposal.state, proposal.decision = "approved", Decision(event.by, event.via, event.at, event.digest)
    if event.only is not None:
        for write_id in {write.id for write in proposal.writes} - set(event.only):
            run.writes[write_id].state = "declined"
    if proposal.writes[0].undoes:
        # A run that is being taken back must not also go forward.
        for other in run.branches.values():
            if other is not branch:
                branches.cancel(other)
    carry_on(branch)


def rejected(run: Run, event: e.Rejected) -> None:
    proposal = run.proposals[event.proposal]
    proposal.state = "rejected"
    proposal.decision = Decision(event.by, event.via, event.at, event.digest, event.reason)
    _decline(proposal)
    _close(run.owners[proposal.id], proposal, TaskStatus.REJECTED)


def expired(run: Run, event: e.Expired) -> None:
    proposal = run.proposals[event.proposal]
    proposal.state = "expired"
    _decline(proposal)
    _close(run.owners[proposal.id], proposal, TaskStatus.EXPIRED)


def edited(run: Run, event: e.Edited) -> None:
    proposal = run.proposals[event.proposal]
    proposal.state, proposal.decision = "superseded", Decision(event.by, event.via, event.at, proposal.digest)
    _decline(proposal)
    open_proposal(run, run.owners[proposal.id], event.replacement)


def started(run: Run, event: e.WriteStarted) -> None:
    write = run.writes[event.write]
    write.state, write.error, write.last_sent_at = "unknown", None, event.at
    write.first_sent_at = write.first_sent_at or event.at
    if run.undoing and run.undoing.phase is Phase.PERSON:
        branches.cancel(run.undoing)  # it no longer covers what the run has written


def ended(run: Run, event: e.WriteEnded) -> None:
    write, branch = run.writes[event.write], run.owners[event.write]
    if write.state in ("written", "undone"):
        return
    write.state, write.error = event.state, event.error
    if event.state == "written":
        _confirm(run, write, event.receipt)
    if (
        branch.phase in (Phase.WRITE, Phase.STUCK)
        and branch.waits_on
        and write.id.startswith(f"{branch.waits_on.id}.")
    ):
        if event.state == "written":
            carry_on(branch)
        elif not event.goes_on:
            branch.move(Phase.STUCK)


def resolved(run: Run, event: e.Resolved) -> None:
    write, branch = run.writes[event.write], run.owners[event.write]
    write.state, write.error = "not_sent", None
    if event.happened:
        _confirm(run, write, event.receipt)
    if branch.phase is not Phase.DONE:
        carry_on(branch)


def carry_on(branch: Branch) -> None:
    """Go to the approved proposal's next write, or past the proposal if there is none."""
    proposal = branch.waits_on
    assert isinstance(proposal, Proposal)
    if any(write.state not in SETTLED for write in reversed(proposal.writes)):
        if branch.phase is not Phase.WRITE:
            branch.move(Phase.WRITE)
    elif any(write.state == "written" for write in proposal.writes):
        _close(branch, proposal, TaskStatus.COMPLETED)
    else:
        _close(branch, proposal, TaskStatus.REJECTED)


def _confirm(run: Run, write: Write, receipt: object) -> None:
    write.state, write.receipt = "written", receipt
    run.written[_content(write)] = write.id
    run.written_order.append(write.id)
    if write.undoes:
        run.writes[write.undoes].state = "undone"
    branch: Branch | None = run.owners[write.id]
    while branch and not branch.has_written:
        branch.has_written = True
        branch = branch.parent


def _decline(proposal: Proposal) -> None:
    for write in proposal.writes:
        write.state = "declined"


def _close(branch: Branch, proposal: Proposal, status: TaskStatus) -> None:
    receipts = [write.receipt for write in proposal.writes if write.state == "written"]
    if branch.then:
        reason = proposal.decision.reason if proposal.decision else ""
        branches.go_on(branch, branch.then, Outcome(proposal.state, reason, receipts, proposal.writes))
    else:
        branches.finish(branch, status, receipts if branch.output is None and receipts else branch.output)


def _content(write: Write) -> str:
    return digest_of([write.tool, write.destination, write.arguments])
