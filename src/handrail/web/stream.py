"""A run's events as server-sent events. They are read from the journal, so it does not matter who drives."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from handrail import HandrailError, TaskStatus
from handrail.protocol.data import encode
from handrail.web.service import Service

POLL_SECONDS = 0.25
KEEP_ALIVE_SECONDS = 15.0


def follow(
    service: Service, run_id: str, after: int, to_pause: bool, allowed: Callable[[], bool]
) -> Response:
    def read(after: int) -> tuple[list[dict[str, Any]], bool]:
        """The new events, and whether they are the last. The status is read first, so that none is missed."""
        if service.closing.is_set() or not allowed():
            return [], True
        run = service.summary(run_id)
        goes_on = run.status is TaskStatus.IN_PROGRESS or (run.needs_person and not to_pause)
        return service.records.events(run.run_id, after), not goes_on

    async def frames(after: int, events: list[dict[str, Any]], is_over: bool) -> AsyncIterator[bytes]:
        last_sent = time.monotonic()
        while True:
            if events or time.monotonic() - last_sent > KEEP_ALIVE_SECONDS:
                yield b"".join(map(_frame, events)) or b": waiting\n\n"
                after, last_sent = events[-1]["number"] if events else after, time.monotonic()
            if is_over:
                return
            await asyncio.sleep(POLL_SECONDS)
            try:
                events, is_over = await run_in_threadpool(read, after)
            except HandrailError:  # too late for a status: the client gets it when it connects again
                return

    events, is_over = read(after)
    if is_over and not events and not service.closing.is_set():
        return Response(status_code=204)  # which tells a client not to connect again
    body = frames(after, events, is_over)
    return StreamingResponse(body, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


def _frame(event: dict[str, Any]) -> bytes:
    return b"id: %d\ndata: %s\n\n" % (event["number"], encode(event))
