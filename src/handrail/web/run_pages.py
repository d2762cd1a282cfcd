"""The page of a run, and the page of one of its steps."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from handrail import NotFound, TaskStatus, apps
from handrail.host import needs, outcomes
from handrail.timeline import Step, Timeline, Turn
from handrail.web import graph
from handrail.web.cards import can_undo, cards_for, outcome_of
from handrail.web.rendering import page
from handrail.web.schemas import Id
from handrail.web.service import Service, Viewer

STEPS_PAGE = 300
MOST_FAILURES = 5

router = APIRouter()


@dataclass(frozen=True)
class Excerpt:
    """A turn, with those of its steps that are on one page."""

    turn: Turn
    steps: list[Step]
    skipped: int = 0
    """How many of its steps come before these."""

    @property
    def id(self) -> str:
        return f"{self.turn.id}-{self.skipped}" if self.skipped else self.turn.id


@router.get("/runs/{id}")
def run(
    service: Viewer, request: Request, id: Id, at: str = "", did: str = "", again: bool = False
) -> Response:
    """`at` names a turn, and chooses the page of the timeline that has it."""
    summary, result = service.summary(id), service.result(id)
    timeline = _timeline(service, id)
    pages = _pages(timeline)
    shown = next((n for n, excerpts in enumerate(pages) if any(one.id == at for one in excerpts)), 0)
    decides = "approve" in service.person.rights and service.host.can_decide(result.app)
    has_written = any(write.state == "written" for write in result.writes)
    failures = timeline.failures if result.error else []
    return page(
        request,
        "run.html",
        summary=summary,
        run=result,
        task=timeline.steps[1].event["task"],
        outcome=outcome_of(service, did, again),
        cards=cards_for(service, needs.needs_of(service.host, summary, result)),
        failures=[Excerpt(turn, turn.steps[-10:]) for turn in failures[:MOST_FAILURES]],
        more_failures=failures[MOST_FAILURES:],
        words=apps.output_as_text(result.app, result.output),
        spending=outcomes.split_spending(result.usage),
        graph=graph.draw(timeline),
        pages=pages,
        shown=shown,
        can_undo=decides and has_written and can_undo(service, id),
        can_cancel=decides and result.status in (TaskStatus.IN_PROGRESS, TaskStatus.WAITING),
    )


@router.get("/runs/{id}/steps/{number}")
def step(service: Viewer, request: Request, id: Id, number: int) -> Response:
    summary, found = service.summary(id), _timeline(service, id).steps.get(number)
    if found is None:
        raise NotFound(f"Run {summary.run_id} has no step {number}.")
    return page(request, "step.html", summary=summary, step=found)


def _timeline(service: Service, any_id: str) -> Timeline:
    return Timeline.read(service.host.journal, service.summary(any_id).run_id)


def _pages(timeline: Timeline) -> list[list[Excerpt]]:
    """A turn is split between pages only if it is longer than a page."""
    pages: list[list[Excerpt]] = []
    room = 0
    for turn in timeline.turns:
        for skipped in range(0, len(turn.steps) or 1, STEPS_PAGE):
            steps = turn.steps[skipped : skipped + STEPS_PAGE]
            if len(steps) >= room:
                pages.append([])
                room = STEPS_PAGE
            pages[-1].append(Excerpt(turn, steps, skipped))
            room -= len(steps) + 1  # its heading takes a line too
    return pages
