"""What must be true after every step, of everything that Handrail shows."""

from simulator import app
from simulator.violation import BUDGET, DURATIONS, IN_SIGHT, MESSAGES, PROPOSED_ONCE, TRUE, TWICE, Violation
from simulator.witness.conversation import content_of, messages_in


def check_run(world, run):
    for proposal in run.proposals:
        _check_decision(world, run, proposal)
        for write in proposal.writes:
            _check_effects(world, write)
            if untruth := _untruth(world, write):
                raise Violation(TRUE, f"{write.id} is shown as {write.state}, but {untruth}.")
            if write.preview and write.preview != app.preview(write.arguments["item"]):
                raise Violation(TRUE, f"The preview of {write.id} is of another write.")
    _check_status(run)
    _check_budget(world, run)
    if not world.is_attended(run.run_id):
        _check_in_sight(world, run)


def _check_decision(world, run, proposal):
    decided = world.decisions.cases[proposal.id].state
    if decided != "pending":
        possible = [decided]
    elif world.scheduler.clock.wall() >= proposal.expires_at:
        possible = [
            "expired",
            "cancelled",
        ]
        # One that waits for a rule, and for no person, is expired by the next driver.
        if run.status == "in_progress" and not run.waiting_for:
            possible.append("pending")
    else:
        possible = ["pending", "cancelled"]
    if proposal.state not in possible:
        raise Violation(TRUE, f"{proposal.id} is shown as {proposal.state}, but is {possible[0]}.")


def _check_effects(world, write):
    """The manual allows a duplicate when a stalled request lands after it was ruled out, or outlives its key."""
    effects = world.destination.effects.get(write.id, ())
    if len(effects) > 1:
        unexcused = [attempt for attempt in effects if not attempt.ruled_out]
        all_had_keys = all(attempt.release.has_key for attempt in unexcused)
        if len(unexcused) > 1 and not all_had_keys:
            raise Violation(TWICE, f"{write.id} took effect {len(effects)} times.")


def _untruth(world, write):
    """What is wrong with the write's state, if anything is."""
    if write.state in ("written", "undone"):
        return _untruth_of_success(world, write)
    attempts = world.sends.attempts.get(write.id, ())
    if any(_was_heard(world, attempt) for attempt in attempts):
        return "its tool has returned a receipt"
    if write.state == "unknown":
        return None if attempts else "it was never begun"
    # The other states all say that it did not happen.
    for attempt in attempts:
        if attempt.stage != "lost" and world.sends.is_in_doubt(attempt):
            return f"an attempt at it is {attempt.stage}"
    if write.state == "declined" and world.decisions.is_to_be_sent(write.id):
        return "it was approved, and nobody has left it out"
    return None


def _untruth_of_success(world, write):
    receipt_of = world.destination.receipt
    if receipt_of(write.id) is None:
        return "it has not landed"
    if write.receipt != receipt_of(write.id):
        return f"its receipt is {write.receipt!r}"
    if write.state == "undone" and not any(map(receipt_of, world.sends.undos_of(write.id))):
        return "no undo of it has landed"
    return None


def _was_heard(world, attempt):
    """Whether a receipt has reached a call that had every chance to record it."""
    call = attempt.call
    return attempt.answered and not (call.cut_short or call.met_outage or world.is_alive(call))


def _check_status(run):
    states = {write.state for write in run.writes}
    if run.status == "completed" and states:
        is_true = bool(states & {"written", "undone"}) and not states & {"not_sent", "failed", "unknown"}
    elif run.status in ("rejected", "expired"):
        is_true = "declined" in states and "unknown" not in states
    else:
        return
    if not is_true:
        raise Violation(
            TRUE, f"{run.run_id} is shown as {run.status}, with writes that are {sorted(states)}."
        )


def _check_budget(world, run):
    run_id, spending = run.run_id, world.spending
    for kind in ("model_calls", "tool_calls"):
        served, shown = spending.calls[run_id, kind], getattr(run.usage, kind)
        if shown < served:
            raise Violation(BUDGET, f"{run_id} shows {shown} {kind}, and has made {served}.")
    if run.usage.turns > spending.budgets[run_id].turns:
        raise Violation(BUDGET, f"{run_id} has taken {run.usage.turns} turns, which is past its limit.")
    age = world.scheduler.clock.time - spending.started_at[run_id]
    if run.usage.seconds > age + 0.01:
        raise Violation(
            DURATIONS, f"{run_id} is charged {run.usage.seconds:.0f} s of work, at {age:.0f} s old."
        )
    if run.out_of_budget and "seconds" in run.error and age < spending.budgets[run_id].seconds:
        raise Violation(DURATIONS, f"{run_id} is out of time at {age:.0f} s old.")


def _check_in_sight(world, run):
    run_id = run.run_id
    (row,) = (row for row in world.reader.runs() if row.run_id == run_id)
    if row.status != run.status:
        raise Violation(TRUE, f"{run_id} is {run.status}, and is listed as {row.status}.")
    is_unknown = any(write.state == "unknown" for proposal in run.proposals for write in proposal.writes)
    if run.status == "in_progress":
        # After a crash, a sweep of `ready()` finds it. Where nothing went wrong, nobody would think to look.
        if world.subject_of(run_id) in world.interrupted and run_id in world.reader.ready():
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


def check_thread(world):
    conversation = world.conversation
    said = messages_in(world.reader.thread(app.THREAD).history())
    if sorted(said) != sorted(conversation.recorded):
        raise Violation(
            MESSAGES, f"The history has {said}, and the thread has taken {conversation.recorded}."
        )
    for position, message in enumerate(said):
        if late := set(conversation.comes_after[message]) - set(said[:position]):
            raise Violation(MESSAGES, f"The history has {said}, but {message} was sent after {sorted(late)}.")
    if not world.scheduler.clock.now().back:  # setting the clock back can bring an expired proposal to life
        _check_proposed_once(world)


def _check_proposed_once(world):
    waiting = {}
    for run_id in world.conversation.runs.values():
        for proposal in world.shown[run_id].proposals:
            if proposal.state == "pending" and world.decisions.cases[proposal.id].by_agent:
                for write in proposal.writes:
                    if (other := waiting.setdefault(content_of(write), write)).run_id != run_id:
                        raise Violation(
                            PROPOSED_ONCE, f"{other.id} and {write.id} are the same, and both wait."
                        )
