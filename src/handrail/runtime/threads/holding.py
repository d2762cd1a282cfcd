"""Code that runs under a thread's floor must not wait for that floor, so what it sets going is put off.

A task inherits the context of the code that made it, and may outlive the run. So a hold says whether it still lasts.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from handrail.journal.base import ThreadKey


@dataclass
class _Hold:
    thread: ThreadKey
    put_off: list[str]
    lasts: bool = True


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


def is_held_here(thread: ThreadKey) -> bool:
    return any(hold.thread == thread and hold.lasts for hold in _holds.get())


def leave_to_holder(thread: ThreadKey, run_id: str) -> bool:
    """`False` if the code that is running does not hold the thread's floor, and so can drive the run itself."""
    for hold in _holds.get():
        if hold.thread == thread and hold.lasts:
            hold.put_off.append(run_id)
            return hold.lasts  # on another thread, the holder may have left just before
    return False
