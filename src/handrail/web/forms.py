"""What the buttons do. Each form names what its page showed, so a stale page cannot decide anything else."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response
from pydantic import ValidationError

from handrail import Budget, DecisionError, InputError, RunResult, TaskStatus, ToolError
from handrail.protocol.report import problems
from handrail.web import editing, waiting
from handrail.web.access import Approver, Starter
from handrail.web.rendering import go_to, page
from handrail.web.schemas import Id, Limits
from handrail.web.service import Served, Service

VIA = "inbox"
SETTLE_SECONDS = 0.5

router = APIRouter()


async def _typed(request: Request) -> dict[str, str]:
    """Every field, with line breaks as they were typed: a browser sends each as CRLF."""
    return {name: str(text).replace("\r\n", "\n") for name, text in (await request.form()).items()}


Field = Annotated[str, Form()]
Several = Annotated[list[str], Form(default_factory=list)]
Typed = Annotated[dict[str, str], Depends(_typed)]


@router.post("/new")
def start(
    caller: Starter, service: Served, key: Field, task: Field = "", app: Field = "", type: Field = ""
) -> Response:
    task = task.replace("\r\n", "\n")
    # With the words in the key, a second click starts nothing, and going back to change them does.
    key = repr((key, task, app, type))
    run = service.start(task, by=caller.name, app=app or None, task_type=type or None, key=key)
    return _show(service, run, "run")


@router.post("/proposals/{id}/approve")
def approve(
    caller: Approver, service: Served, id: Id, digest: Field, only: Several, back: Field = ""
) -> Response:
    desk = service.desk_of(id)
    writes = desk.proposal(id).writes
    if not only:
        raise InputError("No write is ticked. Tick those to send, or reject the proposal.")
    is_all = set(only) == {str(number) for number in range(1, len(writes) + 1)}
    run = desk.approve(id, digest=digest, only=None if is_all else only, by=caller.name, via=VIA)
    return _show(service, run, back)


@router.post("/proposals/{id}/reject")
def reject(
    caller: Approver, service: Served, id: Id, digest: Field, reason: Field = "", back: Field = ""
) -> Response:
    run = service.desk_of(id).reject(id, reason, digest=digest, by=caller.name, via=VIA)
    return _show(service, run, back)


@router.post("/proposals/{id}/edit")
def edit(
    caller: Approver, service: Served, request: Request, id: Id, digest: Field, typed: Typed
) -> Response:
    desk = service.desk_of(id)
    proposal = desk.proposal(id)
    try:
        edited = desk.edit(id, editing.changes_in(typed, proposal), digest=digest, by=caller.name, via=VIA)
    except DecisionError:  # an InputError too, but typing something else would not help
        raise
    except (InputError, ToolError) as error:
        return page(
            request, "edit.html", 422, proposal=proposal, fields=editing.fields_of, typed=typed, problem=error
        )
    return go_to(f"/proposals/{edited.id}")


@router.post("/questions/{id}/answer")
def answer(caller: Approver, service: Served, id: Id, typed: Typed, back: Field = "") -> Response:
    run = service.desk_of(id).answer(id, typed.get("text", ""), by=caller.name, via=VIA)
    return _show(service, run, back)


@router.post("/writes/{id}/resolve")
def resolve(
    caller: Approver,
    service: Served,
    id: Id,
    happened: Annotated[bool, Form()],
    sent_at: Annotated[float, Form()],
    back: Field = "",
) -> Response:
    run = service.desk_of(id).resolve(id, happened, sent_at=sent_at, by=caller.name, via=VIA)
    return _show(service, run, back)


@router.post("/runs/{id}/resume")
def resume(
    caller: Approver, service: Served, id: Id, skip: Several, typed: Typed, back: Field = ""
) -> Response:
    desk = service.desk_of(id)
    limits = {name: typed[name].strip() or None for name in Limits.model_fields if name in typed}
    budget = _raised(desk.result(id).budget, limits) if limits else None
    return _show(service, desk.resume(id, budget=budget, skip=skip, by=caller.name, via=VIA), back)


@router.post("/runs/{id}/undo")
def undo(caller: Approver, service: Served, id: Id) -> Response:
    run = service.desk_of(id).undo(id, by=caller.name, via=VIA)
    return go_to(f"/proposals/{waiting.undo_of(run).id}")


@router.post("/runs/{id}/cancel")
def cancel(caller: Approver, service: Served, id: Id, back: Field = "") -> Response:
    return _show(service, service.desk_of(id).cancel(id, by=caller.name, via=VIA), back)


def _raised(budget: Budget, limits: dict[str, Any]) -> Budget:
    try:
        return Limits.model_validate(limits, strict=False).over(budget)
    except ValidationError as error:
        raise InputError(f"That is not a budget: {problems(error)}.") from None


def _show(service: Service, run: RunResult, back: str) -> Response:
    """Go back to the page that the form was on, after a moment for quick work to show its outcome there."""
    deadline = time.monotonic() + SETTLE_SECONDS
    while service.summary(run.run_id).status is TaskStatus.IN_PROGRESS and time.monotonic() < deadline:
        time.sleep(0.02)
    return go_to(f"/?decided={run.run_id}" if back == "inbox" else f"/runs/{run.run_id}")
