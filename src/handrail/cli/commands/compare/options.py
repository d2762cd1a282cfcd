"""The options of `handrail compare`."""

import re
from dataclasses import dataclass
from pathlib import Path

from handrail import Budget, InputError


@dataclass(frozen=True)
class Options:
    docs: Path | None
    cases: Path | None
    flows: str | None
    out: Path | None
    scorer: str | None
    budget: str | None
    budgets: str | None
    repeats: int
    seed: int
    replay: Path | None
    reuse: bool
    rescore: Path | None
    baseline: Path | None
    tolerance: float

    def __post_init__(self) -> None:
        if self.budget is not None and self.budgets is not None:
            raise InputError("Give --budget for one limit or --budgets for a sweep, not both.")
        for_running = "docs", "flows", "out", "budget", "budgets", "replay", "reuse", "seed"
        given = [name for name in for_running if getattr(self, name)]
        if self.repeats != 1:
            given.append("repeats")
        if self.rescore and given:
            raise InputError(f"--rescore runs nothing, so it does not take --{given[0]}.")
        if not 0 <= self.tolerance <= 1:
            raise InputError(f"--tolerance is a share from 0 to 1, such as 0.05, not {self.tolerance:g}.")

    def flow_names(self) -> list[str] | None:
        if self.flows is None:
            return None
        names = listed(self.flows)
        if not names or len(set(names)) < len(names):
            raise InputError(f"--flows needs different names with commas between, not {self.flows!r}.")
        return names

    def limits(self, default: Budget) -> list[Budget]:
        if self.budgets is not None:
            return [_budget(text) for text in listed(self.budgets) or [""]]
        return [default if self.budget is None else _budget(self.budget)]


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _budget(text: str) -> Budget:
    limits = re.fullmatch(r"\s*([0-9]{1,9})(?::([0-9]{1,9}))?\s*", text)
    if not limits:
        raise InputError(
            f"A budget is MODEL_CALLS:TOOL_CALLS, such as 4:12, or one number for both, not {text!r}."
        )
    return Budget(model_calls=int(limits[1]), tool_calls=int(limits[2] or limits[1]))
