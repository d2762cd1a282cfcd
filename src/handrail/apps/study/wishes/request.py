"""Reads a first request: its goals, each with its own date, and when the student can study."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import pairwise

from handrail.apps.study.availability import Availability
from handrail.apps.study.brief import Brief, Gap
from handrail.apps.study.examples import availability, goals
from handrail.apps.study.goal import Goal
from handrail.apps.study.when.dates import Unclear
from handrail.apps.study.when.deadlines import (
    could_be_deadline,
    deadline_among,
    is_a_range,
    is_a_start,
    possible_pace,
    without_times,
)
from handrail.apps.study.when.times import Time, find_times
from handrail.apps.study.wishes.changes import Change, has_values_for
from handrail.apps.study.wishes.clauses import (
    PLAIN_LEAD,
    Kinds,
    can_stand_alone,
    cut_points,
    in_fixed_words,
    is_superseded,
    without_links,
)
from handrail.apps.study.wishes.free_days import AVAILABILITY_KINDS, change_availability
from handrail.apps.study.words import subject_words

_MOST_GOALS = 8
_REFERS_TO_A_DAY = re.compile(r"\b(?:days?|weeks?) (?:before|after)\b|\b(?:before|after|by) easter\b", re.I)
_DEADLINES = (
    "by 3 March | due Monday | it's on 3 March | the exam is in 3 days | I have 3 days | finish before Monday"
)
_OCCASION = re.compile(r"\b(?:exam|final|midterm|test|quiz|paper|assignment|homework)s?\b", re.I)
_EXAM = re.compile(
    r"\b(?:exam(?:ination)?|finals?|midterm|test|quiz)s?\b(?! (?:essay|paper|project|report))", re.I
)


@dataclass
class _Clause:
    text: str
    deadlines: list[Time]


@cache
def _kinds() -> Kinds:
    return Kinds(availability.EXAMPLES | goals.EXAMPLES | {"deadline": _DEADLINES})


def read_request(text: str, today: date, known: Availability) -> Brief:
    """`known` is what the student has said before of when they can study."""
    text = " ".join(text.split())
    brief = Brief(availability=known.model_copy(deep=True))
    times = find_times(text, today)
    meant = [time for time in times if not is_superseded(time, times, text)]
    clauses = []
    for start, end in pairwise(cut_points(text, times)):
        inside = [time for time in meant if start <= time.start < end]
        if _take_availability(brief, text, start, end, inside, today):
            clauses.append(_Clause(_subject_only(text[start:end]), []))
        else:
            deadlines = [time for time in inside if could_be_deadline(time, text)]
            clauses.append(_Clause(text[start:end], deadlines))
    groups = _by_goal(clauses, today)
    for number, group in enumerate(groups):
        words = without_links("".join(clause.text for clause in group)) if len(groups) > 1 else text
        brief.goals.append(Goal(request=words))
        _read_goal(brief, number, [time for clause in group for time in clause.deadlines], today)
    return brief


def can_be_planned(request: str) -> bool:
    """An exam with no subject still gets a general plan."""
    return _names_a_subject(request) or bool(_OCCASION.search(request))


def _names_a_subject(text: str) -> bool:
    return bool(subject_words(without_times(text)))


def _subject_only(clause: str) -> str:
    """A clause such as "learn SQL starting Monday" is about a goal too. "I'm at the seaside next week" is not."""
    rest = f" {without_times(clause)}"
    if not _names_a_subject(rest):
        return ""
    margins = _kinds().margins(rest)
    return rest if max(margins, key=margins.__getitem__) in goals.EXAMPLES else ""


def _take_availability(brief: Brief, text: str, start: int, end: int, times: list[Time], today: date) -> bool:
    """Whether the clause's time says when the student can study. If so, the brief now has it."""
    times = [time for time in times if can_stand_alone(time)][:1]
    if not times:
        return False
    (time,) = times
    change = Change("pace", text[start:end], start, times, [], f"{text[start : time.start]}\0")
    try:
        if time.hours_a_day is not None:
            brief.availability.hours_a_day = possible_pace(time.hours_a_day)
            return True
        change.kind = _kind_of(change, text, end, today)
        if change.kind not in AVAILABILITY_KINDS:
            return False
        change_availability(brief.availability, change, today)
    except Unclear as problem:
        brief.gaps.append(Gap.because(problem, "hours" if change.kind == "pace" else "availability"))
    return True


def _kind_of(change: Change, text: str, end: int, today: date) -> str:
    """A date is a deadline, unless its clause is plainly about something else."""
    (time,) = change.times
    if time.is_dated and is_a_start(time, text):
        return "start"
    is_never_time_off = (time.day and time.day < today) or (time.days and len(time.covers) < 2)
    if time.is_dated and (is_never_time_off or (_OCCASION.search(change.words) and not time.weekdays)):
        return "deadline"
    clause = in_fixed_words(text, change.start, end, change.times)
    margins = _kinds().margins_for_any_subject(clause)
    denied = _kinds().reversed_kinds(clause) & {"only_days", "days_on"}
    time_alone = Change("", "", 0, change.times, [], "")
    allowed = [
        kind for kind in availability.EXAMPLES if has_values_for(kind, time_alone) and kind not in denied
    ]
    if time.is_dated:
        rival = max(margins[kind] for kind in ("deadline", *goals.EXAMPLES))
        allowed = [kind for kind in allowed if margins[kind] > max(rival, 0) + PLAIN_LEAD]
    return max(allowed, key=margins.__getitem__, default="deadline")


def _by_goal(clauses: list[_Clause], today: date) -> list[list[_Clause]]:
    """A new goal begins when a new subject is followed by a new date."""
    groups: list[list[_Clause]] = [[]]
    waiting: list[_Clause] = []  # the clauses since the last date
    for clause in clauses:
        waiting.append(clause)
        if not clause.deadlines:
            continue
        so_far = subject_words(" ".join(without_times(earlier.text) for earlier in groups[-1]))
        named = [subject_words(without_times(one.text)) - so_far for one in waiting]
        if so_far and any(named) and _starts_a_goal(clause, groups[-1], today) and len(groups) < _MOST_GOALS:
            first = max(number for number, words in enumerate(named) if words)
            groups[-1] += waiting[:first]
            groups.append(waiting[first:])
        else:
            groups[-1] += waiting
        waiting = []
    groups[-1] += waiting
    return groups


def _starts_a_goal(clause: _Clause, before: list[_Clause], today: date) -> bool:
    """Not in "I need help today with a test tomorrow", nor in "I have two weeks until my exam on 26 Feb"."""
    earlier = [time for one in before for time in one.deadlines]
    is_joined_on = without_links(clause.text) == clause.text.strip(" .!?")
    if is_joined_on and re.match(r" ?(?:until|till|before|with|for|to)\b", clause.text):
        return False
    return any(not time.day or time.day > today for time in earlier)


def _read_goal(brief: Brief, number: int, deadlines: list[Time], today: date) -> None:
    goal = brief.goals[number]
    words = goal.request
    if not deadlines and not can_be_planned(words):
        return  # such as "Plan this syllabus", which then needs no router
    margins = _kinds().margins(in_fixed_words(words, 0, len(words), find_times(words, today)))
    kind = max(goals.EXAMPLES, key=margins.__getitem__)
    is_for_some_days = any(time.days and len(time.covers) > 1 for time in deadlines)  # "Latin for 3 weeks"
    if kind == "writing" and margins[kind] > 0 and not _EXAM.search(words):
        goal.kind = "writing"
    elif _EXAM.search(words) or (kind == "exam" and not is_for_some_days):
        goal.kind = "exam"
    about = f"For {words!r}: " if len(brief.goals) > 1 else ""
    try:
        goal.deadline = deadline_among(deadlines, today)
        if goal.deadline is None and kind == "foreign" and margins[kind] > 0:
            raise Unclear("I read dates only in English.")
        if goal.deadline is None and _REFERS_TO_A_DAY.search(words):
            raise Unclear("I cannot tell which day that is.")
        periods = [time.covers for time in deadlines if is_a_range(time)]
        if periods and goal.kind != "exam":  # "learn Python from 4 January to 1 February"
            brief.availability.start = periods[0][0]
    except Unclear as problem:
        brief.gaps.append(Gap.because(f"{about}{problem}", "deadline", number))
