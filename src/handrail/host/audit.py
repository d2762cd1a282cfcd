"""The record of each write: who asked, what was shown, who or which rule decided, and what came of it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from heapq import heappop, heappush
from itertools import count
from typing import Any

from handrail import NotFound, Proposal, StoreError, Write
from handrail.journal.base import Journal, RunFilter, RunSummary
from handrail.journal.terms import proposal_in
from handrail.protocol import events as e
from handrail.protocol.attachments import separated
from handrail.protocol.proposals import SETTLED, snapshot
from handrail.protocol.results import UNFINISHED
from handrail.protocol.state import Run
from handrail.runtime.records import Records

_PAGE = 1000
_LANDED = ("written", "said_happened")
_STOPPED = ("failed", "unknown", "not_sent")
FIELDS = (
    "proposed_at", "id", "run_id", "app", "thread", "task",
    "asked_by", "metadata", "proposed_by", "reason",
    "tool", "destination", "arguments", "preview", "digest", "required",
    "edited_by", "replaces", "undoes", "repeats",
    "decision", "decided_by", "rules", "decided_at", "decision_reason",
    "outcome", "sent_at", "receipt", "error", "history",
)  # fmt: skip
"""The keys of `Entry.as_dict`, in order."""
_DECISIONS = ("approved", "left_out", "rejected", "edited", "withdrawn")


@dataclass(frozen=True)
class Act:
    """One thing that a person, a rule or the writer did about a write."""

    at: float
    action: str
    by: str | None = None
    via: str | None = None
    groups: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    digest: str | None = None
    """That of the proposal as it was shown to whoever acted."""
    detail: str | None = None


@dataclass(frozen=True)
class Origin:
    """How a proposal came to be. An agent's own has no `by`."""

    at: float
    by: str | None = None
    replaces: str | None = None
    """The proposal of which it is an edit."""


@dataclass(frozen=True)
class Entry:
    run: RunSummary
    origin: Origin
    proposal: Proposal
    write: Write
    acts: list[Act]

    @property
    def deciders(self) -> list[Act]:
        """Each person or rule that had a say in its proposal. A cancel counts if it came before any decision."""
        actions = (*_DECISIONS, "cancelled") if self.proposal.state == "cancelled" else _DECISIONS
        return [act for act in self.acts if act.action in actions]

    def as_dict(self) -> dict[str, Any]:
        run, proposal, write, decision = self.run, self.proposal, self.write, self.proposal.decision
        return {
            "proposed_at": _time(self.origin.at),
            "id": write.id,
            "run_id": run.run_id,
            "app": run.app,
            "thread": run.thread,
            "task": run.task,
            "asked_by": run.by,
            "metadata": run.metadata,
            "proposed_by": self.origin.by or proposal.agent,
            "reason": proposal.reason,
            "tool": write.tool,
            "destination": write.destination,
            "arguments": separated(write.arguments)[0],
            "preview": write.preview,
            "digest": proposal.digest,
            "required": [f"{wanted.describe()} ({wanted.rule})" for wanted in proposal.requirements],
            "edited_by": list(proposal.edited_by),
            "replaces": self.origin.replaces,
            "undoes": write.undoes,
            "repeats": write.repeats,
            "decision": proposal.state,
            "decided_by": list(dict.fromkeys(act.by for act in self.deciders)),
            "rules": list(decision.rules) if decision else [],
            "decided_at": _time(decision.at) if decision else None,
            "decision_reason": decision.reason if decision else "",
            "outcome": write.state,
            "sent_at": _time(write.last_sent_at) if write.last_sent_at else None,
            "receipt": separated(write.receipt)[0],
            "error": write.error,
            "history": [_act_as_dict(act) for act in self.acts],
        }


def _act_as_dict(act: Act) -> dict[str, Any]:
    return {name: value for name, value in vars(act).items() if value} | {"at": _time(act.at)}


def _time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class Period:
    since: float = -math.inf
    until: float = math.inf

    def has(self, moment: float) -> bool:
        return self.since <= moment < self.until

    def overlaps(self, run: RunSummary) -> bool:
        may_have_gone_on = run.status in UNFINISHED or run.updated_at >= self.since
        return run.started_at < self.until and may_have_gone_on


def entries(
    journal: Journal, wanted: RunFilter, period: Period, on_damage: Callable[[StoreError], object]
) -> Iterator[Entry]:
    """The writes that were proposed in the period, in that order. A run that cannot be read goes to `on_damage`."""
    records, tie_break = Records(journal), count()
    held: list[tuple[float, int, Entry]] = []
    for run in _oldest_first(journal, wanted, period):
        # No later run can have proposed anything before this one started.
        while held and held[0][0] <= run.started_at:
            yield heappop(held)[-1]
        try:
            for entry in _entries_of(records, run, period):
                if wanted.tool in (None, entry.write.tool):
                    heappush(held, (entry.origin.at, next(tie_break), entry))
        except NotFound:  # it has been pruned meanwhile
            continue
        except StoreError as error:
            journal.runs(RunFilter(limit=1))  # this raises if it is the whole journal that cannot be read
            on_damage(error)
    while held:
        yield heappop(held)[-1]


def _oldest_first(journal: Journal, wanted: RunFilter, period: Period) -> list[RunSummary]:
    found: dict[str, RunSummary] = {}
    before = None
    while True:
        page = journal.runs(replace(wanted, before=before, limit=_PAGE))
        found.update((run.run_id, run) for run in page if period.overlaps(run))
        if page:
            before = page[-1].run_id
        elif before is None or journal.runs(RunFilter(run_id=before)):
            return sorted(found.values(), key=lambda run: run.started_at)
        else:
            before = None  # the run that marked our place was pruned, so the empty page was not the end


def _entries_of(records: Records, run: RunSummary, period: Period) -> Iterator[Entry]:
    events = records.journal.read(run.run_id)
    if not any(period.has(event.at) and proposal_in(event) for event in events):
        return
    proposals, length = records.read(run.run_id, _proposals_and_length)
    if length > len(events):  # it has moved on since the first read
        events = records.journal.read(run.run_id)[:length]
    trail = _Trail(run, proposals)
    for event in events:
        trail.add(event)
    yield from (entry for entry in trail.entries.values() if period.has(entry.origin.at))


def _proposals_and_length(run: Run) -> tuple[dict[str, Proposal], int]:
    return {proposal.id: snapshot(proposal) for proposal in run.proposals.values()}, run.length


class _Trail:
    """Files each event of a run under the writes that it concerns. `proposals` are as they stand at the end."""

    def __init__(self, run: RunSummary, proposals: dict[str, Proposal]) -> None:
        self._run, self._proposals = run, proposals
        self.entries: dict[str, Entry] = {}

    def add(self, event: e.Event) -> None:
        if proposed := proposal_in(event):
            proposal, origin = self._proposals[proposed.id], _origin(event)
            self.entries |= {
                write.id: Entry(self._run, origin, proposal, write, []) for write in proposal.writes
            }
        match event:
            case e.WriteStarted():
                self._file([event.write], Act(event.at, "sent"))
            case e.WriteEnded():
                self._file([event.write], Act(event.at, event.state, via=event.source, detail=event.error))
            case e.Resolved():
                self._file(
                    [event.write], _signed(event, "said_happened" if event.happened else "said_not_happened")
                )
            case e.Resumed():
                self._file(event.skip, _signed(event, "skipped"))
                self._file(self._stopped() if event.retry is None else event.retry, _signed(event, "resumed"))
            case e.Cancelled():
                self._file(self._unsettled(), _signed(event, "cancelled"))
            case e.Approved():
                act = _signed(event, "approved", digest=event.digest, rules=tuple(event.rules))
                for write_id in self._writes_of(event.proposal):
                    is_covered = event.only is None or write_id in event.only
                    self._file([write_id], act if is_covered else replace(act, action="left_out"))
            case e.Rejected() | e.Edited() | e.Withdrawn() | e.Expired() | e.Referred():
                self._file(self._writes_of(event.proposal), _act_on_proposal(event))

    def _file(self, write_ids: Iterable[str], act: Act) -> None:
        for write_id in write_ids:
            self.entries[write_id].acts.append(act)

    def _writes_of(self, proposal_id: str) -> list[str]:
        """But for those already written, which a proposal that was sent back to people may have."""
        ids = (write.id for write in self._proposals[proposal_id].writes)
        return [write_id for write_id in ids if self._last_action(write_id) not in _LANDED]

    def _stopped(self) -> list[str]:
        return [write_id for write_id in self.entries if self._last_action(write_id) in _STOPPED]

    def _unsettled(self) -> list[str]:
        return [write_id for write_id, entry in self.entries.items() if entry.write.state not in SETTLED]

    def _last_action(self, write_id: str) -> str | None:
        acts = self.entries[write_id].acts
        return acts[-1].action if acts else None


def _origin(event: e.Event) -> Origin:
    if isinstance(event, e.Edited):
        return Origin(event.at, event.by, replaces=event.proposal)
    return Origin(event.at, event.by if isinstance(event, e.UndoProposed) else None)


def _act_on_proposal(event: e.Rejected | e.Edited | e.Withdrawn | e.Expired | e.Referred) -> Act:
    match event:
        case e.Rejected():
            reason = event.reason or None
            return _signed(event, "rejected", digest=event.digest, rules=tuple(event.rules), detail=reason)
        case e.Edited():
            return _signed(event, "edited", detail=f"replaced by {event.replacement.id}")
        case e.Withdrawn():
            return _signed(event, "withdrawn")
        case e.Referred():
            return Act(event.at, "referred", digest=event.digest, detail=" ".join(event.notes) or None)
        case e.Expired():
            return Act(event.at, "expired")


def _signed(event: e.Signed, action: str, **more: Any) -> Act:
    return Act(event.at, action, event.by, event.via, event.groups, **more)
