"""What a run is started with. It is kept in the run's metadata, so that any process can go on with the run."""

from datetime import date
from typing import Any, Self

from pydantic import BaseModel, field_validator

from handrail import HandoffContext, InputError
from handrail.apps.study.availability import Availability
from handrail.apps.study.brief import Brief
from handrail.apps.study.goal import Goal
from handrail.apps.study.plan import SyllabusPlan

MAX_REQUEST = 4000


class Settings(BaseModel):
    """The deadline and the availability override what the request says."""

    to: str | None = None
    model: str | None = None
    deadline: date | None = None
    hours_a_day: float | None = None
    start: date | None = None
    days_off: list[int] = []
    away: list[date] = []
    syllabus: Goal | None = None
    """What a syllabus file spells out. It has no items if no schedule was found."""
    excerpt: str = ""
    """The text of a syllabus in which no schedule was found."""
    last: Brief | None = None
    """In a conversation, a plan that was proposed and not written. Without one, "it" is what is on the list."""

    @field_validator("syllabus", mode="before")
    @classmethod
    def _from_first_format(cls, stored: Any) -> Any:
        """Runs of version 0.1.0 hold a plan here."""
        is_a_plan = isinstance(stored, dict) and "topic_name" in stored
        return Goal.of_plan(SyllabusPlan.model_validate(stored)) if is_a_plan else stored

    @classmethod
    def of(cls, context: HandoffContext) -> Self:
        return cls.model_validate(context.metadata)

    @property
    def availability(self) -> Availability:
        return Availability(
            hours_a_day=self.hours_a_day, start=self.start, days_off=self.days_off, away=self.away
        )

    def context_for(self, request: str) -> HandoffContext:
        if not request.strip():
            raise InputError('The request is empty. Try: handrail study "I have a math exam next week"')
        if len(request) > MAX_REQUEST:
            raise InputError(
                f"The request is over the limit of {MAX_REQUEST:,} characters. Use --syllabus FILE."
            )
        return HandoffContext(request.strip(), metadata=self.model_dump(mode="json", exclude_defaults=True))

    def remember(self, finished: HandoffContext) -> None:
        """Keep the plan that a run ended with, if it had one, in place of the last."""
        brief = Brief.model_validate(finished.intermediate_results.get("brief", {}))
        if brief.has_plan:
            is_on_list = any(goal.listed for goal in brief.goals)
            self.last = None if is_on_list else brief.model_copy(update={"gaps": []})
