"""Events of proposals and their writes."""

from collections.abc import Callable, Collection
from dataclasses import replace
from heapq import heappush

from handrail.protocol import events as e
from handrail.protocol.approvals import Vote
from handrail.protocol.context import Outcome
from handrail.protocol.fold import branches
from handrail.protocol.memory import Memory
from handrail.protocol.proposals import SETTLED, Decision, Proposal, Write, WriteState, content_digest
from handrail.protocol.state import Branch, Phase, Protection, Run
from handrail.protocol.status import TaskStatus


def open_proposal(run: Run, branch: Branch, step: e.Propose) -> None:
    writes = [_add_write(run, branch, f"{step.id}.w{n}", plan) for n, plan in enumerate(step.writes, 1)]
    proposal = Proposal(step.id, run.id, branch.agent, step.reason, writes, step.expires_at, step.digest)
    proposal.requirements, proposal.notes = tuple(step.requirements), tuple(step.notes)
    proposal.started_by = run.by
    run.proposals[proposal.id] = proposal
    run.owners[proposal.id] = branch
    heappush(run.expiries, (proposal.expires_at, proposal.id))
    branch.then, branch.waits_on, branch.settled_writes = step.then, proposal, 0
    branch.move(Phase.RULES if step.by_rule else Phase.PERSON)


def _add_write(run: Run, branch: Branch, write_id: str, plan: e.PlannedWrite) -> Write:
    write = Write(write_id, plan.tool, plan.destination, plan.arguments, plan.key, undoes=plan.undoes)
    write.preview, write.from_run = plan.preview, plan.from_run
    content = content_digest(write)
    earlier = run.standing_write(content)
    write.repeats = earlier.id if earlier else plan.repeats
    run.identical.setdefault(content, []).append(write)
    run.writes[write.id] = write
    run.owners[write.id] = branch
    return write


def undo_proposed(run: Run, event: e.UndoProposed) -> None:
    branch = Branch(f"b{len(run.branches)}", run.main, "undo", Memory(run.task), [], run.main.root.ledgers)
    run.undoing = branches.add(run, branch)
    open_proposal(run, branch, event.proposal)


def approved(run: Run, event: e.Approved) -> None:
    proposal, branch = run.proposals[event.proposal], run.owners[event.proposal]
    if not event.rules:
        only = None if event.only is None else tuple(event.only)
        proposal.approvals += (Vote(event.by, event.via, event.at, event.groups, only),)
    if event.partial:
        return
    proposal.state = "approved"
    proposal.decision = Decision(event.by, event.via, event.at, event.digest, rules=tuple(event.rules))
    for share in event.shares:
        run.shares.setdefault(share.write_key, []).append(share.counter)
    for approval in proposal.approvals:  # only what all of them approved is sent
        if approval.only is not None:
            decline_all(run, proposal, but=set(approval.only))
    if proposal.writes[0].undoes:
        # A run that is being taken back must not also go forward.
        for other in run.branches.values():
            if other is not branch:
                branches.cancel(other)
    carry_on(branch)


def referred(run: Run, event: e.Referred) -> None:
    """The approvals so far stand, and so does whatever has been written."""
    proposal = run.proposals[event.proposal]
    proposal.state, proposal.decision = "pending", None
    proposal.requirements, proposal.notes = tuple(event.requirements), tuple(event.notes)
    proposal.expires_at, proposal.digest = event.expires_at, event.digest
    heappush(run.expiries, (proposal.expires_at, proposal.id))
    run.owners[proposal.id].move(Phase.PERSON)


def rejected(run: Run, event: e.Rejected) -> None:
    proposal = run.proposals[event.proposal]
    proposal.state = "rejected"
    proposal.decision = Decision(
        event.by, event.via, event.at, event.digest, event.reason, tuple(event.rules)
    )
    decline_all(run, proposal)
    _close(run.owners[proposal.id], proposal, TaskStatus.REJECTED)


def expired(run: Run, event: e.Expired) -> None:
    proposal = run.proposals[event.proposal]
    proposal.state = "expired"
    decline_all(run, proposal)
    had_stopped = not run.main.active
    _close(run.owners[proposal.id], proposal, TaskStatus.EXPIRED)
    # `undo` and `prune` record expiries too, and do not drive the agent that goes on afterwards.
    if had_stopped and run.main.active:
        run.driverless = True


def edited(run: Run, event: e.Edited) -> None:
    proposal = run.proposals[event.proposal]
    proposal.state, proposal.decision = "superseded", Decision(event.by, event.via, event.at, proposal.digest)
    decline_all(run, proposal)
    open_proposal(run, run.owners[proposal.id], event.replacement)
    run.proposals[event.replacement.id].edited_by = tuple(dict.fromkeys([*proposal.edited_by, event.by]))


def started(run: Run, event: e.WriteStarted) -> None:
    write = run.writes[event.write]
    _note_protection(run, write, event)
    _set_state(run, write, "unknown")
    write.last_sent_at, write.not_happened = event.at, ()
    write.first_sent_at = write.first_sent_at or event.at
    run.driverless = False
    if run.undoing and run.undoing.phase is Phase.PERSON:
        branches.cancel(run.undoing)  # it no longer covers what the run has written


def _note_protection(run: Run, write: Write, intent: e.WriteStarted) -> None:
    new = Protection(intent.key_lifetime, intent.settling_time, intent.uptime, intent.uptime)
    if old := run.protections.get(write.id):
        new.first_uptime = old.first_uptime
        if write.state == "unknown":  # the earlier attempt may have landed too, so the weaker guard counts
            new.key_lifetime = _if_both(min, old.key_lifetime, new.key_lifetime)
            new.settling_time = _if_both(max, old.settling_time, new.settling_time)
    run.protections[write.id] = new


def _if_both(choose: Callable[[float, float], float], old: float | None, new: float | None) -> float | None:
    return None if old is None or new is None else choose(old, new)


def ended(run: Run, event: e.WriteEnded) -> None:
    write, branch = run.writes[event.write], run.owners[event.write]
    if write.state in ("written", "undone"):
        return
    _set_state(run, write, event.state, event.error)
    if event.state == "written":
        _confirm(run, write, event.receipt)
    if event.final:
        write.receipt = event.receipt
        run.unknown.pop(write.id, None)
    proposal = run.proposal_of(write.id)
    if event.state == "written" and branch.phase is Phase.DONE and branch.waits_on is proposal:
        _complete_after_all(branch)
    if branch.phase not in (Phase.WRITE, Phase.STUCK) or branch.waits_on is not proposal:
        return
    if event.final:
        branches.finish(
            branch, TaskStatus.FAILED, None, f"Write {write.id} was answered with an error: {event.error}"
        )
        return
    if event.state == "declined":
        for later in proposal.writes:
            if later.state not in SETTLED:
                _set_state(run, later, "declined", "an earlier write was refused")
    if event.state in SETTLED:
        # A receipt that comes late finds the run stopped, and so with nobody to send the rest.
        run.driverless = run.driverless or not run.main.active
        carry_on(branch)
    elif not event.goes_on:
        run.last_stop = run.length + 1
        branch.move(Phase.STUCK)


def _complete_after_all(branch: Branch | None) -> None:
    """A frozen sender's receipt can come after its write was given up, and the run ended as if nothing was written."""
    while branch and branch.result and branch.result.status is TaskStatus.REJECTED:
        branch.result = replace(branch.result, status=TaskStatus.COMPLETED)
        branch.last_proposal = TaskStatus.COMPLETED
        branch = branch.parent


def resolved(run: Run, event: e.Resolved) -> None:
    write, branch = run.writes[event.write], run.owners[event.write]
    if event.partial:
        write.not_happened += (Vote(event.by, event.via, event.at, event.groups),)
        return
    _set_state(run, write, "not_sent")
    if event.happened:
        _confirm(run, write, event.receipt)
    if branch.phase is not Phase.DONE:
        carry_on(branch)


def carry_on(branch: Branch) -> None:
    """Go to the approved proposal's next write, or past the proposal if there is none."""
    proposal = branch.waits_on
    assert isinstance(proposal, Proposal)
    writes = proposal.writes
    while branch.settled_writes < len(writes) and writes[branch.settled_writes].state in SETTLED:
        branch.settled_writes += 1
    if branch.settled_writes < len(writes):
        if branch.phase is not Phase.WRITE:
            branch.move(Phase.WRITE)
    elif any(write.state == "written" for write in writes):
        _close(branch, proposal, TaskStatus.COMPLETED)
    else:
        _close(branch, proposal, TaskStatus.REJECTED)


def _set_state(run: Run, write: Write, state: WriteState, error: str | None = None) -> None:
    write.state, write.error = state, error
    if state == "unknown":
        run.unknown[write.id] = write
        return
    run.unknown.pop(write.id, None)
    write.not_happened = ()
    if state == "declined":
        key = write.idempotency_key
        run.returning += tuple((counter, key) for counter in run.shares.pop(key, ()))


def _confirm(run: Run, write: Write, receipt: object) -> None:
    write.state, write.receipt = "written", receipt
    run.written_order.append(write.id)
    if write.undoes:
        run.writes[write.undoes].state = "undone"
        run.undone = True
    branch: Branch | None = run.owners[write.id]
    while branch and not branch.has_written:
        branch.has_written = True
        branch = branch.parent


def decline(run: Run, write: Write) -> None:
    _set_state(run, write, "declined", write.error)


def decline_all(run: Run, proposal: Proposal, but: Collection[str] = ()) -> None:
    """A proposal that was sent back to people may already have writes that are settled."""
    for write in proposal.writes:
        if write.state not in SETTLED and write.id not in but:
            decline(run, write)


def _close(branch: Branch, proposal: Proposal, status: TaskStatus) -> None:
    receipts = [write.receipt for write in proposal.writes if write.state == "written"]
    branch.last_proposal = status
    if branch.then:
        reason = proposal.decision.reason if proposal.decision else ""
        branches.go_on(branch, branch.then, Outcome(proposal.state, reason, receipts, proposal.writes))
    else:
        branches.finish(branch, status, receipts if branch.output is None and receipts else branch.output)
