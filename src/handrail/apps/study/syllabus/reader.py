"""Chooses a file's schedule, and makes a goal of it."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from handrail import InputError
from handrail.apps.documents import read_markdown
from handrail.apps.study.goal import AS_IN_SYLLABUS, Goal, Item
from handrail.apps.study.plan import MAX_TASKS
from handrail.apps.study.readings import read_hours
from handrail.apps.study.syllabus.dates import DATE, Calendar
from handrail.apps.study.syllabus.entries import (
    Assessment,
    assessments_in,
    topic_and_assessments,
    without_days_off,
)
from handrail.apps.study.syllabus.labelled import labelled_schedules
from handrail.apps.study.syllabus.lines import Line, lines_of, plain_text
from handrail.apps.study.syllabus.lists import bare_list, topic_sections
from handrail.apps.study.syllabus.tables import schedules_in_tables
from handrail.apps.study.syllabus.units import CONTENT, LABEL, RULES, Unit
from handrail.apps.study.tasklist import MAX_TASK_HOURS, MAX_TITLE
from handrail.apps.study.words import title_key
from handrail.files.tables import read_table
from handrail.text.display import clipped

UNIT_HOURS = 2.0
_MOST_LINES = 20_000
_EXCERPT_LENGTH = 40_000
_COLUMNS = {
    "topic": ("task", "task title", "topics", "title", "subject", "unit", "lesson", "chapter"),
    "hours": ("estimated hours", "estimate", "duration", "time"),
}
_ESTIMATE = re.compile(
    r"[(\[,:|\u2013\u2014-]\s*(\d+(?:[.,]\d+)? ?(?:h|hrs?|hours?|min|mins|minutes))\s*[)\]]?$", re.I
)


@dataclass(frozen=True)
class Syllabus:
    """If no schedule was found, the goal has no items, and `excerpt` has the file's text."""

    goal: Goal
    excerpt: str = ""


def read_syllabus(path: Path, today: date) -> Syllabus:
    name = clipped(path.stem.replace("_", " ").strip() or "Syllabus", MAX_TITLE)
    goal = Goal(name=name, level=AS_IN_SYLLABUS, is_given=True)
    markdown = "" if path.suffix.lower() == ".json" else read_markdown(path)
    if markdown.count("\n") > _MOST_LINES:
        raise InputError(f"{path} has more than the limit of {_MOST_LINES:,} lines for a syllabus.")
    lines = lines_of(markdown)
    units = _schedule(lines)
    if path.suffix.lower() in (".csv", ".tsv", ".json") and not any(
        unit.when or unit.label for unit in units
    ):
        units = _records(path, units)
    elif not lines:
        raise InputError(f"{path} has no text.")
    else:
        goal.name = _course_name(lines, units) or name
    calendar = Calendar([unit.when for unit in units if unit.when], markdown, today)
    goal.items = _items(path, units, calendar) + _assessments_elsewhere(lines, units, calendar, today)
    if len(goal.items) > MAX_TASKS:
        raise InputError(f"{path} lists {len(goal.items):,} units, and a plan takes up to {MAX_TASKS}.")
    dates = sorted(item.due for item in goal.items if item.due)
    if len(dates) > 1 and dates[-1] < today:
        goal.course_days = min((dates[-1] - dates[0]).days, 366)
    return Syllabus(goal, "" if goal.items else markdown[:_EXCERPT_LENGTH])


def _records(path: Path, found: list[Unit]) -> list[Unit]:
    """A plain table of topics and hours. It is read strictly, so that a mistyped estimate is named, not guessed."""
    try:
        rows = read_table(path, _COLUMNS, required=["topic"])
    except InputError:
        if found and all(unit.hours is None for unit in found):
            return found
        raise
    units = []
    for row in rows:
        title, estimate = plain_text(row.text("topic")), row.text("hours")
        try:
            if without_days_off(title):
                units.append(Unit(title, hours=read_hours(estimate) if estimate else None))
        except InputError as error:
            raise row.error(str(error).rstrip(".")) from None
    return units


def _schedule(lines: list[Line]) -> list[Unit]:
    """The candidate with the most topics, where those of a timetable count for more than those of a mere list."""
    weighted = [(units, 4 if is_called_topic else 2) for units, is_called_topic in schedules_in_tables(lines)]
    for units, has_titled_headings in labelled_schedules(lines):
        is_by_time = any(unit.when or unit.label.lower().startswith("w") for unit in units)
        weight = 3 if is_by_time else 2
        if units[0].label.lower().startswith(("part", "section", "block")):
            weight = 1  # these hold the topics, and are seldom topics themselves
        weighted.append((units, 3 * weight if is_by_time and has_titled_headings else weight))
    weighted += [(units, 1) for units in topic_sections(lines)]
    scored = [(_count_of_topics(units), weight, units) for units, weight in weighted if _moves_on(units)]
    scored = [(count * weight, weight, units) for count, weight, units in scored if count > 1]
    if scored:
        return max(scored, key=lambda candidate: candidate[0])[2]
    units = bare_list(lines)
    return units if len(units) > 1 else []


def _moves_on(units: list[Unit]) -> bool:
    """A date that is always the same is that of the document, as in a footer."""
    dates = [found[0] for unit in units if (found := DATE.search(unit.when))]
    return len(dates) < max(len(units) / 2, 2) or len(set(dates)) > 1


def _count_of_topics(units: list[Unit]) -> int:
    """Those of a calendar of deadlines, such as "Homework 1", are none."""
    topics = {topic_and_assessments(unit)[0] for unit in units}
    return len({re.sub(r"[\W\d]+", "", topic) for topic in topics} - {""})


def _course_name(lines: list[Line], units: list[Unit]) -> str:
    for line in lines[:4]:
        name = re.sub(
            r"(?i)^(?:course )?syllabus\b\W*(?:for )?|\W*\b(?:(?:course )?syllabus|page \d.*)$", "", line.text
        )
        is_a_unit = (
            line.kind in ("item", "row") or LABEL.match(name) or any(unit.text == name for unit in units)
        )
        is_a_section = len(name.partition(":")[0].split()) < 3 and (
            CONTENT.search(name.partition(":")[0]) or RULES.match(name)
        )
        if is_a_unit or is_a_section or name.endswith(".") or len(name) > 80:
            break
        if name:
            return name.rstrip(":")
    return ""


def _items(path: Path, units: list[Unit], calendar: Calendar) -> list[Item]:
    """Each topic and assessment, in the file's order. A topic that goes on in the next unit is one longer task."""
    items: dict[str, Item] = {}
    previous: Item | None = None
    is_timetable = any(unit.when or unit.label for unit in units)
    for unit in units:
        topic, assessments = (
            topic_and_assessments(unit) if is_timetable else (without_days_off(unit.text), [])
        )
        period = calendar.read(unit.when)
        if topic:
            item = _topic_item(path, topic, unit, period)
            if previous and _goes_on(item.title, previous.title) and is_timetable:
                previous.hours = min(previous.hours + item.hours, MAX_TASK_HOURS)
                previous.first = previous.first or (previous.due and previous.due - timedelta(6))
                previous.due, previous.labels = item.due, previous.labels + item.labels
            else:
                previous = item.model_copy()
                if title_key(item.title) in items and is_timetable:
                    previous.title = (
                        f"{clipped(item.title, MAX_TITLE - 40)} ({clipped(unit.label or unit.when, 35)})"
                    )
                previous = items.setdefault(title_key(previous.title), previous)
        for assessment in assessments:
            own = calendar.read(assessment.when)
            is_left_over = (
                own and period and abs((own[0] - period[0]).days) > 150
            )  # from another year's syllabus
            item = _assessment_item(assessment, period if is_left_over else own or period)
            items[re.sub(r"(?<=\w) exam\w*", "", title_key(item.title))] = (
                item  # of several mentions, the last is when it is due
            )
    return list(items.values())


def _goes_on(title: str, previous: str) -> bool:
    title = re.sub(r"(?i)\W+(?:continued|cont'?d?)\W*$", "", title)
    return title_key(title) == title_key(re.sub(r" \((?:\w+ \d+)\)$", "", previous))


def _topic_item(path: Path, topic: str, unit: Unit, period: tuple[date, date] | None) -> Item:
    hours = unit.hours
    if (estimate := _ESTIMATE.search(topic)) and estimate.start():
        topic, hours = topic[: estimate.start()].strip(), read_hours(estimate[1])
    if hours is None:
        hours = UNIT_HOURS * max(len(unit.numbers), 1)
    if not 0 < hours <= MAX_TASK_HOURS:
        raise InputError(f"{path}: {topic!r} has {hours:g} hours, and a task takes up to {MAX_TASK_HOURS}.")
    item = Item(title=_shortened(topic), hours=hours, labels=unit.labels, is_set_by_course=bool(period))
    if period:
        item.due, item.first = period[1], period[0] if period[0] < period[1] else None
    return item


def _shortened(topic: str) -> str:
    """A long one ends at a sentence or a clause, so that it is still found in the file word for word."""
    topic = topic.removesuffix(".") or topic
    if len(topic) <= 120:
        return topic
    if sentence := re.match(r".{12,120}?(?<=[a-z)]{3})(?=\. [A-Z])", topic):
        return sentence[0]
    return topic if len(topic) <= MAX_TITLE else re.sub(r"[,;]? [^,;]{0,60}$", "", topic[:MAX_TITLE])


def _assessment_item(assessment: Assessment, period: tuple[date, date] | None) -> Item:
    """An exam that is only given a week may be on its first day."""
    due = period and (period[0] if assessment.is_exam else period[1])
    return Item(
        title=assessment.title,
        hours=assessment.hours,
        due=due,
        is_exam=assessment.is_exam,
        is_set_by_course=bool(due),
    )


def _assessments_elsewhere(
    lines: list[Line], units: list[Unit], calendar: Calendar, today: date
) -> list[Item]:
    """Those still to come that a short line outside the schedule gives a date, as in "Final exam: 3 May"."""
    known = [title_key(one.title) for unit in units for one in topic_and_assessments(unit)[1]]
    known += [title_key(unit.text) for unit in units]
    items = []
    for line in lines if units else []:
        dates = DATE.findall(line.text)
        for assessment in assessments_in(line.text) if dates and len(line.text) < 150 else []:
            period = calendar.read(assessment.when or (dates[0] if len(dates) == 1 else ""))
            key = title_key(assessment.title)
            if (
                period
                and period[0] >= today
                and not any(key.startswith(one) or one.startswith(key) for one in known if one)
            ):
                known.append(key)
                items.append(_assessment_item(assessment, period))
    return items
