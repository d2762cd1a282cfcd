import asyncio
import contextlib
import contextvars
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit import Crash, Service, agent, approve, done, spread, to

from handrail import (
    Budget,
    BudgetExceeded,
    Coordinator,
    FunctionModel,
    InputError,
    PassingFault,
    Reply,
    Retry,
    TaskStatus,
    bind,
    remaining_budget,
    tool,
)
from handrail.testing import ScriptedModel


def chain(model):
    return [agent("a", lambda c: to("a", model.ask("go")))]


def fifty_branches(model):
    return [agent("root", lambda c: spread(*"a" * 50)), agent("a", lambda c: done(model.ask("go")))]


def fifty_async_branches(model):
    async def handle(context):
        return done(await model.aask("go"))

    return [agent("root", lambda c: spread(*"a" * 50)), agent("a", handle)]


def retries(model):
    return [agent("a", lambda c: model.ask("go"), on_failure=Retry(50, delay=0))]


def nested_teams(model):
    teams = [Coordinator(chain(model), 50, name=name, budget=Budget(model_calls=99)) for name in "xyz"]
    return [agent("root", lambda c: spread(*"xyz")), *teams]


def execute_inside_turns(model):
    inner = Coordinator(chain(model), 50)
    return [agent("root", lambda c: spread(*"aaa")), agent("a", lambda c: inner.execute("task"))]


def own_threads(model):
    def handle(context):
        with ThreadPoolExecutor(8) as pool:
            return done(list(pool.map(bind(model.ask), ["go"] * 30)))

    return [agent("a", handle)]


@pytest.mark.parametrize(
    "arrangement",
    [chain, fifty_branches, fifty_async_branches, retries, nested_teams, execute_inside_turns, own_threads],
)
def test_no_arrangement_makes_a_sixth_call(arrangement, any_store):
    model = ScriptedModel(["ok"] * 99)
    desk = Coordinator(arrangement(model), 50, store=any_store, budget=Budget(model_calls=5))
    run = desk.resume(desk.execute("task").run_id)
    assert len(model.calls) == run.usage.model_calls == 5
    assert run.status is TaskStatus.FAILED
    assert "limit of 5 model calls" in run.error


def test_a_call_that_crashes_stays_spent_across_restarts(store):
    model = ScriptedModel([Crash()] * 99)
    for _ in range(9):
        desk = Coordinator(chain(model), store=store, budget=Budget(model_calls=5))
        with contextlib.suppress(Crash):
            desk.execute("task", run_id="r")
    assert len(model.calls) == 5
    assert desk.result("r").status is TaskStatus.FAILED


def test_every_retry_of_a_passing_fault_counts():
    model = ScriptedModel([PassingFault("busy", retry_after=0)] * 9)
    run = Coordinator(chain(model)).execute("task")
    assert (run.usage.model_calls, len(model.calls), run.error) == (3, 3, "busy")


def test_a_top_up_goes_on_without_repeating_calls(any_store):
    model, seen = ScriptedModel(["a", "b", "c"]), []

    def handle(context):
        seen.append(remaining_budget().model_calls)
        return done([model.ask("go") for _ in range(3)])

    desk = Coordinator([agent("a", handle)], store=any_store, budget=Budget(model_calls=2))
    run = desk.resume(desk.execute("task").run_id, budget=Budget(model_calls=3))
    assert (run.output, run.error, run.usage.model_calls) == (["a", "b", "c"], None, 3)
    assert seen == [2, 3]


def test_an_agent_may_catch_the_refusal_and_give_what_it_has():
    model = ScriptedModel(["draft"])

    def handle(context):
        best = model.ask("draft")
        with contextlib.suppress(BudgetExceeded):
            best = model.ask("improve")
        return done(best)

    assert Coordinator([agent("a", handle)], budget=Budget(model_calls=1)).execute("task").output == "draft"


def test_a_nested_coordinators_own_tighter_budget_holds():
    model = ScriptedModel(["ok"] * 9)
    run = Coordinator([Coordinator(chain(model), budget=Budget(model_calls=2))]).execute("task")
    assert (run.status, len(model.calls)) == (TaskStatus.FAILED, 2)


def test_turns_are_limited_even_without_handoffs():
    turns = []
    team = [
        agent("a", lambda c: turns.append(1) or spread("b", "b", then="a")),
        agent("b", lambda c: turns.append(1) or done()),
    ]
    desk = Coordinator(team, budget=Budget(turns=8))
    run = desk.execute("task")
    assert len(turns) == run.usage.turns == 8
    assert "8 turns" in run.error and "Chain: a -> b" in run.error
    desk.resume(run.run_id, budget=Budget(turns=12))
    assert len(turns) == 12


def test_tool_calls_are_limited():
    calls = []
    look = tool(lambda: calls.append(1), name="look")
    run = Coordinator(
        [agent("a", lambda c: [look() for _ in range(9)], tools=[look])], budget=Budget(tool_calls=4)
    ).execute("task")
    assert len(calls) == run.usage.tool_calls == 4


def priced(price=(1000, 2000)):
    return FunctionModel(lambda _: Reply("ok", input_tokens=20, output_tokens=10), price=price, max_tokens=50)


def test_tokens_and_cost_are_kept_by_call_agent_and_run():
    model = priced()
    team = [
        agent("a", lambda c: to("b", model.ask("go"))),
        agent("b", lambda c: done([model.ask("x"), model.ask("y")])),
    ]
    usage = Coordinator(team).execute("task").usage
    assert (usage.input_tokens, usage.output_tokens, usage.tokens) == (60, 30, 90)
    assert usage.cost == pytest.approx(0.12)
    assert {name: spent.tokens for name, spent in usage.by_agent.items()} == {"a": 30, "b": 60}
    assert [call.cost for call in usage.by_call] == pytest.approx([0.04] * 3)


@pytest.mark.parametrize("budget", [Budget(tokens=150), Budget(cost=0.22)])
def test_the_output_cap_is_reserved_before_the_call(budget):
    usage = Coordinator(chain(priced()), 50, budget=budget).execute("task").usage
    assert (usage.model_calls, usage.tokens) == (3, 90)


def test_an_unknown_price_is_unknown_and_a_cost_limit_refuses_it():
    assert Coordinator(chain(priced(None))).execute("task").usage.cost is None
    run = Coordinator(chain(priced(None)), budget=Budget(cost=5)).execute("task")
    assert run.usage.model_calls == 0
    assert "price of function is unknown" in run.error


def test_the_time_limit_revokes_a_turn():
    let_go = threading.Event()
    run = Coordinator([agent("a", lambda c: let_go.wait(20))], budget=Budget(seconds=0.05)).execute("task")
    let_go.set()
    assert run.status is TaskStatus.FAILED and "working time" in run.error


def test_waiting_for_a_person_is_not_working_time(store):
    service = Service()
    desk = Coordinator(
        [service.proposer(1, then="b"), agent("b", lambda c: done())], store=store, budget=Budget(seconds=60)
    )
    desk.execute("task")
    with contextlib.closing(sqlite3.connect(store)) as journal, journal:
        journal.execute("UPDATE events SET body = json_set(body, '$.at', json_extract(body, '$.at') - 3600)")
    run = approve(desk)
    assert run.status is TaskStatus.COMPLETED and run.usage.seconds < 60


def test_the_budget_never_cuts_approved_writes_off(store):
    service = Service()
    desk = Coordinator([service.proposer(5)], store=store, budget=Budget(0, 0, 1))
    desk.execute("task")
    assert approve(desk).status is TaskStatus.COMPLETED
    assert service.landed == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "limits", [{"model_calls": -1}, {"turns": 1.5}, {"cost": float("nan")}, {"tokens": "9"}]
)
def test_a_senseless_limit_is_refused(limits):
    with pytest.raises(InputError, match=next(iter(limits))):
        Budget(**limits)


def test_branches_wait_for_reservations_in_flight_instead_of_failing():
    async def slow(request):
        await asyncio.sleep(0.005)
        return Reply("ok", input_tokens=2, output_tokens=1)

    run = Coordinator(fifty_async_branches(FunctionModel(slow)), budget=Budget(tokens=5000)).execute("task")
    assert (run.status, run.usage.tokens) == (TaskStatus.COMPLETED, 150)


@pytest.mark.parametrize("budget", [Budget(model_calls=1), Budget(turns=1), Budget(seconds=0)])
def test_the_caller_goes_on_when_a_nested_teams_own_budget_is_spent(budget):
    inner = Coordinator(chain(ScriptedModel(["ok"] * 9)), name="inner", budget=budget)
    team = [
        agent("root", lambda c: spread("inner", then="after")),
        agent("after", lambda c: done(c.outcome.branches[0].error)),
    ]
    assert "the team's own budget" in Coordinator([*team, inner]).execute("task").output


def test_a_filter_cannot_make_calls_outside_the_budget():
    model = ScriptedModel(["summary"])
    run = Coordinator([agent("a", lambda c: to("a", keep=lambda _: model.ask("sum up")))]).execute("task")
    assert "its turn is over" in run.error and model.calls == []


def test_execute_inside_a_turn_reports_its_own_usage():
    model = ScriptedModel(["ok"] * 2)
    inner = Coordinator([agent("a", lambda c: done(model.ask("go")))])
    run = Coordinator(
        [agent("outer", lambda c: done([inner.execute(t).usage.model_calls for t in "xy"]))]
    ).execute("task")
    assert (run.output, run.usage.model_calls) == ([1, 1], 2)


def test_out_of_budget_comes_from_the_record_and_not_from_words():
    desk = Coordinator(chain(FunctionModel(lambda _: "ok")), budget=Budget(model_calls=2))
    run = desk.execute("task")
    assert run.out_of_budget and run.to_dict()["out_of_budget"]
    assert not desk.resume(run.run_id, budget=Budget(model_calls=50)).out_of_budget  # now it is too deep

    def claims(context):
        raise RuntimeError("Out of budget")

    assert not Coordinator([agent("a", claims)]).execute("task").out_of_budget


@pytest.mark.parametrize("after_the_refusal", [False, True])
def test_a_top_up_from_elsewhere_counts_in_the_middle_of_a_turn(any_store, after_the_refusal):
    model = ScriptedModel(["one", "two"])

    def top_up():
        contextvars.Context().run(outsider.resume, "r", budget=Budget(model_calls=10))

    def handle(context):
        first = model.ask("first")
        if not after_the_refusal:
            top_up()
        try:
            return done([first, model.ask("second")])
        except BudgetExceeded:
            assert after_the_refusal
            top_up()
            raise

    desk = Coordinator([agent("a", handle)], store=any_store, budget=Budget(model_calls=1))
    outsider = desk.using(dispatcher=lambda run_id: None)
    run = desk.execute("task", run_id="r")
    assert (run.output, run.usage.model_calls, run.usage.turns) == (["one", "two"], 2, 1)
