"""The task list as a calendar or a spreadsheet."""

import csv
import io
import uuid
from datetime import UTC, datetime, timedelta

from handrail.apps.study.tasklist import Task
from handrail.apps.study.words import in_hours
from handrail.text.display import visible


def as_csv(tasks: list[Task]) -> str:
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["id", "title", "hours", "due", "topic", "done"])
    for task in tasks:
        writer.writerow(
            [task.id, _inert(task.title), task.hours, task.due, _inert(task.topic), task.done or ""]
        )
    return table.getvalue()


def as_calendar(tasks: list[Task], *, todos: bool = False) -> str:
    """All-day events on the due dates, because many calendar apps ignore to-dos."""
    from icalendar import Calendar, Event, Todo

    calendar = Calendar()
    calendar.add("prodid", "-//Handrail//Study supervisor//EN")
    calendar.add("version", "2.0")
    for task in tasks:
        item = Todo() if todos else Event()
        # The same at each export, so that a calendar updates its copy instead of adding another.
        item.add("uid", str(uuid.uuid5(uuid.NAMESPACE_URL, f"handrail:{task.id}:{task.added}:{task.topic}")))
        item.add("dtstamp", datetime.now(UTC))
        item.add("summary", visible(task.title))
        item.add("description", visible(f"{task.topic}: {in_hours(task.hours)}".removeprefix(": ")))
        if todos:
            item.add("due", task.due)
            item.add("status", "COMPLETED" if task.done else "NEEDS-ACTION")
        else:
            item.add("dtstart", task.due)
            item.add("dtend", task.due + timedelta(1))
            item.add("transp", "TRANSPARENT")
        calendar.add_component(item)
    return str(calendar.to_ical().decode())


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
