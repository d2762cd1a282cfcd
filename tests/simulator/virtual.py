"""What Handrail gets in place of `time`, `threading` and `queue` during a simulation.

Only Handrail's own modules are given these, so the test runner keeps its real clock and threads. They have only
what the runtime uses: a use of anything else fails with an `AttributeError`, instead of making a schedule
depend on the real clock.
"""

import queue
import sys
import threading
import time
from collections import deque
from contextlib import contextmanager
from functools import cache, partial
from types import SimpleNamespace

from greenlet import getcurrent

from simulator.scheduler import Crash


class Event:
    def __init__(self):
        self._is_set = False

    def is_set(self):
        return self._is_set

    def set(self):
        self._is_set = True

    def clear(self):
        self._is_set = False

    def wait(self, timeout=None):
        if not self._is_set:
            getcurrent().wait(self.is_set, timeout)
        return self._is_set


class Lock:
    def __init__(self):
        self._is_held = False

    def locked(self):
        return self._is_held

    def acquire(self, blocking=True):
        while self._is_held:
            if not blocking:
                return False
            getcurrent().wait(lambda: not self._is_held)
        self._is_held = True
        return True

    def release(self, *exception):
        self._is_held = False

    __enter__, __exit__ = acquire, release


class RLock:
    """A real one would let every greenlet in, because they all share one real thread."""

    def __init__(self):
        self._owner, self._depth = None, 0

    def acquire(self, blocking=True):
        thread = getcurrent()
        while self._depth and self._owner is not thread:
            if not blocking:
                return False
            thread.wait(lambda: not self._depth)
        self._owner = thread
        self._depth += 1
        return True

    def release(self, *exception):
        self._depth -= 1

    __enter__, __exit__ = acquire, release


class Thread:
    def __init__(self, *, target, args=(), name=None, daemon=None):
        self._function = partial(target, *args)

    def start(self):
        parent = getcurrent()
        if parent.killed:
            raise Crash
        parent.started_threads += 1
        name = f"{parent.name}.{parent.started_threads}"
        parent.scheduler.start(name, parent.call, self._function)


class SimpleQueue:
    def __init__(self):
        self._items = deque()
        self.put, self.qsize = self._items.append, self._items.__len__

    def empty(self):
        return not self._items

    def get(self, timeout=None):
        if not self._items:
            getcurrent().wait(self.qsize, timeout)
        if not self._items:
            raise queue.Empty
        return self._items.popleft()


QUEUE = SimpleNamespace(SimpleQueue=SimpleQueue, Empty=queue.Empty)
THREADING = SimpleNamespace(
    Event=Event, Lock=Lock, RLock=RLock, Thread=Thread, get_ident=lambda: id(getcurrent())
)


@contextmanager
def virtual(clock, real_threads=False):
    """Have Handrail read `clock`. Unless it keeps its `real_threads`, they are the scheduler's."""
    virtual_time = SimpleNamespace(
        time=clock.read_wall, monotonic=lambda: clock.time, sleep=lambda seconds: getcurrent().sleep(seconds)
    )
    stand_ins = {time: virtual_time, threading: THREADING, queue: QUEUE}
    uses = [(module, real) for module, real in _uses(len(sys.modules)) if real is time or not real_threads]
    for module, real in uses:
        setattr(module, real.__name__, stand_ins[real])
    try:
        yield
    finally:
        for module, real in uses:
            setattr(module, real.__name__, real)


@cache
def _uses(modules_loaded):
    """Each module of Handrail that imports one of the three. It is looked for again after an import."""
    names = [name for name in sys.modules if name.startswith("handrail.")]
    # These keep their real locks, because no thread stops while it holds one, and some outlast the simulation.
    ours = [sys.modules[name] for name in names if not name.startswith(("handrail.files.", "handrail.forks"))]
    return [
        (module, real)
        for module in ours
        for real in (time, threading, queue)
        if vars(module).get(real.__name__) is real
    ]
