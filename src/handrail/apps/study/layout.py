"""Gives every task of a brief its sessions and its due date, round the other work on the list."""

from dataclasses import dataclass, field
from datetime import date, timedelta

from handrail.apps.study.agenda import hours_by_day
from handrail.apps.study.availability import Availability
from handrail.apps.study.brief import Brief
from handrail.apps.study.goal import Goal, Item
from handrail.apps.study.records import Listed
from handrail.apps.study.timetable import Job, Sessions, Shortfall, Stretch, finish_date, lay_out
from handrail.apps.study.when.dates import Unclear, spell
from handrail.text.display import counted

DEFAULT_DAYS = 14
_LEAD_UP = timedelta(days=6)  # the most that work on a dated task begins before its date, if there is room
_SPARE = 0.1  # of the free hours, which a model's plan leaves unused


class NoStudyDay(Unclear):
    def __init__(self, goal: int, problem: str) -> None:
        super().__init__(problem)
        self.goal = goal


@dataclass(frozen=True)
class Placed:
    goal: Goal
    item: Item
    due: date
    sessions: Sessions


@dataclass
class Layout:
    """`taken` has the hours that other tasks need, and `shortfalls` is empty if the work fits."""

    placed: list[Placed]
    taken: Sessions
    shortfalls: list[Shortfall]
    remarks: list[str] = field(default_factory=list)


def lay_out_brief(brief: Brief, listed: list[Listed], today: date) -> Layout:
    """Also settles when each goal `ends`. Raises `NoStudyDay` if a goal has none before its deadline."""
    taken, availability = _hours_taken(brief, listed, today), brief.availability
    on_list = {row.task.id: row for row in listed}
    stretches, jobs, remarks = [], [], []
    for number, goal in enumerate(brief.goals):
        goal_jobs = [(item, _job(item, on_list.get(item.id or 0))) for item in goal.items]
        goal_jobs = [(item, job) for item, job in goal_jobs if job.hours]
        if goal_jobs:
            _settle_end(brief, number, sum(job.hours for _, job in goal_jobs), today, taken)
            remarks += _remarks_on_dates(goal, brief.catch_up, today)
            stretches += _stretches(brief, goal, goal_jobs, today, taken)
            jobs += [(goal, item, job) for item, job in goal_jobs]
    shortfalls = lay_out(stretches, availability, today, taken)
    placed, moved = [], 0
    for goal, item, job in jobs:
        own, was = _own_date(item, goal, today), item.shown_due
        item.shown_due = max([*job.sessions, own or today])
        placed.append(Placed(goal, item, item.shown_due, job.sessions))
        if own and item.shown_due > own:
            remarks.append(f"{item.title} was for {spell(own, today)}, but you have no study day by then.")
        if was and was != item.shown_due:
            moved += 1
    if moved:
        remarks.append(f"The due date changes for {counted(moved, 'task')}.")
    return Layout(placed, taken, shortfalls, remarks)


def other_open_tasks(brief: Brief, listed: list[Listed]) -> list[Listed]:
    ours = brief.listed
    return [row for row in listed if row.left and row.task.id not in ours]


def _hours_taken(brief: Brief, listed: list[Listed], today: date) -> Sessions:
    """What the other open tasks need, by day. Work that is overdue, or whose sessions were missed, comes first."""
    others = other_open_tasks(brief, listed)
    coming = [row.sessions_from(today) for row in others]
    taken = hours_by_day(coming)
    owed = sum(max(row.left - sum(days.values()), 0) for row, days in zip(others, coming, strict=True))
    for day in brief.availability.study_days(today, finish_date(owed, brief.availability, today, taken)):
        more = min(owed, max(brief.availability.limit - taken.get(day, 0), 0))
        taken[day], owed = taken.get(day, 0) + more, owed - more
    return taken


def hours_to_fill(brief: Brief, number: int, listed: list[Listed], today: date) -> float:
    """How much work to ask a model for. A student who gave hours a day means to use them."""
    goal, availability = brief.goals[number], brief.availability
    taken = _hours_taken(brief, listed, today)
    _settle_end(brief, number, 0, today, taken)
    assert goal.ends
    days = availability.study_days(today, goal.last_day(goal.ends, today))
    free = sum(max(availability.limit - taken.get(day, 0), 0) for day in days)
    share = free * (1 - _SPARE) / len(brief.goals)
    if not availability.hours_a_day:
        # A few hours for even a short plan, 1.25 more for each day of the first two weeks, and 0.75 after that.
        share = min(share, 3 + 0.5 * min(len(days), DEFAULT_DAYS) + 0.75 * len(days))
    return max(share, 1)


def _job(item: Item, row: Listed | None) -> Job:
    """Time that is logged on a task need not be found again."""
    if row and row.task.done:
        return Job(0)
    spent = row.task.hours - row.left if row else 0
    return Job(round(max(item.hours - spent, min(item.hours, 0.25)), 4), item.sitting)


def _own_date(item: Item, goal: Goal, today: date) -> date | None:
    """A date that has passed, or is after the deadline, no longer holds."""
    return item.due if item.due and today <= item.due <= (goal.deadline or date.max) else None


def _settle_end(brief: Brief, number: int, needed: float, today: date, taken: Sessions) -> None:
    """Without a deadline, an end that was shown stays, so that one change does not bring another."""
    goal, availability = brief.goals[number], brief.availability
    if goal.deadline:
        goal.ends = goal.deadline
        if not availability.study_days(today, goal.last_day(goal.deadline, today)):
            raise NoStudyDay(number, f"That leaves no day to study before {spell(goal.deadline, today)}.")
    elif dates := [day for item in goal.items if (day := _own_date(item, goal, today))]:
        goal.ends = max([*dates, goal.ends or today, _first_study_day(availability, today)])
    elif not (goal.ends and availability.study_days(today, goal.ends)):
        usual = 0 if brief.catch_up else goal.course_days or DEFAULT_DAYS
        goal.ends = max(
            availability.first_day(today) + timedelta(usual), finish_date(needed, availability, today, taken)
        )


def _stretches(
    brief: Brief, goal: Goal, jobs: list[tuple[Item, Job]], today: date, taken: Sessions
) -> list[Stretch]:
    """One for each task that has its own date, and one for all the others."""
    assert goal.ends
    availability, last = brief.availability, goal.last_day(goal.ends, today)
    soonest = _first_study_day(availability, today)
    stretches, undated = [], []
    for item, job in jobs:
        if due := _own_date(item, goal, today):
            ready_by = due - timedelta(1) if item.is_exam else due
            ends = max(min(ready_by, last), soonest)
            stretches.append(Stretch([job], item.first or due - _LEAD_UP, ends))
        else:
            undated.append(job)
    if not undated:
        return stretches
    if stretches and brief.catch_up:
        # The rest of the course goes on, so overdue work cannot wait until its end. It gets half of the free hours.
        busy = hours_by_day([taken, *({one.last: one.jobs[0].hours} for one in stretches)])
        last = min(last, finish_date(2 * sum(job.hours for job in undated), availability, today, busy))
    return [*stretches, Stretch(undated, today, last)]


def _first_study_day(availability: Availability, today: date) -> date:
    return finish_date(0, availability, today, {})


def _remarks_on_dates(goal: Goal, catch_up: bool, today: date) -> list[str]:
    dated = [item.due for item in goal.items if item.due and not item.id]
    passed, late = sum(day < today for day in dated), sum(day > (goal.deadline or date.max) for day in dated)
    remarks = []
    if passed and not catch_up:
        which = "The syllabus's dates" if passed == len(dated) else f"{passed} of the syllabus's dates"
        remarks.append(f"{which} have passed, so those tasks are spread up to the deadline.")
    if late:
        remarks.append(f"{late} of the dates are after the deadline, so those tasks are brought forward.")
    return remarks
