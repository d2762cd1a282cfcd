"""Joins the time log to the tasks: what each entry was for, and when each task should have begun."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from functools import cache

from handrail.apps.study.tasklist import Entry, Task
from handrail.apps.study.words import shared_words, subject_words, title_key

_LEAST_LEFT = 0.25  # hours that an open task still needs, however long it has taken


def total(entries: Iterable[Entry]) -> float:
    return sum(entry.hours for entry in entries)


def by_topic(tasks: Iterable[Task]) -> dict[str, list[Task]]:
    topics: dict[str, list[Task]] = {}
    for task in tasks:
        topics.setdefault(_topic(task), []).append(task)
    return topics


def _topic(task: Task) -> str:
    """A task without one is a topic by itself."""
    return task.topic or task.title


class Work:
    """An entry belongs to the task that it names, by id or title; else to a topic whose words it shares."""

    def __init__(self, tasks: list[Task], entries: list[Entry]) -> None:
        self.tasks, self.entries = tasks, entries
        self.topics = by_topic(tasks)
        self.on_task: dict[int, list[Entry]] = {task.id: [] for task in tasks}
        self.on_topic: dict[str, list[Entry]] = defaultdict(list)
        """Those that name no task of the topic."""
        self.unplanned: list[Entry] = []
        named, about = cache(self._tasks_named), cache(self._topic_of)  # a log repeats its activities
        for entry in entries:
            if entry.task in self.on_task:
                self.on_task[entry.task].append(entry)
            elif found := named(entry.activity):
                self.on_task[min(found, key=lambda task: abs(task.due - entry.day)).id].append(entry)
            elif topic := about(entry.activity):
                self.on_topic[topic].append(entry)
            elif entry.task is None and subject_words(entry.activity):
                self.unplanned.append(entry)
        self.start = {task_id: day for topic in self.topics for task_id, day in self._starts(topic).items()}

    def spent(self, task: Task) -> float:
        return total(self.on_task[task.id])

    def left(self, task: Task) -> float:
        return 0.0 if task.done else max(task.hours - self.spent(task), min(_LEAST_LEFT, task.hours))

    def days_for(self, task: Task) -> int:
        return (task.due - self.start[task.id]).days + 1

    def all_on(self, topic: str) -> list[Entry]:
        return self.on_topic[topic] + [
            entry for task in self.topics[topic] for entry in self.on_task[task.id]
        ]

    def on_topic_of(self, task: Task) -> list[Entry]:
        return self.on_topic[_topic(task)]

    def first_worked(self, task: Task) -> date | None:
        """Time on its topic counts too, once the task's own days have begun."""
        general = [entry for entry in self.on_topic_of(task) if entry.day >= self.start[task.id]]
        return min((entry.day for entry in self.on_task[task.id] + general), default=None)

    def _tasks_named(self, activity: str) -> list[Task]:
        words = f" {title_key(activity)} "
        found = [task for task in self.tasks if f" {title_key(task.title)} " in words]
        longest = max((len(title_key(task.title)) for task in found), default=0)
        return [task for task in found if len(title_key(task.title)) == longest]

    def _topic_of(self, activity: str) -> str | None:
        """A word of the topic's own name counts twice as much as a word of its tasks."""
        shared = {
            topic: 2 * shared_words(activity, topic)
            + shared_words(activity, " ".join(t.title for t in tasks))
            for topic, tasks in self.topics.items()
        }
        return max(shared, key=shared.__getitem__) if any(shared.values()) else None

    def _starts(self, topic: str) -> dict[int, date]:
        """A task's days run from the milestone before it, or from when it was added, to its due date."""
        tasks = self.topics[topic]
        first_added = min(task.added for task in tasks)
        first_logged = min((entry.day for entry in self.all_on(topic)), default=first_added)
        starts = {}
        for task in tasks:
            known = min(task.added, first_logged) if task.added == first_added else task.added
            earlier = (other.due + timedelta(1) for other in tasks if other.due < task.due)
            starts[task.id] = min(max([known, *earlier]), task.due)
        return starts
