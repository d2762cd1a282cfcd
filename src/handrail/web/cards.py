"""What the cards of the inbox show, besides each need itself."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice

from handrail import HandrailError, Proposal, Write
from handrail.host import coordinators, outcomes
from handrail.host.needs import Action, Need
from handrail.web.service import Service

MOST_OF_ONE_RUN = 20
"""A run with more cards than this shows the next as the first are decided."""


@dataclass
class Card:
    need: Need
    service: Service
    left_out: int = 0
    """How many more needs its run has, if it is the last of them that is shown."""

    @property
    def obstacle(self) -> str | None:
        """Why this person is offered no buttons."""
        if not self.service.host.can_decide(self.need.run.app):
            return f"This run belongs to {self.need.run.app}. To decide it here, serve that coordinator with --app."
        if "approve" not in self.service.person.rights:
            return "You may view this, but not decide it."
        return None

    @cached_property
    def actions(self) -> list[Action]:
        if self.obstacle:
            return []
        return [action for action in self.need.actions if self._is_possible(action)]

    def _is_possible(self, action: Action) -> bool:
        """Only the run's own code knows whether its tools have an undo, a key or a lookup."""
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


def cards_for(service: Service, needs: list[Need]) -> list[Card]:
    cards: list[Card] = []
    for _, of_one_run in groupby(needs, lambda need: need.run.run_id):
        cards += [Card(need, service) for need in islice(of_one_run, MOST_OF_ONE_RUN)]
        cards[-1].left_out = len(list(of_one_run))
    return cards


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
