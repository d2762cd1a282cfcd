"""A bounded pool of threads that drives runs, and a sweep for those that nobody is driving."""

import logging
import queue
import threading
import time
from collections.abc import Callable

from handrail.text import failures

SWEEP_SECONDS = 2.0
REST_SECONDS = 60.0
"""How long the sweep leaves a run alone after it could not be driven."""

log = logging.getLogger("handrail")


class Drivers:
    """The queue need not last: a run is recorded before it is queued, and the sweep finds it again."""

    def __init__(self, drive: Callable[[str], object], ready: Callable[[], list[str]], size: int) -> None:
        self._drive, self._ready, self._size = drive, ready, size
        self._queue: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._changed = threading.Condition()
        self._queued: set[str] = set()
        self._busy: dict[str, bool] = {}  # whether the run was dispatched again while it was being driven
        self._resting: dict[str, float] = {}  # until when
        self._stopping = threading.Event()

    def start(self) -> None:
        # Daemons, because a turn may never return, and its run is safe in the journal.
        for work in (self._sweep, *[self._work] * self._size):
            threading.Thread(target=work, name="handrail-serve", daemon=True).start()

    def stop(self, patience: float) -> None:
        """Take up nothing more, and give the runs in hand some seconds to pause or end."""
        self._stopping.set()
        for _ in range(self._size):
            self._queue.put(None)
        with self._changed:
            self._changed.wait_for(lambda: not self._busy, patience)

    def dispatch(self, run_id: str) -> None:
        with self._changed:
            if run_id in self._busy:
                self._busy[run_id] = True
            elif run_id not in self._queued:
                self._queued.add(run_id)
                self._queue.put(run_id)

    def _work(self) -> None:
        while run_id := self._queue.get():
            with self._changed:
                if self._stopping.is_set():
                    return
                self._queued.remove(run_id)
                self._busy[run_id] = False
            try:
                self._drive(run_id)
            except BaseException as error:  # even an agent's sys.exit() must not cost the pool a thread
                if run_id not in self._resting:
                    log.warning("Run %s cannot go on for now: %s", run_id, failures.describe(error))
                with self._changed:
                    self._resting[run_id] = time.monotonic() + REST_SECONDS
            with self._changed:
                if self._busy.pop(run_id):
                    self.dispatch(run_id)
                self._changed.notify_all()

    def _sweep(self) -> None:
        while not self._stopping.is_set():
            try:
                ready = self._ready()
            except Exception as error:
                log.warning("Cannot look for runs to go on with: %s", failures.describe(error))
                ready = []
            with self._changed:
                self._resting = {key: self._resting[key] for key in ready if key in self._resting}
                for run_id in ready:
                    if run_id not in self._busy and self._resting.get(run_id, 0) < time.monotonic():
                        self.dispatch(run_id)
            self._stopping.wait(SWEEP_SECONDS)
