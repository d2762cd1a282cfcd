"""`handrail tasks`: the student's task list and time log. These are the student's own edits, so none is gated."""

from __future__ import annotations

import sys
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from handrail import InputError
from handrail.cli import task_rows as rows
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json
from handrail.files.paths import write_private
from handrail.text.display import counted

if TYPE_CHECKING:
    from handrail.apps.study.tasklist import Entry, Task, TaskList

Ids = Annotated[
    list[str], typer.Argument(metavar="ID...", help="As `handrail tasks` or `tasks log` lists them.")
]
Order = Literal["dmy", "mdy"]
Unit = Literal["hours", "minutes", "seconds"]
Format = Literal["csv", "ics"]


def register(cli: typer.Typer) -> None:
    group = typer.Typer(rich_markup_mode=None)
    group.callback(invoke_without_command=True)(with_session(tasks))
    for command in (add, done, edit, remove, log, export):
        group.command()(with_session(command))
    group.command("import")(with_session(import_log))
    cli.add_typer(group, name="tasks")


def tasks(session: Session) -> None:
    """Show and change your study tasks, and log your time.

    With no command, list the tasks.
    """
    if not session.context.invoked_subcommand:
        rows.show_tasks(session, rows.open_list())


def add(
    session: Session,
    title: Annotated[str, typer.Argument(metavar="TITLE", help="What to do, in quotes.")],
    hours: Annotated[str, typer.Option(metavar="TIME", help="Such as 1.5, 1:30 or 90m.")],
    due: Annotated[str, typer.Option(metavar="DATE", help="When it is due.")],
    topic: Annotated[
        str, typer.Option(metavar="NAME", help="Tasks of one topic are audited as one plan.")
    ] = "",
) -> None:
    """Add a task of your own."""
    values = rows.title(title), rows.estimate(hours), rows.due_date(due), topic and rows.title(topic)
    task_list = rows.open_list()
    rows.tell(session, "Added", [task_list.task(task_list.add(*values))])


def done(
    session: Session,
    ids: Ids,
    on: Annotated[str, typer.Option(metavar="DATE", help="When you finished.")] = "today",
    undo: Annotated[bool, typer.Option("--undo", help="Open them again.")] = False,
) -> None:
    """Tick tasks off."""
    task_list, day = rows.open_list(), rows.past_day(on)
    chosen = [task_list.task(rows.task_id(text)) for text in ids]
    for task in chosen:
        if undo:
            task_list.mark_done(task.id, None)
        elif not task.done or on != "today":  # ticking it off again keeps the day that it has
            task_list.mark_done(task.id, day)
    rows.tell(session, "Open again" if undo else "Done", [task_list.task(task.id) for task in chosen])


def edit(
    session: Session,
    row_id: Annotated[str, typer.Argument(metavar="ID", help="As `handrail tasks` or `tasks log` lists it.")],
    title: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The new title. For a log entry, a task's id or what you studied."),
    ] = None,
    hours: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 1.5, 1:30 or 90m.")] = None,
    day: Annotated[
        str | None,
        typer.Option(
            "--due", "--on", "--date", metavar="DATE", help="The new due date, or a log entry's day."
        ),
    ] = None,
) -> None:
    """Change a task, such as 3, or a log entry, such as L3."""
    task_list = rows.open_list()
    row = rows.find(task_list, row_id)
    if (title, hours, day) == (None, None, None):
        raise InputError("Say what to change, with --title, --hours, or --due (--on for a log entry).")
    change = _edit_entry if rows.entry_id(row_id) else _edit_task
    rows.tell(session, "Changed", [change(task_list, row.id, title, hours, day)])


def _edit_task(
    task_list: TaskList, task_id: int, title: str | None, hours: str | None, due: str | None
) -> Task:
    return task_list.edit(
        task_id,
        title=None if title is None else rows.title(title),
        hours=None if hours is None else rows.estimate(hours),
        due=None if due is None else rows.due_date(due),
    )


def _edit_entry(
    task_list: TaskList, entry_id: int, what: str | None, hours: str | None, day: str | None
) -> Entry:
    from handrail.apps.study.readings import read_hours
    from handrail.apps.study.timelog import check_entry

    entry = task_list.entry(entry_id)
    if what is not None:
        entry = replace(entry, **rows.what_was_studied(task_list, what))
    if hours is not None:
        entry = replace(entry, hours=read_hours(hours))
    if day is not None:
        entry = replace(entry, day=rows.past_day(day))
    check_entry(entry, date.today())
    task_list.replace_entry(entry)
    return entry


def remove(session: Session, ids: Ids) -> None:
    """Remove tasks, such as 3, or log entries, such as L3."""
    task_list = rows.open_list()
    chosen = [rows.find(task_list, text) for text in ids]
    for text, row in zip(ids, chosen, strict=True):
        if rows.entry_id(text):
            task_list.remove_entry(row.id)
        else:
            task_list.remove(row.id)
    rows.tell(session, "Removed", chosen)


def log(
    session: Session,
    what: Annotated[
        str | None, typer.Argument(metavar="[TASK|TOPIC]", help="A task's number, or what you studied.")
    ] = None,
    hours: Annotated[str | None, typer.Argument(metavar="[TIME]", help="Such as 1.5, 1:30 or 90m.")] = None,
    on: Annotated[str, typer.Option("--on", "--date", metavar="DATE", help="When you studied.")] = "today",
) -> None:
    """Log time, as in `log 3 45m` or `log chess 1.5`. With no arguments, show the log."""
    from handrail.apps.study.readings import read_hours
    from handrail.apps.study.tasklist import Entry
    from handrail.apps.study.timelog import check_entry

    task_list = rows.open_list()
    if what is None:
        return rows.show_log(session, task_list.entries())
    if hours is None:
        raise InputError("Say how long you spent, as in: handrail tasks log 3 45m")
    entry = Entry(rows.past_day(on), read_hours(hours), **rows.what_was_studied(task_list, what))
    check_entry(entry, date.today())
    return rows.tell(session, "Logged", [replace(entry, id=task_list.log(entry) or 0)])


def import_log(
    session: Session,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The time log, in CSV or JSON.")],
    dates: Annotated[Order | None, typer.Option(help="How to read 03/04/2026.")] = None,
    unit: Annotated[Unit | None, typer.Option(help="The unit of a duration column that names none.")] = None,
) -> None:
    """Add a CSV or JSON file to the time log. Importing it again adds nothing."""
    from handrail.apps.study.timelog import read_time_log

    task_list = rows.open_list()
    read = read_time_log(file, date.today(), dates, unit, {task.id for task in task_list.tasks()})
    added = task_list.log_all(read.entries)
    known = len(read.entries) - added
    if session.json:
        return say_json({"added": added, "already_there": known, "remarks": read.remarks})
    say(f"Imported {counted(added, 'row')}." + (f" The log already had {known:,}." if known else ""))
    for remark in read.remarks:
        say(remark)
    return None


def export(
    session: Session,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="By default, standard output.")
    ] = None,
    kind: Annotated[
        Format | None, typer.Option("--format", help="By default, FILE's ending decides, or else it is csv.")
    ] = None,
    todos: Annotated[
        bool, typer.Option("--todos", help="Fill a calendar with to-dos instead of sessions.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Write the sessions as .ics, or the tasks as CSV."""
    from handrail.apps.study.agenda import settle
    from handrail.apps.study.export import as_calendar, as_csv

    name = kind or _format_of(file, todos)
    if file and file.exists() and not force:
        raise InputError(f"{file} already exists. Add --force to replace it.")
    task_list = rows.open_list()
    listed = task_list.tasks()
    if name == "csv":
        text, encoding = as_csv(listed), "utf-8-sig"  # Excel needs the mark
    else:
        text, encoding = as_calendar(listed, settle(task_list, date.today()), todos=todos), "utf-8"
    if file:
        write_private(file, text.encode(encoding))
    if session.json:
        say_json({"tasks": len(listed)} | ({"file": str(file)} if file else {"text": text}))
    elif file:
        say(f"Exported {counted(len(listed), 'task')} to {file}.")
    else:
        sys.stdout.buffer.write(text.encode())


def _format_of(file: Path | None, todos: bool) -> str:
    if file is None:
        return "ics" if todos else "csv"
    if file.suffix.lower() not in (".csv", ".ics"):
        raise InputError(f"End the name {file} with .csv or .ics, or give --format.")
    return file.suffix.lower().removeprefix(".")
