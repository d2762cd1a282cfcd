"""One run of one flow on one case, kept whole so that it can be scored again without a model."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from handrail.models.base import Source
from handrail.protocol.budget import Budget

Event = dict[str, Any]


class Slot(NamedTuple):
    """A trial's place in a comparison. `budget` is a label, and `repeat` counts from 1."""

    flow: str
    budget: str
    case: str
    repeat: int

    @classmethod
    def of(cls, trial: "Trial") -> "Slot":
        return cls(trial.flow, trial.budget, trial.case, trial.repeat)


@dataclass(frozen=True)
class Spend:
    """`cost` is `None` if a price is unknown."""

    model_calls: int
    tool_calls: int
    tokens: int
    cost: float | None
    seconds: float


@dataclass(frozen=True)
class Trial:
    """What a scorer is given. `events` is the run's journal. `source` is `None` if no model was called.

    `invalid` says why the output does not fit the comparison's schema. Of the model's replies, `replayed`
    came from a recording.
    """

    flow: str
    budget: str
    case: str
    repeat: int
    status: str
    output: Any
    error: str | None
    spend: Spend
    source: Source | None = None
    replayed: int = 0
    invalid: str = ""
    out_of_budget: bool = False
    events: list[Event] = field(default_factory=list, repr=False)

    @property
    def writes(self) -> list[dict[str, Any]]:
        """The writes that the run proposed, each with `tool` and `arguments`. None was sent."""
        steps = (event["next"] for event in self._events("turn_ended"))
        return [write for step in steps if step["type"] == "propose" for write in step["writes"]]

    def notes(self, name: str) -> list[Event]:
        """The events that `note(name, data)` left, each with its `data`."""
        return [event for event in self._events("noted") if event["name"] == name]

    def calls(self, kind: str) -> list[tuple[Event, Event]]:
        """Each "model" or "tool" call's reservation and its settlement, which is empty if it has none."""
        settled = {event["call"]: event for event in self._events("call_settled")}
        reserved = (event for event in self._events("call_reserved") if event["kind"] == kind)
        return [(event, settled.get(event["call"], {})) for event in reserved]

    def _events(self, kind: str) -> list[Event]:
        return [event for event in self.events if event["type"] == kind]


def label(budget: Budget) -> str:
    """The limits on model calls and tool calls, as in `4:12`, and any other that was set."""
    calls = ":".join(
        "any" if limit is None else str(limit) for limit in (budget.model_calls, budget.tool_calls)
    )
    usual = Budget(budget.model_calls, budget.tool_calls)
    others = [f"{name}={limit}" for name, limit in vars(budget).items() if limit != getattr(usual, name)]
    return " ".join([calls, *others])
