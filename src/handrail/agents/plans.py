"""Plans that a model proposes: refused whole before anything runs, then run as their dependencies allow."""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from graphlib import TopologicalSorter
from typing import Any, Literal

from handrail.concurrency.pace import call_plainly
from handrail.protocol.errors import BudgetExceeded, InputError, ToolError
from handrail.protocol.interfaces import bind

__all__ = ["StepResult", "run_plan"]  # validate_plan is public as handrail.validate_plan

_MAX_STEPS = 1000
_AT_ONCE = 8

Step = Mapping[str, Any]
Perform = Callable[[Step, dict[Any, Any]], Any]
"""Carries out a step, given the results of all the steps that it depends on, directly or not, by id."""


@dataclass(frozen=True)
class StepResult:
    """What came of one step: its `result` if it was done, and otherwise the `reason` why not."""

    id: str | int
    state: Literal["done", "refused", "out_of_budget", "skipped"]
    result: Any = None
    reason: str = ""


def validate_plan(steps: Sequence[Step], tools: Collection[str] = ("search", "draft", "review")) -> bool:
    """Return `True`, or raise a `ValueError` that names the first step that is wrong.

    Each step has an `id` of its own, a `tool` among `tools`, and in `after` only ids of earlier steps, which
    also rules out cycles.
    """
    if not isinstance(steps, list | tuple):
        raise InputError("A plan must be a list of steps.")
    if len(steps) > _MAX_STEPS:
        raise InputError(f"A plan can have at most {_MAX_STEPS:,} steps.")
    allowed = [tools] if isinstance(tools, str) else list(tools)
    if not all(isinstance(name, str) for name in allowed):
        raise InputError("The tools that a plan may use must be given by name.")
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
    if not isinstance(tools, Mapping):
        raise InputError("tools must be a dict from each tool's name to a function(step, earlier_results).")
    validate_plan(steps, tools)
    by_id = {step["id"]: step for step in steps}
    needs = _all_dependencies(steps)
    order = TopologicalSorter({step["id"]: step.get("after", []) for step in steps})
    order.prepare()
    results: dict[str | int, StepResult] = {}
    running: set[Future[StepResult]] = set()
    pool = ThreadPoolExecutor(_AT_ONCE, "handrail-plan")
    try:
        while order.is_active():
            for name in order.get_ready():
                step, earlier = by_id[name], [results[other] for other in by_id if other in needs[name]]
                running.add(pool.submit(bind(_run_step), step, tools[step["tool"]], earlier))
            ended, running = wait(running, return_when=FIRST_COMPLETED)
            for result in (future.result() for future in ended):
                results[result.id] = result
                order.done(result.id)
    finally:
        pool.shutdown(cancel_futures=True)
    return [results[name] for name in by_id]


def _all_dependencies(steps: Sequence[Step]) -> dict[str | int, set[str | int]]:
    """For each step's id, the ids that it depends on, directly or not."""
    needs: dict[str | int, set[str | int]] = {}
    for step in steps:
        after = step.get("after", [])
        needs[step["id"]] = set(after).union(*(needs[name] for name in after))
    return needs


def _run_step(step: Step, perform: Perform, earlier: list[StepResult]) -> StepResult:
    if stopped := [each.id for each in earlier if each.state != "done"]:
        return StepResult(step["id"], "skipped", reason=f"Step {stopped[0]!r} was not done.")
    results = {each.id: each.result for each in earlier}
    try:
        return StepResult(step["id"], "done", call_plainly(partial(perform, step, results)))
    except ToolError as error:
        return StepResult(step["id"], "refused", reason=str(error))
    except BudgetExceeded as error:
        return StepResult(step["id"], "out_of_budget", reason=str(error))


def _is_id(value: object) -> bool:
    return type(value) is int or (isinstance(value, str) and bool(value.strip()))
