"""Replies as models really write them: taken where the meaning is certain, and otherwise sent back."""

import json

import pytest
from pydantic import BaseModel

from handrail import Agent, Coordinator, Reply, tool
from handrail.testing import ScriptedModel

ACTION = '{"action": "refund", "arguments": {"order": "A-1"}}'
TAGGED = '<tool_call>\n{"name": "refund", "arguments": {"order": "A-1"}}\n</tool_call>'
pytestmark = pytest.mark.filterwarnings("ignore:Coordinator .* keeps its journal in memory")
both_kinds = pytest.mark.parametrize("native", [False, True], ids=["actions", "native"])


class Parcel(BaseModel):
    note: str
    items: list[str] | None


@tool(writes=True)
def refund(order: str) -> str:
    return "R-1"


def execute(*replies, native=False, **options):
    model = ScriptedModel(replies, native_tools=native)
    return Coordinator([Agent("a", "Help.", model=model, tools=[refund], **options)]).execute("Refund A-1")


def proposed(run):
    return [write.arguments for proposal in run.proposals for write in proposal.writes]


def call(name, arguments):
    return Reply(tool_calls=[{"id": "1", "name": name, "arguments": arguments}])


@both_kinds
@pytest.mark.parametrize(
    "text",
    [
        f"```JSON\n{ACTION}\n```",
        f"<think>Perhaps {ACTION.replace('A-1', 'B-2')}?</think>\n{ACTION}",
        f"[{ACTION}]",
        TAGGED,
        json.dumps({"action": "refund", "arguments": '{"order": "A-1"}'}, indent=2),
        '{"name": "refund", "parameters": {"order": "A-1"}}',
    ],
)
def test_a_call_that_is_only_wrapped_is_taken(text, native):
    assert proposed(execute(text, native=native)) == [{"order": "A-1"}]


@pytest.mark.parametrize("text", [f"I will.\n```json\n{ACTION}\n```", f"{ACTION}\nI will."])
def test_one_action_beside_words_is_taken_only_from_a_model_that_was_asked_for_actions(text):
    run = execute(text)
    assert (proposed(run), run.proposals[0].reason) == ([{"order": "A-1"}], "I will.")
    run = execute(text, "Sorry.", native=True)
    assert (proposed(run), run.output) == ([], "Sorry.")


@both_kinds
@pytest.mark.parametrize(
    "text",
    [
        f"I could send {ACTION}, but should I?",
        f"Either\n{ACTION}\nor\n{ACTION}",
        f"Here:\n{ACTION[:-2]}",
        f"[\n{ACTION},\n{ACTION}\n",
        ACTION.replace('"', "'"),
        "<tool_call>refund(order='A-1')</tool_call>",
    ],
)
def test_a_doubtful_call_is_sent_back_and_is_never_the_answer(text, native):
    run = execute(text, "Sorry.", native=native)
    assert (proposed(run), run.output, run.usage.model_calls) == ([], "Sorry.", 2)


@both_kinds
@pytest.mark.parametrize(
    "text",
    [
        'Set it so:\n```json\n{"action": "allow", "port": 80}\n```',
        '{"name": "refund", "days": 30}',
        "[1] See {the policy}.",
        "Models think between <think> and </think>.",
    ],
)
def test_an_answer_may_hold_other_json(text, native):
    assert execute(text, native=native).output == text


@both_kinds
@pytest.mark.parametrize("value", ["NaN", "1e999", '"\\ud83d"', "9" * 4200, "[" * 95 + "]" * 95], ids=len)
def test_arguments_that_cannot_be_stored_are_sent_back(value, native):
    arguments = f'{{"order": {value}}}'
    bad = call("refund", json.loads(arguments)) if native else ACTION.replace('{"order": "A-1"}', arguments)
    run = execute(bad, ACTION, native=native)
    assert (proposed(run), run.usage.model_calls) == ([{"order": "A-1"}], 2)


def test_native_arguments_may_come_as_a_string():
    assert proposed(execute(call("refund", '{"order": "A-1"}'), native=True)) == [{"order": "A-1"}]


PARCEL = json.dumps({"note": "[1]", "items": ["a"]})


@both_kinds
@pytest.mark.parametrize(
    "reply",
    [
        f"Here it is:\n```json\n{PARCEL}\n```\nAnything else?",
        f"<think>{{}}</think>{PARCEL}",
        json.dumps(PARCEL),
        json.dumps({"note": "[1]", "items": '["a"]'}),
    ],
)
def test_a_typed_answer_is_unwrapped_but_its_text_stays_text(reply, native):
    expected = Parcel(note="[1]", items=["a"])
    assert ScriptedModel([reply], native_tools=native).ask("Pack", Parcel) == expected
    assert execute(reply, native=native, output=Parcel).output_as(Parcel) == expected


def test_a_final_answer_may_come_as_a_string():
    reply = call("final_answer", {"answer": '["a", "b"]'})
    assert execute(reply, native=True, output=list[str]).output == ["a", "b"]


def test_of_two_typed_answers_neither_is_chosen():
    assert ScriptedModel(["Either\n[1]\nor\n[2]", "[3]"]).ask("Count", list[int]) == [3]
