"""An agent's instructions, settings, reads side by side, guards and team, on scripted models."""

import asyncio
import itertools
import json
import threading
from types import SimpleNamespace
from typing import Annotated

import pytest
from jsonschema import Draft202012Validator
from kit import Crash, agent, approve, done
from llguidance import LLMatcher
from pydantic import BaseModel

from handrail import (
    Agent,
    Budget,
    Coordinator,
    Escalate,
    FromRun,
    InputError,
    Reply,
    Retry,
    SendBack,
    Skip,
    Stop,
    Tool,
    ToolError,
    tool,
)
from handrail.models.streaming import listening
from handrail.testing import ScriptedModel, run_agent

pytestmark = pytest.mark.filterwarnings("ignore:Coordinator .* keeps its journal in memory")
Customer = Annotated[str, FromRun("customer")]


def calls(*pairs):
    return Reply("", [{"id": "", "name": name, "arguments": given} for name, given in pairs])


def native(*replies):
    return ScriptedModel(replies, native_tools=True)


def results(request):
    return [item["content"] for item in request.messages if item["role"] == "tool"]


def verdicts(desk, run):
    return [event["data"] for event in desk.events(run.run_id) if event["type"] == "noted"]


@pytest.fixture(params=["plain", "async"])
def execute(request):
    if request.param == "plain":
        return lambda desk, task, **options: desk.execute(task, **options)
    return lambda desk, task, **options: asyncio.run(desk.aexecute(task, **options))


async def greet_later(context):
    return f"Serve {context.task_description}."


@pytest.mark.parametrize("instructions", [lambda context: f"Serve {context.task_description}.", greet_later])
def test_instructions_may_be_a_function_of_the_context(execute, instructions):
    model = native("Hello")
    assert execute(Coordinator([Agent("a", instructions, model=model)]), "Ada").output == "Hello"
    assert model.calls[0].messages[0] == {"role": "system", "content": "Serve Ada."}


def test_instructions_may_read_the_trusted_metadata_and_must_give_text():
    def instructions(context, whose: Customer):
        return whose

    model = native("Hello")
    run_agent(Agent("a", instructions, model=model), "task", metadata={"customer": "c-9"})
    assert model.calls[0].messages[0]["content"] == "c-9"
    with pytest.raises(InputError, match="must return text, not NoneType"):
        run_agent(Agent("a", lambda context: None, model=model), "task")


def test_settings_go_with_every_request():
    model = native("", "Hello")
    settings = {"temperature": 0.2, "reasoning": "low", "cache": True, "max_tokens": 77}
    run_agent(Agent("a", "Help.", model=model, settings=settings), "task")
    assert [{name: getattr(request, name) for name in settings} for request in model.calls] == [settings] * 2


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"instructions": lambda: "Help."}, "must take the context"),
        ({"settings": {"temprature": 1}}, "no model setting 'temprature'"),
        ({"parallel_reads": 0}, "parallel_reads must be"),
        ({"input_guards": ["rude"]}, "must be a function"),
        ({"output_guards": [lambda: None]}, "must take the answer"),
    ],
)
def test_an_option_that_could_not_work_is_refused(options, said):
    with pytest.raises(InputError, match=said):
        Agent("a", **{"instructions": "Help.", **options}, model=native())


def test_reads_overlap_up_to_the_limit_and_their_results_keep_their_order(execute):
    three, running, most = threading.Barrier(3), set(), []

    @tool
    def square(n: int) -> int:
        running.add(n)
        most.append(len(running))
        three.wait(20)
        running.remove(n)
        return n * n // (n != 4)

    model = native(calls(*(("square", {"n": n}) for n in (1, 2, "x", 3, 4, 5, 6))), "Done")
    run = execute(Coordinator([Agent("a", "", model=model, tools=[square], parallel_reads=3)]), "task")
    told = [result.partition(":")[0] for result in results(model.calls[1])]
    assert (told, max(most), run.usage.tool_calls) == (["1", "4", "Error", "9", "Error", "25", "36"], 3, 6)


def test_reads_side_by_side_spend_the_budget_exactly_and_go_on_after_a_top_up(execute):
    made = []

    @tool
    async def look(n: int) -> int:
        made.append(n)
        await asyncio.sleep(0.02)
        return n

    model = native(calls(*(("look", {"n": n}) for n in range(12))), "Done")
    desk = Coordinator([Agent("a", "", model=model, tools=[look], parallel_reads=8)])
    run = execute(desk, "task", budget=Budget(tool_calls=5))
    assert (len(made), run.usage.tool_calls, run.output) == (5, 5, None)
    run = desk.resume(run.run_id, budget=Budget(tool_calls=12))
    assert (run.output, sorted(made)) == ("Done", list(range(12)))
    assert results(model.calls[1]) == [str(n) for n in range(12)]


def test_after_a_crash_identical_reads_get_back_their_own_results(tmp_path):
    tickets = itertools.count(1)

    @tool
    def ticket(desk: str = "north") -> int:
        return next(tickets)

    asked = calls(
        ("ticket", {}), ("ticket", {"desk": "south"}), ("ticket", {"desk": "north"}), ("ticket", {})
    )
    model = native(asked, Crash(), "Done")

    def build():
        return Coordinator(
            [Agent("a", "", model=model, tools=[ticket], parallel_reads=4)], store=tmp_path / "runs.db"
        )

    with pytest.raises(Crash):
        build().execute("task", run_id="r")
    run = build().resume("r")
    first, _, second, third = results(model.calls[2])
    assert (run.output, run.usage.tool_calls, first < second < third) == ("Done", 4, True)
    assert model.calls[2].messages == model.calls[1].messages


def no_promises(answer):
    return SendBack("Promise nothing.") if "promise" in answer else None


def test_an_answer_is_sent_back_until_it_passes_and_each_verdict_is_recorded(execute):
    model = native("I promise a refund.", "I will ask.")
    desk = Coordinator([Agent("a", "Help.", model=model, output_guards=[no_promises])])
    run = execute(desk, "task")
    assert run.output == "I will ask."
    assert "Promise nothing. Give" in model.calls[1].messages[-1]["content"]
    assert "I promise" not in json.dumps(run.context.conversation_history)
    assert verdicts(desk, run) == [
        {"guard": "no_promises", "on": "answer", "verdict": "send_back", "reason": "Promise nothing."},
        {"guard": "no_promises", "on": "answer", "verdict": "pass"},
    ]


def test_an_answer_that_never_passes_fails_the_turn():
    clerk = Agent("a", "Help.", model=native(*["I promise."] * 3), output_guards=[no_promises])
    run = Coordinator([clerk]).execute("task")
    assert (run.status, run.output, "3 tries: Promise nothing" in run.error) == ("failed", None, True)


def test_a_guard_gets_the_typed_answer_and_the_context_and_its_model_calls_are_charged():
    class Quote(BaseModel):
        cents: int

    judge = native("fair")

    async def is_fair(quote, context):
        return await judge.aask(f"{context.task_description}: {quote.cents}") == "fair"

    clerk = Agent("a", "Quote.", model=native({"cents": 5}), output=Quote, output_guards=[is_fair])
    run = Coordinator([clerk]).execute("Tea")
    assert (run.output, run.usage.model_calls) == ({"cents": 5}, 2)
    assert judge.calls[0].messages[-1]["content"] == "Tea: 5"


def test_a_reader_is_shown_nothing_until_the_answer_has_passed():
    shown = []
    judge = native("The guard's own words")
    clerk = Agent(
        "a",
        "Help.",
        model=native("I promise.", "I will ask."),
        input_guards=[lambda task: bool(judge.ask(task))],
        output_guards=[no_promises],
    )
    with listening(SimpleNamespace(text=shown.append, reset=lambda: shown.append("reset"))):
        run_agent(clerk, "task")
    assert shown == ["I will ask."]


def test_a_task_that_is_sent_back_reaches_no_model():
    model = native("Hello")
    clerk = Agent("a", "Help.", model=model, input_guards=[lambda task: SendBack("Ask about orders.")])
    run = Coordinator([clerk], on_failure=Retry(2)).execute("Write a poem")
    assert (run.status, run.output, model.calls) == ("rejected", "Ask about orders.", [])


def test_the_task_is_not_guarded_again_after_the_agents_own_proposal():
    seen, pay = [], tool(lambda: None, name="pay", writes=True)
    model = native(calls(("pay", {})), "Paid")
    desk = Coordinator([Agent("a", "", model=model, tools=[pay], input_guards=[seen.append])])
    desk.execute("task")
    assert (approve(desk).output, seen) == ("Paid", ["task"])


@pytest.mark.parametrize(
    ("guard", "said"),
    [
        (lambda text: Stop("It names a card."), "It names a card."),
        (lambda text: False, "returned False"),
        (lambda text: "too rude", "returned str"),
        (lambda text: 1 / 0, "ZeroDivisionError"),
    ],
)
@pytest.mark.parametrize("option", ["input_guards", "output_guards"])
def test_anything_but_a_pass_or_a_send_back_stops_the_run(guard, said, option):
    desk = Coordinator([Agent("a", "Help.", model=native("4242 4242"), **{option: [guard]})])
    run = desk.execute("task")
    assert (run.status, run.output, said in run.error) == ("failed", None, True)
    assert [verdict["verdict"] for verdict in verdicts(desk, run)] == ["stop"]


@pytest.mark.parametrize("policy", [Retry(2, delay=0), Skip(), Escalate("other"), Escalate()])
def test_no_policy_goes_round_a_stop(policy):
    model = native(*["4242"] * 3)
    guarded = Agent("a", "", model=model, capabilities=["x"], output_guards=[lambda answer: Stop("No.")])
    other = agent("other", lambda context: done("unguarded"), ["x"])
    run = Coordinator([guarded, other], on_failure=policy).execute("task", "x")
    assert (run.status, run.output, len(model.calls)) == ("failed", None, 1)


def test_a_stop_in_a_delegate_stops_whoever_asked():
    guarded = Agent("b", "", model=native(), input_guards=[lambda task: Stop("No.")])
    boss = Agent(
        "a", "", model=native(calls(("ask_b", {"task": "Do it"})), "Done anyway"), delegates=[guarded]
    )
    run = Coordinator([boss, guarded]).execute("task")
    assert (run.status, "No." in run.error, len(boss.model.calls)) == ("failed", True, 1)


@pytest.mark.parametrize("option", ["handoffs", "delegates"])
def test_a_name_is_checked_and_described_when_the_team_is_built(option):
    def build(name):
        members = [Agent(each, "", model=native(), description="Refunds.") for each in ("billing", "level_1")]
        return Coordinator([Agent("a", "", model=model, **{option: [name]}), *members])

    model = native("Hello")
    for misspelt in ("biling", "Billing", "billnig"):
        with pytest.raises(InputError, match="Did you mean 'billing'"):
            build(misspelt)
    for absent in ("shipping", "level_2"):
        with pytest.warns(UserWarning, match=f"'{absent}', but there is no agent"):
            build(absent)
    build("billing").execute("task")
    assert model.calls[0].tools[0]["description"].endswith("Refunds.")


def test_missing_metadata_fails_the_turn_and_is_not_told_to_the_model():
    @tool(fallback=lambda: "cached")
    def balance(whose: Customer) -> str:
        return whose

    def ask(arguments, **metadata):
        model = native(calls(("balance", arguments)), "Done")
        run_agent(Agent("a", "", model=model, tools=[balance]), "task", metadata=metadata)
        return results(model.calls[1])[0]

    assert ask({}, customer="c-9") == "c-9"
    assert ask({"whose": "c-1"}, customer="c-9").startswith("Error: Invalid arguments")
    with pytest.raises(ToolError, match="needs 'customer'"):
        ask({})
    with pytest.raises(ToolError, match="metadata does not fit"):
        ask({}, customer=["c-9"])


class Line(BaseModel):
    tags: list[str]
    note: str


def test_json_in_a_string_is_decoded_only_where_no_string_fits():
    @tool(writes=True)
    def order(lines: list[Line] | None, either: list[int] | str): ...

    given = {"lines": json.dumps([{"tags": '["a"]', "note": "[1]"}]), "either": "[1]"}
    model = native(calls(("order", given | {"lines": "[{"})), calls(("order", given)), "Done")
    desk = Coordinator([Agent("a", "", model=model, tools=[order])])
    run = desk.execute("task")
    assert run.writes[0].arguments == {"lines": [{"tags": ["a"], "note": "[1]"}], "either": "[1]"}
    approve(desk)
    assert results(model.calls[2])[1] == "Done."


def holds(**fields):
    return {"type": "object", "properties": fields}


NUMBER = {"type": "integer"}
NODE = holds(n=NUMBER, next={"allOf": [{"$ref": "#/definitions/Node"}], "description": "The rest."})


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"anyOf": [holds(n=NUMBER) | {"required": ["n"]}, {"required": ["name"]}]}, {"n": 1}, {}),
        ({"oneOf": [holds(n={"const": 1}), holds(n={"const": 2})]}, {"n": 2}, {"n": 3}),
        ({"allOf": [holds(a=NUMBER), holds(b=NUMBER)], "not": {"required": ["a"]}}, {"b": 1}, {"a": 1}),
        (holds(a=NUMBER, b={"$ref": "#/properties/a"}), {"b": 1}, {"b": "x"}),
        (
            {"$ref": "#/definitions/Node", "definitions": {"Node": NODE}},
            {"next": {"n": 1}},
            {"next": {"n": []}},
        ),
        (holds(s={"type": "string", "pattern": r"^(?!x)\p{L}+$"}), {"s": "é"}, {"s": "x"}),
    ],
)
@pytest.mark.parametrize("is_native", [True, False])
def test_a_model_is_shown_a_plain_schema_and_held_to_the_original(schema, good, bad, is_native):
    made = Tool.from_schema(lambda **arguments: arguments, name="echo", schema=schema)
    model = ScriptedModel([calls(("echo", bad)), calls(("echo", good)), "Done"], native_tools=is_native)
    run = Coordinator([Agent("a", "", model=model, tools=[tool(lambda: 1, name="other"), made])]).execute(
        "task"
    )
    assert (run.output, run.usage.tool_calls, made.schema) == ("Done", 1, schema)
    if is_native:
        shown = model.calls[0].tools[1]["parameters"]
        assert shown["type"] == "object" and not shown.keys() & {"anyOf", "oneOf", "allOf", "not", "$ref"}
    else:
        shown, good = model.calls[0].schema, {"action": "echo", "arguments": good}
    Draft202012Validator(shown).validate(good)
    assert LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(shown)) == ""
