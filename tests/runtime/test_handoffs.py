import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit import agent, done, fail, spread, to

from handrail import AgentResult, Coordinator, HandoffRequest, InputError, TaskStatus


def test_the_specialist_wins_and_ties_go_by_order():
    desk = Coordinator(
        [agent("general", done, ["a", "b", "c"]), agent("first", done, ["b"]), agent("second", done, ["b"])]
    )
    assert [desk.route(kind).name for kind in "ab"] == ["general", "first"]
    assert desk.route("z") is None


def test_no_capable_agent_is_a_safe_stop_that_lists_what_is_known():
    run = Coordinator([agent("billing", fail, ["refund"])]).execute("help", "legal")
    assert run.status is TaskStatus.FAILED
    assert "'legal'" in run.error and "billing (refund)" in run.error
    assert run.usage.turns == 0


def test_a_chain_carries_updates_and_outputs(any_store):
    team = [
        agent("a", lambda c: to("b", "from a", order=7)),
        agent("b", lambda c: done([dict(c.intermediate_results), c.handoff_chain])),
    ]
    run = Coordinator(team, store=any_store).execute("task")
    assert run.output == [{"a": "from a", "order": 7}, ["a", "b"]]
    assert run.outputs == ["from a", run.output]
    assert run.handoff_chain == ["a", "b"]


@pytest.mark.parametrize("limit", [0, 1, 3])
def test_the_depth_allows_exactly_that_many_handoffs(limit):
    team = [agent("a", lambda c: to("b", "ping")), agent("b", lambda c: to("a", "pong"))]
    run = Coordinator(team, limit).execute("task")
    assert run.status is TaskStatus.FAILED
    assert " -> ".join(("ab" * 3)[: limit + 2]) + "." in run.error
    assert run.outputs == (["ping", "pong"] * 2)[: limit + 1]


def test_the_depth_holds_in_every_branch():
    team = [
        agent("root", lambda c: spread("deep", "leaf")),
        agent("deep", lambda c: to("deep")),
        agent("leaf", lambda c: done("ok")),
    ]
    deep, leaf = Coordinator(team, 2).execute("task").branches
    assert "root -> deep -> deep -> deep." in deep.error
    assert leaf.output == "ok"


def test_a_handoff_to_nobody_fails_and_lists_the_agents():
    run = Coordinator([agent("a", lambda c: to("ghost")), agent("b", done)]).execute("task")
    assert run.status is TaskStatus.FAILED
    assert "'ghost'" in run.error and "a, b" in run.error


def test_partial_results_survive_a_failure():
    run = Coordinator([agent("a", lambda c: to("b", "draft", order=7)), agent("b", fail)]).execute("task")
    assert (run.status, run.error) == (TaskStatus.FAILED, "RuntimeError: boom")
    assert run.outputs == ["draft"]
    assert run.context.intermediate_results == {"a": "draft", "order": 7}


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        (None, "NoneType instead of an AgentResult"),
        (AgentResult(TaskStatus.HANDED_OFF), "needs a HandoffRequest"),
        (AgentResult(TaskStatus.PENDING), "not pending"),
        (AgentResult(TaskStatus.COMPLETED, handoff_request=HandoffRequest("a", "why")), "needs the status"),
        (AgentResult.fan_out(), "from 1 to"),
        (AgentResult.propose(), "from 1 to"),
        (AgentResult.propose({"tool": "x"}), "tool.propose"),
        (AgentResult.ask_person(" "), "not empty"),
        (AgentResult.ask_person("Which?", then="ghost"), "'ghost'"),
    ],
)
def test_an_invalid_return_fails_with_its_cause(returned, cause):
    run = Coordinator([agent("a", lambda c: returned)]).execute("task")
    assert run.status is TaskStatus.FAILED
    assert cause in run.error


@pytest.mark.parametrize(
    "build",
    [
        lambda: Coordinator([]),
        lambda: Coordinator([agent("a", done), agent("a", done)]),
        lambda: Coordinator([object()]),
        lambda: Coordinator([agent("a", done)], -1),
        lambda: Coordinator([agent("a", done)], store="mysql://host/db"),
        lambda: Coordinator([agent("a", done)]).execute("  "),
        lambda: Coordinator([agent("a", done)]).execute("task", run_id="../x"),
    ],
)
def test_a_wrong_setup_is_refused_at_once(build):
    with pytest.raises(InputError):
        build()


def test_a_lone_plain_handler_runs_on_the_callers_thread():
    run = Coordinator([agent("a", lambda c: done(threading.get_ident()))]).execute("task")
    assert run.output == threading.get_ident()


def test_execute_works_inside_a_running_loop_and_aexecute_uses_that_loop():
    async def which_loop(context):
        return done(id(asyncio.get_running_loop()))

    desk = Coordinator([agent("a", lambda c: to("b")), agent("b", which_loop)])

    async def notebook():
        return desk.execute("task"), await desk.aexecute("task"), id(asyncio.get_running_loop())

    blocking, cooperative, loop = asyncio.run(notebook())
    assert blocking.status is TaskStatus.COMPLETED
    assert cooperative.output == loop != blocking.output


def test_many_threads_share_one_coordinator(any_store):
    team = [
        agent("a", lambda c: to("b", said=c.task_description)),
        agent("b", lambda c: done(c.intermediate_results["said"])),
    ]
    desk = Coordinator(team, store=any_store)
    tasks = [f"task {n}" for n in range(60)]
    with ThreadPoolExecutor(12) as pool:
        assert [run.output for run in pool.map(desk.execute, tasks)] == tasks


def test_a_run_id_makes_starting_idempotent(any_store):
    turns = []
    desk = Coordinator([agent("a", lambda c: done(turns.append(1) or "ok"))], store=any_store)
    assert [desk.execute("task", run_id="order-7").output for _ in range(2)] == ["ok", "ok"]
    assert len(turns) == 1
    with pytest.raises(InputError, match="another task"):
        desk.execute("different", run_id="order-7")


def test_a_question_waits_durably_and_its_answer_returns_to_the_asker(store):
    def ask(context):
        return done(context.outcome.answer) if context.outcome else AgentResult.ask_person("Which order?")

    run = Coordinator([agent("a", ask)], store=store).execute("task")
    assert run.status is TaskStatus.WAITING

    later = Coordinator([agent("a", ask)], store=store)
    (question,) = later.pending()
    assert [question] == run.waiting_for and question.question == "Which order?"
    run = later.answer(question.id, "A-17")
    assert (run.output, run.handoff_chain) == ("A-17", ["a"])
    assert [item["content"] for item in run.context.conversation_history] == ["Which order?", "A-17"]
    with pytest.raises(InputError, match="already answered"):
        later.answer(question.id, "B-2")
