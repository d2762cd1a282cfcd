"""A study plan, and how a model is asked for one."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, field_validator

from handrail import Model
from handrail.apps.study.tasklist import MAX_TASK_HOURS, MAX_TITLE
from handrail.apps.study.words import title_key

Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TITLE)]
Hours = Annotated[float, Field(gt=0, le=MAX_TASK_HOURS)]

MAX_TASKS = 200
_MOST_HOURS_GUESSED = 12
_INSTRUCTIONS = (
    "Write a study plan as JSON, with 5 different tasks in order. "
    "Each task title is very short: a verb and one specific part of the subject, 6 words at most."
)
# Denied a comma or a bracket, a small model ends a title where it would have gone on to a list.
# Unless control characters are denied too, it writes those in place of the brackets of f(x).
_ONE_CLAUSE = r"^[^,;:()\x00-\x1f]+$"


class StudyTask(BaseModel):
    task_title: Title
    estimated_hours: Hours


class SyllabusPlan(BaseModel):
    """What to study, in order. It has no dates: code sets those."""

    topic_name: Title
    difficulty_level: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40)]
    tasks: list[StudyTask] = Field(min_length=1, max_length=MAX_TASKS)

    @field_validator("tasks")
    @classmethod
    def _drop_repeats(cls, tasks: list[StudyTask]) -> list[StudyTask]:
        first: dict[str, StudyTask] = {}
        for task in tasks:
            first.setdefault(title_key(task.task_title), task)
        return list(first.values())

    @property
    def hours(self) -> float:
        return sum(task.estimated_hours for task in self.tasks)


def rescale(tasks: list[StudyTask], factor: float) -> None:
    """Multiply each estimate, to the nearest quarter of an hour."""
    for task in tasks:
        task.estimated_hours = min(max(round(task.estimated_hours * factor * 4) / 4, 0.25), MAX_TASK_HOURS)


class _DraftTask(StudyTask):
    task_title: Title = Field(json_schema_extra={"maxLength": 110, "pattern": _ONE_CLAUSE})
    estimated_hours: float = Field(ge=0.25, le=_MOST_HOURS_GUESSED, json_schema_extra={"enum": [1, 2, 3, 4]})

    @field_validator("task_title")
    @classmethod
    def _has_words(cls, title: str) -> str:
        if not any(character.isalpha() for character in title):
            raise ValueError("a title needs words")
        return title


class _Draft(SyllabusPlan):
    # The schema is tighter than the check: it steers a small model, and keeps its reply short.
    topic_name: Title = Field(json_schema_extra={"maxLength": 50})
    difficulty_level: str = Field(
        min_length=1, max_length=40, json_schema_extra={"enum": ["beginner", "intermediate", "advanced"]}
    )
    tasks: list[_DraftTask] = Field(  # type: ignore[assignment]
        min_length=1, max_length=20, json_schema_extra={"minItems": 4, "maxItems": 5}
    )


def draft(model: Model, request: str, wishes: Sequence[str] = ()) -> SyllabusPlan:
    """A revision starts afresh from the request and the wishes: shown its old reply, a small model copies it."""
    prompt = "\n".join([request, *(f"Important: {wish}" for wish in wishes)])
    messages = [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": prompt}]
    return SyllabusPlan.model_validate(model.ask(messages, _Draft).model_dump())
