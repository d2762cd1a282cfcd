"""The HTTP API. A start or a decision is answered once it is recorded, and the run goes on behind it."""

import asyncio
import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from handrail import RunResult, TaskStatus
from handrail.host import needs, outcomes
from handrail.journal.base import RunSummary
from handrail.protocol.data import encode, to_json
from handrail.protocol.report import wait_as_dict
from handrail.web import schemas, stream
from handrail.web.rendering import url_of
from handrail.web.schemas import Accepted, AppName, Before, Id, Limit, Words
from handrail.web.service import Approver, Service, Starter, Viewer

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
    service: Starter,
    request: Request,
    body: schemas.Start,
    response: Response,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Accepted:
    """Start a run. The same `Idempotency-Key` and body from the same token give the same run."""
    run = service.start(body.task, body.app, body.type, body.metadata, idempotency_key)
    response.headers["Location"] = url_of(request, f"/api/runs/{run.run_id}")
    return _accepted(run)


@router.get("/runs", response_model=list[RunSummary])
def list_runs(
    service: Viewer,
    request: Request,
    status: TaskStatus | None = None,
    app: AppName = None,
    before: Before = None,
    limit: Limit = 50,
    q: Words = None,
) -> Response:
    """Runs, newest first. The `Link` header leads to the next page."""
    rows, older = service.runs(service.filter(status=status, app=app, words=q, before=before, limit=limit))
    return _page(request, to_json(rows, "runs"), older)


@router.get("/runs/{id}", response_model=schemas.Run)
async def read_run(
    service: Viewer,
    id: Id,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for it to pause or end.")] = 0,
) -> Response:
    """A run as it stands."""
    deadline, pause = time.monotonic() + wait, 0.01
    while time.monotonic() < deadline and not service.host.closing.is_set():
        if (await run_in_threadpool(service.summary, id)).status is not TaskStatus.IN_PROGRESS:
            break
        await asyncio.sleep(pause := min(pause * 2, stream.POLL_SECONDS))
    return await run_in_threadpool(_run, service, id)


@router.get(
    "/runs/{id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}, 204: {"description": "Nothing more will come."}},
)
async def follow_run(
    service: Viewer,
    request: Request,
    id: Id,
    after: Annotated[int, Query(ge=0, le=_MOST_EVENTS)] = 0,
    until: Literal["end", "pause"] = "end",
    last_event_id: Annotated[int | None, Header(ge=0, le=_MOST_EVENTS)] = None,
) -> Response:
    """The run's events as server-sent events, from `after` or `Last-Event-ID` until it ends or pauses."""
    start = after if last_event_id is None else last_event_id
    return await stream.follow(request, service, id, start, to_pause=until == "pause")


@router.get("/pending", response_model=list[schemas.Pending])
def list_pending(service: Viewer, request: Request, before: Before = None, limit: Limit = 50) -> Response:
    """What needs a person, newest run first. The `Link` header leads to the next page."""
    page = needs.inbox(service.host, service.filter(before=before, limit=limit))
    listed = [
        need.as_dict() for need in page.needs if need.is_waited_for or need.kind in ("halt", "undriven")
    ]
    damaged = [needs.halt_as_dict(run_id, problem) for run_id, problem in page.damaged.items()]
    return _page(request, listed + damaged, page.older)


@router.post("/proposals/{id}/approve", status_code=202)
def approve(service: Approver, id: Id, body: schemas.Approval) -> Accepted:
    """Approve the proposal that has this digest, or `only` some of its writes."""
    desk = service.desk_of(id)
    return _accepted(desk.approve(id, digest=body.digest, only=body.only, **service.signed(VIA)))


@router.post("/proposals/{id}/reject", status_code=202)
def reject(service: Approver, id: Id, body: schemas.Rejection | None = None) -> Accepted:
    """Decline every write."""
    body = body or schemas.Rejection()
    return _accepted(service.desk_of(id).reject(id, body.reason, digest=body.digest, **service.signed(VIA)))


@router.post("/proposals/{id}/edit", response_model=schemas.PendingProposal)
def edit(service: Approver, id: Id, body: schemas.Edit) -> Response:
    """Replace the proposal by a changed one, which needs approval too."""
    proposal = service.desk_of(id).edit(id, body.changes, digest=body.digest, **service.signed(VIA))
    return _json(wait_as_dict(proposal))


@router.post("/questions/{id}/answer", status_code=202)
def answer(service: Approver, id: Id, body: schemas.Answer) -> Accepted:
    """Answer a question or an escalation."""
    return _accepted(service.desk_of(id).answer(id, body.text, **service.signed(VIA)))


@router.post("/writes/{id}/resolve", status_code=202)
def resolve(service: Approver, id: Id, body: schemas.Resolution) -> Accepted:
    """Say what became of a write whose outcome is unknown."""
    run = service.desk_of(id).resolve(
        id, body.happened, receipt=body.receipt, sent_at=body.sent_at, seen=body.seen, **service.signed(VIA)
    )
    return _accepted(run)


@router.post("/runs/{id}/resume", status_code=202)
def resume(service: Approver, id: Id, body: schemas.Resumption | None = None) -> Accepted:
    """Go on after a refused write, a halt or a spent budget."""
    desk, body = service.desk_of(id), body or schemas.Resumption()
    budget = body.budget.over(desk.result(id).budget) if body.budget else None
    run = desk.resume(
        id, budget=budget, skip=body.skip, retry=body.retry, seen=body.seen, **service.signed(VIA)
    )
    return _accepted(run)


@router.post("/runs/{id}/undo", response_model=schemas.PendingProposal)
def undo(service: Approver, id: Id, body: schemas.Sighted | None = None) -> Response:
    """Propose to take the run's writes back. Nothing happens until that is approved."""
    run = service.desk_of(id).undo(id, seen=body.seen if body else None, **service.signed(VIA))
    return _json(wait_as_dict(outcomes.latest_undo(run)))


@router.post("/runs/{id}/cancel", status_code=202)
def cancel(service: Approver, id: Id, body: schemas.Sighted | None = None) -> Accepted:
    """Let no new call or write start."""
    return _accepted(service.desk_of(id).cancel(id, seen=body.seen if body else None, **service.signed(VIA)))


def _accepted(run: RunResult) -> Accepted:
    return Accepted(run_id=run.run_id, status=run.status)


def _run(service: Service, any_id: str) -> Response:
    return _json(service.result(any_id).to_dict())


def _page(request: Request, items: list[Any], older: str | None) -> Response:
    response = _json(items)
    if older:
        url = request.url.include_query_params(before=older)
        response.headers["Link"] = f'<{url.path}?{url.query}>; rel="next"'
    return response


def _json(data: Any) -> Response:
    return Response(encode(data), media_type="application/json")
