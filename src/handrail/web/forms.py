"""What the buttons do.

Each form names its one subject and the state that its page showed: a proposal's digest, or the run's version. So a
stale page is refused, and no button acts on another card. The page that follows says what came of that subject.
"""

import time
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response
from pydantic import ValidationError

from handrail import Budget, DecisionError, InputError, TaskStatus, WriteRefused
from handrail.host import editing, outcomes
from handrail.protocol.proposals import run_id_of
from handrail.protocol.report import problems
from handrail.web.cards import outcome_of
from handrail.web.edit_form import EditForm, with_choice
from handrail.web.rendering import go_to, link, own_page
from handrail.web.schemas import FormText, Id, Limits
from handrail.web.service import Approver, Service, Starter

VIA = "inbox"
SETTLE_SECONDS = 0.5

router = APIRouter()

Seen = Annotated[int, Form(ge=0)]
Numbers = Annotated[list[int], Form(default_factory=list)]


@dataclass
class Pressed:
    """A form that has been sent about the thing with this `id`."""

    service: Service
    request: Request
    id: str
    back: str
    typed: dict[str, str]
    """Every field, with line breaks as they were typed: a browser sends each as CRLF."""

    def __post_init__(self) -> None:
        self.desk, self.signed = self.service.desk_of(self.id), self.service.signed(VIA)

    def done(self, again: bool = False) -> Response:
        """Go back to the page that the form was on, after a moment for quick work to show its outcome there."""
        deadline = time.monotonic() + SETTLE_SECONDS
        while self.service.summary(self.id).status is TaskStatus.IN_PROGRESS and time.monotonic() < deadline:
            time.sleep(0.02)
        return go_to(self.request, link(self.back, did=self.id, again=int(again)) + "#latest")

    def done_already(self, state: str, refusal: DecisionError) -> Response:
        """The second half of a double click is no error, though it has done nothing."""
        proposal = outcomes.proposal_of(self.service.result(self.id), self.id)
        deciders = []
        if proposal and proposal.decision and proposal.state == state:
            deciders.append(proposal.decision.by)
        if proposal and state == "approved" and proposal.state in ("pending", "approved"):
            deciders += [approval.by for approval in proposal.approvals]
        if self.service.person.name in deciders:
            return self.done(again=True)
        raise refusal


async def _typed(request: Request) -> dict[str, str]:
    return {name: str(text).replace("\r\n", "\n") for name, text in (await request.form()).items()}


def _pressed(
    service: Approver, request: Request, id: Id, typed: Annotated[dict[str, str], Depends(_typed)]
) -> Pressed:
    back = own_page(typed.get("back") or f"/runs/{run_id_of(id)}")
    # If it is refused, the page that says so also says where its subject stands.
    request.state.back, request.state.outcome = back, partial(outcome_of, service, id)
    return Pressed(service, request, id, back, typed)


Sent = Annotated[Pressed, Depends(_pressed)]


@router.post("/new")
def start(
    service: Starter,
    request: Request,
    key: FormText,
    task: FormText = "",
    app: FormText = "",
    type: FormText = "",
) -> Response:
    task = task.replace("\r\n", "\n")
    # With the words in the key, a second click starts nothing, and going back to change them does.
    run = service.start(task, app or None, type or None, {}, repr((key, task, app, type)))
    return go_to(request, f"/runs/{run.run_id}")


@router.post("/proposals/{id}/approve")
def approve(form: Sent, digest: FormText, only: Numbers) -> Response:
    if not only:
        raise InputError("No write is ticked. Tick those to send, or reject the proposal.")
    try:
        is_all = set(only) == set(range(1, len(form.desk.proposal(form.id).writes) + 1))
        form.desk.approve(form.id, digest=digest, only=None if is_all else map(str, only), **form.signed)
    except DecisionError as refusal:
        return form.done_already("approved", refusal)
    return form.done()


@router.post("/proposals/{id}/reject")
def reject(form: Sent, digest: FormText, reason: FormText = "") -> Response:
    try:
        form.desk.reject(form.id, reason, digest=digest, **form.signed)
    except DecisionError as refusal:
        return form.done_already("rejected", refusal)
    return form.done()


@router.post("/proposals/{id}/begin-edit")
def begin_edit(form: Sent, only: Numbers) -> Response:
    """It is a form, and not a link, so that it can take the ticks along."""
    numbers = range(1, len(form.desk.proposal(form.id).writes) + 1)
    without = [number for number in numbers if number not in only]
    return go_to(form.request, with_choice(f"/proposals/{form.id}/edit", without, form.back))


@router.post("/proposals/{id}/edit")
def edit(form: Sent, digest: FormText, without: Numbers) -> Response:
    editor = EditForm(form.desk, form.id, without, form.back)
    changes = editor.changes(form.typed)
    if editor.problems:
        return editor.page(form.request)
    try:
        edited = form.desk.edit(form.id, changes, digest=digest, **form.signed)
    except DecisionError:  # an InputError too, but typing something else would not help
        raise
    except (InputError, WriteRefused) as error:
        editor.refuse(changes, error)
        return editor.page(form.request)
    return go_to(form.request, editor.review_link(edited.id))


@router.post("/questions/{id}/answer")
def answer(form: Sent) -> Response:
    form.desk.answer(form.id, form.typed.get("text", ""), **form.signed)
    return form.done()


@router.post("/writes/{id}/resolve")
def resolve(
    form: Sent,
    seen: Seen,
    happened: Annotated[bool, Form()],
    sent_at: Annotated[float, Form()],
    receipt: FormText = "",
) -> Response:
    if receipt.strip() and not happened:
        raise InputError(
            "A write that did not happen has no receipt. Clear it, or say that the write happened."
        )
    given = editing.read_receipt(receipt.strip()) if receipt.strip() else None
    form.desk.resolve(form.id, happened, receipt=given, sent_at=sent_at, seen=seen, **form.signed)
    return form.done()


@router.post("/writes/{id}/retry")
def retry(form: Sent, seen: Seen) -> Response:
    form.desk.resume(form.id, retry=[form.id], seen=seen, **form.signed)
    return form.done()


@router.post("/writes/{id}/skip")
def skip(form: Sent, seen: Seen) -> Response:
    form.desk.resume(form.id, skip=[form.id], retry=[], seen=seen, **form.signed)
    return form.done()


@router.post("/runs/{id}/resume")
def resume(form: Sent, seen: Seen) -> Response:
    """After a halt, or with a higher budget. A stopped write has its own card, and stays stopped."""
    limits = {name: form.typed[name] for name in Limits.model_fields if name in form.typed}
    budget = _raised(form.desk.result(form.id).budget, limits) if limits else None
    form.desk.resume(form.id, budget=budget, retry=[], seen=seen, **form.signed)
    return form.done()


@router.post("/runs/{id}/undo")
def undo(form: Sent, seen: Seen) -> Response:
    run = form.desk.undo(form.id, seen=seen, **form.signed)
    return go_to(form.request, link(f"/proposals/{outcomes.latest_undo(run).id}", back=form.back))


@router.post("/runs/{id}/cancel")
def cancel(form: Sent, seen: Seen) -> Response:
    form.desk.cancel(form.id, seen=seen, **form.signed)
    return form.done()


def _raised(budget: Budget, typed: dict[str, str]) -> Budget:
    limits: dict[str, Any] = {}
    for name, text in typed.items():
        try:
            limits[name] = editing.read_number(text) if text.strip() else None
        except InputError as error:
            raise InputError(f"That is not a budget: {name}: {error}.") from None
    try:
        return Limits.model_validate(limits, strict=False).over(budget)
    except ValidationError as error:
        raise InputError(f"That is not a budget: {problems(error)}.") from None
