"""The two ways to wait, behind one interface, so that every loop is written once.

Handrail has a plain and an async form of almost everything, and one implementation of each. Code that may have to
wait is written as a coroutine that takes a `Pace`, and waits only through it:

- With `Cooperative`, it is an ordinary coroutine on the caller's event loop. Plain functions go to threads.
- With `Blocking`, each wait blocks the thread instead, so the coroutine never suspends. `finish` then runs it to its
  end like a function, with no loop at all. Async functions go to a lasting loop on a background thread.

What must always hold:

- Code that is given a pace awaits nothing but that pace and other such code. Anything else would suspend it, and
  `finish` would fail.
- A pace belongs to one coroutine at a time, because `pause` wakes a single waiter. Work that runs beside it gets a
  pace of its own, from `as_function`.
"""

from __future__ import annotations

import asyncio
import inspect
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from handrail.concurrency.jobs import Job

T = TypeVar("T")
Steps = Callable[["Pace"], Coroutine[Any, Any, Any]]


class Pace(ABC):
    blocks: bool

    def start(self, function: Callable[[], Any]) -> Job:
        """Start a plain function on a daemon thread, or an async one as a task, in the current context."""
        wake = self.waker()
        job = Job(lambda _: wake())
        if not is_async(function):
            job.start_thread(partial(call_plainly, function))
        elif self.blocks:
            job.start_background_task(function)
        else:
            job.start_task(function)
        return job

    async def wait(self, job: Job, timeout: float | None) -> bool:
        """Whether the job ended in time. If not, it is interrupted."""
        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            while not job.done:
                left = None if deadline is None else deadline - time.monotonic()
                if left is not None and left <= 0:
                    return False
                await self.pause(left)
            return True
        finally:
            if not job.done:
                job.interrupt()

    async def call(self, function: Callable[[], Any], timeout: float | None = None) -> Any:
        """Call a function, plain or async, in the cheapest way that neither blocks a loop nor overruns."""
        if timeout is None:
            if self.blocks:
                return call_plainly(function)
            if is_async(function):
                return await function()
        job = self.start(function)
        if not await self.wait(job, timeout):
            raise TimeoutError(f"timed out after {timeout:g} s")
        return job.result()

    async def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            await self.pause(left)

    @abstractmethod
    def as_function(self, steps: Steps) -> Callable[[], Any]:
        """Something to `start` that runs `steps` at a pace of their own, of this kind."""

    @abstractmethod
    async def pause(self, seconds: float | None) -> None:
        """Wait until a job that this pace started ends, or the time has passed."""

    @abstractmethod
    def waker(self) -> Callable[[], None]:
        """A function that ends the pause in hand, or else the next one. Any thread may call it."""


class Blocking(Pace):
    blocks = True
    _woken: threading.Event | None = None

    def as_function(self, steps: Steps) -> Callable[[], Any]:
        return lambda: finish(steps(Blocking()))

    async def pause(self, seconds: float | None) -> None:
        self._woken = self._woken or threading.Event()
        self._woken.wait(seconds)
        self._woken.clear()

    def waker(self) -> Callable[[], None]:
        self._woken = self._woken or threading.Event()
        return self._woken.set


class Cooperative(Pace):
    blocks = False

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._woken: asyncio.Future[None] | None = None

    def as_function(self, steps: Steps) -> Callable[[], Any]:
        return partial(steps, Cooperative())

    async def pause(self, seconds: float | None) -> None:
        woken = self._signal()
        timer = None if seconds is None else self._loop.call_later(seconds, self._wake)
        try:
            await woken
        finally:
            self._woken = None
            if timer:
                timer.cancel()

    def _signal(self) -> asyncio.Future[None]:
        """What the pause in hand, or else the next one, waits for."""
        if self._woken is None:
            self._woken = self._loop.create_future()
        return self._woken

    def waker(self) -> Callable[[], None]:
        return self._wake

    def _wake(self) -> None:
        if threading.get_ident() != self._thread:
            with suppress(RuntimeError):  # a thread may outlive the loop that started it
                self._loop.call_soon_threadsafe(self._wake)
        elif not (woken := self._signal()).done():
            woken.set_result(None)


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function)


def loop_is_running() -> bool:
    """Whether this thread is running an event loop, which a blocking call would freeze."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def finish(steps: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that was given a `Blocking` pace."""
    try:
        steps.send(None)
    except StopIteration as stop:
        return stop.value  # type: ignore[no-any-return]
    raise AssertionError("a coroutine at a blocking pace was suspended")


def call_plainly(function: Callable[[], Any]) -> Any:
    """Call a function and block until it ends, even if it is async or a decorator has hidden that it is."""
    result = function()
    return _wait_for(result) if hasattr(result, "__await__") else result


def _wait_for(pending: Awaitable[T]) -> T:
    async def awaited() -> T:
        return await pending

    pace = Blocking()
    job = pace.start(awaited)
    finish(pace.wait(job, None))
    result: T = job.result()
    return result
