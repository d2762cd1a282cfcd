"""Work under way on a thread or as a task, and the lasting event loops that plain code starts tasks on."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any

from handrail import forks


class Job:
    """It is done only when its thread or task has really ended.

    Every async turn is one, so it does without the condition variable that makes a `Future` dear.
    """

    __slots__ = ("_callbacks", "_interrupted", "_result", "_task", "done", "error")

    def __init__(self, on_done: Callable[[Job], object]) -> None:
        self.done = self._interrupted = False
        self._callbacks = [on_done]
        self._result: Any = None
        self.error: BaseException | None = None
        self._task: asyncio.Task[None] | None = None

    def result(self) -> Any:
        if self.error is not None:
            raise self.error
        return self._result

    def when_done(self, callback: Callable[[Job], object]) -> None:
        self._callbacks.append(callback)
        if self.done:
            self._call_back()

    def interrupt(self) -> None:
        """Cancel it if it is a task. A thread cannot be stopped, and is left to end."""
        self._interrupted = True
        if task := self._task:
            with suppress(RuntimeError):  # its loop has closed
                task.get_loop().call_soon_threadsafe(task.cancel)

    def start_thread(self, function: Callable[[], Any]) -> None:
        run = copy_context().run
        threading.Thread(target=run, args=(self._run, function), name="handrail", daemon=True).start()

    def start_task(self, function: Callable[[], Awaitable[Any]]) -> None:
        _tasks.add(asyncio.get_running_loop().create_task(self._await(function)))

    def start_background_task(self, function: Callable[[], Awaitable[Any]]) -> None:
        level, context = _loop_level.get(), copy_context()
        context.run(_loop_level.set, level + 1)
        background_loop(level).call_soon_threadsafe(self.start_task, function, context=context)

    def _run(self, function: Callable[[], Any]) -> None:
        try:
            self._result = function()
        except BaseException as error:
            self.error = error
        self.done = True
        self._call_back()

    async def _await(self, function: Callable[[], Awaitable[Any]]) -> None:
        self._task = asyncio.current_task()
        try:
            if self._interrupted:
                raise asyncio.CancelledError
            self._result = await function()
        except asyncio.CancelledError:
            self.error = RuntimeError("its task was cancelled")
        except BaseException as error:
            self.error = error
        _tasks.discard(self._task)
        self._task, self.done = None, True
        self._call_back()

    def _call_back(self) -> None:
        # Two threads may be here at once. Taking a callback is atomic, so each is called exactly once.
        while self._callbacks:
            try:
                callback = self._callbacks.pop(0)
            except IndexError:
                return
            callback(self)


_tasks: set[asyncio.Task[None] | None] = set()  # a loop holds its tasks only weakly
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_starting_loop = forks.Guard()
_loop_level: ContextVar[int] = ContextVar("handrail_loop_level", default=0)


def background_loop(level: int) -> asyncio.AbstractEventLoop:
    """An event loop on a thread of its own. It lasts, because an async client works only on its first loop.

    A task on one of these loops may call plain code that waits for another task. That task could never run on
    the loop that is blocked, so it is started on the loop of the next level.
    """
    if level not in _loops:
        with _starting_loop:
            if level not in _loops:
                loop = asyncio.new_event_loop()
                threading.Thread(target=loop.run_forever, name="handrail-loop", daemon=True).start()
                _loops[level] = loop
    return _loops[level]


def _abandon_parents_loops() -> None:
    """A child shares each loop's selector with its parent, so closing one would make the parent's loop deaf."""
    if _loops or _tasks:
        forks.abandon([*_loops.values(), *_tasks])
        _loops.clear()
        _tasks.clear()


forks.in_child(_abandon_parents_loops)
