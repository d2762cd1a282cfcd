"""An asyncio event loop on the virtual clock, for the calls of an async service."""

import asyncio

from greenlet import getcurrent

from simulator.scheduler import Crash


class Loop(asyncio.BaseEventLoop):
    """It waits by stopping its thread, and so lets the other threads of the simulation move."""

    def __init__(self, thread):
        super().__init__()
        self._thread = thread
        self._selector = self
        self._woken = False
        self.tasks = set()
        """Those that have not ended."""

    def create_task(self, *arguments, **options):
        task = super().create_task(*arguments, **options)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return task

    def time(self):
        return self._thread.scheduler.clock.time

    def select(self, timeout):
        if timeout != 0 and not self._thread.killed:
            self._thread.wait(lambda: self._woken, timeout)
        self._woken = False

    def _write_to_self(self):
        self._woken = True

    def _process_events(self, events):
        """It has no sockets."""

    def run_while(self, condition):
        while condition():
            self._run_once()


def run(coroutine):
    """As a service awaits a request: cancelling it leaves the loop running, with any tasks that it has started."""
    thread = getcurrent()
    loop = thread.loop = Loop(thread)
    asyncio._set_running_loop(loop)
    task = thread.task = loop.create_task(coroutine)
    try:
        loop.run_while(lambda: not thread.killed and loop.tasks)
    except Crash:
        pass
    finally:
        # Tasks that were left to the garbage collector would unwind in the middle of some later schedule.
        while loop.tasks:
            thread.killed = True
            for other in loop.tasks:
                other.cancel()
            loop._run_once()
        loop.set_exception_handler(lambda *_: None)
        asyncio._set_running_loop(None)
        loop.close()
    return task.result()


class Twins:
    """A coordinator or a thread whose methods are their async twins, each run on a loop of its own."""

    def __init__(self, desk):
        self._desk = desk

    def thread(self, *arguments, **options):
        return Twins(self._desk.thread(*arguments, **options))

    def __getattr__(self, name):
        if twin := getattr(self._desk, f"a{name}", None):
            return lambda *arguments, **options: run(twin(*arguments, **options))
        return getattr(self._desk, name)
