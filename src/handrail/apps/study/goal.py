"""One thing that the student works towards, such as an exam, and its tasks."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal

from pydantic import BaseModel

from handrail.apps.study.plan import Hours, SyllabusPlan, Title
from handrail.apps.study.tasklist import MAX_TASK_HOURS, Task
from handrail.apps.study.when.amounts import to_quarters
from handrail.apps.study.words import title_key

Kind = Literal["exam", "writing", "learning"]
AS_IN_SYLLABUS = "as in the syllabus"
NO_PLAN = -1
"""The `batch` of a goal that stands for tasks on the list which came from no plan."""


class Item(BaseModel):
    """A task of a plan. Unless it has a `due` date of its own, the timetable gives it one."""

    title: Title
    hours: Hours
    due: date | None = None
    first: date | None = None
    """With `due`, the day from which its sessions are spread."""
    is_set_by_course: bool = False
    """Whether `due` comes from a syllabus."""
    is_exam: bool = False
    """Whether `due` is the day of an exam, so that its sessions end the day before."""
    sitting: float | None = None
    """How long the student wants its sessions to be."""
    labels: list[str] = []
    """What the syllabus calls it besides its title, such as "Week 3"."""
    is_own: bool = False
    """Whether the student added it. A fresh plan from the model leaves it in."""
    id: int | None = None
    """Its row on the task list, once it is written."""
    shown_due: date | None = None
    """The date that the last proposal gave it."""

    def rescale(self, factor: float) -> None:
        self.hours = min(to_quarters(self.hours * factor), MAX_TASK_HOURS)


class Goal(BaseModel):
    request: str = ""
    """The student's words for it, which a model plans from."""
    name: str = ""
    level: str = ""
    kind: Kind = "learning"
    deadline: date | None = None
    ends: date | None = None
    """The deadline that the last proposal used, which code chooses if the student gave none."""
    items: list[Item] = []
    is_given: bool = False
    """Whether the tasks came from a syllabus or from the student, so that no model may replace them."""
    course_days: int = 0
    """The length of a syllabus's term that has passed."""
    wishes: list[str] = []
    stale: bool = False
    """Whether the model has yet to hear the last wish."""
    scale: float = 1
    """How much lighter or heavier than the model's estimates the student wants it."""
    listed: list[int] = []
    """The rows of the task list that it was written to. Those that no item has any more are to be removed."""
    listed_titles: list[str] = []
    """In place of `listed` in a run of version 0.1.0, which knew its written tasks only by their titles."""
    batch: int = 0
    """Goals that were approved together share a number, and later ones have a higher one."""

    @classmethod
    def of_plan(cls, plan: SyllabusPlan) -> "Goal":
        items = [Item(title=task.task_title, hours=task.estimated_hours) for task in plan.tasks]
        is_given = plan.difficulty_level == AS_IN_SYLLABUS
        return cls(name=plan.topic_name, level=plan.difficulty_level, items=items, is_given=is_given)

    def item_called(self, title: str) -> Item | None:
        return next((item for item in self.items if title_key(item.title) == title_key(title)), None)

    def find_by_title(self, tasks: list[Task]) -> None:
        """Turn `listed_titles` into rows of the list. Of tasks with the same title, the newest is meant."""
        rows = {
            title_key(task.title): task.id
            for task in sorted(tasks, key=lambda task: task.id)
            if task.topic == self.name
        }
        for title in self.listed_titles:
            if task_id := rows.get(title_key(title)):
                self.listed.append(task_id)
                if item := self.item_called(title):
                    item.id = task_id
        self.listed_titles = []

    def last_day(self, deadline: date, today: date) -> date:
        """The last day to work on. Revision ends the day before an exam, unless the exam is today."""
        ends_in_exam = any(item.is_exam and item.due == deadline for item in self.items)
        if ends_in_exam or (self.kind == "exam" and self.deadline):
            return max(deadline - timedelta(1), today)
        return deadline


def newest_of(goals: Sequence[Goal]) -> list[Goal]:
    newest = max((goal.batch for goal in goals), default=0)
    return [goal for goal in goals if goal.batch == newest]
