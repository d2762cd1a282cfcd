"""A run's events as server-sent events. They are read from the journal, so it does not matter who drives."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from fastapi import Request, Response
from sse_starlette import EventSourceResponse
from starlette.concurrency import run_in_threadpool

from handrail import HandrailError, TaskStatus
from handrail.protocol.data import encode
from handrail.web.service import Service

POLL_SECONDS = 0.25


async def follow(request: Request, service: Service, run_id: str, after: int, to_pause: bool) -> Response:
    def read(after: int) -> tuple[list[dict[str, Any]], bool]:
        """The new events, and whether they are the last. The status is read first, so that none is missed."""
        run = service.summary(run_id)
        goes_on = run.status is TaskStatus.IN_PROGRESS or (run.needs_person and not to_pause)
        return service.host.records.events(run.run_id, after), not goes_on

    async def messages(
        after: int, events: list[dict[str, Any]], is_over: bool
    ) -> AsyncIterator[dict[str, str]]:
        while True:
            for event in events:
                after = event["number"]
                yield {"id": str(after), "data": encode(event).decode()}
            if is_over or service.host.closing.is_set():
                return
            await asyncio.sleep(POLL_SECONDS)
            try:
                if not await request.app.state.access.still_admits(request):
                    return
                events, is_over = await run_in_threadpool(read, after)
            except HandrailError:  # too late for a status: the client gets it when it connects again
                return

    events, is_over = await run_in_threadpool(read, after)
    if is_over and not events:
        return Response(status_code=204)  # which tells a client not to connect again
    return EventSourceResponse(messages(after, events, is_over), sep="\n")
