"""The inbox, the list of runs, and the pages on which a proposal is read and edited."""

import secrets
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from handrail import NotFound, TaskStatus, apps
from handrail.host import needs
from handrail.web import edit_form
from handrail.web.cards import Card, cards_for, only_theirs, outcome_of
from handrail.web.rendering import go_to, link, own_page, page
from handrail.web.schemas import AppName, Before, Id, Words
from handrail.web.service import Approver, Starter, Viewer

INBOX_PAGE = 20
RUNS_PAGE = 50
_STATUSES = [status for status in TaskStatus if status not in (TaskStatus.PENDING, TaskStatus.HANDED_OFF)]

Unticked = Annotated[list[int], Query(default_factory=list)]
"""The numbers of the writes that a person has chosen to leave out."""

router = APIRouter()


@router.get("/")
def inbox(
    service: Viewer,
    request: Request,
    q: Words = None,
    app: AppName = None,
    tool: AppName = None,
    mine: bool = False,
    before: Before = None,
    did: str = "",
    again: bool = False,
) -> Response:
    host, wanted = service.host, service.filter(app=app, words=q, tool=tool, before=before, limit=INBOX_PAGE)
    stalled = needs.stalled(host, wanted)
    if mine:
        waiting, count = only_theirs(service, wanted)
        stalled.needs = [need for need in stalled.needs if Card(need, service).needs_them]
    else:
        waiting, count = needs.inbox(host, wanted), needs.count(host, wanted)
    if count is not None:
        count += len({need.run.run_id for need in stalled.needs})
    cards = cards_for(service, waiting.needs if before else stalled.needs + waiting.needs)
    outcome = outcome_of(service, did, again)
    # It stands where its card stood, so that the next card does not slide under the pointer.
    place = sum(card.need.summary.started_at > outcome.started_at for card in cards) if outcome else 0
    return page(
        request,
        "inbox.html",
        cards=cards,
        damaged=stalled.damaged | waiting.damaged,
        count=count,
        outcome=outcome,
        place=place,
        tools=sorted({write.tool for card in cards for write in card.need.run.writes}),
        **_filters("/", host.apps, before, waiting.older, q=q, app=app, tool=tool, mine=int(mine)),
    )


@router.get("/outcomes/{id}")
def outcome(service: Viewer, id: Id) -> Response:
    """For the script, when a card that a person is working on has left its page."""
    summary = service.summary(id)
    is_open = any(need.id == id for need in needs.needs_of(service.host, summary, service.result(id)))
    found = outcome_of(service, id)
    return JSONResponse({"open": is_open, "text": found.text if found else ""})


@router.get("/runs")
def runs(
    service: Viewer,
    request: Request,
    q: Words = None,
    status: TaskStatus | None = None,
    app: AppName = None,
    tool: AppName = None,
    before: Before = None,
) -> Response:
    with suppress(NotFound):  # an id leads straight to its run
        return go_to(request, f"/runs/{service.summary(q or '').run_id}")
    wanted = service.filter(status=status, app=app, words=q, tool=tool, before=before, limit=RUNS_PAGE)
    rows, older = service.runs(wanted)
    return page(
        request,
        "runs.html",
        rows=rows,
        count=service.host.journal.count(replace(wanted, before=None, limit=None)),
        statuses=_STATUSES,
        tools=[],
        **_filters("/runs", service.host.apps, before, older, q=q, app=app, tool=tool, status=status),
    )


@router.get("/proposals/{id}")
def proposal(service: Viewer, request: Request, id: Id, without: Unticked, back: str = "") -> Response:
    summary = service.summary(id)
    found = needs.needs_of(service.host, summary, service.result(id))
    card = next((Card(need, service) for need in found if need.id == id and need.kind == "proposal"), None)
    return page(
        request,
        "proposal.html",
        card=card,
        outcome=None if card else outcome_of(service, id),
        without=without,
        back=own_page(back or f"/runs/{summary.run_id}"),
    )


@router.get("/proposals/{id}/edit")
def edit_page(service: Approver, request: Request, id: Id, without: Unticked, back: str = "") -> Response:
    return edit_form.EditForm(service.desk_of(id), id, without, back).page(request)


@router.get("/new")
def new_run(service: Starter, request: Request) -> Response:
    own = service.host.own
    choices = {} if own else {name: apps.BUILT_IN[name].purpose for name in service.host.apps}
    types = own.capabilities if own else []
    return page(request, "new.html", apps=choices, types=types, key=secrets.token_hex(16))


def _filters(
    path: str, app_names: list[str], before: str | None, older: str | None, **chosen: Any
) -> dict[str, Any]:
    """What a list's search form and its pager need. `filtered` links to the list with some filters changed."""
    filtered = partial(link, path, **chosen)
    return {
        "path": path,
        "chosen": chosen,
        "apps": app_names,
        "filtered": filtered,
        "newest": before and filtered(),
        "older": older and filtered(before=older),
    }
