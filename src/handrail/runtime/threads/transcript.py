"""A thread as its customer saw it: their messages, and the answers and questions that they were given."""

from typing import NamedTuple

from handrail.journal.base import Journal, RunFilter, ThreadKey
from handrail.protocol.errors import NotFound
from handrail.protocol.fold import fold
from handrail.protocol.history import Item
from handrail.protocol.speech import questions_of
from handrail.protocol.state import Run
from handrail.protocol.status import TaskStatus
from handrail.protocol.threads import Mark
from handrail.runtime.other_runs import runs_of

_MAY_HOLD_WORDS = (TaskStatus.IN_PROGRESS, TaskStatus.CANCELLED)
"""A run gives its words to the thread when it leaves the floor. One that is cancelled may never get there."""
_MARKS_SEARCHED = 50
"""A question that lies further back than this has been left behind, whatever was said since."""


class Said(NamedTuple):
    role: str
    content: str
    run_id: str


def transcript(journal: Journal, thread: ThreadKey) -> list[Said]:
    """Oldest first. Messages whose runs are still moving, or waiting to, come last."""
    rows = journal.runs(RunFilter(thread.app, thread=thread.id))[::-1]
    # Read before the marks, so that a run which ends in between is found in one or the other.
    runs = {row.run_id: _folded(journal, row.run_id) for row in rows if row.status in _MAY_HOLD_WORDS}
    marks = journal.thread_marks(thread)
    if marks and (moving := marks[-1].floor):
        runs = {moving: _folded(journal, moving)} | {key: run for key, run in runs.items() if key != moving}
    said, published = _published(journal, thread, marks), {mark.visit for mark in marks}
    places = {row.run_id: place for place, row in enumerate(rows)}
    for run in runs.values():
        position = len(said)
        if run.status is TaskStatus.CANCELLED and run.id in places:  # it goes where it would have been taken
            own = max((n for n, one in enumerate(said, 1) if one.run_id == run.id), default=0)
            later = (n for n, one in enumerate(said) if places.get(one.run_id, len(rows)) > places[run.id])
            position = own or next(later, position)
        said[position:position] = [_said(item, run.id) for item in _unpublished(run, published)]
    return said


def question_in_hand(journal: Journal, thread: ThreadKey) -> str | None:
    """The id of the open question that the next message answers.

    That is the one that was asked last, unless the customer has since said something that another run took.
    """
    waiting = RunFilter(thread.app, thread=thread.id, unfinished=True, needs_person=True)
    asking = {
        run.id: questions[0].id for run in runs_of(journal, waiting) if (questions := questions_of(run))
    }
    if not asking:
        return None
    marks = journal.thread_marks(thread, newest=_MARKS_SEARCHED)
    if marks and marks[-1].floor in asking:  # it has yet to give its words to the thread
        return asking[marks[-1].floor]
    for said in reversed(_published(journal, thread, marks)):
        if said.run_id in asking:
            return asking[said.run_id]
        if said.role == "user":
            break
    return None


def _folded(journal: Journal, run_id: str) -> Run:
    events = journal.read(run_id)
    if not events:
        raise NotFound("The thread has just been pruned.")
    return fold(Run(run_id), events)


def _published(journal: Journal, thread: ThreadKey, marks: list[Mark]) -> list[Said]:
    numbers = [(number, mark.visit[0]) for mark in marks if mark.visit for number in mark.said]
    items = journal.thread_items(thread, [number for number, _ in numbers])
    return [_said(items[number], run_id) for number, run_id in numbers if number in items]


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
