"""The HTTP API. A start or a decision is answered once it is recorded, and the run goes on behind it."""

import asyncio
import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from handrail import RunResult, TaskStatus
from handrail.journal.base import RunSummary
from handrail.protocol.data import encode, to_json
from handrail.web import schemas, stream, waiting
from handrail.web.access import Approver, Gatekeeper, Starter, Viewer
from handrail.web.schemas import Accepted, AppName, Before, Id, Limit
from handrail.web.service import Served, Service

VIA = "http api"
_MOST_EVENTS = 2**31 - 2  # an event's position is a 32-bit column in PostgreSQL

router = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the description: the guard does the checking
    responses={
        "4XX": {"model": schemas.Problem, "description": "Refused. Nothing was changed."},
        503: {"model": schemas.Problem, "description": "The journal, or the run's app, cannot be opened."},
    },
)


@router.post("/runs", status_code=202)
def start_run(
    caller: Starter,
    service: Served,
    body: schemas.Start,
    response: Response,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Accepted:
    """Start a run. The same `Idempotency-Key` and body from the same token give the same run."""
    run = service.start(
        body.task,
        by=caller.name,
        app=body.app,
        task_type=body.type,
        metadata=body.metadata,
        key=idempotency_key,
    )
    response.headers["Location"] = f"/api/runs/{run.run_id}"
    return _accepted(run)


@router.get("/runs", response_model=list[RunSummary])
def list_runs(
    _: Viewer,
    service: Served,
    request: Request,
    status: TaskStatus | None = None,
    app: AppName = None,
    before: Before = None,
    limit: Limit = 50,
) -> Response:
    """Runs, newest first. The `Link` header leads to the next page."""
    rows, older = service.runs(status, app, before, limit)
    return _page(request, to_json(rows, "runs"), older)


@router.get("/runs/{id}", response_model=schemas.Run)
async def read_run(
    _: Viewer,
    service: Served,
    id: Id,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for it to pause or end.")] = 0,
) -> Response:
    """A run as it stands."""
    deadline, pause = time.monotonic() + wait, 0.01
    while time.monotonic() < deadline and not service.closing.is_set():
        if (await run_in_threadpool(service.summary, id)).status is not TaskStatus.IN_PROGRESS:
            break
        await asyncio.sleep(pause := min(pause * 2, stream.POLL_SECONDS))
    return await run_in_threadpool(_run, service, id)


@router.get(
    "/runs/{id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}, 204: {"description": "Nothing more will come."}},
)
def follow_run(
    caller: Viewer,
    service: Served,
    access: Gatekeeper,
    id: Id,
    after: Annotated[int, Query(ge=0, le=_MOST_EVENTS)] = 0,
    until: Literal["end", "pause"] = "end",
    last_event_id: Annotated[int | None, Header(ge=0, le=_MOST_EVENTS)] = None,
) -> Response:
    """The run's events as server-sent events, from `after` or `Last-Event-ID` until it ends or pauses."""
    start = after if last_event_id is None else last_event_id
    return stream.follow(service, id, start, until == "pause", lambda: access.still_holds(caller))


@router.get("/pending", response_model=list[schemas.Pending])
def list_pending(
    _: Viewer, service: Served, request: Request, before: Before = None, limit: Limit = 50
) -> Response:
    """What needs a person, newest run first. The `Link` header leads to the next page."""
    found = waiting.inbox(service.records, before, limit)
    return _page(request, [waiting.as_dict(item.wait) for item in found.items], found.older)


@router.post("/proposals/{id}/approve", status_code=202)
def approve(caller: Approver, service: Served, id: Id, body: schemas.Approval) -> Accepted:
    """Approve the proposal that has this digest, or `only` some of its writes."""
    desk = service.desk_of(id)
    return _accepted(desk.approve(id, digest=body.digest, only=body.only, by=caller.name, via=VIA))


@router.post("/proposals/{id}/reject", status_code=202)
def reject(caller: Approver, service: Served, id: Id, body: schemas.Rejection | None = None) -> Accepted:
    """Decline every write."""
    body = body or schemas.Rejection()
    return _accepted(service.desk_of(id).reject(id, body.reason, digest=body.digest, by=caller.name, via=VIA))


@router.post("/proposals/{id}/edit", response_model=schemas.PendingProposal)
def edit(caller: Approver, service: Served, id: Id, body: schemas.Edit) -> Response:
    """Replace the proposal by a changed one, which needs approval too."""
    proposal = service.desk_of(id).edit(id, body.changes, digest=body.digest, by=caller.name, via=VIA)
    return _json(waiting.as_dict(proposal))


@router.post("/questions/{id}/answer", status_code=202)
def answer(caller: Approver, service: Served, id: Id, body: schemas.Answer) -> Accepted:
    """Answer a question or an escalation."""
    return _accepted(service.desk_of(id).answer(id, body.text, by=caller.name, via=VIA))


@router.post("/writes/{id}/resolve", status_code=202)
def resolve(caller: Approver, service: Served, id: Id, body: schemas.Resolution) -> Accepted:
    """Say what became of a write whose outcome is unknown."""
    desk = service.desk_of(id)
    run = desk.resolve(id, body.happened, receipt=body.receipt, sent_at=body.sent_at, by=caller.name, via=VIA)
    return _accepted(run)


@router.post("/runs/{id}/resume", status_code=202)
def resume(caller: Approver, service: Served, id: Id, body: schemas.Resumption | None = None) -> Accepted:
    """Go on after a refused write, a halt or a spent budget."""
    desk, body = service.desk_of(id), body or schemas.Resumption()
    budget = body.budget.over(desk.result(id).budget) if body.budget else None
    return _accepted(desk.resume(id, budget=budget, skip=body.skip, by=caller.name, via=VIA))


@router.post("/runs/{id}/undo", response_model=schemas.PendingProposal)
def undo(caller: Approver, service: Served, id: Id) -> Response:
    """Propose to take the run's writes back. Nothing happens until that is approved."""
    return _json(waiting.as_dict(waiting.undo_of(service.desk_of(id).undo(id, by=caller.name, via=VIA))))


@router.post("/runs/{id}/cancel", status_code=202)
def cancel(caller: Approver, service: Served, id: Id) -> Accepted:
    """Let no new call or write start."""
    return _accepted(service.desk_of(id).cancel(id, by=caller.name, via=VIA))


def _accepted(run: RunResult) -> Accepted:
    return Accepted(run_id=run.run_id, status=run.status)


def _run(service: Service, any_id: str) -> Response:
    return _json(service.records.result(service.summary(any_id).run_id).to_dict())


def _page(request: Request, items: list[Any], older: str | None) -> Response:
    response = _json(items)
    if older:
        url = request.url.include_query_params(before=older)
        response.headers["Link"] = f'<{url.path}?{url.query}>; rel="next"'
    return response


def _json(data: Any) -> Response:
    return Response(encode(data), media_type="application/json")
