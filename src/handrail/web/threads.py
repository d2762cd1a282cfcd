"""Threads in the HTTP API.

To a reader, a thread that they may not reach is one that does not exist. A sender can tell the two apart, because all
callers share one set of ids, and sending to a free id begins a thread.
"""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from handrail import InputError, NotFound, Thread
from handrail.journal.base import RunFilter, RunSummary, ThreadKey
from handrail.protocol.data import to_json
from handrail.runtime.starting import checked_name
from handrail.runtime.threads.transcript import Said, transcript
from handrail.web import api
from handrail.web.schemas import Accepted, Body
from handrail.web.service import Service, Starter, Viewer

ThreadId = Annotated[str, Path(min_length=1, max_length=200)]
"""It may have slashes, as in `c-9/help`."""

router = APIRouter(prefix="/api", dependencies=api.router.dependencies, responses=api.router.responses)


class NewMessage(Body):
    text: str = Field(min_length=1)
    message_id: str | None = Field(None, description="The same id again gives the same run.")
    metadata: dict[str, Any] = Field(
        {}, description="The thread's trusted metadata. It needs the right `vouch`."
    )


class ThreadMessage(BaseModel):
    role: Literal["user", "assistant"]
    content: str
    run_id: str


class Transcript(BaseModel):
    id: str
    by: str | None
    metadata: dict[str, Any]
    messages: list[ThreadMessage]


@router.post("/threads/{id:path}/messages", status_code=202)
def send_message(service: Starter, id: ThreadId, body: NewMessage) -> Accepted:
    """Send a message, which begins the thread if it is new. Each message is a run, or answers a run's question."""
    if body.metadata and "vouch" not in service.person.rights:
        raise InputError("A thread's metadata is trusted, so sending it needs the right `vouch`.")
    run = open_thread(service, id, body.metadata).send(body.text, message_id=body.message_id)
    return Accepted(run_id=run.run_id, status=run.status)


@router.get("/threads/{id:path}")
def read_thread(service: Viewer, id: ThreadId) -> Transcript:
    """All that the customer has said and been told."""
    latest = _latest_run(service, id)
    if latest is None:
        raise _no_such(id)
    messages = [ThreadMessage.model_validate(said._asdict()) for said in said_in(service, id)]
    return Transcript(id=id, by=latest.by, metadata=latest.metadata, messages=messages)


def open_thread(service: Service, thread_id: str, metadata: dict[str, Any] | None = None) -> Thread:
    """The thread for this person to send to: a new one, their own, or with `vouch` any in their scope."""
    desk, _ = service.host.prepare(_own_app(service), "", {})
    trusted = service.trusted(to_json(metadata or {}, "metadata"))
    latest = _latest_run(service, thread_id)
    if latest is None:
        return desk.thread(thread_id, by=service.person.name, metadata=trusted)
    if latest.by != service.person.name and "vouch" not in service.person.rights:
        raise _no_such(thread_id)
    return desk.thread(thread_id, by=latest.by, metadata=trusted if metadata else latest.metadata)


def said_in(service: Service, thread_id: str) -> list[Said]:
    if _latest_run(service, thread_id) is None:
        return []
    return transcript(service.host.journal, ThreadKey(_own_app(service), thread_id))


def _latest_run(service: Service, thread_id: str) -> RunSummary | None:
    """`None` if the id is free. All the runs of a thread have the same trusted metadata, so one speaks for all."""
    wanted = RunFilter(_own_app(service), thread=checked_name(thread_id, "A thread's id"), limit=1)
    for row in service.host.journal.runs(wanted):
        try:
            return service.summary(row.run_id)
        except NotFound:
            raise _no_such(thread_id) from None
    return None


def _own_app(service: Service) -> str:
    if service.host.own is None:
        raise NotFound(
            "Threads need a coordinator of your own. Start the server with --app MODULE:ATTRIBUTE."
        )
    return service.host.own.name


def _no_such(thread_id: str) -> NotFound:
    return NotFound(f"There is no thread {thread_id[:100]!r} for you.")
