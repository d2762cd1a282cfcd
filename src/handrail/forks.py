"""What keeps Handrail whole when its process forks, as gunicorn, `multiprocessing` and daemons do.

A child gets a copy of all memory, but only the thread that forked. So a lock that another thread held would
stay locked for ever, the data under it may be half changed, and every connection is shared with the parent.
Whatever outlives one call uses one of these:

- `Lock` is free again in the child.
- `Guard` is a lock that a fork waits for, so that the child never sees its data half changed.
- `PerProcess` holds a connection, a pool or a thread, and makes another for the child.
- `only_here` keeps a child from releasing what its parent holds.
"""

import os
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakMethod, WeakSet

T = TypeVar("T")

LONGEST_DELAY = 40.0
"""Seconds for which a fork waits for guards. It is longer than anything in Handrail holds one."""


class Lock:
    """A re-entrant lock that is free in a forked child, unless the thread that forked holds it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        with _registering:
            _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _free_in_child(self) -> None:
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock = threading.RLock()


class Guard(Lock):
    """A lock that a fork waits for. Hold it briefly, and never while a user's code runs.

    `before_fork` is a method that is called under the lock, just before each fork. It does not keep its
    object alive.
    """

    def __init__(self, before_fork: Callable[[], object] | None = None) -> None:
        self._before_fork = WeakMethod(before_fork) if before_fork else None
        super().__init__()

    def _prepare(self) -> None:
        if self._before_fork and (method := self._before_fork()):
            method()


class PerProcess(Generic[T]):
    """A value that each process makes for itself on first use. A child leaves its parent's untouched."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._lock = Lock()
        self._value: T | None = None
        with _registering:
            _values.add(self)

    def get(self) -> T:
        if (value := self._value) is not None:
            return value
        with self._lock:
            if self._value is None:
                self._value = self._make()
            return self._value

    def peek(self) -> T | None:
        """The value, if this process has made it."""
        return self._value

    def take(self) -> T | None:
        """Remove the value, so that the caller can close it. The next `get` makes another."""
        with self._lock:
            value, self._value = self._value, None
            return value

    def _forget_in_child(self) -> None:
        if self._value is not None:
            abandon(self._value)
            self._value = None


def only_here(action: Callable[[], object]) -> Callable[[], None]:
    """The same action, except that it does nothing in a forked child."""
    process = os.getpid()

    def act() -> None:
        if os.getpid() == process:
            action()

    return act


def abandon(inherited: object) -> None:
    """Never finalise this, even at exit: that would close, flush or roll back what the parent still uses."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


def never_finalised_in_child(value: T) -> T:
    """For an object that works in a child, but whose destructor waits for threads that the child lacks."""
    with _registering:
        _lasting.add(value)
    return value


def in_child(action: Callable[[], object]) -> None:
    """Call a module's function in every forked child, for as long as the process lasts."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


_registering = threading.RLock()
"""Also held during a fork, so that no guard is made and taken behind its back."""
_locks: WeakSet[Lock] = WeakSet()
_values: WeakSet[PerProcess] = WeakSet()  # type: ignore[type-arg]
_lasting: WeakSet[object] = WeakSet()
_held_for_fork: list[Guard] = []


def _before_fork() -> None:
    # A thread may hold one guard and want another that we have taken. So after a while we let go of them
    # all, and start again with more patience.
    give_up_at = time.monotonic() + LONGEST_DELAY
    patience = 0.05
    while True:
        _registering.acquire()
        if _take_guards(patience) or time.monotonic() >= give_up_at:
            break
        _let_go()
        time.sleep(0.005)
        patience = min(patience * 2, max(give_up_at - time.monotonic(), 0))
    for guard in _held_for_fork:
        guard._prepare()


def _take_guards(patience: float) -> bool:
    """Take every guard that can be had in this many seconds, and say whether that was all of them."""
    deadline = time.monotonic() + patience
    guards = [lock for lock in _locks if isinstance(lock, Guard)]
    for guard in guards:
        if guard._lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
            _held_for_fork.append(guard)
    return len(_held_for_fork) == len(guards)


def _let_go() -> None:
    while _held_for_fork:
        _held_for_fork.pop()._lock.release()
    _registering.release()


def _start_child() -> None:
    _let_go()
    for lock in list(_locks):
        lock._free_in_child()
    for value in list(_values):
        value._forget_in_child()
    if lasting := list(_lasting):
        abandon(lasting)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_let_go, after_in_child=_start_child)
