"""Turns a laid-out plan into writes, and into the words and the output that explain them."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from handrail.apps.study.brief import Brief
from handrail.apps.study.destinations.base import Destination
from handrail.apps.study.goal import Goal
from handrail.apps.study.layout import DEFAULT_DAYS, Layout, Placed, other_open_tasks
from handrail.apps.study.records import Listed
from handrail.apps.study.tasklist import MAX_TITLE
from handrail.apps.study.timetable import finish_date
from handrail.apps.study.when.amounts import in_hours
from handrail.apps.study.when.dates import WEEKDAYS, spell
from handrail.apps.study.words import title_key
from handrail.text.display import clipped, counted


@dataclass
class Offer:
    writes: list[Any]
    text: str
    details: dict[str, Any]


def make_offer(brief: Brief, layout: Layout, listed: list[Listed], to: Destination, today: date) -> Offer:
    """A new plan is added. Of one that is on the list, only the differences are proposed."""
    sentences = [f"Understood: {' '.join(brief.news)}"] if brief.news else []
    for goal in brief.goals:
        sentences += _describe_goal(brief, goal, [one for one in layout.placed if one.goal is goal], today)
    sentences += brief.availability.describe(today) + layout.remarks
    if layout.placed:
        sentences += _describe_timetable(brief, layout, today)
    others = {title_key(row.task.title) for row in other_open_tasks(brief, listed)}
    if repeats := others & {title_key(one.item.title) for one in layout.placed}:
        sentences.append(f"Your list already has {len(repeats)} of these.")
    details = _details(brief, layout) if layout.placed else {}
    return Offer(_differences(brief, layout, listed, to, today), " ".join(sentences), details)


def _differences(
    brief: Brief, layout: Layout, listed: list[Listed], to: Destination, today: date
) -> list[Any]:
    on_list = {row.task.id: row for row in listed}
    writes = []
    for one in layout.placed:
        values = {"title": one.item.title, "hours": one.item.hours, "due": one.due}
        if (row := on_list.get(one.item.id or 0)) is None:
            writes.append(to.add.propose(**values, topic=one.goal.name))
            continue
        coming = row.sessions_from(today)
        # A task whose sessions alone change is proposed too, so that the student decides on its new ones.
        if (row.task.title, row.task.hours, row.task.due, coming) != (*values.values(), one.sessions):
            writes.append(to.reschedule.propose(task=row.task.id, **values))
    for goal in brief.goals:
        kept = {item.id for item in goal.items}
        dropped = [
            on_list[task_id].task for task_id in goal.listed if task_id in on_list and task_id not in kept
        ]
        writes += [to.remove.propose(task=task.id, title=task.title) for task in dropped if not task.done]
    return writes


def _describe_goal(brief: Brief, goal: Goal, placed: list[Placed], today: date) -> list[str]:
    if not (placed and goal.ends):
        return [f"{goal.name} has no task left to do."]
    hours = in_hours(sum(sum(one.sessions.values()) for one in placed))
    if brief.catch_up:
        return [f"Catch up on {goal.name}: {hours} by {spell(goal.ends, today)}."]
    name = f"{goal.name} ({goal.level})" if goal.level else goal.name
    occasion = "before the exam on" if goal.kind == "exam" and goal.deadline else "by"
    sentences = [f"{name}: {counted(len(placed), 'task')}, {hours} {occasion} {spell(goal.ends, today)}."]
    if not (goal.deadline or goal.listed or any(item.due and item.due >= today for item in goal.items)):
        days = (goal.ends - brief.availability.first_day(today)).days
        lengths = {goal.course_days: "as long as the course did", DEFAULT_DAYS: "two weeks"}
        sentences.append(
            f"You gave no deadline, so it takes {lengths.get(days, 'as long as the work needs')}."
        )
    return sentences


def _describe_timetable(brief: Brief, layout: Layout, today: date) -> list[str]:
    limit, days = brief.availability.limit, [day for one in layout.placed for day in one.sessions]
    period = " to ".join(dict.fromkeys(spell(day, today) for day in (min(days), max(days))))
    sentences = [f"That is {counted(len(days), 'session')}, {period}, at up to {in_hours(limit)} a day."]
    if (taken := sum(hours for day, hours in layout.taken.items() if day <= max(days))) > 0.01:
        sentences.append(f"It leaves room for {in_hours(taken)} of other tasks on your list.")
    if layout.shortfalls:
        first = layout.shortfalls[0]
        worst = max((short.needed - short.free) / short.days for short in layout.shortfalls)
        needed = sum(sum(one.sessions.values()) for one in layout.placed)
        finish = finish_date(needed, brief.availability, today, layout.taken)
        later = f", or until {spell(finish, today)}" if finish > max(days) else ""
        sentences.append(
            f"Warning: the work does not fit, with only {in_hours(first.free)} free by {spell(first.last, today)}. "
            f"It needs about {limit + worst:.1f} h a day{later}, or a lighter plan."
        )
    return sentences


def _details(brief: Brief, layout: Layout) -> dict[str, Any]:
    """With several goals, the plan's own fields cover them all."""
    goals = [goal for goal in brief.goals if any(one.goal is goal for one in layout.placed)]
    availability = brief.availability
    sessions = [
        {"date": day, "title": one.item.title, "hours": hours, "topic": one.goal.name}
        for one in layout.placed
        for day, hours in one.sessions.items()
    ]
    return {
        "topic_name": clipped(" and ".join(goal.name for goal in goals), MAX_TITLE),
        "difficulty_level": goals[0].level or "as on your list",
        "tasks": [
            {
                "task_title": one.item.title,
                "estimated_hours": one.item.hours,
                "due": one.due,
                "topic": one.goal.name,
            }
            for one in layout.placed
        ],
        "sessions": sorted(sessions, key=lambda session: str(session["date"])),
        "goals": [{"topic": goal.name, "kind": goal.kind, "deadline": goal.ends} for goal in goals],
        "deadline": max(goal.ends for goal in goals if goal.ends),
        "hours_a_day": availability.limit,
        "start": availability.start,
        "days_off": [WEEKDAYS[day] for day in availability.days_off],
        "away": availability.away,
        "fits": not layout.shortfalls,
    }
