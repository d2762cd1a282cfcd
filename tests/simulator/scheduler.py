"""A clock, and threads that move only when they are told to.

Each thread is a greenlet, so exactly one runs at a time and a schedule always plays out in the same way. A thread
stops at a *boundary*, which is just before a use of the journal or the destination, or when it has to wait.
"""

import asyncio
from contextvars import Context
from typing import NamedTuple

from greenlet import getcurrent, greenlet

from simulator.violation import RETURNS, Violation

TICK = 0.0001
"""Seconds that a boundary takes, so that no two events have the same time."""
MOST_MOVES = 20_000
"""A schedule that makes more moves than this is going round in a circle."""


class Crash(BaseException):
    """Unwinds a thread whose process has died. It can reach neither the journal nor the destination again."""


class Moment(NamedTuple):
    """The true time, and how far the wall clock has been stepped each way until then."""

    time: float
    forward: float
    back: float

    def longest_since(self, earlier):
        """The most that a reader of the wall clock can take for the time between the two."""
        return self.time - earlier.time + (self.forward - earlier.forward)

    def shortest_since(self, earlier):
        return self.time - earlier.time - (self.back - earlier.back)


class Clock:
    def __init__(self):
        self.time = 0.0
        self._forward = self._back = 0.0
        self.moments = {}
        """The moment at which the wall clock showed each time that was read from it."""

    def wall(self):
        return 1_800_000_000 + self.time + self._forward - self._back

    def read_wall(self):
        shown = self.wall()
        self.moments[shown] = self.now()
        return shown

    def step(self, seconds):
        """Set the wall clock forward or back. No time passes."""
        self._forward += max(seconds, 0)
        self._back += max(-seconds, 0)

    def now(self):
        return Moment(self.time, self._forward, self._back)


class Thread(greenlet):
    """`A2` is a call in process A, and `A2.1` is the first thread that it starts."""

    def __init__(self, scheduler, name, call, function):
        super().__init__(parent=scheduler.main)
        self.gr_context = Context()
        self.scheduler, self.name, self.call, self._function = scheduler, name, call, function
        self.started_threads = 0
        self.loop = self.task = None
        """If it makes an async call, its event loop and the task of that call."""
        self.in_transaction = False
        self.killed = False
        self.wakes_if, self.wakes_at = None, None

    def run(self):
        try:
            if not self.killed:
                self._function()
        except Crash:
            pass
        finally:
            self.scheduler.threads.remove(self)
            self.scheduler.on_end(self)

    def has_begun(self):
        return bool(self)

    def can_move(self):
        if self.wakes_if is None or self.wakes_if():
            return True
        return self.wakes_at is not None and self.wakes_at <= self.scheduler.clock.time

    def boundary(self, name):
        """Stop here if the step that is moving this thread ends here."""
        if self.killed:
            raise Crash
        if self.in_transaction:  # nobody could get in between
            return
        scheduler = self.scheduler
        scheduler.tick()
        if scheduler.stops_at(name):
            self._stop()

    def wait(self, condition, seconds=None):
        """Stop until `condition()` holds or the time has passed."""
        if self.killed:
            raise Crash
        self.scheduler.tick()
        self.wakes_if = condition
        self.wakes_at = None if seconds is None else self.scheduler.clock.time + seconds
        try:
            self._stop()
        finally:
            self.wakes_if = self.wakes_at = None

    def sleep(self, seconds):
        self.wait(lambda: False, seconds)

    def _stop(self):
        # asyncio keeps one running loop for each real thread, and the greenlets all share one.
        asyncio._set_running_loop(None)
        try:
            self.scheduler.main.switch()
        finally:
            asyncio._set_running_loop(self.loop)


class Scheduler:
    def __init__(self, on_end):
        self.clock = Clock()
        self.main = getcurrent()
        self.threads = []
        self.on_end = on_end
        self._until = None
        self._arrived = False
        self._moves = 0

    def start(self, name, call, function):
        thread = Thread(self, name, call, function)
        self.threads.append(thread)
        return thread

    def family(self, name):
        """The thread of this name, and all that it has started."""
        below = name + "."
        return [thread for thread in self.threads if thread.name == name or thread.name.startswith(below)]

    def move(self, name, until=None):
        """Let a thread and those below it run, until all have ended or must wait.

        They stop sooner at the boundary named `until`, or, if that is a number, at that many boundaries.
        """
        self._until, self._arrived = until, False
        while not self._arrived:
            ready = [thread for thread in self.family(name) if thread.can_move()]
            if not ready:
                return
            ready[-1].switch()
            if self._moves > MOST_MOVES:
                raise Violation(RETURNS, f"{name} is still busy after {MOST_MOVES:,} moves.")

    def stops_at(self, boundary):
        if isinstance(self._until, int):
            self._until -= 1
            self._arrived = self._until <= 0
        else:
            self._arrived = boundary == self._until
        return self._arrived or self._moves > MOST_MOVES

    def tick(self):
        self.clock.time += TICK
        self._moves += 1

    def interrupt(self, thread):
        """Cancel an async call, or send Ctrl-C to a plain one. Its process lives on."""
        if thread.task:
            thread.loop.call_soon_threadsafe(thread.task.cancel)
        else:
            self._until = None
            thread.throw(KeyboardInterrupt)

    def kill(self, threads):
        for thread in threads:
            thread.killed = True
        for thread in threads:
            if thread.has_begun():
                thread.throw(Crash)
            else:
                thread.switch()
