"""Where the approval rules meet a run. They are asked at three moments.

1. When a proposal is made. What it requires is recorded with it, and goes into its digest.
2. If they deny or allow it, the driver records that decision, and reserves the limits in the same transaction.
3. Before each send, because the rules may have changed. They can then only stop the write or ask for more people.

What must always hold: a proposal's requirements only grow, and a process that lacks the run's rules does not drive it.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from handrail.approval.rules import Deny, ProposedWrite
from handrail.approval.verdict import Case, Verdict, judge
from handrail.concurrency.pace import Pace
from handrail.journal import background
from handrail.journal.shares import full_limit
from handrail.protocol import events as e
from handrail.protocol.approvals import Requirement
from handrail.protocol.proposals import SETTLED, Proposal, Write, proposal_digest
from handrail.protocol.state import Branch, Phase, Run
from handrail.runtime import proposals
from handrail.runtime.run_log import RunLog
from handrail.runtime.team import SetupError, Team

MISSING_RULES = (
    "This run has approval rules, and the process that took it up was given none, so nothing was sent. "
    "Resume it from one that has them."
)


def lacks_rules(run: Run, team: Team) -> bool:
    """Whether a coordinator that had rules for this run has none here. One that is gone proposes nothing."""
    for path in run.ruled:
        try:
            if team.below(path).rules is None:
                return True
        except SetupError:
            continue
    return False


def verdict_on(run: Run, team: Team, branch: Branch, writes: Iterable[Write | e.PlannedWrite]) -> Verdict:
    """What today's rules make of these writes of a branch. `team` is the outermost."""
    if not team.ruled:
        return Verdict()
    return judge(_case(run, team, branch, write) for write in writes)


def _case(run: Run, team: Team, branch: Branch, write: Write | e.PlannedWrite) -> Case:
    agent, needs_person = branch.agent, None
    if write.undoes:  # it is judged where the write that it takes back was proposed
        branch, agent = run.owners[write.undoes], run.proposal_of(write.undoes).agent
        needs_person = "No rule allows an undo."
    elif write.repeats and not getattr(team.agents.get(agent), "allows_repeats", False):
        needs_person = f"It repeats write {write.repeats}, and no rule allows a repeat."
    teams = [team.below(branch.team[:depth]) for depth in range(len(branch.team) + 1)]
    if getattr(teams[-1].agents.get(agent), "always_needs_person", False):
        needs_person = f"No rule allows what {agent} proposes."
    seen = ProposedWrite(write.tool, write.arguments, write.destination, run.by, run.metadata, agent)
    key = write.idempotency_key if isinstance(write, Write) else write.key
    return Case(seen, key, [enclosing.rules for enclosing in teams], needs_person)


def denial(proposal: Proposal, rule: Deny) -> e.Rejected:
    return e.Rejected(
        proposal.id, proposal.digest, rule.reason, [rule.name], by=_signature([rule.name]), via="rule"
    )


def _signature(rules: Sequence[str]) -> str:
    return f"rule: {', '.join(rules)}"


def _referral(proposal: Proposal, more: list[Requirement], expires_at: float, notes: list[str]) -> e.Referred:
    requirements = list(dict.fromkeys([*proposal.requirements, *more]))
    digest = proposal_digest(proposal.id, expires_at, proposal.writes, requirements)
    return e.Referred(proposal.id, requirements, expires_at, digest, notes)


class Ruling:
    """The driver's work on a proposal that the rules denied or allowed when it was made."""

    deadline: float | None = None

    def __init__(self, log: RunLog, branch: Branch, team: Team) -> None:
        assert isinstance(branch.waits_on, Proposal)
        self._log, self._branch, self._step = log, branch.id, branch.step
        self._proposal = branch.waits_on
        self._verdict = verdict_on(log.run, team, branch, self._proposal.writes)
        self._has_tried = False

    async def start(self, pace: Pace, alone: bool) -> bool:
        journal, full = self._log.journal, None
        if shares := self._verdict.shares:
            full = await background.call(pace, journal, partial(full_limit, shares, journal.used))
        await self._log.record(pace, partial(self._decide, full))
        return False

    def _decide(self, full: str | None, run: Run) -> e.Event | None:
        # The journal also refuses the event if another run has filled a limit meanwhile. So after a refusal
        # nothing is recorded, and the driver starts again with a fresh look at the limits.
        if self._has_tried or run.branches[self._branch].step != self._step:
            return None
        self._has_tried = True
        proposal, verdict = run.proposals[self._proposal.id], self._verdict
        if problem := proposals.tampering(proposal):
            return e.Halted(self._branch, "setup", f"{problem} Cancel the run.")
        if verdict.denied_by:
            return denial(proposal, verdict.denied_by)
        if proposal.expires_at <= time.time():
            return e.Expired(proposal.id)
        if verdict.allowed_by and not full and not proposal.requirements:
            rules, shares = verdict.allowed_by, verdict.shares
            return e.Approved(
                proposal.id, proposal.digest, rules=rules, shares=shares, by=_signature(rules), via="rule"
            )
        notes = [*verdict.notes, full] if full else verdict.notes
        return _referral(proposal, verdict.requirements, proposal.expires_at, notes)

    async def poll(self, pace: Pace) -> bool:
        return True

    def abandon(self) -> None:
        pass


def objection(run: Run, team: Team, write_id: str, *, and_later: bool) -> e.Referred | str | None:
    """What today's rules have against sending an approved write: a call for more people, or why it must stop.

    With `and_later`, the writes after it are looked at too, so that the proposal is not left half sent.
    """
    write, proposal, branch = run.writes[write_id], run.proposal_of(write_id), run.owners[write_id]
    assert branch.phase is Phase.WRITE
    verdict = verdict_on(run, team, branch, [write])
    if rule := verdict.denied_by:
        return f"the rule '{rule.name}' denies it: {rule.reason}"
    in_doubt = write.state == "unknown"
    if and_later and not in_doubt:
        verdict = verdict_on(run, team, branch, (one for one in proposal.writes if one.state not in SETTLED))
    unmet = replace(proposal.quorum(), requirements=[*proposal.requirements, *verdict.requirements]).unmet()
    if not unmet:
        return None
    if in_doubt:  # a rejection could not make it untrue that the write may have landed
        return f"it needs {unmet[0].describe()} before it is sent again"
    notes = ["It was approved, but the rules have changed since, and ask for more.", *verdict.notes]
    return _referral(proposal, unmet, max(proposal.expires_at, time.time() + team.expires_in), notes)
