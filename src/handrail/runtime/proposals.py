"""The life of a proposal before anything is sent: making it, checking it, finding it intact, and expiring it."""

import time
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from handrail.approval.verdict import Verdict
from handrail.concurrency.pace import Pace
from handrail.protocol import events as e
from handrail.protocol.data import digest_of, to_json
from handrail.protocol.errors import DecisionError, InputError, NotFound, ToolError
from handrail.protocol.proposals import Proposal, Write, proposal_digest
from handrail.protocol.state import Run
from handrail.runtime.run_log import RunLog
from handrail.runtime.signatures import from_run_values, taken_by
from handrail.runtime.tools import Tool, destination_of
from handrail.text.display import local_time

Metadata = Mapping[str, Any]
LONGEST_PREVIEW = 10_000


def with_run_values(tool: Tool, supplied: Mapping[str, Any], metadata: Metadata) -> dict[str, Any]:
    """What an agent or an editor supplied, and the values that come from the run's trusted metadata."""
    return tool.signature.validate_with(supplied, metadata)[1] if tool.signature.from_run else dict(supplied)


def plan_write(
    tool: Tool,
    arguments: Mapping[str, Any],
    *,
    undoes: str | None = None,
    also_from_run: Collection[str] = (),
) -> e.PlannedWrite:
    """A write with all its arguments validated, its destination, and the key that it keeps for life."""
    _, validated = tool.signature.validate(arguments)
    from_run = [name for name in validated if name in tool.signature.from_run or name in also_from_run]
    return e.PlannedWrite(
        tool.name, destination_of(tool), validated, str(uuid.uuid4()), undoes, from_run=from_run
    )


async def run_check(pace: Pace, tool: Tool, arguments: Mapping[str, Any], metadata: Metadata) -> None:
    """Raises `WriteRefused` if the tool's `check` does."""
    if tool.check is None:
        return
    verdict = await pace.call(
        bound(tool.check, tool.signature.validate(arguments)[0], metadata), tool.timeout
    )
    if verdict is False:  # taken for a pass, it would let through just what its author meant to stop
        raise ToolError(
            f"The check of {tool.name} returned False. Have it raise WriteRefused with the reason."
        )


async def preview_of(pace: Pace, tool: Tool, arguments: Mapping[str, Any], metadata: Metadata) -> str:
    """Empty if the tool has none."""
    if tool.preview is None:
        return ""
    text = await pace.call(bound(tool.preview, tool.signature.validate(arguments)[0], metadata), tool.timeout)
    if not isinstance(text, str) or len(text) > LONGEST_PREVIEW:
        raise ToolError(
            f"The preview of {tool.name} must return text of up to {LONGEST_PREVIEW:,} characters."
        )
    return str(to_json(text, "preview"))


def bound(function: Callable[..., Any], offered: Mapping[str, Any], metadata: Metadata) -> Callable[[], Any]:
    """A `check`, `preview` or `lookup`, with those of a write's arguments that it takes."""
    return partial(function, **taken_by(function, offered) | from_run_values(function, metadata))


def make_proposal(
    run: Run, writes: list[e.PlannedWrite], expires_at: float, reason: str, then: str | None, verdict: Verdict
) -> e.Propose:
    proposal_id = f"{run.id}.p{len(run.proposals) + 1}"
    digest = proposal_digest(proposal_id, expires_at, writes, verdict.requirements)
    return e.Propose(
        proposal_id,
        writes,
        expires_at,
        digest,
        to_json(reason, "reason"),
        then,
        verdict.requirements,
        verdict.notes,
    )


def tampering(proposal: Proposal) -> str | None:
    """Why the stored proposal cannot be trusted, if it cannot."""
    digest = proposal_digest(proposal.id, proposal.expires_at, proposal.writes, proposal.requirements)
    approved = proposal.decision.digest if proposal.decision else digest
    if digest == proposal.digest == approved:
        return None
    return f"Proposal {proposal.id} was changed in the journal: it no longer matches its digest."


def approved_arguments(tool: Tool, write: Write, metadata: Metadata) -> dict[str, Any]:
    """The write's arguments as today's tool takes them. Raises if they would not be just what was approved."""
    given = write.arguments | (from_run_values(tool.function, metadata) if tool.signature.from_run else {})
    arguments, as_json = tool.signature.validate(given)
    # Compared by digest, because Python takes 1, 1.0 and True for equal.
    changed = {name for name in given if digest_of(as_json.get(name)) != digest_of(given[name])}
    if changed and as_json == write.arguments:
        # A default is recorded as it is written, so `fee: float = 0` is approved as 0 and would be sent as 0.0.
        with suppress(ToolError):
            arguments, as_json = tool.signature.validate({k: v for k, v in given.items() if k not in changed})
    if digest_of(as_json) != digest_of(write.arguments):
        raise ToolError(f"{tool.name} would now get other arguments than those that were approved.")
    return arguments


def overdue(run: Run) -> e.Expired | None:
    proposal = run.next_to_expire()
    return e.Expired(proposal.id) if proposal and proposal.expires_at <= time.time() else None


async def expire(pace: Pace, log: RunLog) -> None:
    while log.run.main.waiting and await log.record(pace, overdue):
        pass


def open_proposal(run: Run, proposal_id: str) -> Proposal:
    """The proposal, if it can still be decided. A run's id will do if that leaves no doubt."""
    if proposal_id == run.id and run.proposals:
        proposal_id = the_only([p.id for p in run.open_proposals()] or list(run.proposals)[-1:], "proposals")
    proposal = run.proposals.get(proposal_id) or not_found("proposal", proposal_id, run.proposals)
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


def write_of(run: Run, write_id: str) -> Write:
    return run.writes.get(write_id) or not_found("write", write_id, run.writes)


def the_only(ids: list[str], plural: str) -> str:
    if len(ids) > 1:
        raise InputError(f"The run has several open {plural}. Name one of: {', '.join(ids)}.")
    return ids[0]


def not_found(noun: str, wanted: str, known: Iterable[str]) -> NoReturn:
    raise NotFound(f"There is no {noun} {wanted!r}. Its run has: {', '.join(list(known)[-10:]) or 'none'}.")
