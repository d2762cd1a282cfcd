"""A thread over AG-UI, the protocol that existing chat front ends speak.

Such a client sends its whole view of the chat: history, state, tools and more. None of that is trusted. Only the text
and the id of its last message are read, and only if that is a new one from the user. Who is speaking comes from the
token, and the history from the journal. Nothing here can decide a proposal.
"""

import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from sse_starlette import EventSourceResponse
from starlette.concurrency import run_in_threadpool

from handrail import HandrailError, InputError, TaskStatus, Thread
from handrail.journal.base import RunFilter
from handrail.protocol.data import encode, to_json
from handrail.runtime.following import Update
from handrail.text import failures
from handrail.web import api
from handrail.web.service import Service, Starter
from handrail.web.threads import open_thread, said_in

Event = dict[str, Any]
_OUR_IDS = "handrail-"
"""How the ids of the messages in a snapshot begin. One that comes back is history, and no new message."""

router = APIRouter(prefix="/api", dependencies=api.router.dependencies, responses=api.router.responses)


class ChatMessage(BaseModel):
    id: str
    role: str
    content: Any = None


class ChatInput(BaseModel):
    """AG-UI's `RunAgentInput`. Its other fields are accepted, and ignored."""

    thread_id: str = Field(alias="threadId", min_length=1, max_length=200)
    run_id: str = Field(alias="runId", max_length=200)
    messages: list[ChatMessage] = []


@router.post(
    "/ag-ui", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}}
)
async def chat(service: Starter, request: Request, body: ChatInput) -> Response:
    """Send the last message to its thread, and stream the reply. With no new message, catch up with the thread."""
    ids = to_json({"threadId": body.thread_id, "runId": body.run_id}, "The request")
    message = _new_message(body.messages)
    thread = await run_in_threadpool(open_thread, service, body.thread_id)
    return EventSourceResponse(_lines(_Reply(service, request, thread, ids).events(message)), sep="\n")


def _new_message(messages: list[ChatMessage]) -> tuple[str, str] | None:
    """The text and the id of the last message, if the user has just written it."""
    if not messages or messages[-1].role != "user" or messages[-1].id.startswith(_OUR_IDS):
        return None
    content = messages[-1].content
    if isinstance(content, list) and all(
        isinstance(part, dict) and part.get("type") == "text" for part in content
    ):
        content = "\n".join(str(part.get("text", "")) for part in content)
    if not isinstance(content, str) or not content.strip():
        raise InputError("The last message must be text, and not empty.")
    return content, messages[-1].id


async def _lines(events: AsyncIterator[Event]) -> AsyncIterator[dict[str, str]]:
    async for event in events:
        yield {"data": encode(event).decode()}


class _Reply:
    """One AG-UI run, made of a stream's updates."""

    def __init__(self, service: Service, request: Request, thread: Thread, ids: dict[str, str]) -> None:
        self._service, self._request, self._thread, self._ids = service, request, thread, ids
        self._open_message: str | None = None
        self._last: Update = {}

    async def events(self, message: tuple[str, str] | None) -> AsyncIterator[Event]:
        yield {"type": "RUN_STARTED", **self._ids}
        try:
            async with aclosing(self._updates(message)) as updates:
                async for update in updates:
                    if update["type"] != "text" and not await self._may_go_on():
                        yield {"type": "RUN_ERROR", "message": "The stream has ended. Connect again."}
                        return
                    for event in await self._translate(update):
                        yield event
            yield await self._snapshot()
        except HandrailError as error:  # too late for a status
            is_theirs = isinstance(error, InputError)
            yield {
                "type": "RUN_ERROR",
                "message": failures.describe(error) if is_theirs else "Try again later.",
            }
        else:
            yield self._ending()

    async def _updates(self, message: tuple[str, str] | None) -> AsyncGenerator[Update, None]:
        if message:
            updates = self._thread.astream(message[0], message_id=message[1])
        elif moving := await run_in_threadpool(self._moving_run):
            desk = await run_in_threadpool(self._service.desk_of, moving)
            updates = desk.afollow(moving)
        else:
            return
        async for update in updates:
            yield update

    def _moving_run(self) -> str | None:
        host = self._service.host
        rows = host.journal.runs(RunFilter(host.apps[0], thread=self._thread.id, unfinished=True))
        return next((row.run_id for row in rows if row.status is TaskStatus.IN_PROGRESS), None)

    async def _may_go_on(self) -> bool:
        return bool(await self._request.app.state.access.still_admits(self._request))

    async def _translate(self, update: Update) -> list[Event]:
        self._last = update
        if update["type"] == "text":
            return self._text(update["text"])
        events: list[Event] = []
        if self._open_message:
            events.append({"type": "TEXT_MESSAGE_END", "messageId": self._open_message})
            self._open_message = None
        if update["type"] == "reset":
            # AG-UI has no way to take text back, other than to send all messages anew.
            return [*events, await self._snapshot(before_reply=True)]
        if update["type"] in ("tool", "handoff"):
            # A step, and no tool call, which a client would take for one that it must make or approve.
            step = f"{update['type']}: {update['name']}"
            return [
                *events,
                {"type": "STEP_STARTED", "stepName": step},
                {"type": "STEP_FINISHED", "stepName": step},
            ]
        if update["type"] == "waiting":
            # No interrupt, because a client may send nothing more until it has answered one.
            return [*events, {"type": "CUSTOM", "name": "handrail.waiting", "value": {"for": update["for"]}}]
        return events

    def _text(self, delta: str) -> list[Event]:
        events: list[Event] = []
        if self._open_message is None:
            self._open_message = f"reply-{os.urandom(6).hex()}"
            events.append(
                {"type": "TEXT_MESSAGE_START", "messageId": self._open_message, "role": "assistant"}
            )
        return [*events, {"type": "TEXT_MESSAGE_CONTENT", "messageId": self._open_message, "delta": delta}]

    async def _snapshot(self, before_reply: bool = False) -> Event:
        """The thread as the server has it, which includes what was said after an approval while nobody listened."""
        said = await run_in_threadpool(said_in, self._service, self._thread.id)
        if before_reply and said and said[-1].role == "assistant":  # the run is ahead of this stream
            said.pop()
        messages = [
            {"id": f"{_OUR_IDS}{number}", "role": one.role, "content": one.content}
            for number, one in enumerate(said)
        ]
        return {"type": "MESSAGES_SNAPSHOT", "messages": messages}

    def _ending(self) -> Event:
        if self._last.get("status") == TaskStatus.FAILED:
            return {"type": "RUN_ERROR", "message": "The message could not be answered.", "code": "failed"}
        result = {name: value for name, value in self._last.items() if name != "type"}
        return {"type": "RUN_FINISHED", **self._ids, **({"result": result} if result else {})}
