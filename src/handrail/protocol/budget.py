"""What a run may spend, and what it has spent."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

from handrail.protocol.errors import InputError

CallKind = Literal["model", "tool"]


@dataclass(frozen=True)
class Budget:
    """Limits for a whole run, with every branch, retry and nested agent. `None` is no limit.

    Calls, tokens and cost (in dollars) are reserved before each call. Turns are checked before each turn.
    `seconds` is working time: waiting for a person does not count, and a turn that passes it is revoked.
    """

    model_calls: int | None = 100
    tool_calls: int | None = 200
    turns: int | None = 200
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is None:
                continue
            may_have_fraction = name in ("cost", "seconds")
            is_number = type(limit) is int or (may_have_fraction and type(limit) is float)
            if not is_number or not 0 <= limit < math.inf:
                word = "number" if may_have_fraction else "whole number"
                raise InputError(
                    f"Budget({name}={limit!r}) must be a {word} from 0 up, or None for no limit."
                )


def checked_budget(budget: object) -> Budget:
    if not isinstance(budget, Budget):
        raise InputError(f"budget must be a Budget, not {budget!r}.")
    return budget


@dataclass(slots=True)
class CallUsage:
    """One call. Until it settles, `tokens` and `cost` are what was reserved for it."""

    agent: str
    kind: CallKind
    name: str
    tokens: int
    cost: float | None
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Usage:
    """What was spent. `cost` is `None` if any model's price is unknown."""

    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    tokens: int = 0
    cost: float | None = 0.0
    turns: int = 0
    seconds: float = 0.0
    by_call: list[CallUsage] = field(default_factory=list, repr=False)

    @classmethod
    def of(cls, calls: list[CallUsage], turns: int = 0, seconds: float | None = None) -> Usage:
        model_calls = read = written = tokens = 0
        costs = []
        for call in calls:
            model_calls += call.kind == "model"
            read += call.input_tokens
            written += call.output_tokens
            tokens += call.tokens
            if call.cost is not None:
                costs.append(call.cost)
        cost = math.fsum(costs) if len(costs) == len(calls) else None
        if seconds is None:
            seconds = sum(call.seconds for call in calls)
        return cls(model_calls, len(calls) - model_calls, read, written, tokens, cost, turns, seconds, calls)

    @property
    def by_agent(self) -> dict[str, Usage]:
        """The calls of each agent, with the time spent inside them."""
        grouped: dict[str, list[CallUsage]] = {}
        for call in self.by_call:
            grouped.setdefault(call.agent, []).append(call)
        return {agent: Usage.of(calls) for agent, calls in grouped.items()}


@dataclass(slots=True, eq=False)
class Ledger:
    """Running totals against one budget: the run's, or a nested coordinator's own tighter one."""

    budget: Budget
    seconds_at_start: float = 0.0
    model_calls: int = 0
    tool_calls: int = 0
    turns: int = 0
    tokens: int = 0
    cost: float = 0.0
    unpriced_calls: int = 0

    def refuses_turn(self) -> str | None:
        limit = self.budget.turns
        return f"the limit of {limit} turns is reached" if limit is not None and self.turns >= limit else None

    def refuses_call(self, kind: CallKind, name: str, tokens: int, cost: float | None) -> str | None:
        budget = self.budget
        if kind == "model":
            limit, made = budget.model_calls, self.model_calls
        else:
            limit, made = budget.tool_calls, self.tool_calls
        if limit is not None and made >= limit:
            return f"the limit of {limit} {kind} calls is reached ({kind}_calls={limit})"
        if kind == "tool":
            return None
        if budget.tokens is not None and self.tokens + tokens > budget.tokens:
            return f"a call needs up to {tokens} tokens, and {self.tokens} of {budget.tokens} are spent"
        if budget.cost is None:
            return None
        if cost is None or self.unpriced_calls:
            whose = name if cost is None else "an earlier call"
            return f"cost is limited, but the price of {whose} is unknown"
        if round(self.cost + cost, 12) > budget.cost:
            return f"a call may cost ${cost:g}, and ${self.cost:g} of ${budget.cost:g} is spent"
        return None
