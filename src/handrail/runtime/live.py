"""How a run that is moving in this process reaches those who follow it in this process. Nothing here is recorded."""

from typing import Protocol

from handrail import forks
from handrail.protocol.state import Run

RunKey = tuple[str, float]
"""A run's id and the time that it started. Another journal of this process may have a run with the same id."""


class Reader(Protocol):
    """Its methods are called on any thread, and do not block."""

    def wake(self) -> None:
        """The run has a new event."""

    def hear(self, after_event: int, reply: str) -> None:
        """The reply that is being written has come this far."""


_lock = forks.Lock()
_readers: dict[RunKey, list[Reader]] = {}


def add(key: RunKey, reader: Reader) -> None:
    with _lock:
        _readers[key] = [*_readers.get(key, ()), reader]


def remove(key: RunKey, reader: Reader) -> None:
    with _lock:
        if others := [other for other in _readers.pop(key, ()) if other is not reader]:
            _readers[key] = others


def readers_of(run: Run) -> list[Reader]:
    return _readers.get((run.id, run.started_at), [])
