"""How a run that is moving in this process reaches those who follow it in this process. Nothing here is recorded."""

import weakref
from collections.abc import Callable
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


class GrowingReply:
    """Takes a reply's pieces from a model, and passes on the whole of it so far, which suits a reader who is late."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell, self._reply = tell, ""

    def text(self, delta: str) -> None:
        self._reply += delta
        self._tell(self._reply)

    def reset(self) -> None:
        if self._reply:
            self._reply = ""
            self._tell("")


_lock = forks.Lock()
_readers: dict[RunKey, list[weakref.ref[Reader]]] = {}


def add(key: RunKey, reader: Reader) -> None:
    """It is told for as long as anything else refers to it."""
    with _lock:
        _readers[key] = [*_readers.get(key, ()), weakref.ref(reader)]
    weakref.finalize(reader, _forget_dead, key)


def readers_of(run: Run) -> list[Reader]:
    if not _readers:
        return []
    return [reader for ref in _readers.get((run.id, run.started_at), ()) if (reader := ref())]


def _forget_dead(key: RunKey) -> None:
    with _lock:
        if alive := [ref for ref in _readers.get(key, ()) if ref()]:
            _readers[key] = alive
        else:
            _readers.pop(key, None)
