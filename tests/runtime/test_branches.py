import asyncio
import threading

import pytest
from kit import Crash, Service, agent, approve, done, fail, spread, to

from handrail import AgentResult, Budget, Coordinator, Escalate, Retry, TaskStatus
from handrail.testing import ScriptedModel


@pytest.mark.parametrize("front", ["execute", "aexecute"])
def test_fifty_plain_branches_overlap(front):
    everyone = threading.Barrier(50, timeout=30)

    def branch(context):
        everyone.wait()
        return done(context.intermediate_results["n"])

    desk = Coordinator([agent("root", lambda c: spread(*["branch"] * 50)), agent("branch", branch)])
    run = desk.execute("task") if front == "execute" else asyncio.run(desk.aexecute("task"))
    assert [entry["output"] for entry in run.output] == list(range(50))


def test_results_come_in_request_order_and_say_which_failed(any_store):
    last_is_done = threading.Event()

    def slow(context):
        last_is_done.wait(20)
        return done("slow")

    async def quick(context):
        return done("quick")

    def watch(event):
        if event.get("output") == "quick":
            last_is_done.set()

    team = [
        agent("root", lambda c: spread("slow", "bad", "quick")),
        agent("slow", slow),
        agent("bad", fail),
        agent("quick", quick),
    ]
    run = Coordinator(team, store=any_store, on_event=watch).execute("task")
    assert [(entry["agent"], entry["status"], entry["output"]) for entry in run.output] == [
        ("slow", "completed", "slow"),
        ("bad", "failed", None),
        ("quick", "completed", "quick"),
    ]
    assert run.outputs == [None, "slow", "quick"]
    assert (run.status, run.error) == (TaskStatus.FAILED, "1 of 3 branches failed. bad: RuntimeError: boom")


def test_max_parallel_bounds_the_branches_at_work():
    at_work, most = set(), []

    async def branch(context):
        at_work.add(n := context.intermediate_results["n"])
        await asyncio.sleep(0.01)
        most.append(len(at_work))
        at_work.remove(n)
        return done()

    Coordinator([agent("root", lambda c: spread(*"b" * 12)), agent("b", branch)], max_parallel=3).execute(
        "task"
    )
    assert len(most) == 12 and max(most) <= 3


def test_control_returns_to_the_caller_with_the_result():
    def caller(context):
        return (
            done(context.outcome.branches[0].output + 1)
            if context.outcome
            else spread("expert", then="caller")
        )

    run = Coordinator([agent("caller", caller), agent("expert", lambda c: done(41))], 1).execute("task")
    assert (run.output, run.handoff_chain) == (42, ["caller"])


def test_aggregate_gets_the_branches_or_else_the_turns():
    team = [
        agent("chain", lambda c: to("leaf", "first"), ["chain"]),
        agent("fan", lambda c: spread("leaf", "leaf"), ["fan"]),
        agent("leaf", lambda c: done("leaf")),
    ]
    desk = Coordinator(team, aggregate=lambda results: [result.output for result in results])
    assert desk.execute("task", "chain").output == ["first", "leaf"]
    assert desk.execute("task", "fan").output == ["leaf", "leaf"]


def test_aggregate_is_metered_and_may_decide_the_status():
    model = ScriptedModel(["summary"])
    team = [agent("root", lambda c: spread("bad")), agent("bad", fail)]
    run = Coordinator(team, aggregate=lambda results: done(model.ask("sum up"))).execute("task")
    assert (run.status, run.output, run.usage.model_calls) == (TaskStatus.COMPLETED, "summary", 1)


def test_a_failing_aggregate_loses_nothing():
    run = Coordinator([agent("a", lambda c: done("kept"))], aggregate=fail).execute("task")
    assert (run.status, run.output) == (TaskStatus.FAILED, "kept")
    assert "aggregate failed: RuntimeError: boom" in run.error


def test_a_nested_teams_tokens_and_events_are_the_runs():
    model, events = ScriptedModel(["inner says"], price=(1, 1)), []
    inner = Coordinator(
        [agent("other", fail, ["y"]), agent("worker", lambda c: done(model.ask("go")), ["x"])], name="inner"
    )
    desk = Coordinator([inner], name="outer", on_event=events.append)
    run = desk.execute("task", "x")
    assert run.output == "inner says"
    assert run.usage.tokens == run.usage.by_agent["worker"].tokens > 0
    assert events == desk.events(run.run_id)
    assert [event["agent"] for event in events if event["type"] == "call_reserved"] == ["worker"]
    assert inner.runs() == []


def test_writes_two_levels_down_and_in_parallel_each_get_their_own_decision(store):
    service = Service()

    def build():
        innermost = Coordinator([service.proposer(1, "deep")], name="innermost")
        middle = Coordinator([innermost], name="middle")
        return Coordinator(
            [agent("root", lambda c: spread("middle", "near")), middle, service.proposer(2, "near")],
            store=store,
        )

    build().execute("task")
    deep, near = sorted(build().pending(), key=lambda proposal: proposal.agent)
    run = build().approve(deep.id, digest=deep.digest)
    assert (run.status, service.landed, build().pending()) == (TaskStatus.WAITING, [1], [near])
    run = build().reject(near.id)
    assert (run.status, service.landed) == (TaskStatus.COMPLETED, [1])
    assert [branch.status for branch in run.branches] == ["completed", "rejected"]


def test_a_nested_team_is_retried_unless_it_has_written(store):
    service = Service()
    inner = Coordinator([agent("bad", fail)], name="inner")
    assert Coordinator([inner], on_failure=Retry(2, delay=0)).execute("task").usage.turns == 6

    inner = Coordinator([service.proposer(1, then="bad"), agent("bad", fail)], name="inner")
    desk = Coordinator([inner], store=store, on_failure=Retry(2, delay=0))
    desk.execute("task")
    run = approve(desk)
    assert (run.status, len(run.proposals), service.landed) == (TaskStatus.FAILED, 1, [1])


def test_execute_inside_a_turn_is_replayed_after_a_crash(store):
    model, crashes = ScriptedModel(["one", "two"]), [Crash()]
    inner = Coordinator([agent("worker", lambda c: done(model.ask("go")))])

    def outer(context):
        outputs = [inner.execute("same task").output for _ in range(2)]
        if crashes:
            raise crashes.pop()
        return done(outputs)

    desk = Coordinator([agent("outer", outer)], store=store, budget=Budget(model_calls=2))
    with pytest.raises(Crash):
        desk.execute("task")
    assert desk.resume(desk.runs()[0].run_id).output == ["one", "two"]


def test_async_handlers_may_nest_blocking_runs():
    async def leaf(context):
        return done("leaf")

    def nest(inner):
        async def handle(context):
            return done(inner.execute("task").output)

        return Coordinator([agent("nest", handle)])

    assert nest(nest(Coordinator([agent("leaf", leaf)]))).execute("task").output == "leaf"


@pytest.mark.parametrize(
    "waiter",
    [
        Service().proposer(1),
        agent("a", lambda c: AgentResult.ask_person("Well?")),
        agent("a", fail, on_failure=Escalate()),
    ],
)
def test_execute_inside_a_turn_cannot_wait(waiter):
    desk = Coordinator([agent("outer", lambda c: Coordinator([waiter]).execute("task"))])
    run = desk.execute("task")
    assert run.status is TaskStatus.FAILED
    assert "inside a turn cannot" in run.error
    assert desk.pending() == []
