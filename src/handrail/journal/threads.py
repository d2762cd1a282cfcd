"""Reading the history that a run of a thread refers to."""

from collections.abc import Sequence

from handrail.journal.base import Journal, ThreadKey
from handrail.protocol import events as e
from handrail.protocol.fold import fold
from handrail.protocol.history import Item
from handrail.protocol.state import Run
from handrail.protocol.threads import numbers_in


def fold_stored(journal: Journal, run_id: str, events: Sequence[e.Event]) -> Run:
    """A run's state after these events from its start, with the history that it has from its thread."""
    return fold(Run(run_id, past=past_for(journal, events[0], events) if events else {}), events)


def past_for(journal: Journal, start: e.Event, events: Sequence[e.Event]) -> dict[int, Item]:
    """The thread's items that a fold of these events needs, for `Run.past`. `start` is the run's first event.

    Each taking of the floor replaces the run's history, so only the last one matters.
    """
    if not isinstance(start, e.RunStarted) or start.thread is None:
        return {}
    joined = next((event for event in reversed(events) if isinstance(event, e.Joined)), None)
    if joined is None or not joined.shown:
        return {}
    return journal.thread_items(ThreadKey(start.app, start.thread.id), numbers_in(joined.shown))
