"""What every flow gives back."""

from typing import Any, Literal

from pydantic import BaseModel

from handrail.agents.reflection import Revision

Outcome = Literal["answer", "clarify", "no_policy", "conflict"]


class Citation(BaseModel):
    """`doc` is a path under the folder, and `quote` an exact stretch of that document's text."""

    doc: str
    quote: str


class Claim(BaseModel):
    """A claim is `supported` only if it is `quoted`, or was checked and passed. Otherwise `problem` says why not.

    A `quoted` claim is the page's own words without their markup. Any other was worded by the model.
    """

    text: str
    citations: list[Citation] = []
    supported: bool = False
    problem: str = ""
    quoted: bool = False


class Answer(BaseModel):
    """`text` is for the customer. The claims of a `conflict` are its sides; those of a `clarify`, its cases.

    `question` is what a `clarify` asks. `not_covered` has the parts of a mixed ticket that got no answer.
    An `answer` is `unsure` if it quotes the closest section, which may be about something else; `text` says so.
    """

    outcome: Outcome
    text: str
    claims: list[Claim] = []
    question: str = ""
    not_covered: list[str] = []
    unsure: bool = False


class Routing(BaseModel):
    """No `routes` means that the ticket's route is unknown."""

    routes: list[str]
    scores: dict[str, float]
    reason: str


class Action(BaseModel):
    """Something that a model or the reviewer proposed. It ran only if it was `valid`."""

    by: str
    tool: str
    arguments: dict[str, Any]
    valid: bool
    reason: str = ""


class Trail(BaseModel):
    """How a flow came to its answer.

    `drafts` are the independent ones of `retry`. `stopped` says what cut the flow short, such as the budget.
    """

    routing: Routing | None = None
    actions: list[Action] = []
    revisions: list[Revision[Answer]] = []
    drafts: list[Answer] = []
    stopped: str = ""


class Response(Trail, Answer):
    """A run's output. `resolution` is the reply of the person to whom it was escalated."""

    flow: str
    resolution: str = ""
