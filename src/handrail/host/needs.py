"""What a run needs of a person, and what they can do about it. The terminal and the inbox both show this."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from handrail import NotFound, Proposal, Question, RunResult, TaskStatus, Write
from handrail.host import coordinators, gateway_runs, outcomes
from handrail.host.drivers import SLOW_SECONDS
from handrail.host.host import Host
from handrail.journal.base import RunFilter, RunSummary
from handrail.protocol.approvals import Quorum
from handrail.protocol.report import wait_as_dict
from handrail.text import failures

Kind = Literal["proposal", "question", "refused", "unknown", "sending", "halt", "undriven", "budget"]
Action = Literal[
    "approve", "edit", "reject", "answer", "resolve", "look_up", "retry", "skip", "resume", "top_up", "undo", "cancel"
]  # fmt: skip

_ACTIONS: dict[Kind, tuple[Action, ...]] = {
    "proposal": ("approve", "edit", "reject"),
    "question": ("answer", "cancel"),
    "refused": ("retry", "skip", "undo", "cancel"),
    "unknown": ("resolve", "look_up"),
    "sending": ("cancel",),  # it cannot be resolved while it may yet land
    "halt": ("resume", "cancel"),
    "undriven": ("resume", "cancel"),
    "budget": ("top_up",),
}
MOST_STALLED = 20
"""How many of the runs that have been in progress for longest are looked at, for a hanging write or no driver."""


@dataclass(frozen=True)
class Need:
    kind: Kind
    summary: RunSummary
    run: RunResult
    subject: Proposal | Question | Write | None = None
    """`None` if it is about the whole run."""
    problem: str | None = None
    """What has stopped the run, if it is about that."""

    @property
    def id(self) -> str:
        return self.subject.id if self.subject else self.run.run_id

    @property
    def proposal(self) -> Proposal | None:
        """The proposal that it is, or that its write belongs to."""
        return outcomes.proposal_of(self.run, self.id)

    @property
    def is_waited_for(self) -> bool:
        """Whether the run stands still for it, as it does not for a write that a driver is still sending."""
        return any(wait is self.subject for wait in self.run.waiting_for)

    @property
    def actions(self) -> list[Action]:
        impossible: set[Action] = set()
        if self.run.status is TaskStatus.CANCELLED:
            impossible |= {"look_up", "cancel"}
        if not any(write.state == "written" for write in self.run.writes):
            impossible.add("undo")
        return [action for action in _ACTIONS[self.kind] if action not in impossible]

    @property
    def quorum(self) -> Quorum | None:
        """Who must agree before anything is sent: to approve it, or to say that its write did not happen."""
        if isinstance(self.subject, Proposal):
            return self.subject.quorum()
        if isinstance(self.subject, Write) and self.kind == "unknown" and self.proposal:
            return self.proposal.quorum(self.subject.not_happened)
        return None

    def as_dict(self) -> dict[str, Any]:
        return wait_as_dict(self.subject) if self.subject else halt_as_dict(self.id, self.problem)


@dataclass
class Inbox:
    needs: list[Need] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)
    """For each run that cannot be read, a sentence that names it and says why."""
    older: str | None = None
    """The `before` of the next page, if there is one."""


def halt_as_dict(run_id: str, problem: str | None) -> dict[str, Any]:
    return {"kind": "halt", "id": run_id, "run_id": run_id, "error": problem}


def needs_of(host: Host, summary: RunSummary, run: RunResult) -> list[Need]:
    waits = run.waiting_for + _slow_writes(host, run)
    found = [_need_for(host, summary, run, wait) for wait in waits]
    if run.out_of_budget:
        found.append(Need("budget", summary, run, problem=run.error))
    if run.status is TaskStatus.WAITING and not waits:
        found.append(Need("halt", summary, run, problem=run.error))
    if run.status is TaskStatus.IN_PROGRESS:
        # A run is filed as needing a person, with nothing to decide, if its last driver said that it was giving up.
        was_given_up = summary.needs_person and not waits
        if problem := (was_given_up and run.error) or _why_undriven(host, summary):
            found.append(Need("undriven", summary, run, problem=problem))
    return found


def inbox(host: Host, wanted: RunFilter) -> Inbox:
    """A page of the runs that wait for a person, newest first."""
    limit = wanted.limit
    rows = host.journal.runs(replace(wanted, needs_person=True, limit=limit and limit + 1))
    page = _read(host, rows[:limit])
    if limit and len(rows) > limit:
        page.older = rows[limit - 1].run_id
    return page


def count(host: Host, wanted: RunFilter) -> int:
    """How many runs wait for a person, on all pages."""
    waiting = replace(wanted, needs_person=True, before=None, limit=None)
    # Until a sweep has recorded that a proposal has expired, its run is filed as waiting.
    overdue = _rare_runs(host, replace(waiting, expires_before=time.time(), limit=MOST_STALLED))
    still_waiting = {need.run.run_id for need in _read(host, overdue).needs}
    return host.journal.count(waiting) - len(overdue) + len(still_waiting)


def stalled(host: Host, wanted: RunFilter) -> Inbox:
    """The runs that are filed as working, but have a write that hangs or nobody to drive them."""
    working = replace(wanted, status=TaskStatus.IN_PROGRESS, needs_person=False, before=None, limit=None)
    return _read(host, sorted(_rare_runs(host, working), key=lambda run: run.updated_at)[:MOST_STALLED])


def _rare_runs(host: Host, wanted: RunFilter) -> list[RunSummary]:
    """For a kind of run of which there is usually none, which is quicker to learn without searching by terms."""
    if not host.journal.runs(replace(wanted, scope=None, words=None, tool=None, limit=1)):
        return []
    return host.journal.runs(wanted)


def _read(host: Host, rows: list[RunSummary]) -> Inbox:
    page = Inbox()
    for summary in rows:
        try:
            page.needs += needs_of(host, summary, host.records.result(summary.run_id))
        except NotFound:  # it has finished and been pruned meanwhile
            continue
        except Exception as error:  # whatever is wrong with one run must not hide the others
            page.damaged[summary.run_id] = f"Run {summary.run_id} is damaged. {failures.describe(error)}"
    return page


def _need_for(host: Host, summary: RunSummary, run: RunResult, wait: Proposal | Question | Write) -> Need:
    if isinstance(wait, Question):
        return Need("question", summary, run, wait)
    kind: Kind = "proposal"
    if isinstance(wait, Write) and wait.state != "unknown":
        kind = "refused"
    elif isinstance(wait, Write):
        kind = "sending" if host.journal.is_claimed(wait.id) else "unknown"
    return Need(kind, summary, run, wait)


def _slow_writes(host: Host, run: RunResult) -> list[Write]:
    """Those that a driver has been sending for a while. The run does not count them as waiting."""
    if run.status is not TaskStatus.IN_PROGRESS:
        return []
    waiting, sent_by = {wait.id for wait in run.waiting_for}, time.time() - SLOW_SECONDS
    unknown = (write for proposal in run.proposals for write in proposal.writes if write.state == "unknown")
    slow = (write for write in unknown if write.id not in waiting and (write.last_sent_at or 0) < sent_by)
    return [write for write in slow if host.journal.is_claimed(write.id)]


def _why_undriven(host: Host, run: RunSummary) -> str | None:
    """`None` if some process is driving the run, or soon will be."""
    if host.drivers and run.app in host.apps:
        return host.drivers.problem(run.run_id)
    if run.app == gateway_runs.APP:  # nothing that a person can do here would send it
        return None
    has_workers = (
        host.own and host.own.name == run.app and coordinators.has_dispatcher(host.coordinator_of(run))
    )
    if has_workers or host.journal.is_claimed(run.run_id):
        return None
    return "It has work left, and no process is doing it."
