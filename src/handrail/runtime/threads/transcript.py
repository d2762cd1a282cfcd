"""A thread as its customer saw it: their messages, and the answers and questions that they were given."""

from typing import NamedTuple

from handrail.journal.base import Journal, RunFilter, ThreadKey
from handrail.protocol.history import Item
from handrail.protocol.state import Run
from handrail.runtime.threads.others import runs_of


class Said(NamedTuple):
    role: str
    content: str
    run_id: str


def transcript(journal: Journal, thread: ThreadKey) -> list[Said]:
    """Oldest first. Messages whose runs are still moving, or waiting to, come last."""
    # Read before the marks, so that a run which ends in between is found in one or the other.
    unfinished = list(runs_of(journal, RunFilter(thread.app, thread=thread.id, unfinished=True)))[::-1]
    marks = journal.thread_marks(thread)
    items = journal.thread_items(thread, [number for mark in marks for number in mark.said])
    said = [
        _said(items[number], mark.visit[0])
        for mark in marks
        for number in mark.said
        if mark.visit and number in items
    ]
    runs = {run.id: run for run in unfinished}
    if marks and (moving := marks[-1].floor):
        runs = {run.id: run for run in runs_of(journal, RunFilter(run_id=moving))} | {
            run_id: run for run_id, run in runs.items() if run_id != moving
        }
    published = {mark.visit for mark in marks}
    return said + [_said(item, run.id) for run in runs.values() for item in _unpublished(run, published)]


def _unpublished(run: Run, published: set[tuple[str, int] | None]) -> list[Item]:
    part, items = run.thread, []
    assert part
    if part.farewell and (run.id, part.visits - 1) not in published:
        items += part.farewell.said
    if (run.id, part.visits) not in published:
        items += part.said
    return items


def _said(item: Item, run_id: str) -> Said:
    return Said(item["role"], item["content"], run_id)
