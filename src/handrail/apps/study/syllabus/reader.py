"""Chooses a file's schedule, and makes a goal of it."""

import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from handrail import InputError
from handrail.apps.documents import read_markdown
from handrail.apps.study.goal import AS_IN_SYLLABUS, Goal
from handrail.apps.study.plan import MAX_TASKS
from handrail.apps.study.readings import read_hours
from handrail.apps.study.syllabus.cells import has_words
from handrail.apps.study.syllabus.columns import is_in_brackets
from handrail.apps.study.syllabus.dates import DATE, Calendar, as_a_date
from handrail.apps.study.syllabus.entries import topic_and_assessments, without_days_off
from handrail.apps.study.syllabus.items import assessments_elsewhere, items_of
from handrail.apps.study.syllabus.labelled import labelled_schedules
from handrail.apps.study.syllabus.lines import Line, lines_of, plain_text
from handrail.apps.study.syllabus.lists import bare_list, topic_sections
from handrail.apps.study.syllabus.tables import schedules_in_tables
from handrail.apps.study.syllabus.units import CONTENT, LABEL, RULES, Unit, is_a_timetable
from handrail.apps.study.tasklist import MAX_TITLE
from handrail.files.tables import read_table
from handrail.text.display import clipped, counted

_MOST_LINES = 20_000
_EXCERPT_LENGTH = 40_000
_MOST_DOUBTS = 5
_COLUMNS = {
    "topic": ("task", "task title", "topics", "title", "subject", "unit", "lesson", "chapter"),
    "hours": ("estimated hours", "estimate", "duration", "time"),
    "date": (),
}
_ROUND_THE_NAME = re.compile(
    r"^(?:course )?syllabus\b\W*(?:for )?|\W*\b(?:(?:course )?syllabus|page \d.*)$", re.I
)


@dataclass(frozen=True)
class Syllabus:
    """If no schedule was found, the goal has no items, and `excerpt` has the file's text."""

    goal: Goal
    excerpt: str = ""
    doubts: list[str] = field(default_factory=list)
    """Sentences for the student on the dates and hours that could not be read."""


def read_syllabus(path: Path, today: date) -> Syllabus:
    name = clipped(path.stem.replace("_", " ").strip() or "Syllabus", MAX_TITLE)
    goal = Goal(name=name, level=AS_IN_SYLLABUS, is_given=True)
    markdown = "" if path.suffix.lower() == ".json" else read_markdown(path)
    if markdown.count("\n") > _MOST_LINES:
        raise InputError(f"{path} has more than the limit of {_MOST_LINES:,} lines for a syllabus.")
    lines = lines_of(markdown)
    units = _schedule(lines)
    doubts = [doubt for unit in units for doubt in unit.doubts]
    if path.suffix.lower() in (".csv", ".tsv", ".json") and not is_a_timetable(units):
        units = _records(path, units)
    elif not lines:
        raise InputError(f"{path} has no text.")
    else:
        goal.name = _course_name(lines, units) or name
    calendar = Calendar([unit.when for unit in units if unit.when], markdown, today)
    try:
        goal.items = items_of(units, calendar)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if units:
        goal.items += assessments_elsewhere(lines, units, calendar, today)
    if len(goal.items) > MAX_TASKS:
        raise InputError(f"{path} lists {len(goal.items):,} units, and a plan takes up to {MAX_TASKS}.")
    if not goal.items:
        return Syllabus(goal, markdown[:_EXCERPT_LENGTH])
    dates = sorted(item.due for item in goal.items if item.due)
    if len(dates) > 1 and dates[-1] < today:
        goal.course_days = min((dates[-1] - dates[0]).days, 366)
    return Syllabus(goal, doubts=_first_few(doubts + _unread_dates(units, calendar)))


def _unread_dates(units: list[Unit], calendar: Calendar) -> list[str]:
    """Words in the place of a date, such as "To be announced", say that there is none. Figures were meant as one."""
    return [
        f"{unit.when!r} cannot be read as a date, so {unit.text!r} has none."
        for unit in units
        if unit.text
        and re.search(r"\d", unit.when)
        and not has_words(unit.when)
        and not calendar.read(unit.when)
    ]


def _first_few(doubts: list[str]) -> list[str]:
    if len(doubts) <= _MOST_DOUBTS:
        return doubts
    return [*doubts[:_MOST_DOUBTS], f"The same goes for {counted(len(doubts) - _MOST_DOUBTS, 'more cell')}."]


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
        if not without_days_off(title) or (row is rows[0] and is_in_brackets(title)):
            continue
        try:
            hours = read_hours(estimate) if estimate else None
        except InputError as error:
            raise row.error(str(error).rstrip(".")) from None
        units.append(Unit(title, when=as_a_date(row.text("date")), hours=hours))
    return units


def _schedule(lines: list[Line]) -> list[Unit]:
    """The candidate with the most topics, where those of a timetable count for more than those of a mere list."""
    candidates = [
        (units, 4 if is_called_topic else 2) for units, is_called_topic in schedules_in_tables(lines)
    ]
    candidates += [(units, _weight_of(units, is_titled)) for units, is_titled in labelled_schedules(lines)]
    candidates += [(units, 1) for units in topic_sections(lines)]
    best: list[Unit] = []
    best_score = 0
    for units, weight in candidates:
        count = _count_of_topics(units)
        if count > 1 and count * weight > best_score and _moves_on(units):
            best, best_score = units, count * weight
    best = best or bare_list(lines)
    return best if len(best) > 1 else []


def _weight_of(labelled: list[Unit], has_titled_headings: bool) -> int:
    is_by_time = any(unit.when or unit.label.lower().startswith(("week", "wk")) for unit in labelled)
    weight = 3 if is_by_time else 2
    if labelled[0].label.lower().startswith(("part", "section", "block")):
        weight = 1  # these hold the topics, and are seldom topics themselves
    return 3 * weight if is_by_time and has_titled_headings else weight


def _moves_on(units: list[Unit]) -> bool:
    """A date that is always the same is that of the document, as in a footer."""
    dates = [found[0] for unit in units if (found := DATE.search(unit.when))]
    return len(dates) < max(len(units) / 2, 2) or len(set(dates)) > 1


def _count_of_topics(units: list[Unit]) -> int:
    """Those of a calendar of deadlines, such as "Homework 1", are none."""
    topics = {topic_and_assessments(unit)[0] for unit in units}
    return len({re.sub(r"[\W\d]+", "", topic) for topic in topics} - {""})


def _course_name(lines: list[Line], units: list[Unit]) -> str:
    """The file's first words but for "Syllabus", unless they are already its schedule, a section or prose."""
    for line in lines[:4]:
        name = _ROUND_THE_NAME.sub("", line.text)
        is_a_unit = (
            line.kind in ("item", "row") or LABEL.match(name) or any(unit.text == name for unit in units)
        )
        opening = name.partition(":")[0]
        is_a_section = len(opening.split()) < 3 and (CONTENT.search(opening) or RULES.match(name))
        if is_a_unit or is_a_section or name.endswith(".") or len(name) > 80:
            break
        if name:
            return name.rstrip(":")
    return ""
