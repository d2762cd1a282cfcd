"""An agent takes back a proposal that an earlier message of its thread has left waiting."""

from handrail.concurrency.pace import Blocking, Pace, finish
from handrail.journal.base import ThreadKey
from handrail.protocol import events as e
from handrail.protocol.errors import DecisionError
from handrail.protocol.proposals import run_id_of
from handrail.protocol.state import Run
from handrail.runtime.attempt import Attempt, current_attempt
from handrail.runtime.proposals import open_proposal
from handrail.runtime.run_log import RunLog
from handrail.runtime.threads.holding import leave_to_holder


def waiting_proposals() -> dict[str, str]:
    """What earlier messages of the current thread have left waiting for approval: each proposal's writes, by its id."""
    attempt = current_attempt()
    return {told.id: told.writes for told in attempt.waiting if not told.approved} if attempt else {}


def withdraw(proposal_id: str) -> None:
    """Take back one of `waiting_proposals()`. It raises `DecisionError` if a person has decided it first."""
    attempt = current_attempt()
    if attempt is None:
        raise DecisionError(
            "Only an agent can withdraw a proposal, in its turn. A person rejects one instead."
        )
    finish(withdraw_for(Blocking(), attempt, proposal_id))


async def withdraw_for(pace: Pace, attempt: Attempt, proposal_id: str) -> None:
    known = [told.id for told in attempt.waiting]
    if proposal_id not in known:  # so no model can reach another thread's, whatever id it gives
        raise DecisionError(
            f"{proposal_id!r} is not waiting in this thread. These are: {', '.join(known) or 'none'}."
        )
    attempt.check_now()

    def decide(run: Run) -> e.Withdrawn | None:
        proposal = run.proposals[proposal_id]
        if proposal.state == "cancelled":  # as when this turn is taken again after a crash
            return None
        if proposal.state == "superseded":  # the id that the agent knows is of the proposal before the edit
            raise DecisionError(f"A person has changed proposal {proposal_id}, and the new one is waiting.")
        return e.Withdrawn(open_proposal(run, proposal_id).id, by=attempt.agent, via="agent")

    other = RunLog(attempt.log.journal, run_id_of(proposal_id), attempt.log.observer)
    await other.refresh(pace)
    await other.record(pace, decide)
    # That may leave the other run with work, as when it was the last branch that a fan-out waited for.
    if other.run.thread and other.run.main.active:
        leave_to_holder(pace, ThreadKey(other.run.app, other.run.thread.message.id), other.run.id)
