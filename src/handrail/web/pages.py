"""The pages that people read."""

import secrets
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from handrail import DecisionError, NotFound, TaskStatus
from handrail.web import built_in, editing, graph, run_timeline, waiting
from handrail.web.access import Approver, Starter, Viewer
from handrail.web.rendering import go_to, page
from handrail.web.schemas import AppName, Before, Id
from handrail.web.service import Served

INBOX_PAGE = 20
RUNS_PAGE = 50
_STATUSES = [status for status in TaskStatus if status not in (TaskStatus.PENDING, TaskStatus.HANDED_OFF)]

router = APIRouter()


@router.get("/")
def inbox(_: Viewer, service: Served, request: Request, before: Before = None, decided: str = "") -> Response:
    latest = None
    with suppress(NotFound):
        latest = (service.summary(decided), service.records.result(decided)) if decided else None
    found = waiting.inbox(service.records, before, INBOX_PAGE)
    return page(request, "inbox.html", inbox=found, latest=latest, before=before, apps=service.apps)


@router.get("/runs")
def runs(
    _: Viewer,
    service: Served,
    request: Request,
    status: TaskStatus | None = None,
    app: AppName = None,
    before: Before = None,
    find: str = "",
) -> Response:
    if find.strip():
        return go_to(f"/runs/{service.summary(find.strip()).run_id}")

    def link(**changes: str | None) -> str:
        chosen = {"status": status, "app": app} | changes
        query = urlencode({key: value for key, value in chosen.items() if value})
        return f"/runs?{query}".removesuffix("?")

    rows, older = service.runs(status, app, before, RUNS_PAGE)
    filters = {"status": status, "statuses": _STATUSES, "app": app, "apps": service.apps, "link": link}
    return page(request, "runs.html", rows=rows, older=older, before=before, **filters)


@router.get("/runs/{id}")
def run(
    _: Viewer, service: Served, request: Request, id: Id, after: Annotated[int, Query(ge=0)] = 0
) -> Response:
    summary = service.summary(id)
    result = service.records.result(summary.run_id)
    state, entries = run_timeline.tell(summary.run_id, service.journal.read(summary.run_id), after)
    return page(
        request,
        "run.html",
        summary=summary,
        run=result,
        task=state.task,
        words=built_in.in_words(result.app, result.output),
        waits=waiting.items_of(summary, result),
        graph=graph.draw(state),
        entries=entries,
        after=after,
        later=after + run_timeline.PAGE if state.length > after + run_timeline.PAGE else None,
        apps=service.apps,
    )


@router.get("/proposals/{id}")
def proposal(_: Viewer, service: Served, request: Request, id: Id) -> Response:
    summary = service.summary(id)
    try:
        found = service.records.proposal(id)
    except DecisionError as error:
        return page(request, "proposal.html", summary=summary, proposal=None, closed=error, apps=service.apps)
    return page(request, "proposal.html", summary=summary, proposal=found, apps=service.apps)


@router.get("/proposals/{id}/edit")
def edit_page(_: Approver, service: Served, request: Request, id: Id) -> Response:
    found = service.desk_of(id).proposal(id)
    return page(request, "edit.html", proposal=found, fields=editing.fields_of, typed={}, problem=None)


@router.get("/new")
def new_run(_: Starter, service: Served, request: Request) -> Response:
    return page(request, "new.html", apps=service.apps, types=service.task_types, key=secrets.token_hex(16))
