"""A study plan as the public sees it."""

from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, field_validator

from handrail.apps.study.tasklist import MAX_TASK_HOURS, MAX_TITLE
from handrail.apps.study.words import title_key

Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TITLE)]
Hours = Annotated[float, Field(gt=0, le=MAX_TASK_HOURS)]

MAX_TASKS = 200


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
