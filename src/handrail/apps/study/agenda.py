"""The sessions of the tasks that are on the list, and the student's day."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from handrail.apps.study.availability import Availability
from handrail.apps.study.tasklist import Task, TaskList
from handrail.apps.study.timetable import Job, Sessions, Stretch, lay_out
from handrail.apps.study.when.amounts import in_hours
from handrail.apps.study.when.dates import spell
from handrail.apps.study.work import Work
from handrail.apps.study.written_plans import known_availability
from handrail.text.display import counted


@dataclass(frozen=True)
class Session:
    task: int
    title: str
    date: date
    hours: float


@dataclass(frozen=True)
class Day:
    """`next` has the sessions of the next study day, if today has none."""

    date: date
    sessions: list[Session]
    due: list[Task]
    overdue: list[Task]
    next: list[Session]

    def describe(self) -> list[str]:
        heading = f"Today, {spell(self.date, self.date)}"
        if self.sessions:
            hours = in_hours(sum(session.hours for session in self.sessions))
            lines = [f"{heading}: {hours} in {counted(len(self.sessions), 'session')}."]
        else:
            lines = [f"{heading}, has no sessions."]
        if self.next:
            lines.append(f"Next, on {spell(self.next[0].date, self.date)}:")
        lines += [f"  #{one.task} {one.title}, {in_hours(one.hours)}" for one in self.sessions or self.next]
        if self.due:
            lines += ["Due today:", *(f"  #{task.id} {task.title}" for task in self.due)]
        if self.overdue:
            lines += [
                "Overdue:",
                *(f"  #{t.id} {t.title}, due {spell(t.due, self.date)}" for t in self.overdue),
            ]
        return lines


def sessions_by_task(task_list: TaskList, work: Work, today: date) -> dict[int, Sessions]:
    """Those that were approved, and new ones for each open task that has none for its hours and date.

    That is a task which the student added or edited, or which an earlier version of Handrail wrote.
    """
    sessions = task_list.sessions()
    lacking = [task for task in work.tasks if task.id not in sessions and not task.done and task.due >= today]
    taken = hours_by_day(sessions[task.id] for task in work.tasks if task.id in sessions and not task.done)
    availability = known_availability(task_list).model_copy(update={"start": None})
    for task in lacking:
        job = Job(work.left(task))
        # If every day until it is due is a day off, the task must still be done on one of them.
        days = availability if availability.study_days(today, task.due) else Availability()
        lay_out([Stretch([job], work.start[task.id], task.due)], days, today, taken)
        sessions[task.id] = job.sessions
        taken = hours_by_day([taken, job.sessions])
    return sessions


def settle(task_list: TaskList, today: date) -> list[Session]:
    """Every session, by date. New ones are stored, so that they stay where the student first saw them."""
    work = Work(task_list.tasks(), task_list.entries())
    stored, sessions = task_list.sessions(), sessions_by_task(task_list, work, today)
    for task in work.tasks:
        if task.id in sessions and task.id not in stored:
            task_list.set_sessions(task, sessions[task.id])
    listed = [
        Session(task.id, task.title, day, hours)
        for task in work.tasks
        for day, hours in sessions.get(task.id, {}).items()
        if not task.done or day < task.done
    ]
    return sorted(listed, key=lambda session: session.date)


def day_of(task_list: TaskList, today: date) -> Day:
    sessions = settle(task_list, today)
    tasks = [replace(task, receipt=None) for task in task_list.tasks() if not task.done]
    on_the_day = [session for session in sessions if session.date == today]
    later = [] if on_the_day else [session for session in sessions if session.date > today]
    return Day(
        today,
        on_the_day,
        due=[task for task in tasks if task.due == today],
        overdue=[task for task in tasks if task.due < today],
        next=[session for session in later if session.date == later[0].date],
    )


def hours_by_day(all_sessions: Iterable[Sessions]) -> Sessions:
    total: Sessions = defaultdict(float)
    for sessions in all_sessions:
        for day, hours in sessions.items():
            total[day] += hours
    return dict(total)
