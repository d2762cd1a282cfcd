"""What a comparison found. It is also the stored format of `result.json`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from handrail.compare.conditions import Setup
from handrail.compare.folder import RESULT, read_stored
from handrail.compare.scoring import Score
from handrail.compare.trials import label
from handrail.models.base import Source
from handrail.protocol.budget import Budget
from handrail.protocol.errors import NotFound

Label = Source | Literal["no model"]
"""Where a comparison's replies came from."""

CONTROL = "retry"
"""A flow of this name is the control: it spends the budget on trying again, with no cleverness."""


@dataclass(frozen=True)
class ScoredRun:
    """One scored trial. `seconds` is `None` where replies were replayed, as it would mean nothing."""

    flow: str
    budget: str
    case: str
    kind: str
    repeat: int
    status: str
    model_calls: int
    tool_calls: int
    tokens: int
    cost: float | None
    seconds: float | None
    score: Score


@dataclass(frozen=True)
class Summary:
    """One flow at one budget, on the cases of one `kind`, or on all if that is `None`. Spend is for a run."""

    flow: str
    budget: str
    kind: str | None
    runs: int
    correct: int
    citations: int
    supported: int
    mean_model_calls: float
    most_model_calls: int
    mean_tool_calls: float
    most_tool_calls: int
    mean_tokens: float
    mean_cost: float | None
    median_seconds: float | None
    p95_seconds: float | None
    failures: dict[str, int]

    @property
    def correctness(self) -> float:
        """The share of the runs that were correct."""
        return self.correct / self.runs


@dataclass(frozen=True)
class Contrast:
    """The correctness of `flow` less that of `against`, paired by case. `won` and `lost` are cases' ids.

    `adjusted_p` allows for the comparison's other contrasts, and decides `finding`. `cases_needed` is given when
    that is inconclusive.
    """

    flow: str
    budget: str
    against: str
    against_budget: str
    difference: float
    low: float
    high: float
    won: list[str]
    lost: list[str]
    p: float
    adjusted_p: float
    finding: Literal["better", "worse", "equivalent", "inconclusive"]
    cases_needed: int | None


@dataclass(frozen=True)
class Check:
    """An acceptance check: how often the runs put it to the test, and how often it did not hold."""

    name: str
    exercised: int
    failed: int

    @property
    def outcome(self) -> str:
        if self.failed:
            return "FAILED"
        return "passed" if self.exercised else "not exercised"


@dataclass(frozen=True, repr=False)
class Comparison:
    """`verdict` is in plain words, a line for each point. `source` labels every figure here."""

    verdict: str
    source: Label
    summaries: list[Summary]
    contrasts: list[Contrast]
    checks: list[Check]
    runs: list[ScoredRun]
    setup: Setup
    cases_digest: str
    models: list[str]
    scorer: str
    replayed_replies: int
    made_at: str
    format: int = 1

    def __repr__(self) -> str:
        return f"Comparison({self.source}, flows={list(self.setup.flows)}, cases={len(self.setup.cases)})"

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Comparison":
        """From a `result.json`, or the folder that holds one."""
        place = Path(path).expanduser()
        return read_stored(place / RESULT if place.is_dir() else place, Comparison)

    @property
    def overall(self) -> list[Summary]:
        """Each flow's figures on all cases, at each budget."""
        return [summary for summary in self.summaries if summary.kind is None]

    def summary(self, flow: str, budget: Budget | str | None = None) -> Summary:
        """A flow's figures on all cases. The budget may be a label such as "4:12". By default it is the last."""
        flows, budgets = list(self.setup.flows), list(self.setup.budgets)
        wanted = label(budget) if isinstance(budget, Budget) else budget or budgets[-1]
        for summary in self.overall:
            if (summary.flow, summary.budget) == (flow, wanted):
                return summary
        raise NotFound(f"There is no {flow} at {wanted}. The flows are {flows}, and the budgets {budgets}.")
