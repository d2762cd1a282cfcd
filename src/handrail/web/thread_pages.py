"""The page of a thread: its conversation with the proposals in place, and a box to send a message."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sse_starlette import EventSourceResponse
from starlette.concurrency import run_in_threadpool

from handrail import HandrailError, NotFound, RunResult, TaskStatus
from handrail.host import needs
from handrail.journal.base import RunSummary, ThreadKey
from handrail.protocol.data import digest_of, encode
from handrail.runtime.threads.transcript import Said, transcript
from handrail.web.cards import Card, cards_for, outcome_of
from handrail.web.rendering import go_to, link, page, path_of_thread
from handrail.web.schemas import AppName, FormText, Id
from handrail.web.service import Service, Starter, Viewer
from handrail.web.threads import open_thread

MESSAGES_PAGE = 40


router = APIRouter()


@dataclass
class Message:
    """The first message of a run carries the run's proposals, and whatever else it needs of a person."""

    number: int
    said: Said
    run: RunResult | None = None
    cards: list[Card] = field(default_factory=list)


@router.get("/threads/{id:path}")
def thread(
    service: Viewer,
    request: Request,
    id: Id,
    app: AppName = None,
    at: Annotated[int | None, Query(ge=1)] = None,
    did: str = "",
    again: bool = False,
) -> Response:
    """`at` is the number of the last message to show. By default, that is the newest."""
    latest = _latest_run(service, id, app)
    said = transcript(service.host.journal, ThreadKey(latest.app, id))
    end = min(at or len(said), len(said))
    start = max(end - MESSAGES_PAGE, 0)
    of_thread = replace(service.filter(app=latest.app), thread=id)
    waiting = needs.inbox(service.host, of_thread)
    cards = cards_for(service, needs.stalled(service.host, of_thread).needs + waiting.needs)
    messages = _messages(service, said[start:end], start, cards)
    moving = service.host.journal.runs(replace(of_thread, status=TaskStatus.IN_PROGRESS))
    return page(
        request,
        "thread.html",
        latest=latest,
        messages=messages,
        earlier_cards=[card for card in cards if not any(card in message.cards for message in messages)],
        damaged=waiting.damaged,
        moving=moving[-1] if moving and end == len(said) else None,
        outcome=outcome_of(service, did, again),
        newest=end < len(said) and path_of_thread(latest),
        older=start and link(path_of_thread(latest), at=start),
        obstacle=_why_not_send(service, latest),
        # It changes with each message, and not with each update of the page.
        key=digest_of([id, len(said), request.state.caller.csrf])[:32],
    )


@router.post("/threads/{id:path}")
def send(service: Starter, request: Request, id: Id, key: FormText, task: FormText = "") -> Response:
    """Its first message begins a thread."""
    text = task.replace("\r\n", "\n")
    # With the words in the id, a second click sends nothing, and going back to change them does.
    run = open_thread(service, id).send(text, message_id=digest_of([key, text])[:32])
    return go_to(request, f"{path_of_thread(service.summary(run.run_id))}#send")


@router.get("/runs/{id}/reply")
async def reply(service: Viewer, request: Request, id: Id) -> Response:
    """For the script: the run's answer as it is written."""
    desk = await run_in_threadpool(service.desk_of, id)

    async def updates() -> AsyncIterator[str]:
        async with aclosing(desk.afollow(id)) as following:  # type: ignore[type-var]
            async for update in following:
                if service.host.closing.is_set() or not await request.app.state.access.still_admits(request):
                    return
                yield encode(update).decode()

    return EventSourceResponse(updates())


def _latest_run(service: Service, thread_id: str, app: str | None) -> RunSummary:
    """Every run of a thread has the same trusted metadata, so a person reaches all of them or none."""
    wanted = replace(service.filter(app=app, limit=1), thread=thread_id)
    if found := thread_id.isprintable() and service.host.journal.runs(wanted):
        return found[0]
    raise NotFound(f"There is no thread {thread_id!r}.")


def _messages(service: Service, said: list[Said], skipped: int, cards: list[Card]) -> list[Message]:
    messages = [Message(number, one) for number, one in enumerate(said, skipped + 1)]
    first_of_each_run = {message.said.run_id: message for message in reversed(messages)}
    for message in first_of_each_run.values():
        message.cards = [card for card in cards if card.need.run.run_id == message.said.run_id]
        try:
            message.run = service.result(message.said.run_id)
        except HandrailError:  # it is damaged, and its words can still be shown
            continue
    return messages


def _why_not_send(service: Service, run: RunSummary) -> str | None:
    """A message is recorded as from the thread's own customer, whose metadata its tools then trust."""
    person = service.person
    if "start" not in person.rights or service.host.own is None:
        return "You may read this conversation, but not send to it."
    if run.by == person.name or "vouch" in person.rights:
        return None
    return "This conversation is someone else's. Sending in their name needs the right to vouch."
