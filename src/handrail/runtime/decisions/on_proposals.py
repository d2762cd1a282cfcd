"""Decisions that settle a proposal, or make a new one."""

import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from handrail.approval.rules import Deny
from handrail.approval.verdict import Verdict
from handrail.concurrency.pace import Pace
from handrail.protocol import events as e
from handrail.protocol.data import to_json
from handrail.protocol.errors import DecisionError, InputError, NotFound, ToolError, WriteRefused
from handrail.protocol.proposals import Proposal, Write, content_digest
from handrail.protocol.state import Branch, Phase, Run
from handrail.runtime import proposals, rulings, vetting
from handrail.runtime.decisions.base import Decision, listed
from handrail.runtime.run_log import RunLog
from handrail.runtime.signatures import taken_by
from handrail.runtime.team import Team
from handrail.runtime.tools import Tool
from handrail.text import failures

Planned = list[tuple[Tool, e.PlannedWrite]]


@dataclass
class Approve(Decision):
    digest: str
    only: Iterable[str] | None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.only = listed(self.only)

    def event(self, run: Run, team: Team) -> e.Approved:
        proposal = proposals.open_proposal(run, self.subject)
        _check_digest(proposal, self.digest)
        if problem := proposals.tampering(proposal):
            raise DecisionError(f"{problem} Nothing was written.")
        chosen = None if self.only is None else _write_ids(proposal, self.only)
        if chosen == []:
            raise InputError("`only` names no write. To approve none of them, reject the proposal.")
        partial = self.leaves_unmet(proposal.quorum(), f"Proposal {proposal.id} was not approved")
        return e.Approved(proposal.id, self.digest, chosen, partial, **self.signature)


@dataclass
class Reject(Decision):
    reason: str
    digest: str | None

    def event(self, run: Run, team: Team) -> e.Rejected:
        proposal = proposals.open_proposal(run, self.subject)
        if self.digest is not None:
            _check_digest(proposal, self.digest)
        if problem := proposal.quorum().why_not_reject(self.by, self.groups):
            raise DecisionError(f"Proposal {proposal.id} was not rejected: {problem}")
        reason = to_json(str(self.reason or ""), "reason")
        return e.Rejected(proposal.id, proposal.digest, reason, **self.signature)


@dataclass
class _Proposing(Decision):
    """A decision that makes a proposal. Its checks and previews may be slow, so they run before the atomic step."""

    _vetted: dict[str, vetting.Vetted] = field(default_factory=dict, init=False)
    made: str = field(default="", init=False)
    """The id of the new proposal."""
    _denied_by: Deny | None = field(default=None, init=False)

    async def take(self, pace: Pace, log: RunLog, team: Team) -> None:
        for tool, write in await log.look(pace, lambda run: self.plan(run, team)):
            try:
                vetted = await vetting.vet(pace, log, tool, write.arguments)
            except WriteRefused as refusal:
                cause = failures.describe(refusal).rstrip(".")
                raise DecisionError(
                    f"{tool.name} would be refused: {cause}. Nothing was changed."
                ) from refusal
            except Exception as error:
                raise ToolError(f"{tool.name} could not be checked: {failures.describe(error)}") from error
            self._vetted[content_digest(write)] = vetted
        await super().take(pace, log, team)
        if self._denied_by:
            await log.record(pace, self._denial)

    def _denial(self, run: Run) -> e.Rejected | None:
        proposal = run.proposals.get(self.made)
        if self._denied_by and proposal and proposal.state == "pending":
            return rulings.denial(proposal, self._denied_by)
        return None

    def judge(self, run: Run, team: Team, branch: Branch, planned: Planned, after: list[Proposal]) -> Verdict:
        """A person's proposal is never allowed by rule, and requires at least what those that it comes `after` did."""
        verdict = rulings.verdict_on(run, team, branch, (write for _, write in planned))
        self._denied_by = verdict.denied_by
        inherited = [requirement for proposal in after for requirement in proposal.requirements]
        return Verdict(
            requirements=list(dict.fromkeys(inherited + verdict.requirements)), notes=verdict.notes
        )

    @abstractmethod
    def plan(self, run: Run, team: Team) -> Planned:
        """The writes of the new proposal, each with its tool."""

    def propose(
        self, run: Run, planned: Planned, expires_at: float, reason: str, then: str | None, verdict: Verdict
    ) -> e.Propose:
        writes = []
        for tool, write in planned:
            vetted = self._vetted.get(content_digest(write))
            if vetted is None and vetting.needs_vetting(run, tool):
                raise DecisionError(f"Run {run.id} changed while {tool.name} was being checked. Try again.")
            writes.append(replace(write, **(vetted or vetting.Vetted())._asdict()))
        proposal = proposals.make_proposal(run, writes, expires_at, reason, then, verdict)
        self.made = proposal.id
        return proposal


@dataclass
class Edit(_Proposing):
    changes: Mapping[Any, Any]
    digest: str | None

    def plan(self, run: Run, team: Team) -> Planned:
        proposal = proposals.open_proposal(run, self.subject)
        if self.digest is not None:
            _check_digest(proposal, self.digest)
        if problem := proposals.tampering(proposal):
            raise DecisionError(problem)
        if any(write.state in ("written", "undone") for write in proposal.writes):
            raise DecisionError(
                f"Part of proposal {proposal.id} is already written. Approve or reject the rest."
            )
        by_write = _changes_by_write(proposal, self.changes)
        return [_edited(run, team, write, by_write.get(write.id, {})) for write in proposal.writes]

    def event(self, run: Run, team: Team) -> e.Edited:
        old = proposals.open_proposal(run, self.subject)
        branch, planned = run.owners[old.id], self.plan(run, team)
        verdict = self.judge(run, team, branch, planned, after=[old])
        new = self.propose(run, planned, old.expires_at, old.reason, branch.then, verdict)
        return e.Edited(old.id, new, **self.signature)


@dataclass
class Undo(_Proposing):
    async def take(self, pace: Pace, log: RunLog, team: Team) -> None:
        await proposals.expire(pace, log)  # an earlier undo that nobody decided must not stand in the way
        await super().take(pace, log, team)

    def plan(self, run: Run, team: Team) -> Planned:
        return [] if _undo_waits(run) else plan_undo(run, team)[0]

    def event(self, run: Run, team: Team) -> e.UndoProposed | None:
        if _undo_waits(run):
            return None
        planned, reason = plan_undo(run, team)
        originals = [run.proposal_of(write.undoes) for _, write in planned if write.undoes]
        verdict = self.judge(run, team, run.main.root, planned, after=originals)
        proposal = self.propose(run, planned, time.time() + team.expires_in, reason, None, verdict)
        return e.UndoProposed(proposal, **self.signature)


def plan_undo(run: Run, team: Team) -> tuple[Planned, str]:
    """The writes that take the run's back, last first, and what to tell the approver. Raises if there are none."""
    if run.undoing and run.undoing.phase is not Phase.DONE:
        raise DecisionError(f"An undo of run {run.id} is unfinished. Resume it, or cancel it first.")
    if run.main.active:
        raise DecisionError(f"Run {run.id} is in progress. Let it end, or cancel it, before undoing it.")
    if unknown := run.unknown_writes():
        raise DecisionError(f"It is unknown whether write {unknown[0].id} happened: resolve that first.")
    planned, lasting = [], []
    for write in (run.writes[write_id] for write_id in reversed(run.written_order)):
        if write.state == "written" and not write.undoes:
            undo = _undo_of(run, team, write)
            if isinstance(undo, str):
                lasting.append(f"{write.id} ({undo})")
            else:
                planned.append(undo)
    no_undo = f" These have no undo, and stay: {', '.join(lasting)}." if lasting else ""
    if not planned:
        raise DecisionError(f"Run {run.id} has no write that can be undone.{no_undo}")
    return planned, f"Undo run {run.id}, last write first.{no_undo}"


def _undo_waits(run: Run) -> bool:
    return run.undoing is not None and run.undoing.phase is Phase.PERSON


def _undo_of(run: Run, team: Team, write: Write) -> tuple[Tool, e.PlannedWrite] | str:
    """The write that takes it back, or what to say of one that nothing can."""
    undo = team.tool_for(run, write).undo
    if not isinstance(undo, Tool):
        return write.tool
    offered = taken_by(undo.function, write.arguments | {"receipt": write.receipt})
    supplied = {name: value for name, value in offered.items() if name not in undo.signature.from_run}
    try:
        # What came from the run stays out of an editor's reach, even if the undo takes it as a plain argument.
        arguments = proposals.with_run_values(undo, supplied, run.metadata)
        return undo, proposals.plan_write(undo, arguments, undoes=write.id, also_from_run=write.from_run)
    except ToolError as error:
        if "receipt" in offered and write.receipt is None:
            return f"{write.tool}, which has no receipt"
        raise ToolError(f"Write {write.id} cannot be undone. {error}") from error


def _edited(run: Run, team: Team, write: Write, changes: dict[str, Any]) -> tuple[Tool, e.PlannedWrite]:
    tool = team.tool_for(run, write)
    for name in changes:
        if name in write.from_run:
            raise ToolError(
                f"The argument {name} of write {write.id} comes from the run, and cannot be edited."
            )
    kept = {name: value for name, value in write.arguments.items() if name not in tool.signature.from_run}
    arguments = proposals.with_run_values(tool, kept | changes, run.metadata)
    return tool, proposals.plan_write(tool, arguments, undoes=write.undoes, also_from_run=write.from_run)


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
