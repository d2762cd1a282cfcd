"""What a target has not yet been told of a run.

A notice is about how the run stands, not about an event. So nobody is called to a proposal that was decided while
their target was down, and a first start on an old journal tells only of what still waits.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from handrail.journal.cursors import Cursor
from handrail.protocol.data import digest_of
from handrail.protocol.proposals import Proposal, Question, Write
from handrail.protocol.report import waits
from handrail.protocol.state import Phase, Run

Kind = Literal["proposal", "expiring", "question", "unknown", "refused", "halted", "undriven"]

REMINDER_SECONDS = 3600.0
"""How long before its expiry a proposal is announced again. One with less than twice that left gets half."""
UNDRIVEN_SECONDS = 60.0
"""How long a run may have no driver before anyone is told. A server or a worker usually takes it up by then."""


@dataclass(frozen=True)
class Notice:
    id: str
    """The same each time that this notice is sent, by any process."""
    kind: Kind
    run_id: str
    app: str
    task: str
    by: str | None
    subject: Proposal | Question | Write | None
    problem: str | None


def news_of(run: Run, cursor: Cursor, now: float) -> tuple[list[Notice], Cursor]:
    """The notices that are due, and the cursor to save once they have been sent."""
    due: list[Notice] = []
    marks: dict[str, float] = {}
    later: list[float] = []
    for notice in _standing_notices(run):
        first_seen = marks[notice.id] = cursor.marks.get(notice.id, now)
        if notice.id not in cursor.marks and notice.kind != "undriven":
            due.append(notice)
        if not (delayed := _delayed(notice, first_seen)):
            continue
        follow_up, due_at = delayed
        if follow_up.id in cursor.marks:
            marks[follow_up.id] = cursor.marks[follow_up.id]
        elif due_at <= now:
            due.append(follow_up)
            marks[follow_up.id] = now
        else:
            later.append(due_at)
    return due, Cursor(run.id, run.length, min(later, default=None), marks)


def _delayed(notice: Notice, first_seen: float) -> tuple[Notice, float] | None:
    """The notice that follows if nothing changes, and when."""
    follow_up = replace(notice, id=f"{notice.id}-later")
    if notice.kind == "undriven":
        return follow_up, first_seen + UNDRIVEN_SECONDS
    if isinstance(notice.subject, Proposal):
        expires_at = notice.subject.expires_at
        warning = min(REMINDER_SECONDS, (expires_at - first_seen) / 2)
        return replace(follow_up, kind="expiring"), expires_at - warning
    return None


def _standing_notices(run: Run) -> Iterator[Notice]:
    """One for each thing that the run needs of a person. Its id changes when a person is needed anew."""
    for wait in waits(run):
        if isinstance(wait, Proposal):
            # The digest changes when the rules send it back to people.
            yield _notice(run, "proposal", (wait.id, wait.digest), wait)
        elif isinstance(wait, Question):
            if run.thread is None or wait.escalation:  # any other is put to the thread's customer
                yield _notice(run, "question", (wait.id,), wait)
        elif wait.state == "unknown":
            yield _notice(run, "unknown", (wait.id, wait.last_sent_at), wait, wait.error)
        else:
            yield _notice(run, "refused", (wait.id, run.owners[wait.id].step), wait, wait.error)
    for branch in run.main.waiting.values():
        if branch.phase is Phase.HALTED:
            yield _notice(run, "halted", (branch.id, branch.step), problem=branch.error)
    if run.driverless and run.main.active:
        yield _notice(run, "undriven", (run.epoch,), problem=run.why_driverless or None)


def _notice(
    run: Run,
    kind: Kind,
    occasion: tuple[object, ...],
    subject: Proposal | Question | Write | None = None,
    problem: str | None = None,
) -> Notice:
    # A run's id may be used again after a prune, so its start is part of what names the notice.
    notice_id = digest_of([run.id, run.started_at, kind, *occasion])[:24]
    return Notice(notice_id, kind, run.id, run.app, run.task, run.by, subject, problem)
