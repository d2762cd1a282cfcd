"""Tasks and log entries at the terminal: reading what is typed for them, and showing them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING, Any

from handrail import InputError, NotFound
from handrail.cli.session import Session
from handrail.cli.terminal import say, say_json, say_table
from handrail.text.display import valid_unicode

if TYPE_CHECKING:
    from handrail.apps.study.tasklist import Entry, Task, TaskList

_TASK_ID = re.compile(r"#?(\d{1,18})")


def open_list() -> TaskList:
    from handrail.apps.study.tasklist import TaskList

    return TaskList()


def task_id(text: str) -> int:
    if found := _TASK_ID.fullmatch(text.strip()):
        return int(found[1])
    raise NotFound(f"There is no task {text!r}. `handrail tasks` lists their numbers.")


def entry_id(text: str) -> int | None:
    found = re.fullmatch(r"[Ll](\d{1,18})", text.strip())
    return int(found[1]) if found else None


def find(task_list: TaskList, text: str) -> Task | Entry:
    return task_list.entry(number) if (number := entry_id(text)) else task_list.task(task_id(text))


def what_was_studied(task_list: TaskList, text: str) -> dict[str, Any]:
    if _TASK_ID.fullmatch(text.strip()):
        task = task_list.task(task_id(text))
        return {"activity": task.title, "task": task.id}
    return {"activity": title(text), "task": None}


def title(text: str) -> str:
    from handrail.apps.study.tasklist import MAX_TITLE

    text = " ".join(valid_unicode(text).split())
    if not 0 < len(text) <= MAX_TITLE:
        raise InputError(f"A title takes 1 to {MAX_TITLE} characters, not {len(text)}.")
    return text


def estimate(text: str) -> float:
    from handrail.apps.study.readings import read_hours
    from handrail.apps.study.tasklist import MAX_TASK_HOURS

    if not 0 < (hours := round(read_hours(text), 4)) <= MAX_TASK_HOURS:
        raise InputError(f"A task takes more than 0 and at most {MAX_TASK_HOURS} hours, not {hours:g}.")
    return hours


def due_date(text: str) -> date:
    """A day that has passed is taken only when it is plainly meant."""
    from handrail.apps.study.when.dates import LONGEST
    from handrail.apps.study.when.deadlines import read_deadline

    with suppress(ValueError):
        if abs((day := date.fromisoformat(text.strip())) - date.today()) <= LONGEST:
            return day
    looks_back = re.search(r"yesterday|ago$|^last ", text.strip().lower())
    return past_day(text) if looks_back else read_deadline(text, date.today())


def past_day(text: str) -> date:
    from handrail.apps.study.readings import read_moment

    if (day := read_moment(text, date.today()).date()) > date.today():
        raise InputError(f"{day} is in the future.")
    return day


def show_tasks(session: Session, task_list: TaskList) -> None:
    from handrail.apps.study.work import Work

    work = Work(task_list.tasks(), task_list.entries())
    if session.json:
        say_json([_as_json(task) | {"spent": round(work.spent(task), 4)} for task in work.tasks])
    elif not work.tasks:
        say('You have no tasks. Try: handrail study "I have a math exam next week"')
    else:
        rows = (
            [t.id, t.title, _figure(t.hours), _figure(work.spent(t)), t.due, _state(t)] for t in work.tasks
        )
        say_table(["#", "title", "hours", "spent", "due", "state"], rows, right={"#", "hours", "spent"})


def show_log(session: Session, entries: list[Entry]) -> None:
    if session.json:
        say_json([_as_json(entry) for entry in entries])
    elif not entries:
        say("No time is logged. Try: handrail tasks log 1 45m")
    else:
        rows = ([f"L{e.id}", e.day, _figure(e.hours), _activity(e), e.source] for e in entries)
        say_table(["id", "day", "hours", "what", "from"], rows, right={"hours"})


def tell(session: Session, verb: str, rows: Sequence[Task | Entry]) -> None:
    from handrail.apps.study.tasklist import LOCAL, Entry

    if session.json:
        say_json([_as_json(row) for row in rows])
        return
    for row in rows:
        if isinstance(row, Entry):
            say(f"{verb}: L{row.id}, {_figure(row.hours)} h on {row.day}, {_activity(row)}")
            continue
        say(f"{verb}: #{row.id} {row.title} ({_figure(row.hours)} h, due {row.due})")
        if row.destination != LOCAL:
            say(f"  That is the local copy. Nothing was sent to {row.destination}.")


def _as_json(row: Task | Entry) -> dict[str, Any]:
    return {name: str(value) if isinstance(value, date) else value for name, value in asdict(row).items()}


def _figure(hours: float) -> str:
    return f"{round(hours, 2):g}"


def _activity(entry: Entry) -> str:
    mark = f"#{entry.task}" if entry.task else ""
    return entry.activity if mark in entry.activity else f"{mark} {entry.activity}"


def _state(task: Task) -> str:
    if task.done:
        return "done"
    return "overdue" if task.due < date.today() else "open"
