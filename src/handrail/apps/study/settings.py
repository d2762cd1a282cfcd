"""What a run is started with. It is kept in the run's metadata, so that any process can go on with the run."""

from datetime import date
from typing import Self

from pydantic import BaseModel

from handrail import HandoffContext, InputError
from handrail.apps.study.brief import Brief
from handrail.apps.study.plan import SyllabusPlan

MAX_REQUEST = 4000


class Settings(BaseModel):
    """`deadline` and `hours_a_day` override what the request says."""

    to: str | None = None
    model: str | None = None
    deadline: date | None = None
    hours_a_day: float | None = None
    syllabus: SyllabusPlan | None = None
    """The plan that a syllabus file spells out."""
    excerpt: str = ""
    """Part of a syllabus that lists no units, for the model to plan from."""
    last: Brief | None = None
    """In a conversation, the plan that "it" means."""

    @classmethod
    def of(cls, context: HandoffContext) -> Self:
        return cls.model_validate(context.metadata)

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
        kept = finished.intermediate_results.get("brief")
        if kept and (brief := Brief.model_validate(kept)).plan:
            self.last = brief.model_copy(update={"gaps": {}})
