"""Begins a brief from a request and its settings, and takes the answers to the Planner's questions."""

import re
from contextlib import suppress
from datetime import date

from handrail import Model
from handrail.apps.study.availability import Availability, read_away, read_days_off
from handrail.apps.study.brief import Brief, Gap
from handrail.apps.study.goal import NO_PLAN, Goal, Item
from handrail.apps.study.plan import MAX_TASKS
from handrail.apps.study.quoting import quote_topics
from handrail.apps.study.settings import Settings
from handrail.apps.study.tasklist import MAX_TITLE
from handrail.apps.study.timetable import USUAL_SITTING
from handrail.apps.study.when import deadlines
from handrail.apps.study.when.dates import Unclear
from handrail.apps.study.wishes.request import can_be_planned, read_request
from handrail.text.display import clipped


def new_brief(request: str, settings: Settings, known: Availability, today: date, model: Model) -> Brief:
    """Days off and time away hold for every plan. Hours a day and a start belong to the plan they were given for."""
    lasting = Availability(days_off=known.days_off, away=[day for day in known.away if day >= today])
    brief = read_request(request, today, lasting)
    brief.availability = brief.availability.combined_with(settings.availability)
    settled = {"deadline": settings.deadline, "hours": settings.hours_a_day}
    brief.gaps = [gap for gap in brief.gaps if not settled.get(gap.about)]
    for goal in brief.goals:
        goal.deadline = settings.deadline or goal.deadline
    if settings.syllabus:
        _use_syllabus(brief, settings.syllabus.model_copy(deep=True), settings.excerpt, model)
    elif not can_be_planned(brief.goals[0].request):
        brief.gaps.append(Gap(about="subject", question="What do you want to study?"))
    return brief


def _use_syllabus(brief: Brief, syllabus: Goal, text: str, model: Model) -> None:
    """It is for the first goal. `text` is that of a syllabus in which code found no schedule."""
    asked = brief.goals[0]
    syllabus.deadline = asked.deadline
    syllabus.kind = "exam" if asked.kind == "exam" else "learning"
    brief.goals[0] = syllabus
    if not syllabus.items and not model.small:
        syllabus.items = quote_topics(model, text)
    if not syllabus.items:
        brief.gaps.insert(0, Gap.because("I found no schedule or list of topics in the syllabus.", "topics"))


def catch_up_brief(request: str, settings: Settings, on_list: Brief, today: date) -> Brief:
    """The goals that have overdue work. Each keeps its deadline, or if that has passed takes as few days as will do."""
    goals = [
        goal
        for goal in on_list.goals
        if any((item.due or item.shown_due or today) < today for item in goal.items)
    ]
    for goal in goals:
        if goal.deadline and goal.deadline < today:
            goal.deadline = None
        goal.deadline = settings.deadline or goal.deadline
        if goal.batch == NO_PLAN:  # no plan gave these their dates, so all of them are spread again
            for item in goal.items:
                item.due = None
    availability = on_list.availability.combined_with(settings.availability)
    with suppress(Unclear):  # an audit is no place for a question
        availability.hours_a_day = (
            settings.hours_a_day or deadlines.find_hours_a_day(request) or availability.hours_a_day
        )
    return Brief(goals=goals, availability=availability, catch_up=True)


def fill_gap(brief: Brief, gap: Gap, answer: str, today: date) -> None:
    """An answer that will not do opens the gap again."""
    try:
        if gap.about == "hours":
            brief.availability.hours_a_day = deadlines.read_hours_a_day(answer)
        elif gap.about == "availability":
            _take_time_off(brief.availability, answer, today)
        elif gap.about == "deadline":
            brief.goals[gap.goal].deadline = deadlines.read_deadline(answer, today)
        elif not can_be_planned(answer):
            raise Unclear("That names no subject.")
        elif gap.about == "topics":
            _take_topics(brief.goals[gap.goal], answer)
        else:
            _take_subject(brief, answer, today)
    except Unclear as problem:
        brief.gaps.insert(0, Gap.because(problem, gap.about, gap.goal))


def _take_time_off(availability: Availability, answer: str, today: date) -> None:
    try:
        availability.add_away(read_away(answer, today), today)
    except Unclear as problem:
        try:
            availability.set_days_off(read_days_off(answer))
        except Unclear:
            raise problem from None


def _take_subject(brief: Brief, answer: str, today: date) -> None:
    """The answer may say more than the subject, so it is read as a request."""
    asked, answered = brief.goals[0], read_request(answer, today, brief.availability)
    for goal in answered.goals:
        goal.request = f"{asked.request}\nThe subject: {goal.request}"
        goal.deadline = goal.deadline or asked.deadline
    brief.goals, brief.availability, brief.gaps = answered.goals, answered.availability, answered.gaps


def _take_topics(goal: Goal, answer: str) -> None:
    """Several topics become the tasks. One is a subject for the model to plan."""
    topics = list(dict.fromkeys(topic.strip() for topic in re.split(r"[,;\n]", answer) if topic.strip()))
    if len(topics) > MAX_TASKS:
        raise Unclear(f"A plan has at most {MAX_TASKS} tasks.")
    if len(topics) > 1:
        goal.items = [Item(title=clipped(topic, MAX_TITLE), hours=USUAL_SITTING) for topic in topics]
    else:
        goal.request, goal.is_given = answer, False
