"""Code that runs under a thread's floor must not wait for that floor, so what it sets going is put off.

A task inherits the context of the code that made it, and may outlive the run. So a hold says whether it still lasts.

Nor may a plain call wait for a run that moves on the event loop which that call is blocking.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from handrail.concurrency.pace import Pace
from handrail.journal.base import ThreadKey
from handrail.protocol.errors import InputError


@dataclass(eq=False)
class _Hold:
    thread: ThreadKey
    put_off: list[str]
    lasts: bool = True


_on_loops: dict[tuple[object, ThreadKey], list[_Hold]] = {}
"""For each event loop and thread, the runs that cannot move while that loop is blocked."""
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


@contextmanager
def needing_loop(pace: Pace, thread: ThreadKey, put_off: list[str]) -> Iterator[None]:
    """Around the driving of a thread's run, from before it has the floor, because later runs wait for it even then."""
    if pace.blocks:
        yield
        return
    key, hold = (asyncio.get_running_loop(), thread), _Hold(thread, put_off)
    _on_loops.setdefault(key, []).append(hold)
    try:
        yield
    finally:
        _on_loops[key].remove(hold)
        if not _on_loops[key]:
            del _on_loops[key]


def check_may_send(pace: Pace, thread: ThreadKey) -> None:
    if _in_context(thread):
        raise InputError(
            f"A run of thread {thread.id!r} cannot send to it: the message would wait for that run."
        )
    if _on_blocked_loop(pace, thread):
        raise InputError(
            f"A run of thread {thread.id!r} is moving on this event loop, which the message would block. "
            "Use asend or astream."
        )


def leave_to_holder(pace: Pace, thread: ThreadKey, run_id: str) -> bool:
    """`False` if the code that is running can wait for the thread's floor, and so drive the run itself."""
    hold = _in_context(thread) or _on_blocked_loop(pace, thread)
    if not hold:
        return False
    hold.put_off.append(run_id)
    return hold.lasts  # on another thread, the holder may have left just before


def _in_context(thread: ThreadKey) -> _Hold | None:
    return next((hold for hold in _holds.get() if hold.thread == thread and hold.lasts), None)


def _on_blocked_loop(pace: Pace, thread: ThreadKey) -> _Hold | None:
    try:
        holds = _on_loops.get((asyncio.get_running_loop(), thread))
    except RuntimeError:  # no loop is running here
        return None
    return holds[0] if holds and pace.blocks else None
