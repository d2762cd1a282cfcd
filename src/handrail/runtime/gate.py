"""A person's decisions. Each is checked against the latest state and recorded in one atomic step."""

from __future__ import annotations

import getpass
import time
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from handrail.protocol import events as e
from handrail.protocol.budget import Budget
from handrail.protocol.data import to_json
from handrail.protocol.errors import DecisionError, InputError, NotFound, ToolError
from handrail.protocol.proposals import Proposal, Question, Write
from handrail.protocol.results import UNFINISHED
from handrail.protocol.state import Phase, Run
from handrail.runtime.run_log import RunLog
from handrail.runtime.team import Team
from handrail.runtime.tools import Tool
from handrail.runtime.turn_result import make_proposal, plan_write
from handrail.runtime.writer import taken_by, tampering
from handrail.text.display import local_time


class Gate:
    """Makes the event for a decision by one person, or raises to say why it cannot be taken."""

    def __init__(self, team: Team, by: str | None = None, via: str = "library") -> None:
        self._team = team
        self._signed: dict[str, Any] = to_json({"by": str(by or _login_name()), "via": str(via)}, "signature")

    def approve(self, run: Run, proposal_id: str, digest: str, only: Iterable[str] | None) -> e.Approved:
        proposal = open_proposal(run, proposal_id)
        _check_digest(proposal, digest)
        if problem := tampering(proposal):
            raise DecisionError(f"{problem} Nothing was written.")
        chosen = None if only is None else _write_ids(proposal, only)
        if chosen == []:
            raise InputError("`only` names no write. To approve none of them, reject the proposal.")
        return e.Approved(proposal.id, digest, chosen, **self._signed)

    def reject(self, run: Run, proposal_id: str, reason: str, digest: str | None) -> e.Rejected:
        proposal = open_proposal(run, proposal_id)
        if digest is not None:
            _check_digest(proposal, digest)
        return e.Rejected(proposal.id, proposal.digest, to_json(str(reason or ""), "reason"), **self._signed)

    def edit(self, run: Run, proposal_id: str, changes: Mapping[Any, Any], digest: str | None) -> e.Edited:
        proposal = open_proposal(run, proposal_id)
        if digest is not None:
            _check_digest(proposal, digest)
        if problem := tampering(proposal):
            raise DecisionError(problem)
        by_write = _changes_by_write(proposal, changes)
        writes = [
            plan_write(
                self._team.tool_for(run, write), write.arguments | by_write.get(write.id, {}), write.undoes
            )
            for write in proposal.writes
        ]
        then = run.owners[proposal.id].then
        replacement = make_proposal(run, writes, proposal.expires_at, proposal.reason, then)
        return e.Edited(proposal.id, replacement, **self._signed)

    def answer(self, run: Run, question_id: str, text: str) -> e.Answered:
        if not isinstance(text, str) or not text.strip():
            raise InputError("The answer is empty.")
        return e.Answered(open_question(run, question_id).id, to_json(text, "answer"), **self._signed)

    def resolve(
        self, run: Run, write_id: str, happened: bool, receipt: Any, sent_at: float | None
    ) -> e.Resolved:
        if type(happened) is not bool:
            raise InputError(f"`happened` must be True or False, not {happened!r}.")
        write = run.writes.get(write_id) or _not_found("write", write_id, run.writes)
        if write.state != "unknown":
            raise DecisionError(f"Write {write.id} is {write.state}. Only an unknown write can be resolved.")
        if sent_at not in (None, write.last_sent_at):
            raise DecisionError(f"Write {write_id} has been sent again since. Check the destination again.")
        return e.Resolved(write.id, happened, to_json(receipt, "receipt"), **self._signed)

    def resume(self, run: Run, budget: Budget | None, skip: bool | Iterable[str]) -> e.Resumed | None:
        stopped = [
            write.id
            for write in run.writes.values()
            if write.error
            and write.state in ("failed", "not_sent")
            and run.owners[write.id].phase is Phase.STUCK
        ]
        skipped = (stopped if skip else []) if isinstance(skip, bool) else list(skip)
        if (skip and not skipped) or not set(skipped) <= set(stopped):
            raise DecisionError(
                f"Only a refused write can be skipped. This run has: {', '.join(stopped) or 'none'}."
            )
        phases = {branch.phase for branch in run.main.members}
        tops_up = budget is not None and (run.status in UNFINISHED or Phase.OUT_OF_BUDGET in phases)
        if tops_up or phases & {Phase.STUCK, Phase.HALTED}:
            return e.Resumed(budget, skipped, **self._signed)
        return None

    def undo(self, run: Run) -> e.UndoProposed | None:
        if run.undoing and run.undoing.phase is Phase.PERSON:
            return None
        if run.undoing and run.undoing.phase is not Phase.DONE:
            raise DecisionError(f"An undo of run {run.id} is unfinished. Resume it, or cancel it first.")
        if run.main.active:
            raise DecisionError(f"Run {run.id} is in progress. Let it end, or cancel it, before undoing it.")
        if unknown := run.unknown_writes():
            raise DecisionError(f"It is unknown whether write {unknown[0].id} happened: resolve that first.")
        written = [run.writes[write_id] for write_id in reversed(run.written_order)]
        writes, lasting = [], []
        for write in (write for write in written if write.state == "written" and not write.undoes):
            planned = self._undo_of(run, write)
            if isinstance(planned, str):
                lasting.append(f"{write.id} ({planned})")
            else:
                writes.append(planned)
        no_undo = f" These have no undo, and stay: {', '.join(lasting)}." if lasting else ""
        if not writes:
            raise DecisionError(f"Run {run.id} has no write that can be undone.{no_undo}")
        reason = f"Undo run {run.id}, last write first.{no_undo}"
        proposal = make_proposal(run, writes, time.time() + self._team.expires_in, reason, None)
        return e.UndoProposed(proposal, **self._signed)

    def _undo_of(self, run: Run, write: Write) -> e.PlannedWrite | str:
        """The write that takes it back, or what to say of one that nothing can."""
        undo = self._team.tool_for(run, write).undo
        if not isinstance(undo, Tool):
            return write.tool
        offered = taken_by(undo.function, write.arguments | {"receipt": write.receipt})
        try:
            return plan_write(undo, offered, undoes=write.id)
        except ToolError as error:
            if "receipt" in offered and write.receipt is None:
                return f"{write.tool}, which has no receipt"
            raise ToolError(f"Write {write.id} cannot be undone. {error}") from error

    def cancel(self, run: Run) -> e.Cancelled | None:
        return e.Cancelled(**self._signed) if run.status in UNFINISHED else None


def overdue(run: Run) -> e.Expired | None:
    proposal = run.next_to_expire()
    return e.Expired(proposal.id) if proposal and proposal.expires_at <= time.time() else None


def expire(log: RunLog) -> None:
    while log.run.main.waiting and log.record(overdue):
        pass


def open_proposal(run: Run, proposal_id: str) -> Proposal:
    """The proposal, if it can still be decided. A run's id will do if that leaves no doubt."""
    if proposal_id == run.id and run.proposals:
        proposal_id = _only([p.id for p in run.open_proposals()] or list(run.proposals)[-1:], "proposals")
    proposal = run.proposals.get(proposal_id) or _not_found("proposal", proposal_id, run.proposals)
    if decision := proposal.decision:
        what = "edited, which made a new proposal," if proposal.state == "superseded" else proposal.state
        raise DecisionError(
            f"Proposal {proposal.id} was already {what} by {decision.by} at {local_time(decision.at)}."
        )
    if proposal.state == "cancelled":
        raise DecisionError(f"Proposal {proposal.id} was cancelled, or its run has moved on.")
    if proposal.state == "expired" or proposal.expires_at <= time.time():
        raise DecisionError(f"Proposal {proposal.id} expired at {local_time(proposal.expires_at)}.")
    return proposal


def open_question(run: Run, question_id: str) -> Question:
    if question_id == run.id and run.questions:
        unanswered = [question.id for question in run.questions.values() if question.answer is None]
        question_id = _only(unanswered or list(run.questions)[-1:], "questions")
    question = run.questions.get(question_id) or _not_found("question", question_id, run.questions)
    if question.answer is not None:
        raise DecisionError(f"Question {question.id} was already answered.")
    if run.owners[question.id].phase is not Phase.PERSON:
        raise DecisionError(f"Question {question.id} was cancelled with its run.")
    return question


def _check_digest(proposal: Proposal, digest: str) -> None:
    if digest != proposal.digest:
        raise DecisionError(
            f"That is not the digest of proposal {proposal.id}, so nothing was decided. Look at it again."
        )


def _write_ids(proposal: Proposal, names: Iterable[object]) -> list[str]:
    """Each name is a write's id, or its number from 1."""
    known = {
        name: write.id for number, write in enumerate(proposal.writes, 1) for name in (write.id, str(number))
    }
    try:
        return [known[str(name)] for name in names]
    except KeyError as name:
        count = len(proposal.writes)
        raise NotFound(f"Proposal {proposal.id} has no write {name}: its writes are 1 to {count}.") from None


def _changes_by_write(proposal: Proposal, changes: Mapping[Any, Any]) -> dict[str, dict[str, Any]]:
    if not isinstance(changes, Mapping) or not changes:
        raise InputError("An edit needs changes, as {write id: {argument: value}}.")
    if len(proposal.writes) == 1 and changes.keys() <= proposal.writes[0].arguments.keys():
        return {proposal.writes[0].id: dict(changes)}
    if not all(isinstance(change, Mapping) for change in changes.values()):
        raise InputError("Say which write each change is for, as {write id: {argument: value}}.")
    return dict(zip(_write_ids(proposal, changes), map(dict, changes.values()), strict=True))


def _only(ids: list[str], plural: str) -> str:
    if len(ids) > 1:
        raise InputError(f"The run has several open {plural}. Name one of: {', '.join(ids)}.")
    return ids[0]


def _not_found(noun: str, wanted: str, known: Iterable[str]) -> NoReturn:
    raise NotFound(f"There is no {noun} {wanted!r}. Its run has: {', '.join(list(known)[-10:]) or 'none'}.")


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a number that has no name
        return "unknown"
