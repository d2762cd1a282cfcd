"""Code that runs under a thread's floor must not wait for that floor, so what it sets going is put off.

A task inherits the context of the code that made it, and may outlive the run. So a hold says whether it still lasts.

Nor may a plain call wait for a message or a run that moves on the event loop which that call is blocking.
"""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from handrail.concurrency.pace import Pace, loop_is_running
from handrail.journal.base import ThreadKey
from handrail.protocol.errors import InputError


@dataclass(eq=False)
class _Hold:
    thread: ThreadKey
    put_off: list[str]
    lasts: bool = True


_OnLoops = dict[tuple[asyncio.AbstractEventLoop, ThreadKey], list[_Hold]]
"""For each event loop and thread, what cannot move while that loop is blocked."""
_runs_on_loops: _OnLoops = {}
_messages_on_loops: _OnLoops = {}
_holds: ContextVar[tuple[_Hold, ...]] = ContextVar("handrail_held_floors", default=())


@contextmanager
def holding(thread: ThreadKey, put_off: list[str]) -> Iterator[None]:
    """`put_off` collects the ids of the runs that the holder is to drive afterwards."""
    hold = _Hold(thread, put_off)
    token = _holds.set((*_holds.get(), hold))
    try:
        yield
    finally:
        hold.lasts = False
        _holds.reset(token)


def needing_loop(pace: Pace, thread: ThreadKey, put_off: list[str]) -> AbstractContextManager[None]:
    """Around the driving of a thread's run, from before it has the floor, because later runs wait for it even then."""
    return _listed_in(_runs_on_loops, pace, _Hold(thread, put_off))


def sending(pace: Pace, thread: ThreadKey) -> AbstractContextManager[None]:
    """Around a message, from before it is admitted until its run stops. It raises if that wait could never end."""
    if _in_context(thread):
        raise InputError(
            f"A run of thread {thread.id!r} cannot send to it: the message would wait for that run."
        )
    if _blocked_by(pace, thread, _runs_on_loops) or _blocked_by(pace, thread, _messages_on_loops):
        raise InputError(
            f"A run of thread {thread.id!r} is moving on this event loop, which the message would block. "
            "Use asend or astream."
        )
    return _listed_in(_messages_on_loops, pace, _Hold(thread, []))


def leave_to_holder(pace: Pace, thread: ThreadKey, run_id: str) -> bool:
    """`False` if the code that is running can wait for the thread's floor, and so drive the run itself."""
    hold = _in_context(thread) or _blocked_by(pace, thread, _runs_on_loops)
    if not hold:
        return False
    hold.put_off.append(run_id)
    return hold.lasts  # on another thread, the holder may have left just before


def _in_context(thread: ThreadKey) -> _Hold | None:
    return next((hold for hold in _holds.get() if hold.thread == thread and hold.lasts), None)


@contextmanager
def _listed_in(on_loops: _OnLoops, pace: Pace, hold: _Hold) -> Iterator[None]:
    if pace.blocks:
        yield
        return
    key = asyncio.get_running_loop(), hold.thread
    on_loops.setdefault(key, []).append(hold)
    try:
        yield
    finally:
        on_loops[key].remove(hold)
        if not on_loops[key]:
            del on_loops[key]


def _blocked_by(pace: Pace, thread: ThreadKey, on_loops: _OnLoops) -> _Hold | None:
    """The first of those listed that a wait at this pace would keep from moving."""
    if not pace.blocks or not loop_is_running():
        return None
    holds = on_loops.get((asyncio.get_running_loop(), thread))
    return holds[0] if holds else None
