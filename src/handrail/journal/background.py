"""Using a journal from async code, without ever blocking the event loop.

Each durable journal has one thread, which does what is asked of it in order. Appends that are waiting together are
made together, so a thousand runs share a few syncs. Plain code, and a journal in memory, need no thread: `call`
and `claim` then do the work on the spot.
"""

from __future__ import annotations

import asyncio
import queue
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from handrail import forks
from handrail.concurrency.pace import Pace
from handrail.journal.base import Entry, Journal, Release

T = TypeVar("T")
Append = Callable[..., bool]
"""`Journal.append`, or something that returns what that returned for the entry, or raises what it raised."""
_IDLE_SECONDS = 1.0


async def call(pace: Pace, journal: Journal, function: Callable[[], T]) -> T:
    """Call a function that uses the journal. It is called even if the caller is cancelled meanwhile."""
    if pace.blocks or not journal.durable:
        return function()
    result: T = await _Request(journal, function).send()
    return result


async def append(journal: Journal, entry: Entry, then: Callable[[Append], T]) -> T:
    """Append, and return what `then` makes of the outcome. Both happen even if the caller is cancelled."""
    result: T = await _Request(journal, then, entry).send()
    return result


async def claim(pace: Pace, journal: Journal, name: str) -> Release | None:
    """As `Journal.claim`. A caller that is cancelled meanwhile is left holding nothing."""
    taken: list[Release | None] = []
    try:
        await call(pace, journal, lambda: taken.append(journal.claim(name)))
    except asyncio.CancelledError:
        _Request(journal, lambda: [release() for release in taken if release]).send().cancel()
        raise
    return taken[0]


@dataclass(slots=True)
class _Request:
    journal: Journal
    function: Callable[..., Any]
    entry: Entry | None = None
    """What to append before the function is called."""
    in_context: Callable[..., Any] = field(default_factory=lambda: copy_context().run)
    future: asyncio.Future[Any] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    result: Any = None
    error: BaseException | None = None

    def send(self) -> asyncio.Future[Any]:
        with _lock:
            requests = _queues.get(self.journal)
            if requests is None:
                requests = _queues[self.journal] = queue.SimpleQueue()
                serve = partial(_serve, weakref.ref(self.journal), requests)
                threading.Thread(target=serve, name="handrail-journal", daemon=True).start()
            requests.put(self)
        return self.future

    def run(self, *arguments: Any) -> None:
        try:
            self.result = self.in_context(self.function, *arguments)
        except BaseException as error:
            self.error = error


_lock = threading.Lock()
_queues: weakref.WeakKeyDictionary[Journal, queue.SimpleQueue[_Request]] = weakref.WeakKeyDictionary()


def _serve(journal: weakref.ref[Journal], requests: queue.SimpleQueue[_Request]) -> None:
    while True:
        try:
            _serve_waiting(requests)
        except queue.Empty:
            with _lock:
                if requests.empty():
                    if alive := journal():
                        del _queues[alive]
                    return


def _serve_waiting(requests: queue.SimpleQueue[_Request]) -> None:
    waiting = [requests.get(timeout=_IDLE_SECONDS)]
    waiting += [requests.get() for _ in range(requests.qsize())]
    # Requests that wait together come from different callers, so the appends among them may go last, as one.
    appends = [request for request in waiting if request.entry]
    others = [request for request in waiting if not request.entry]
    for request in others:
        request.run()
    _answer(others)
    if appends:
        _append_together(appends)
        _answer(appends)


def _append_together(requests: list[_Request]) -> None:
    outcomes: list[Append]
    try:
        recorded = requests[0].journal.append_many([request.entry for request in requests if request.entry])
        outcomes = [partial(_give, one) for one in recorded]
    except BaseException as error:
        outcomes = [partial(_raise, error)] * len(requests)
    for request, outcome in zip(requests, outcomes, strict=True):
        request.run(outcome)


def _give(recorded: bool, *entry: object) -> bool:
    return recorded


def _raise(error: BaseException, *entry: object) -> bool:
    raise error


def _answer(requests: list[_Request]) -> None:
    for loop, group in groupby(requests, lambda request: request.future.get_loop()):
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(_resolve, list(group))


def _resolve(requests: list[_Request]) -> None:
    for request in requests:
        if request.future.done():  # its caller was cancelled
            continue
        if request.error is None:
            request.future.set_result(request.result)
        else:
            request.future.set_exception(request.error)


def _forget_threads() -> None:
    """A forked child has none of its parent's threads."""
    global _lock
    _lock = threading.Lock()
    _queues.clear()


forks.in_child(_forget_threads)
