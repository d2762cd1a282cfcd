"""What must be true after every step, of everything that Handrail shows of a run."""

from simulator import app
from simulator.violation import Violation
from simulator.witness import BUDGET

TRUE = "every state shown is true"
TWICE = "nothing lands twice"
IN_SIGHT = "every run has ended, has a driver, or is listed"


def check(world, run):
    for proposal in run.proposals:
        _check_decision(world, proposal)
        for write in proposal.writes:
            _check_effects(world, write)
            if write.preview and write.preview != app.preview(write.arguments["item"]):
                raise Violation(TRUE, f"The preview of {write.id} is of another write.")
            if untruth := _untruth(world, write):
                raise Violation(TRUE, f"{write.id} is shown as {write.state}, but {untruth}.")
    _check_status(world, run)
    _check_budget(world, run)
    _check_in_sight(world, run)


def _check_decision(world, proposal):
    decided = world.witness.decisions.get(proposal.id)
    if decided:
        possible = [decided]
    elif world.scheduler.clock.wall() >= proposal.expires_at:
        possible = ["expired", "cancelled"]
    else:
        possible = ["pending", "cancelled"]
    if proposal.state not in possible:
        raise Violation(TRUE, f"{proposal.id} is shown as {proposal.state}, but is {possible[0]}.")


def _check_effects(world, write):
    """`docs/writes.md` allows a duplicate when a stalled request lands after it was ruled out, or outlives its key."""
    effects = world.destination.effects.get(write.id, ())
    if len(effects) > 1:
        unexcused = [attempt for attempt in effects if not attempt.ruled_out]
        all_had_keys = all(attempt.release.has_key for attempt in unexcused)
        if len(unexcused) > 1 and not all_had_keys:
            raise Violation(TWICE, f"{write.id} took effect {len(effects)} times.")


def _untruth(world, write):
    """What is wrong with the write's state, if anything is."""
    witness, receipt = world.witness, world.destination.receipt(write.id)
    attempts = witness.attempts.get(write.id, ())
    if write.state not in ("written", "undone") and any(_was_heard(world, attempt) for attempt in attempts):
        return "its tool has returned a receipt"
    if write.state == "unknown":
        return None if attempts else "it was never begun"
    if write.state in ("written", "undone"):
        if receipt is None:
            return "it has not landed"
        if write.receipt != receipt:
            return f"its receipt is {write.receipt!r}"
        if write.state == "undone" and not _is_undone(world, write):
            return "no undo of it has landed"
        return None
    # The other states all say that it did not happen.
    for attempt in attempts:
        if attempt.stage != "lost" and witness.is_in_doubt(attempt):
            return f"an attempt at it is {attempt.stage}"
    if write.state == "declined" and write.id in witness.approved and write.id not in witness.skipped:
        return "it was approved, and nobody has left it out"
    return None


def _was_heard(world, attempt):
    """Whether a receipt has reached a call that had every chance to record it."""
    call = attempt.call
    return attempt.answered and not (
        call.cut_short or call.lost_lease or call.met_outage or world.is_alive(call)
    )


def _is_undone(world, write):
    undos = (other for other in world.witness.approved.values() if other.undoes == write.id)
    return any(world.destination.receipt(undo.id) for undo in undos)


def _check_status(world, run):
    states = {write.state for write in run.writes}
    if run.status == "completed":
        is_true = bool(states & {"written", "undone"}) and not states & {"not_sent", "failed", "unknown"}
    elif run.status in ("rejected", "expired"):
        # It is the last proposal of a chain that gives the run its status.
        last = [proposal for proposal in run.proposals if not proposal.writes[0].undoes][-1]
        is_true = not any(write.state == "unknown" for write in last.writes)
    else:
        return
    if not is_true:
        raise Violation(
            TRUE, f"{run.run_id} is shown as {run.status}, with writes that are {sorted(states)}."
        )


def _check_budget(world, run):
    budget = world.witness.budgets[run.run_id]
    for kind in ("model_calls", "tool_calls"):
        served, shown = world.witness.calls_served[run.run_id, kind], getattr(run.usage, kind)
        if shown < served:
            raise Violation(BUDGET, f"{run.run_id} shows {shown} {kind}, and has made {served}.")
    if run.usage.turns > budget.turns:
        raise Violation(BUDGET, f"{run.run_id} has taken {run.usage.turns} turns of {budget.turns}.")
    age = world.scheduler.clock.time - world.started_at[run.run_id]
    if run.usage.seconds > age + 0.01:
        detail = f"{run.run_id} is charged {run.usage.seconds:.0f} s of work, and is {age:.0f} s old."
        raise Violation("a step of the clock changes no duration", detail)
    if run.out_of_budget and "seconds" in run.error and age < 100:
        raise Violation(
            "a step of the clock changes no duration", f"{run.run_id} is out of time at {age:.0f} s."
        )


def _check_in_sight(world, run):
    run_id = run.run_id
    if run.status != "in_progress" and not world.lapsing:
        world.interrupted.discard(run_id)
    if world.is_attended(run_id):
        return
    (row,) = (row for row in world.reader.runs() if row.run_id == run_id)
    if row.status != run.status:
        raise Violation(TRUE, f"{run_id} is {run.status}, and is listed as {row.status}.")
    is_unknown = any(write.state == "unknown" for proposal in run.proposals for write in proposal.writes)
    if run.status == "in_progress":
        # After a crash, a sweep of `ready()` finds it. Where nothing went wrong, nobody would think to look.
        if run_id in world.interrupted and run_id in world.reader.ready():
            return
    elif run.status != "waiting" and not is_unknown:
        return
    listed = {row.run_id: waits for row, waits in world.reader.inbox()}
    if run_id not in listed:
        raise Violation(
            IN_SIGHT, f"{run_id} is {run.status}, nothing is driving it, and it is not in the inbox."
        )
    if [wait.id for wait in listed[run_id]] != [wait.id for wait in run.waiting_for]:
        raise Violation(IN_SIGHT, f"The inbox does not show what {run_id} waits for.")
