import contextvars
import copy
import dataclasses
import datetime
import json
import sys

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import agent, done, spread, to
from pydantic import BaseModel, Field, SecretStr

from handrail import Budget, Coordinator, HandoffContext, InputError, Retry, TaskStatus


class Order(BaseModel):
    placed: datetime.date


@dataclasses.dataclass
class Point:
    x: int


def passed_on(handle, store=None, start="task", **options):
    """What the second agent is given, after the first has run `handle`."""
    team = [agent("a", handle), agent("b", lambda c: done(c.to_dict()))]
    return Coordinator(team, store=store, **options).execute(start)


def test_rich_values_cross_a_handoff_as_json(any_store):
    values = {"order": Order(placed="2026-03-01"), "point": Point(1), "pair": (1, 2), "by_id": {7: {2, 1}}}
    run = passed_on(lambda c: to("b", **values), any_store)
    assert run.output["intermediate_results"] == {
        "order": {"placed": "2026-03-01"},
        "point": {"x": 1},
        "pair": [1, 2],
        "by_id": {"7": [1, 2]},
    }


def looped():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    "value", [float("nan"), sys.stdout, b"bytes", SecretStr("hidden"), "\ud800", looped(), {1: 1, "1": 2}]
)
def test_what_is_not_json_is_an_error_that_names_its_field(value):
    def handle(context):
        context.metadata["scores"] = [0, {"best": value}]
        return to("b")

    run = passed_on(handle)
    assert run.status is TaskStatus.FAILED
    assert "metadata['scores'][1]['best']" in run.error


def test_changes_in_place_are_dropped_if_the_turn_fails(any_store):
    def handle(context):
        context.intermediate_results["tries"].append(1)
        dict(context.metadata)["deep"]["list"].append(1)
        context.conversation_history[0]["content"] += "!"
        if context.last_error is None:
            raise RuntimeError
        return to("b")

    start = HandoffContext("task", [{"role": "user", "content": "hi"}], {"tries": []}, {"deep": {"list": []}})
    given = passed_on(handle, any_store, start, on_failure=Retry(1, delay=0)).output
    assert given["intermediate_results"] == {"tries": [1]}
    assert given["metadata"] == {"deep": {"list": [1]}}
    assert given["conversation_history"] == [{"role": "user", "content": "hi!"}]
    assert start.intermediate_results == {"tries": []}


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([1.0, "", "a", "ab", "é"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner, max_size=3),
)
json_dicts = st.dictionaries(st.sampled_from("pqr"), json_values)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(json_dicts, json_dicts)
def test_any_change_arrives_exactly(before, after):
    def handle(context):
        context.intermediate_results.clear()
        context.intermediate_results |= after
        context.metadata = after
        return to("b")

    given = passed_on(handle, start=HandoffContext("task", [], before, before)).output
    for field in ("intermediate_results", "metadata"):
        assert json.dumps(sorted(given[field].items())) == json.dumps(sorted(after.items()))


def test_a_turns_context_behaves_like_plain_data():
    def handle(context):
        assert HandoffContext.from_dict(json.loads(json.dumps(context.to_dict()))) == context
        assert copy.deepcopy(context) == context
        assert (
            json.dumps(dataclasses.asdict(context)["metadata"])
            == json.dumps(context.metadata)
            == '{"k": [1]}'
        )
        return done()

    run = Coordinator([agent("a", handle)]).execute(HandoffContext("task", metadata={"k": [1]}))
    assert run.error is None


def test_from_dict_names_what_is_wrong():
    with pytest.raises(InputError, match="metadata"):
        HandoffContext.from_dict({"task_description": "task", "metadata": 3})


def test_an_output_never_overwrites_an_update():
    run = passed_on(lambda c: to("b", "output", a="update", b="for b"))
    assert run.output["intermediate_results"] == {"a": "update", "a.output": "output", "b": "for b"}
    assert run.context.intermediate_results["b"] == "for b"
    assert run.context.intermediate_results["b.output"] == run.output


def test_a_result_cannot_change_the_journal():
    desk = Coordinator([agent("a", lambda c: done({"list": [1]}))])
    run = desk.execute("task")
    for output in (run.output, run.outputs[0], run.context.intermediate_results["a"]):
        output["list"].append(2)
    assert desk.result(run.run_id).output == {"list": [1]}


EXCHANGE = [
    {"role": "user", "content": "one"},
    {"role": "assistant", "content": "", "tool_calls": [{"id": "1"}, {"id": "2"}]},
    {"role": "tool", "content": "r1", "tool_call_id": "1"},
    {"role": "tool", "content": "r2", "tool_call_id": "2"},
    {"role": "assistant", "content": "two"},
]


@pytest.mark.parametrize(
    ("recorded", "limit", "given"),
    [
        (5, {"max_history_items": 4}, slice(1, 5)),
        (5, {"max_history_items": 3}, slice(4, 5)),
        (4, {"max_history_items": 1}, slice(1, 4)),
        (5, {"max_history_chars": 1}, slice(4, 5)),
    ],
)
def test_the_window_never_parts_a_call_from_its_result(recorded, limit, given):
    run = passed_on(lambda c: to("b"), start=HandoffContext("task", EXCHANGE[:recorded]), **limit)
    assert run.output["conversation_history"] == EXCHANGE[given]
    assert run.context.conversation_history == EXCHANGE[:recorded]


def test_a_filter_shapes_one_handoff_and_the_journal_keeps_everything():
    def keep(context):
        return HandoffContext(
            "", context.conversation_history[3:], {"order": context.intermediate_results["order"]}
        )

    team = [agent("a", lambda c: to("b", "private", keep, order=7)), agent("b", lambda c: done(c.to_dict()))]
    desk = Coordinator(team)
    run = desk.execute(HandoffContext("task", EXCHANGE))
    assert run.output["task_description"] == "task"
    assert run.output["conversation_history"] == EXCHANGE[4:]
    assert run.output["intermediate_results"] == {"order": 7}
    assert desk.context(run.run_id, after=1).conversation_history == EXCHANGE


def test_branch_contexts_never_merge():
    def branch(context):
        context.metadata["shared"].append(context.intermediate_results["n"])
        return done(context.metadata["shared"])

    team = [
        agent("root", lambda c: spread("branch", "branch", then="join")),
        agent("branch", branch),
        agent("join", lambda c: done([c.metadata["shared"], [b.output for b in c.outcome.branches]])),
    ]
    assert Coordinator(team).execute(HandoffContext("task", metadata={"shared": []})).output == [
        [],
        [[0], [1]],
    ]


def test_over_a_thousand_handoffs_the_input_is_bounded_and_the_journal_linear():
    def journal_size(hops):
        seen = []

        def hop(context):
            seen.append(len(context.conversation_history))
            context.conversation_history.append({"role": "assistant", "content": "word " * 40})
            context.metadata.setdefault("log", []).append("an entry")
            return to("hop") if len(context.handoff_chain) <= hops else done()

        desk = Coordinator([agent("hop", hop)], hops, budget=Budget(turns=None))
        run = desk.execute("task")
        assert len(run.context.conversation_history) == len(run.context.metadata["log"]) == hops + 1
        assert max(seen) == 100
        return len(json.dumps(desk.events(run.run_id)))

    assert journal_size(1000) < 10.5 * journal_size(100)


def test_a_struct_crosses_a_handoff_and_a_two_way_alias_is_kept():
    class Size(msgspec.Struct, rename="camel"):
        in_cm: int

    class Letter(BaseModel):
        sender: str = Field(alias="from")

    run = passed_on(lambda c: to("b", size=Size(3), letter=Letter(**{"from": "Oslo"})))
    assert run.output["intermediate_results"] == {"size": {"inCm": 3}, "letter": {"from": "Oslo"}}


@pytest.mark.parametrize("before", [{}, {"kept": 1, "gone": 2}])
def test_a_turn_keeps_its_changes_when_a_decision_lands_just_before_its_end(any_store, before):
    def work(context):
        context.task_description = "changed"
        context.conversation_history.append({"role": "user", "content": "said"})
        for part in (context.intermediate_results, context.metadata):
            part.pop("gone", None)
            part["new"] = [3]
        contextvars.Context().run(outsider.resume, "r", budget=Budget(model_calls=7))
        return to("b")

    desk = Coordinator([agent("a", work), agent("b", lambda c: done(c.to_dict()))], store=any_store)
    outsider = desk.using(dispatcher=lambda run_id: None)
    run = desk.execute(HandoffContext("task", [], before, before), run_id="r")
    after = {"kept": 1, "new": [3]} if before else {"new": [3]}
    said = [{"role": "user", "content": "said"}]
    assert run.output == HandoffContext("changed", said, after, after, ["a", "b"]).to_dict()
    assert run.budget.model_calls == 7
