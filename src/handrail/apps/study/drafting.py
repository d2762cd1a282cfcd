"""Asks a model what to study for a goal, and fits its answer to the time and the job."""

import re
from collections.abc import Callable
from functools import cache

from pydantic import Field, create_model, field_validator
from pydantic_core import from_json

from handrail import Model
from handrail.apps.study.goal import Goal, Item
from handrail.apps.study.plan import StudyTask, SyllabusPlan, Title
from handrail.apps.study.tasklist import MAX_TASK_HOURS
from handrail.apps.study.when.amounts import NUMBER, ORDINAL, count_of, in_hours, to_quarters

ShowTask = Callable[[str], None]

_MOST_HOURS_GUESSED = 12
_MOST_TASKS = 40
# Denied a comma or a bracket, a small model ends a title where it would have gone on to a list.
# Unless control characters are denied too, it writes those in place of the brackets of f(x).
_ONE_CLAUSE = r"^[^,;:()\x00-\x1f]+$"

_LEVELS = {
    "school": rf"(?:\d\d?(?:st|nd|rd|th)|{ORDINAL})[ -]grade(?:rs?)?|grade \d\d?|year (?:[5-9]|1[0-3])|class \d\d?"
    r"|i?gcses?|a-levels?|(?:high|middle|primary|secondary|elementary)[ -]school|my (?:kid|child|son|daughter)",
    "beginner": r"beginners?|from scratch|basics|intro(?:ductory|duction)?|[a-z]+ 101",
    "graduate": r"(?:post)?graduate|grad school|ph\.?d|master'?s|doctoral",
    "undergraduate": r"undergrad(?:uate)?|university|college|freshman|sophomore",
    "intermediate": r"intermediate",
    "advanced": r"advanced",
}
# The stages of any piece of writing: how to know each among a model's tasks, its title, and its share of the hours.
_STAGES = (
    (r"outlin", "Outline the argument", 0.15),
    (r"draft|\bwrite\b", "Write the first draft", 0.4),
    (r"\bedit|proofread|revis", "Edit and proofread", 0.2),
)
_RESEARCH_SHARE = 0.25
_MOST_HOURS_OF_WRITING = 20  # for a piece whose length is not given
_WORDS_AN_HOUR = 200  # of finished text, with its reading and editing
_WORDS_A_PAGE = 300
# Such as "3,000 words", "2.5k words", "two thousand words" or "ten-page", but not "a word".
_LENGTH = re.compile(
    rf"\b(?:(?P<grouped>\d{{1,3}}(?:[,.]\d{{3}}| 000))|(?!(?:an?|another) (?!thousand)){NUMBER})"
    r"(?P<thousand> ?k|[ -]thousand)?[ -]?(?P<unit>word|page)"
)


class _DraftTask(StudyTask):
    estimated_hours: float = Field(ge=0.25, le=_MOST_HOURS_GUESSED)

    @field_validator("task_title")
    @classmethod
    def _has_words(cls, title: str) -> str:
        if not any(character.isalpha() for character in title):
            raise ValueError("a title needs words")
        return title


class _ShortTask(_DraftTask):
    task_title: Title = Field(json_schema_extra={"maxLength": 110, "pattern": _ONE_CLAUSE})
    estimated_hours: float = Field(ge=0.25, le=_MOST_HOURS_GUESSED, json_schema_extra={"enum": [1, 2, 3, 4]})


class _Draft(SyllabusPlan):
    tasks: list[_DraftTask] = Field(min_length=1, max_length=2 * _MOST_TASKS)  # type: ignore[assignment]


@cache
def _short_draft(count: int) -> type[SyllabusPlan]:
    """The schema is tighter than the check: it steers a small model, and keeps its reply short."""
    levels = ["beginner", "intermediate"]  # or it calls nearly everything advanced
    bounds = {"minItems": max(count - 1, 2), "maxItems": count}
    return create_model(
        "Draft",
        __base__=SyllabusPlan,
        topic_name=(Title, Field(json_schema_extra={"maxLength": 50})),
        difficulty_level=(str, Field(min_length=1, max_length=40, json_schema_extra={"enum": [*levels]})),
        tasks=(list[_ShortTask], Field(min_length=1, max_length=20, json_schema_extra={**bounds})),
    )


def level_in(request: str) -> str:
    """The level that the student names, if any."""
    return next(
        (level for level, words in _LEVELS.items() if re.search(rf"\b(?:{words})\b", request, re.I)), ""
    )


def draft(model: Model, goal: Goal, hours: float, show: ShowTask | None = None) -> None:
    """Give the goal the model's tasks, which should take about `hours`, in place of any earlier ones from it.

    A revision starts afresh from the request and the wishes: shown its old reply, a small model copies it.
    """
    if length := _length_in_words(goal):
        hours = length / _WORDS_AN_HOUR
    elif goal.kind == "writing":
        hours = min(hours, _MOST_HOURS_OF_WRITING)
    plan = _ask(model, goal, hours, show)
    items = Goal.of_plan(plan).items
    if model.small:  # its hours are guesses that take no account of the time there is
        items = [item for item in items if goal.kind != "writing" or not _stage_of(item)]
        _fit(items, hours * _RESEARCH_SHARE if goal.kind == "writing" else hours)
    if goal.kind == "writing":
        items = _with_stages(items, hours)
    for item in items:
        if goal.scale != 1:
            item.rescale(goal.scale)
        if earlier := goal.item_called(item.title):
            item.id = earlier.id
    own = [item for item in goal.items if item.is_own]
    goal.items = [item for item in items if not Goal(items=own).item_called(item.title)] + own
    # A revision keeps the name, so that the tasks stay together on the list.
    goal.name = goal.name or plan.topic_name
    goal.level, goal.stale = level_in(goal.request) or plan.difficulty_level, False


def _ask(model: Model, goal: Goal, hours: float, show: ShowTask | None) -> SyllabusPlan:
    if model.small:
        count = _count_for_small_model(goal, hours)
        instructions, shape = _small_instructions(goal, count), _short_draft(count)
    else:
        instructions, shape = _instructions(goal, hours), _Draft
    prompt = "\n".join(
        filter(None, [goal.request, goal.name, *(f"Important: {wish}" for wish in goal.wishes)])
    )
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": prompt}]
    # The default cap on a reply would cut a long plan off.
    max_tokens = None if model.small else max(model.max_tokens, 4096)
    reply = model.ask(messages, shape, watch=show and _watcher(show), max_tokens=max_tokens)
    return SyllabusPlan.model_validate(reply.model_dump())


def _count_for_small_model(goal: Goal, hours: float) -> int:
    """Each task costs it more than a second, and past eight it repeats itself."""
    if goal.kind == "writing":
        return 2
    return min(max(round(hours**0.5 + 1.5), 3), 8)


def _small_instructions(goal: Goal, count: int) -> str:
    if goal.kind == "writing":
        return (
            f"Write a reading plan as JSON, with {count} different tasks. "
            "Each task title is very short: Read about, and one specific part of the subject, 7 words at most."
        )
    return (
        f"Write a study plan as JSON, with {count} different tasks in order. "
        "Each task title is very short: a verb and one specific part of the subject, 6 words at most."
    )


def _instructions(goal: Goal, hours: float) -> str:
    count = min(max(round(hours / 2), 2), _MOST_TASKS)
    ending = {
        "exam": "End with practice under exam conditions and a last review.",
        "writing": "After the research, have tasks to outline, to draft and to edit.",
        "learning": "Mix study with practice.",
    }
    return (
        f"Write a study plan as JSON for the student's request. The student has about {in_hours(hours)}, "
        f"so give about {count} different tasks, in order, of 0.25 to {_MOST_HOURS_GUESSED} hours each. "
        "Each title says exactly what to do, and names no date. Pitch the plan at the student's own level. "
        f"{ending[goal.kind]}"
    )


def _watcher(show: ShowTask) -> Callable[[str], None]:
    """Shows each title of a reply as soon as it is whole, and once."""
    shown: set[str] = set()

    def watch(text: str) -> None:
        try:
            titles = [task["task_title"] for task in from_json(text, allow_partial=True)["tasks"] if task]
        except (ValueError, LookupError, TypeError):
            return  # not yet a plan, or never one, which the check of the whole reply will say
        for title in titles:
            if isinstance(title, str) and title not in shown:
                shown.add(title)
                show(title)

    return watch


def _length_in_words(goal: Goal) -> float:
    found = _LENGTH.search(goal.request.lower())
    if not found or goal.kind != "writing":
        return 0
    count = float(re.sub(r"\D", "", found["grouped"])) if found["grouped"] else count_of(found)
    if found["thousand"]:
        count *= 1000
    return count * _WORDS_A_PAGE if found["unit"] == "page" else count


def _stage_of(item: Item) -> str | None:
    return next((title for words, title, _ in _STAGES if re.search(words, item.title, re.I)), None)


def _with_stages(items: list[Item], hours: float) -> list[Item]:
    """Each stage that the model left out goes before the stages that follow it."""
    place = len(items)
    for _, title, share in reversed(_STAGES):
        present = [number for number, item in enumerate(items) if _stage_of(item) == title]
        if present:
            place = min(place, present[0])
        else:
            items.insert(place, Item(title=title, hours=min(to_quarters(hours * share), MAX_TASK_HOURS)))
    return items


def _fit(items: list[Item], hours: float) -> None:
    """Scale the estimates to take `hours`, rounding down to half hours so that they do not take more."""
    factor = hours / (sum(item.hours for item in items) or 1)
    for item in items:
        item.hours = min(max(int(item.hours * factor * 2) / 2, 0.25), MAX_TASK_HOURS)
