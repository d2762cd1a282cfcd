"""The task list as a calendar or a spreadsheet."""

import csv
import io
import uuid
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING

from handrail.apps.study.agenda import Session
from handrail.apps.study.tasklist import Task
from handrail.apps.study.when.amounts import in_hours
from handrail.text.display import visible

if TYPE_CHECKING:
    from icalendar import Component, Event, Todo


def as_csv(tasks: list[Task]) -> str:
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["id", "title", "hours", "due", "topic", "done"])
    for task in tasks:
        writer.writerow(
            [task.id, _inert(task.title), task.hours, task.due, _inert(task.topic), task.done or ""]
        )
    return table.getvalue()


def as_calendar(tasks: list[Task], sessions: list[Session], *, todos: bool = False) -> str:
    """An all-day event for each session, and for each due date that has none. Many apps ignore `todos`."""
    from icalendar import Calendar

    calendar = Calendar()
    calendar.add("prodid", "-//Handrail//Study supervisor//EN")
    calendar.add("version", "2.0")
    for task in tasks:
        if todos:
            calendar.add_component(_todo(task))
            continue
        hours = {session.date: session.hours for session in sessions if session.task == task.id}
        for day in sorted({*hours, task.due}):
            calendar.add_component(_event(task, day, hours.get(day)))
    return str(calendar.to_ical().decode())


def _event(task: Task, day: date, hours: float | None) -> "Event":
    from icalendar import Event

    event = Event()
    summary = f"{task.title} (study {in_hours(hours)})" if hours else f"{task.title} (due)"
    _describe(event, task, summary, "" if day == task.due else f":{day}")
    event.add("dtstart", day)
    event.add("dtend", day + timedelta(1))
    event.add("transp", "TRANSPARENT")
    return event


def _todo(task: Task) -> "Todo":
    from icalendar import Todo

    todo = Todo()
    _describe(todo, task, task.title, "")
    todo.add("due", task.due)
    todo.add("status", "COMPLETED" if task.done else "NEEDS-ACTION")
    return todo


def _describe(entry: "Component", task: Task, summary: str, which: str) -> None:
    # The id is the same at each export, so that a calendar updates its copy instead of adding another.
    entry.add(
        "uid", str(uuid.uuid5(uuid.NAMESPACE_URL, f"handrail:{task.id}:{task.added}:{task.topic}{which}"))
    )
    entry.add("dtstamp", datetime.now(UTC))
    entry.add("summary", visible(summary))
    entry.add(
        "description", visible(f"{task.topic}: {in_hours(task.hours)}, due {task.due}".removeprefix(": "))
    )


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
