"""Driving a bounded number of runs at once, each on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from handrail.journal.base import RunSummary
from handrail.text import failures

SLOW_SECONDS = 3.0
"""A write that has been on its way for this long may be hanging."""
REST_SECONDS = 60.0
"""How long the sweep leaves a run alone after it could not be driven."""


@dataclass
class _InHand:
    again: bool = False
    """Whether the run was dispatched while it was being driven, so that the driver may have missed the news."""
    sending: dict[str, float] = field(default_factory=dict)
    """When each write that is on its way was sent."""

    def is_hanging(self) -> bool:
        return any(time.monotonic() - sent > SLOW_SECONDS for sent in self.sending.values())


class Drivers:
    """A run whose write hangs gives up its place, so that one dead destination cannot stop all the others."""

    def __init__(self, drive: Callable[[str], object], places: int) -> None:
        self._drive, self._places = drive, places
        self._changed = threading.Condition()
        self._queue: dict[str, None] = {}
        self._in_hand: dict[str, _InHand] = {}
        self._failures: dict[str, tuple[float, str]] = {}  # when and why each run could not be driven
        self._stopping = False

    def dispatch(self, run_id: str) -> None:
        """Drive a run that has just been started or decided on."""
        with self._changed:
            if run_id in self._in_hand:
                self._in_hand[run_id].again = True
            else:
                self._queue[run_id] = None
            self._fill_places()

    def take_up(self, run: RunSummary) -> None:
        """Drive a run that the sweep has found, unless it is in hand or has lately failed."""
        with self._changed:
            failed_at, _ = self._failures.get(run.run_id, (None, ""))
            is_resting = failed_at is not None and time.monotonic() - failed_at < REST_SECONDS
            if run.run_id not in self._in_hand and not is_resting:
                self._queue[run.run_id] = None
            self._fill_places()

    def watch(self, event: dict[str, Any]) -> None:
        """Give it the events of the runs that it drives."""
        with self._changed:
            run = self._in_hand.get(event["run_id"])
            if run and event["type"] == "write_started":
                run.sending[event["write"]] = time.monotonic()
            elif run and event["type"] == "write_ended":
                run.sending.pop(event["write"], None)

    def problem(self, run_id: str) -> str | None:
        """Why the run could not be driven, the last time that it was tried."""
        failure = self._failures.get(run_id)
        return failure[1] if failure else None

    def stop(self, patience: float) -> None:
        with self._changed:
            self._stopping = True
            self._changed.wait_for(lambda: not self._in_hand, patience)

    def _fill_places(self) -> None:
        taken = sum(not run.is_hanging() for run in self._in_hand.values())
        while self._queue and taken < self._places and not self._stopping:
            run_id = next(iter(self._queue))
            # A daemon, because a turn may never return, and its run is safe in the journal.
            threading.Thread(target=self._work, args=[run_id], name="handrail-driver", daemon=True).start()
            del self._queue[run_id]
            self._in_hand[run_id] = _InHand()
            taken += 1

    def _work(self, run_id: str) -> None:
        try:
            self._drive(run_id)
            self._failures.pop(run_id, None)
        except BaseException as error:  # even an agent's sys.exit() must not cost a place
            problem = failures.describe(error)
            if run_id not in self._failures:
                logging.getLogger("handrail").warning("Run %s cannot go on for now: %s", run_id, problem)
            self._failures[run_id] = time.monotonic(), problem
        with self._changed:
            if self._in_hand.pop(run_id).again:
                self._queue[run_id] = None
            self._fill_places()
            self._changed.notify_all()
