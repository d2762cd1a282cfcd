import threading

import pytest

from handrail import (
    AgentResult,
    BaseAgent,
    Budget,
    BudgetExceeded,
    Coordinator,
    InputError,
    ModelError,
    PassingFault,
    TaskStatus,
    tool,
    validate_plan,
)
from handrail.agents.plans import run_plan
from handrail.agents.reflection import Defect, reflect
from handrail.testing import ScriptedModel


def step(name, tool="search", *after):
    return {"id": name, "tool": tool, "after": list(after)}


def test_a_valid_plan():
    assert validate_plan([step("a"), step(2), step("c", "draft", "a", 2), step("d", "review", "c")]) is True
    assert validate_plan([{"id": "a", "tool": "fetch"}], tools=["fetch"]) is True


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ([step("a"), step("a")], "repeats"),
        ([step("a", "refund")], "not allowed"),
        ([step("a", ["search"])], "not allowed"),
        ([step("a", "draft", "b"), step("b")], "earlier"),
        ([step("a", "draft", "a")], "earlier"),
        ([step("a"), {"id": "b", "tool": "draft", "after": "a"}], "list of ids"),
        ([{"tool": "search"}], "an id"),
        (["search"], "an id"),
        ("search", "list of steps"),
    ],
)
def test_an_invalid_plan_is_refused_before_any_step_runs(steps, problem):
    ran = []
    with pytest.raises(ValueError, match=problem):
        run_plan(steps, dict.fromkeys(["search", "draft"], lambda *_: ran.append(1)))
    assert not ran


def test_independent_steps_run_at_once_and_dependants_get_their_results():
    meeting = threading.Barrier(2, timeout=20)

    def search(step, earlier):
        meeting.wait()
        return step["id"].upper()

    steps = [step("a"), step("b"), step("c", "draft", "a", "b"), step("d", "draft", "c")]
    results = run_plan(steps, {"search": search, "draft": lambda _, earlier: "".join(earlier.values())})
    assert [result.result for result in results] == ["A", "B", "AB", "ABAB"]


def test_steps_that_wait_do_not_hold_up_one_that_is_ready():
    last_ran = threading.Event()
    steps = [
        step("slow", "wait"),
        *(step(number, "set", "slow") for number in range(20)),
        step("last", "set"),
    ]
    results = run_plan(steps, {"wait": lambda *_: last_ran.wait(20), "set": lambda *_: last_ran.set()})
    assert results[0].result is True


def test_an_unexpected_error_is_raised_and_its_dependants_do_not_run():
    ran = []
    with pytest.raises(ZeroDivisionError):
        run_plan(
            [step("a"), step("b", "draft", "a")],
            {"search": lambda *_: 1 / 0, "draft": lambda *_: ran.append(1)},
        )
    assert not ran


def test_tools_of_the_wrong_kind_are_named():
    with pytest.raises(InputError, match="by name"):
        validate_plan([step("a")], tools=[print])
    with pytest.raises(InputError, match="must be a dict"):
        run_plan([step("a")], ["search"])


def test_async_functions_are_awaited_and_their_calls_charged():
    model = ScriptedModel(["found", "mended"])

    async def ask(*_):
        return await model.aask("Go on")

    async def review(draft):
        return [Defect(kind="vague")]

    class Writer(BaseAgent):
        def handle(self, context):
            [searched] = run_plan([step("a")], {"search": ask})
            return AgentResult(TaskStatus.COMPLETED, [searched.result, reflect("", review, ask).draft])

    run = Coordinator([Writer("writer", [])]).execute("go")
    assert (run.output, run.usage.model_calls) == (["found", "mended"], 2)


def test_each_step_is_still_checked_for_arguments_authority_and_budget():
    @tool
    def double(number: int) -> int:
        return 2 * number

    @tool
    def secret() -> str:
        return "not for this agent"

    tools = {"good": lambda *_: double(1), "bad": lambda *_: double("x"), "secret": lambda *_: secret()}
    steps = [step(1, "good"), step(2, "bad"), step(3, "secret"), step(4, "good", 1), step(5, "good", 2)]

    class Planner(BaseAgent):
        def handle(self, context):
            return AgentResult(TaskStatus.COMPLETED, [result.state for result in run_plan(steps, tools)])

    run = Coordinator([Planner("planner", [], tools=[double])], budget=Budget(tool_calls=1)).execute("go")
    assert run.output == ["done", "refused", "refused", "out_of_budget", "skipped"]


def too_short(draft):
    return [Defect(kind="too_short")] if len(draft) < 3 else []


@pytest.mark.parametrize(("limit", "final"), [(0, "a"), (1, "aa"), (9, "aaa")])
def test_reflection_stops_at_its_limit_or_a_clean_review(limit, final):
    reflection = reflect("a", too_short, lambda draft, _: draft + "a", limit)
    assert reflection.draft == final
    assert [revision.before + "a" == revision.after for revision in reflection.revisions] == [True] * (
        len(final) - 1
    )


@pytest.mark.parametrize(
    ("error", "stopped"),
    [
        (BudgetExceeded("Out of budget."), "Out of budget."),
        (ModelError("No key."), "No key."),
        (PassingFault("It answered 503."), "It answered 503."),
        (TimeoutError(), "TimeoutError"),
    ],
)
def test_a_revision_that_is_cut_short_keeps_the_draft(error, stopped):
    def revise(draft, defects):
        raise error

    reflection = reflect("a", too_short, revise)
    assert (reflection.draft, reflection.stopped, reflection.revisions[0].after) == ("a", stopped, None)


@pytest.mark.parametrize("found", [None, ["too short"], Defect(kind="too_short")])
def test_a_review_must_give_a_list_of_defects(found):
    with pytest.raises(InputError, match="list of Defects"):
        reflect("a", lambda _: found, lambda draft, _: draft)
