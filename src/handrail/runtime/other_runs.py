"""What a run needs to know of the other runs of its thread: which proposals wait, and which writes it would repeat."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import islice

from handrail.concurrency.pace import Pace
from handrail.journal import background, terms
from handrail.journal.base import Journal, RunFilter, ThreadKey
from handrail.protocol import events as e
from handrail.protocol.data import encode
from handrail.protocol.errors import WriteRefused
from handrail.protocol.fold import fold
from handrail.protocol.proposals import SETTLED, Proposal, supplied_arguments
from handrail.protocol.state import Phase, Run
from handrail.text.display import clipped

_MOST_TOLD = 20
"""An agent is told of this many waiting proposals, the newest. Those beyond are still never proposed twice."""
_LONGEST_TELLING = 1000


async def waiting_in(pace: Pace, journal: Journal, thread: ThreadKey, apart_from: str) -> list[e.Waiting]:
    """The proposals whose writes have not all been made, oldest first. An undo is a person's, and is left out."""

    def find() -> list[e.Waiting]:
        runs = runs_of(journal, RunFilter(thread.app, thread=thread.id, unfinished=True), apart_from)
        found = (proposal for run in runs for proposal in reversed(_unfinished_proposals(run)))
        by_agents = (proposal for proposal in found if not proposal.writes[0].undoes)
        return [_as_told(proposal) for proposal in islice(by_agents, _MOST_TOLD)][::-1]

    return await background.call(pace, journal, find)


async def repeated_by(
    pace: Pace, journal: Journal, thread: ThreadKey, content: str, apart_from: str
) -> str | None:
    """The id of the write that one with this content digest would repeat. If that still waits, it is refused."""
    wanted = RunFilter(thread.app, thread=thread.id, label=terms.write_label(content))
    return await background.call(pace, journal, partial(_repeated_by, journal, wanted, content, apart_from))


def runs_of(journal: Journal, wanted: RunFilter, apart_from: str | None = None) -> Iterator[Run]:
    """Newest first, folded without the thread's history."""
    for row in journal.runs(wanted):
        if row.run_id != apart_from and (events := journal.read(row.run_id)):
            yield fold(Run(row.run_id), events)


def _repeated_by(journal: Journal, wanted: RunFilter, content: str, apart_from: str) -> str | None:
    for run in runs_of(journal, wanted, apart_from):
        write = run.standing_write(content)
        if write is None:
            continue
        proposal = run.proposal_of(write.id)
        if proposal.state == "pending" and proposal.expires_at <= time.time():
            continue
        if write.state not in SETTLED and proposal in _unfinished_proposals(run):
            raise WriteRefused(f"The same {write.tool} is already waiting, in proposal {proposal.id}.")
        return write.id
    return None


def _unfinished_proposals(run: Run) -> list[Proposal]:
    found = []
    for branch in (*run.main.waiting.values(), *run.main.active.values()):
        proposal = branch.waits_on
        if not isinstance(proposal, Proposal):
            continue
        if branch.phase is Phase.PERSON:
            if proposal.expires_at > time.time():
                found.append(proposal)
        elif any(write.state not in SETTLED for write in proposal.writes):
            found.append(proposal)
    return found


def _as_told(proposal: Proposal) -> e.Waiting:
    writes = (
        f"{write.tool} with {encode(supplied_arguments(write)).decode()}" for write in proposal.writes[:50]
    )
    tools = list(dict.fromkeys(write.tool for write in proposal.writes))
    return e.Waiting(
        proposal.id, clipped("; ".join(writes), _LONGEST_TELLING), proposal.state != "pending", tools
    )
