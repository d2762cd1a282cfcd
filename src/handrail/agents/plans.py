"""Plans that a model proposes: refused whole before anything runs, then run as their dependencies allow."""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from handrail.protocol.errors import BudgetExceeded, InputError, ToolError
from handrail.protocol.interfaces import bind

__all__ = ["StepResult", "run_plan", "validate_plan"]

MAX_STEPS = 1000
_AT_ONCE = 8

Step = Mapping[str, Any]
Perform = Callable[[Step, dict[Any, Any]], Any]
"""Carries out a step, given the results of all the steps that it depends on, directly or not, by id."""


@dataclass(frozen=True)
class StepResult:
    """`state` is `done`, `refused` (its arguments or its authority), `out_of_budget` or `skipped`."""

    id: str | int
    state: str
    result: Any = None
    reason: str = ""


def validate_plan(steps: Sequence[Step], tools: Collection[str] = ("search", "draft", "review")) -> bool:
    """Return `True`, or raise a `ValueError` that names the first step that is wrong.

    Each step has an `id` of its own, a `tool` among `tools`, and in `after` only ids of earlier steps, which
    also rules out cycles.
    """
    if not isinstance(steps, list | tuple):
        raise InputError("A plan must be a list of steps.")
    if len(steps) > MAX_STEPS:
        raise InputError(f"A plan can have at most {MAX_STEPS:,} steps.")
    allowed = [tools] if isinstance(tools, str) else list(tools)
    earlier: set[str | int] = set()
    for number, step in enumerate(steps, 1):
        if not isinstance(step, Mapping) or not _is_id(step.get("id")):
            raise InputError(f"Step {number} must be an object with an id, which is text or a whole number.")
        name, tool, after = step["id"], step.get("tool"), step.get("after", [])
        if name in earlier:
            raise InputError(f"Step {number} repeats the id {name!r}.")
        if tool not in allowed:
            raise InputError(f"Step {name!r} uses {tool!r}, which is not allowed. Use {', '.join(allowed)}.")
        if not isinstance(after, list | tuple) or not all(map(_is_id, after)):
            raise InputError(f"Step {name!r} must give `after` as a list of ids.")
        if late := [needed for needed in after if needed not in earlier]:
            raise InputError(f"Step {name!r} depends on {late[0]!r}, which does not come earlier.")
        earlier.add(name)
    return True


def run_plan(steps: Sequence[Step], tools: Mapping[str, Perform]) -> list[StepResult]:
    """Validate the plan and run it, independent steps at the same time. Results are in the plan's order.

    A valid plan grants nothing: inside a turn, each call that a step makes is still checked for its
    arguments, the agent's authority and the run's budget. A step that is stopped stops only its dependants.
    """
    validate_plan(steps, tools)
    futures: dict[Any, Future[StepResult]] = {}
    ancestors: dict[Any, set[Any]] = {}
    # Steps start in order and wait only for earlier ones, so a full pool cannot deadlock.
    with ThreadPoolExecutor(_AT_ONCE, "handrail-plan") as pool:
        for step in steps:
            after = step.get("after", [])
            ancestors[step["id"]] = own = set(after).union(*(ancestors[name] for name in after))
            needed = [future for name, future in futures.items() if name in own]
            futures[step["id"]] = pool.submit(bind(_run_step), step, tools[step["tool"]], needed)
    return [future.result() for future in futures.values()]


def _run_step(step: Step, perform: Perform, needed: list[Future[StepResult]]) -> StepResult:
    before = [future.result() for future in needed]
    if stopped := [result.id for result in before if result.state != "done"]:
        return StepResult(step["id"], "skipped", reason=f"Step {stopped[0]!r} was not done.")
    try:
        return StepResult(step["id"], "done", perform(step, {result.id: result.result for result in before}))
    except ToolError as error:
        return StepResult(step["id"], "refused", reason=str(error))
    except BudgetExceeded as error:
        return StepResult(step["id"], "out_of_budget", reason=str(error))


def _is_id(value: object) -> bool:
    return type(value) is int or (isinstance(value, str) and bool(value.strip()))
