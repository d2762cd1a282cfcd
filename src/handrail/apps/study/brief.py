"""What the Planner knows of what the student wants, and what it must still ask."""

from typing import Any, Literal

from pydantic import BaseModel, model_validator

from handrail.apps.study.availability import Availability
from handrail.apps.study.goal import Goal, newest_of
from handrail.apps.study.plan import SyllabusPlan
from handrail.apps.study.tasklist import MAX_TITLE
from handrail.apps.study.words import title_key
from handrail.text.display import clipped

_QUESTIONS = {
    "deadline": "When is the deadline?",
    "hours": "How many hours a day can you study?",
    "availability": "When can you not study?",
    "subject": "Which subject or exam is it for?",
    "topics": "Which topics should the plan cover? List them, with commas between them, or name the subject.",
}
Matter = Literal["change", "deadline", "hours", "availability", "subject", "topics"]


class Gap(BaseModel):
    """Something to ask before planning. `goal` is the place in the brief of the goal that it is about."""

    about: Matter
    question: str
    goal: int = 0
    guess: "Brief | None" = None
    """What the brief becomes if the answer is yes."""

    @classmethod
    def because(cls, problem: str | Exception, about: Matter, goal: int = 0) -> "Gap":
        """Its question says what is wrong, and then asks for what is missing."""
        return cls(about=about, question=f"{problem} {_QUESTIONS[about]}", goal=goal)


class Brief(BaseModel):
    """It is also all that a conversation remembers, so it stays small."""

    goals: list[Goal] = []
    availability: Availability = Availability()
    catch_up: bool = False
    """Whether this is about new dates for overdue tasks."""
    is_whole_list: bool = False
    """Whether it has every goal on the list, of which a change has yet to pick some."""
    gaps: list[Gap] = []
    """In the order of asking."""
    news: list[str] = []
    """What the last change was taken to mean, for the next proposal to say."""

    @property
    def has_plan(self) -> bool:
        return bool(self.goals) and all(goal.items or goal.listed for goal in self.goals)

    @property
    def newest_goals(self) -> list[Goal]:
        """Those that a change is about, unless it names another."""
        return newest_of(self.goals)

    @property
    def listed(self) -> set[int]:
        """The rows of the task list that its goals were written to."""
        return {task_id for goal in self.goals for task_id in goal.listed}

    def tell_titles_apart(self) -> None:
        """Two goals may each have a "Mock exam", so the later one's gets its goal's name."""
        seen: set[str] = set()
        for goal in self.goals:
            for item in goal.items:
                if title_key(item.title) in seen and not item.id:
                    item.title = clipped(f"{goal.name}: {item.title}", MAX_TITLE)
                seen.add(title_key(item.title))

    @model_validator(mode="before")
    @classmethod
    def _from_first_format(cls, stored: Any) -> Any:
        """Runs of version 0.1.0 hold a brief of one goal, with its fields at the top."""
        if not isinstance(stored, dict) or "request" not in stored:
            return stored
        goal = Goal.of_plan(SyllabusPlan.model_validate(stored["plan"])) if stored.get("plan") else Goal()
        kept = {
            name: stored[name]
            for name in ("request", "deadline", "wishes", "scale", "stale")
            if name in stored
        }
        was_written = [task["task_title"] for task in (stored.get("written") or {}).get("tasks", [])]
        questions = stored.get("gaps", {})
        order = ("change", "deadline", "hours", "subject")
        goals = [goal.model_dump() | kept | {"listed_titles": was_written}]
        return {
            "goals": [] if stored.get("catch_up") else goals,
            "availability": {"hours_a_day": stored.get("hours_a_day")},
            "catch_up": stored.get("catch_up", False),
            "gaps": [{"about": about, "question": questions[about]} for about in order if about in questions],
        }
