"""Turning work that reports through a callback into an iterator. The work goes on if the reader leaves."""

import asyncio
import queue
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any

from handrail.concurrency.pace import Blocking, Cooperative

Item = dict[str, Any]
Put = Callable[[Item], None]


def stream_of(work: Callable[[Put], object]) -> Iterator[Item]:
    """Run the work on a thread. What it raises is raised after its last item."""
    items: queue.SimpleQueue[Item | None] = queue.SimpleQueue()
    job = Blocking().start(lambda: work(items.put))
    job.when_done(lambda _: items.put(None))
    yield from iter(items.get, None)
    job.result()


async def astream_of(work: Callable[[Put], Awaitable[object]]) -> AsyncIterator[Item]:
    """Run the work as a task. Items may be put from any thread."""
    items: asyncio.Queue[Item | None] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def put(item: Item | None) -> None:
        with suppress(RuntimeError):  # the loop has closed, so nobody is reading
            loop.call_soon_threadsafe(items.put_nowait, item)

    async def run() -> None:
        await work(put)

    job = Cooperative().start(run)
    job.when_done(lambda _: put(None))
    while (item := await items.get()) is not None:
        yield item
    job.result()
