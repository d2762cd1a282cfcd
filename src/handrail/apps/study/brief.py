"""What the Planner knows of what the student wants, and what it must still ask."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Literal, get_args

from pydantic import BaseModel

from handrail.apps.study import deadlines
from handrail.apps.study.deadlines import Unclear
from handrail.apps.study.plan import SyllabusPlan, rescale
from handrail.apps.study.words import subject_words

Gap = Literal["change", "deadline", "hours", "subject"]
"""What may have to be asked, in the order of asking."""

_QUESTIONS = {"deadline": "When is the deadline?", "hours": "How many hours a day can you study?"}
_OCCASION = re.compile(r"\b(?:exam|final|midterm|test|quiz|paper|assignment|homework)s?\b")


class Brief(BaseModel):
    """It is also all that a conversation remembers, so it stays small: one plan and the last few wishes."""

    request: str
    deadline: date | None = None
    hours_a_day: float | None = None
    plan: SyllabusPlan | None = None
    wishes: list[str] = []
    scale: float = 1
    """How much lighter or heavier than the model's estimates the student wants it."""
    stale: bool = False
    """Whether the model has yet to hear the last wish."""
    written: SyllabusPlan | None = None
    """The version that is on the list, which a revision replaces."""
    catch_up: bool = False
    """Whether this is about new dates for overdue tasks, which needs no plan."""
    gaps: dict[Gap, str] = {}
    """What must be asked before planning, and the question for each."""

    @property
    def next_gap(self) -> Gap | None:
        return next((gap for gap in get_args(Gap) if gap in self.gaps), None)

    def read_times(self, text: str, today: date, *, deadline: bool = True, hours: bool = True) -> None:
        """Take any deadline and hours a day that the text names."""
        if deadline:
            with self._asking_if_unclear("deadline"):
                self.deadline = deadlines.find_deadline(text, today) or self.deadline
        if hours:
            with self._asking_if_unclear("hours"):
                self.hours_a_day = deadlines.find_hours_a_day(text) or self.hours_a_day

    def fill(self, gap: Gap, answer: str, today: date) -> None:
        """Take the answer about a deadline, hours or a subject. One that will not do opens the gap again."""
        with self._asking_if_unclear(gap):
            if gap == "deadline":
                self.deadline = deadlines.read_deadline(answer, today)
            elif gap == "hours":
                self.hours_a_day = deadlines.read_hours_a_day(answer)
            elif can_be_planned(answer):
                self.request = f"{self.request}\nThe subject: {answer}"
                self.read_times(answer, today)
            else:
                self.gaps[gap] = "Which subject or exam is it for?"

    def check_deadline(self, today: date) -> None:
        """A run may wait for days, and outlive its deadline."""
        if self.deadline and self.deadline < today and "deadline" not in self.gaps:
            self._ask("deadline", f"{deadlines.spell(self.deadline, today)} has passed.")

    def adopt(self, plan: SyllabusPlan) -> None:
        """A revision keeps its topic's name, so that its tasks stay together on the list."""
        plan.topic_name = self.plan.topic_name if self.plan else plan.topic_name
        self.plan, self.stale = plan, False
        if self.scale != 1:
            rescale(plan.tasks, self.scale)

    @contextmanager
    def _asking_if_unclear(self, gap: Gap) -> Iterator[None]:
        try:
            yield
        except Unclear as problem:
            self._ask(gap, str(problem))

    def _ask(self, gap: Gap, problem: str) -> None:
        self.gaps[gap] = f"{problem} {_QUESTIONS[gap]}"


def names_a_subject(request: str) -> bool:
    return bool(subject_words(deadlines.without_times(request)))


def can_be_planned(request: str) -> bool:
    """An exam with no subject still gets a general plan."""
    return names_a_subject(request) or bool(_OCCASION.search(request.lower()))
