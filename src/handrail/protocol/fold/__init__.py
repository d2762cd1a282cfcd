"""The fold: a run's state is its events, applied in order.

Starting, resuming and inspecting a run all build its state here, so they cannot disagree. Each kind of event has one
transition, in the table below. A run is a tree of branches, and a transition mostly moves one branch to another
phase: the phase says whether the driver, a person or nobody must act next.

What must always hold:

- A transition does no I/O, reads no clock and calls none of the user's code, so the same events give the same state
  in any process, under any later code.
- A transition does not judge. Whoever made the event checked it against this state, and the journal took it only if
  no other event had come first.
- A transition costs no more in a long run than in a short one, apart from those that end or resume every branch.
"""

from collections.abc import Callable, Iterable
from typing import Any

from handrail.protocol import events as e
from handrail.protocol.errors import StoreError
from handrail.protocol.fold import calls, control, threads, turns, writes
from handrail.protocol.state import Run

TRANSITIONS: dict[type[e.Event], Callable[[Run, Any], None]] = {
    e.RunStarted: turns.run_started,
    e.NestedRunStarted: turns.nested_run_started,
    e.TeamEntered: turns.team_entered,
    e.TurnEnded: turns.turn_ended,
    e.TurnFailed: turns.turn_failed,
    e.Answered: turns.answered,
    e.Aggregated: turns.aggregated,
    e.CallReserved: calls.reserved,
    e.CallSettled: calls.settled,
    e.Noted: calls.noted,
    e.Approved: writes.approved,
    e.Rejected: writes.rejected,
    e.Expired: writes.expired,
    e.Referred: writes.referred,
    e.Edited: writes.edited,
    e.UndoProposed: writes.undo_proposed,
    e.WriteStarted: writes.started,
    e.WriteEnded: writes.ended,
    e.Resolved: writes.resolved,
    e.Joined: threads.joined,
    e.Summarised: threads.summarised,
    e.Left: threads.left,
    e.Withdrawn: threads.withdrawn,
    e.Claimed: control.claimed,
    e.Abandoned: control.abandoned,
    e.Halted: control.halted,
    e.Resumed: control.resumed,
    e.Cancelled: control.cancelled,
}
_WORK = {
    kind
    for kind in TRANSITIONS
    if not issubclass(kind, e.Claimed | e.Abandoned | e.Joined | e.Signed | e.Expired)
}


def apply(run: Run, event: e.Event) -> None:
    run.clock_steps += event.clock_step
    kind, at = type(event), event.at - run.clock_steps
    # Time counts between a driver's events. What lies before a claim was a wait or a crash.
    by_driver = kind in _WORK and not (isinstance(event, e.WriteEnded) and event.late)
    if by_driver and run.main.active and at > run.clock:
        run.seconds += at - run.clock
        run.clock = at
    run.returning = ()
    TRANSITIONS[kind](run, event)
    run.length += 1
    if isinstance(event, e.Signed) and _makes_pages_stale(event):
        run.last_decision = run.length, event


def _makes_pages_stale(event: e.Signed) -> bool:
    """Two of the people who are required may decide from pages that they opened together. A rule is nobody."""
    return not getattr(event, "partial", False) and not getattr(event, "rules", None)


def fold(run: Run, stored: Iterable[e.Event]) -> Run:
    for event in stored:
        try:
            apply(run, event)
        except (LookupError, TypeError, AttributeError, AssertionError) as error:
            raise StoreError(
                f"Event {run.length + 1} of run {run.id} is damaged: it does not follow from those before it."
            ) from error
    return run
