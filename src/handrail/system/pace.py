"""The two ways to wait, behind one interface, so that every loop is written once.

Code that waits is a coroutine that takes a `Pace`. With `Cooperative` it runs on the caller's event loop.
With `Blocking` it never suspends, so `finish` runs it to its end in the calling thread, with no loop at all.
"""

from __future__ import annotations

import asyncio
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial
from inspect import CO_COROUTINE
from types import CodeType
from typing import Any, TypeVar

T = TypeVar("T")
Steps = Callable[["Pace"], Coroutine[Any, Any, Any]]


class Job(Future[Any]):
    """Work under way. It is done only when its thread or task has really ended."""

    task: asyncio.Task[None] | None = None
    interrupted = False

    def interrupt(self) -> None:
        """Cancel it if it is a task. A thread cannot be stopped, and is left to end."""
        self.interrupted = True
        if self.task:
            with suppress(RuntimeError):  # its loop has closed
                self.task.get_loop().call_soon_threadsafe(self.task.cancel)


class Pace(ABC):
    blocks: bool

    def start(self, function: Callable[[], Any]) -> Job:
        """Start a plain function on a daemon thread, or an async one as a task, in the current context."""
        job = Job()
        job.add_done_callback(self._waker())
        if is_async(function):
            self._start_task(job, function)
        else:
            run = copy_context().run
            threading.Thread(target=run, args=(_settle, job, function), name="handrail", daemon=True).start()
        return job

    async def wait(self, job: Job, timeout: float | None) -> bool:
        """Whether the job ended in time. If not, it is interrupted."""
        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            while not job.done():
                left = None if deadline is None else deadline - time.monotonic()
                if left is not None and left <= 0:
                    return False
                await self.pause(left)
            return True
        finally:
            if not job.done():
                job.interrupt()

    async def call(self, function: Callable[[], Any], timeout: float | None = None) -> Any:
        job = self.start(function)
        if not await self.wait(job, timeout):
            raise TimeoutError(f"timed out after {timeout:g} s")
        return job.result()

    @abstractmethod
    def can_inline(self, function: Callable[..., Any]) -> bool:
        """Whether `function` may simply be called, when there is nothing else to attend to."""

    @abstractmethod
    def as_function(self, steps: Steps) -> Callable[[], Any]:
        """Something to `start` that runs `steps` at a pace of their own, of this kind."""

    @abstractmethod
    async def pause(self, seconds: float | None) -> None:
        """Wait until a job that this pace started ends, or the time has passed."""

    @abstractmethod
    def _waker(self) -> Callable[[object], None]: ...

    @abstractmethod
    def _start_task(self, job: Job, function: Callable[[], Awaitable[Any]]) -> None: ...

    async def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            await self.pause(left)


class Blocking(Pace):
    blocks = True
    _woken: threading.Event | None = None

    def can_inline(self, function: Callable[..., Any]) -> bool:
        return not is_async(function)

    def as_function(self, steps: Steps) -> Callable[[], Any]:
        return lambda: finish(steps(Blocking()))

    async def call(self, function: Callable[[], Any], timeout: float | None = None) -> Any:
        if timeout is None and not is_async(function):
            return call_plainly(function)
        return await super().call(function, timeout)

    async def pause(self, seconds: float | None) -> None:
        self._woken = self._woken or threading.Event()
        self._woken.wait(seconds)
        self._woken.clear()

    def _waker(self) -> Callable[[object], None]:
        woken = self._woken = self._woken or threading.Event()
        return lambda _: woken.set()

    def _start_task(self, job: Job, function: Callable[[], Awaitable[Any]]) -> None:
        level, context = _loop_level.get(), copy_context()
        context.run(_loop_level.set, level + 1)
        background_loop(level).call_soon_threadsafe(_create_task, job, function, context=context)


class Cooperative(Pace):
    blocks = False

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._woken = asyncio.Event()

    def can_inline(self, function: Callable[..., Any]) -> bool:
        return False

    def as_function(self, steps: Steps) -> Callable[[], Any]:
        return partial(steps, Cooperative())

    async def call(self, function: Callable[[], Any], timeout: float | None = None) -> Any:
        if timeout is None and is_async(function):
            return await function()
        return await super().call(function, timeout)

    async def pause(self, seconds: float | None) -> None:
        timer = None if seconds is None else self._loop.call_later(seconds, self._woken.set)
        try:
            await self._woken.wait()
        finally:
            self._woken.clear()
            if timer:
                timer.cancel()

    def _waker(self) -> Callable[[object], None]:
        return self._wake

    def _wake(self, _: object) -> None:
        if threading.get_ident() == self._thread:
            self._woken.set()
        else:
            with suppress(RuntimeError):  # a thread may outlive the loop that started it
                self._loop.call_soon_threadsafe(self._woken.set)

    def _start_task(self, job: Job, function: Callable[[], Awaitable[Any]]) -> None:
        _create_task(job, function)


def is_async(function: object) -> bool:
    """As `inspect.iscoroutinefunction`, at a tenth of its cost: it is asked several times a turn."""
    while type(function) is partial:
        function = function.func
    code = getattr(function, "__code__", None)
    return type(code) is CodeType and bool(code.co_flags & CO_COROUTINE)


def finish(steps: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that was given a `Blocking` pace."""
    try:
        steps.send(None)
    except StopIteration as stop:
        return stop.value  # type: ignore[no-any-return]
    raise AssertionError("a coroutine at a blocking pace was suspended")


def call_plainly(function: Callable[[], Any]) -> Any:
    """Call a plain function. A decorator may have hidden an async one behind it."""
    result = function()
    if not hasattr(result, "__await__"):
        return result

    async def awaited() -> Any:
        return await result

    return finish(Blocking().call(awaited))


def _settle(job: Job, function: Callable[[], Any]) -> None:
    try:
        job.set_result(call_plainly(function))
    except BaseException as error:
        job.set_exception(error)


def _create_task(job: Job, function: Callable[[], Awaitable[Any]]) -> None:
    async def settle() -> None:
        job.task = task
        try:
            if job.interrupted:
                raise asyncio.CancelledError
            job.set_result(await function())
        except asyncio.CancelledError:
            job.set_exception(RuntimeError("its task was cancelled"))
        except BaseException as error:
            job.set_exception(error)
        finally:
            _tasks.discard(task)

    task = asyncio.get_running_loop().create_task(settle())
    _tasks.add(task)


_tasks: set[asyncio.Task[None]] = set()  # a loop holds its tasks only weakly
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_loop_level: ContextVar[int] = ContextVar("handrail_loop_level", default=0)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loops.clear)


def background_loop(level: int) -> asyncio.AbstractEventLoop:
    """A lasting loop, because async clients bind to theirs. Code that blocks one gets the next level's."""
    if level not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(level, loop) is loop:
            threading.Thread(target=loop.run_forever, name="handrail-loop", daemon=True).start()
        else:
            loop.close()
    return _loops[level]
