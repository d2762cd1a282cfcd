"""What the cards of the inbox show, besides each need itself."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice

from handrail import HandrailError, Proposal, Write
from handrail.host import coordinators, gateway_runs, needs, outcomes
from handrail.host.needs import Action, Inbox, Need
from handrail.journal.base import RunFilter
from handrail.web.service import Service

MOST_READ = 100
MOST_OF_ONE_RUN = 20
"""A run with more cards than this shows the next as the first are decided."""


@dataclass
class Card:
    need: Need
    service: Service
    left_out: int = 0
    """How many more needs its run has, if it is the last of them that is shown."""

    @property
    def is_from_a_gateway(self) -> bool:
        """The agent of such a run is named after the server, which is not who asks."""
        return self.need.run.app == gateway_runs.APP

    @property
    def obstacle(self) -> str | None:
        """Why this person is offered no buttons."""
        if not self.service.host.can_decide(self.need.run.app):
            return f"This run belongs to {self.need.run.app}. To decide it here, serve that coordinator with --app."
        if "approve" not in self.service.person.rights:
            return "You may view this, but not decide it."
        return None

    @cached_property
    def why_not_agree(self) -> str | None:
        """Why the rules would not count this person's approval, or their word that a write did not happen."""
        person, quorum = self.service.person, self.need.quorum
        return quorum.why_not_approve(person.name, person.groups) if quorum else None

    @property
    def needs_them(self) -> bool:
        return not self.obstacle and not (self.need.kind == "proposal" and self.why_not_agree)

    @cached_property
    def actions(self) -> list[Action]:
        if self.obstacle:
            return []
        return [action for action in self.need.actions if self._is_possible(action)]

    def _is_possible(self, action: Action) -> bool:
        """The rules say who may decide, and the run's own code whether its tools have an undo, a key or a lookup."""
        person, quorum = self.service.person, self.need.quorum
        if action == "approve":
            return not self.why_not_agree
        if action == "reject" and quorum:
            return not quorum.why_not_reject(person.name, person.groups)
        if action == "undo":
            return can_undo(self.service, self.need.id)
        if action == "look_up":
            with suppress(HandrailError):
                tool = coordinators.tool_of(self.service.desk_of(self.need.id), self.need.id)
                return tool.idempotent or tool.lookup is not None
        return True

    @cached_property
    def edits(self) -> list[outcomes.Edit]:
        return outcomes.edits_of(self.service.events, self.need.run, self.need.id)

    @property
    def draft_key(self) -> str:
        """What the browser keeps ticks and typed text under. An edit keeps a proposal's expiry, but not its id."""
        if isinstance(self.need.subject, Proposal):
            return f"{self.need.run.run_id} {self.need.subject.expires_at}"
        return f"{self.need.id} {self.need.run.version if self.need.kind == 'budget' else ''}"

    @property
    def taken_back(self) -> list[Write]:
        """For an undo, the writes that it takes back, in its own order."""
        by_id = {write.id: write for write in self.need.run.writes}
        undoing = self.need.proposal.writes if self.need.proposal else []
        return [by_id[write.undoes] for write in undoing if write.undoes in by_id]


@dataclass(frozen=True)
class Outcome:
    """What came of the thing that a person has just acted on."""

    id: str
    run_id: str
    task: str
    started_at: float
    text: str


def cards_for(service: Service, found: list[Need]) -> list[Card]:
    cards: list[Card] = []
    for _, of_one_run in groupby(found, lambda need: need.run.run_id):
        cards += [Card(need, service) for need in islice(of_one_run, MOST_OF_ONE_RUN)]
        cards[-1].left_out = len(list(of_one_run))
    return cards


def only_theirs(service: Service, wanted: RunFilter) -> tuple[Inbox, int | None]:
    """A page of what this person can decide, and how many such runs there are, if that is known.

    No index knows who may approve what, so this reads a bounded number of runs: all of them if they are few, and
    otherwise only as many as fill the page.
    """
    are_few = service.host.journal.count(replace(wanted, needs_person=True, limit=MOST_READ + 1)) <= MOST_READ
    step = MOST_READ if are_few else wanted.limit or MOST_READ
    page, theirs = Inbox(older=wanted.before), []
    for _ in range(MOST_READ // step):
        read = needs.inbox(service.host, replace(wanted, before=page.older, limit=step))
        theirs += [need for need in read.needs if Card(need, service).needs_them]
        page.damaged, page.older = page.damaged | read.damaged, read.older
        if not read.older or len(theirs) >= step:
            break
    run_ids = list(dict.fromkeys(need.run.run_id for need in theirs))
    count = None if page.older or wanted.before else len(run_ids)
    shown = run_ids[: wanted.limit]
    older = shown[-1] if len(run_ids) > len(shown) else page.older
    return Inbox([need for need in theirs if need.run.run_id in shown], page.damaged, older), count


def outcome_of(service: Service, any_id: str, again: bool = False) -> Outcome | None:
    """`again` says that their action had been taken already. A run that cannot be read has no outcome."""
    try:
        summary = service.summary(any_id)
        text = outcomes.of_subject(service.events, service.result(any_id), any_id)
    except HandrailError:
        return None
    if again:
        text = f"It was already {text[0].lower()}{text[1:]}"
    return Outcome(any_id, summary.run_id, summary.task, summary.started_at, text)


def can_undo(service: Service, any_id: str) -> bool:
    try:
        return coordinators.can_undo(service.desk_of(any_id), any_id)
    except HandrailError:  # its app cannot be opened here
        return False
