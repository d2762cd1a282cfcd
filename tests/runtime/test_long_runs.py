"""What a run keeps right as it grows: its messages, its status, its records and its results."""

import copy
import json
import pickle
import sqlite3
import time
from contextlib import closing

import pytest
from kit import Service, agent, done, to
from threads.chats import Script, act

from handrail import Agent, AgentResult, Budget, Coordinator, FunctionModel, HandoffContext, Retry, RunResult


def test_a_second_yes_is_kept_through_a_handoff():
    model = Script("Done.")
    said = [{"role": "user", "content": "yes"}, {"role": "assistant", "content": "Are you sure?"}]
    desk = Coordinator([agent("front", lambda context: to("back")), Agent("back", "", model=model)])
    desk.execute(HandoffContext("yes", said))
    assert model.said() == ["yes", "Are you sure?", "yes"]


@pytest.mark.parametrize("passing_on", [act("transfer_to_writer", reason="reply"), None])
def test_a_rejected_write_is_no_success_whoever_speaks_last(store, passing_on):
    put = Service().put
    clerk = Agent(
        "clerk",
        "",
        model=Script(act("put", n=1), passing_on or "I could not."),
        tools=[put],
        handoffs=["writer"],
    )
    writer = Agent(
        "writer",
        "",
        model=Script(*([] if passing_on else [act("ask_clerk", task="save")]), "Saved!"),
        delegates=["clerk"],
    )
    desk = Coordinator([clerk, writer] if passing_on else [writer, clerk], store=store)
    run = desk.reject(desk.execute("Save it").proposals[0].id)
    assert (run.status, run.output) == ("rejected", "Saved!")


def test_agents_that_delegate_in_a_circle_are_stopped_at_once():
    def passer(name, other):
        return Agent(
            name, "", model=FunctionModel(lambda r: act(f"ask_{other}", task="You do it.")), delegates=[other]
        )

    run = Coordinator([passer("a", "b"), passer("b", "a")], on_failure=Retry(3)).execute("Do it")
    assert (run.status, run.usage.model_calls) == ("failed", 6)
    assert "circle" in run.error and "a -> b -> a -> b -> a -> b -> a" in run.error


def test_delegations_do_not_copy_the_history_into_the_journal():
    def size(count):
        lead = Script(*(act("ask_helper", task=f"part {n}") for n in range(count)), "done")
        helper = Agent("helper", "", model=FunctionModel(lambda request: "y" * 2000))
        desk = Coordinator([Agent("lead", "", model=lead, delegates=[helper]), helper])
        return len(json.dumps(desk.events(desk.execute("go").run_id)))

    assert size(40) < 12 * size(4)


@pytest.mark.parametrize("step", [-3600, 3600])
def test_a_step_of_the_clock_neither_stalls_a_retry_nor_spends_the_budget(store, monkeypatch, step):
    real, shift = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(shift))

    def flaky(context):
        if context.last_error is None:
            raise ConnectionError("once")
        return done(FunctionModel(lambda request: shift.append(step) or "ok").ask("hi"))

    def watch(event):
        if event["type"] == "turn_failed":
            shift.append(step)

    desk = Coordinator(
        [agent("a", flaky)], store=store, on_failure=Retry(1), budget=Budget(seconds=600), on_event=watch
    )
    run = desk.result(desk.execute("go").run_id)
    assert run.status == "completed" and 0.04 < run.usage.seconds < 600 > run.usage.by_call[0].seconds


def test_one_damaged_run_stops_no_list_and_is_named(store):
    desk = Coordinator([Service().proposer(1)], store=store, expires_in=1000)
    for run_id in ("sound", "damaged"):
        desk.execute("task", run_id=run_id)
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE events SET body = '{' WHERE run_id = 'damaged' AND position = 1")
        database.execute("UPDATE runs SET status = 'nonsense', expires_at = 1 WHERE id = 'damaged'")
    with pytest.warns(UserWarning, match="run damaged"):
        assert [proposal.run_id for proposal in desk.pending()] == ["sound"]
    with pytest.warns(UserWarning, match="run damaged"):
        assert desk.prune(0) == []
    assert [row.run_id for row in desk.runs()] == ["damaged", "sound"]


def test_the_result_of_a_long_run_shows_it_as_it_was(any_store):
    desk = Coordinator([agent("a", lambda context: AgentResult.ask_person("More?"))], store=any_store)
    results = [desk.execute("go", run_id="r")]
    results += [desk.answer("r", str(number)) for number in range(40)]
    assert [len(result.context.conversation_history) for result in results] == list(range(0, 82, 2))
    assert results[30].waiting_for[0].id == "r.q31"
    latest = results[-1]
    assert (
        latest
        == desk.result("r")
        == pickle.loads(pickle.dumps(latest))
        == copy.deepcopy(latest)
        != results[-2]
    )
    assert isinstance(latest, RunResult) and repr(latest) == repr(desk.result("r"))


def test_a_long_run_sees_what_another_process_has_decided(store):
    def desk():
        return Coordinator([agent("a", lambda context: AgentResult.ask_person("More?"))], store=store)

    ours = desk()
    ours.execute("go", run_id="r")
    for number in range(30):
        ours.answer("r", str(number))
    desk().cancel("r")
    assert ours.pending() == [] and ours.result("r").status == "cancelled"
