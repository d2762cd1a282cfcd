"""After a schedule's last step the faults stop, and diligent people must be able to bring every run to its end."""

from itertools import count

from simulator.violation import ENDS, RETURNS, Violation

PATIENCE = 200
"""Seconds within which every call must return: more than a lease, a settling time and the retries together."""
MOST_ACTIONS = 25


def ending(world):
    """The steps, each chosen once the one before it has been taken."""
    yield "heal"
    yield from _let_calls_return(world)
    while world.destination.in_flight:
        yield "land"
    if world.lapsing:
        yield f"wait {world.lease}"
    if world.decisions.ruled and world.release.rules == "none":
        yield "deploy rules=empty"
    names = (f"Z{number}" for number in count(1))
    for run_id in list(world.shown):
        tried = []
        while action := _next_action(world.shown[run_id], tried):
            if len(tried) == MOST_ACTIONS:
                raise Violation(ENDS, f"{run_id} is not over after: {tried}.")
            verb, words = action
            tried.append(verb)
            yield f"{verb} {next(names)} {words}"
            yield from _let_calls_return(world)


def _let_calls_return(world):
    threads, waited, pause = world.scheduler.threads, 0, 4
    while threads:
        if ready := [thread for thread in threads if thread.can_move()]:
            yield f"go {ready[0].call.name}"
        elif waited > PATIENCE:
            raise Violation(RETURNS, f"{threads[0].name} still waits after {waited} s.")
        else:
            yield f"wait {pause}"
            waited, pause = waited + pause, pause * 2


def _next_action(run, tried):
    if run.status == "in_progress":
        return "drive", run.run_id
    if run.waiting_for:
        return _attend_to(run, run.waiting_for[0], tried)
    if run.status != "waiting":
        return None
    # It has halted on a deploy. The newest release may suit it, and otherwise it has to be given up.
    return "cancel" if tried[-1:] == ["resume"] else "resume", run.run_id


def _attend_to(run, wait, tried):
    if wait.kind == "proposal":
        return "approve", f"{wait.id} by={someone_new(wait.approvals)}"
    if wait.kind == "question":
        return "answer", wait.id
    if wait.state == "unknown" and tried[-1:] in (["resume"], ["resolve"]):
        return "resolve", f"{wait.id} by={someone_new(wait.not_happened)}"
    if wait.state != "unknown" and tried[-1:] == ["resume"]:  # a rule denies it
        return "skip", wait.id
    return "resume", run.run_id


def someone_new(approvals):
    return "ben" if any(approval.by.lower() == "ana" for approval in approvals) else "ana"
