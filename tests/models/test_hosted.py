"""The real SDKs, against servers on loopback."""

import asyncio
import json
import subprocess
import sys
import traceback
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor

import pytest
from provider_servers import HANG, KEY, WIRES, Anthropic, Chat, Gemini, Ollama, Raw, Say, signature
from pydantic import BaseModel, Field

from handrail import (
    Agent,
    Budget,
    Coordinator,
    HostedModel,
    InputError,
    ModelError,
    TaskStatus,
    load_model,
    tool,
)
from handrail.concurrency.pace import Blocking
from handrail.testing import ScriptedModel
from handrail.text import secrets

FIND = ("find", {"order": "A-17"})
REFUND = ("refund", {"order": "A-17", "cents": 900})
APP = """
from handrail import Agent, AgentResult, BaseAgent, Coordinator, load_model, tool

@tool(writes=True)
def refund(order: str, cents: int) -> str:
    return "R-1"

class Clerk(BaseAgent):
    def handle(self, context):  # it asks no model, so that only one command has to load an SDK
        return AgentResult.propose(refund.propose(order="A-17", cents=900), reason=model.name, then="billing")

model = load_model()
desk = Coordinator([Clerk("clerk", [], tools=[refund]), Agent("billing", "Report.", model=model)])
"""
every_wire = pytest.mark.parametrize("wire", WIRES, ids=lambda wire: type(wire).__name__)
every_sdk = pytest.mark.parametrize("wire", WIRES[:4], ids=lambda wire: type(wire).__name__)


class Line(BaseModel):
    cents: int = Field(gt=0)


class Verdict(BaseModel):
    lines: list[Line]
    note: str = ""


@tool
def find(order: str) -> dict:
    """Look up an order."""
    return {"order": order, "cents": 900}


@tool(writes=True)
def refund(order: str, cents: int) -> str:
    """Refund an order."""
    return "R-1"


def execute(model, **options):
    return Coordinator([Agent("billing", "Help.", model=model)], **options).execute("Hello")


@every_wire
def test_tools_a_restart_and_an_output_type_work_together(serve, wire, tmp_path):
    answer = ("final_answer", {"answer": {"lines": [{"cents": 900}]}})
    signed = Say(calls=[FIND, FIND], signed=signature(wire))
    server = serve(wire, signed, Say("A double charge.", [REFUND]), Say(calls=[answer]))

    def desk():
        agent = Agent("billing", "Be brief.", model=wire.model, tools=[find, refund], output=Verdict)
        return Coordinator([agent], store=tmp_path / "runs.db")

    waiting = desk().execute("I was charged twice")
    assert waiting.status is TaskStatus.WAITING, waiting.error
    run = desk().approve(waiting.proposals[0].id, digest=waiting.proposals[0].digest)
    assert run.error is None
    assert run.output_as(Verdict) == Verdict(lines=[Line(cents=900)])
    assert len(server.bodies) == run.usage.model_calls == 3
    assert (run.usage.input_tokens, run.usage.output_tokens) == (33, 21)
    last = json.dumps(server.bodies[2])
    for expected in ("Be brief.", "charged twice", "Look up an order.", "Receipt: R-1", signature(wire)):
        assert expected in last
    assert KEY in server.headers[0]
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.glob("runs.db*") if path.is_file())


@every_wire
def test_a_history_crosses_providers_without_their_private_fields(serve, wire):
    other = WIRES[WIRES.index(wire) - 1]
    first = serve(
        other, Say(calls=[FIND, ("transfer_to_writer", {"reason": "done"})], signed=signature(other))
    )
    finder = Agent("finder", "Find.", model=other.model, tools=[find], handoffs=["writer"])
    second = serve(wire, Say("Dear customer"))
    run = Coordinator([finder, Agent("writer", "Write.", model=wire.model)]).execute("Hello")
    assert (run.output, run.error) == ("Dear customer", None)
    assert len(first.bodies) + len(second.bodies) == run.usage.model_calls == 2
    assert "900" in json.dumps(second.bodies)
    assert signature(other) not in json.dumps(second.bodies)


@every_wire
def test_a_fallback_takes_over_mid_turn_under_its_own_name_and_price(serve, wire):
    other = WIRES[WIRES.index(wire) - 1]
    second = serve(other, Say("Found."))
    spare = HostedModel(other.model, price=(1e6, 2e6))
    first = serve(wire, Say(calls=[FIND], signed=signature(wire)), Raw(503))
    model = HostedModel(wire.model, retries=1, fallback=spare)
    run = Coordinator([Agent("a", "Find.", model=model, tools=[find])]).execute("Hello")
    assert (run.output, len(first.bodies), len(second.bodies)) == ("Found.", 3, 1)
    charged = [call for call in run.usage.by_call if call.kind == "model"]
    assert [call.name for call in charged] == [wire.model] * 3 + [other.model]
    assert charged[-1].cost == 11 + 2 * 7
    assert signature(wire) not in json.dumps(second.bodies)


@every_wire
@pytest.mark.filterwarnings("ignore:Sampling parameters")  # pytest resets the library's own filter
def test_structured_output_is_asked_for_by_schema_and_repaired(serve, wire):
    server = serve(
        wire, Say('{"lines": [{"cents": 0}]}'), Say('{"lines": [{"cents": 9}]}'), Say('{"value": [1, 2]}')
    )
    model = load_model(wire.model)
    assert model.ask("Judge", Verdict, temperature=0, seed=1).lines == [Line(cents=9)]
    assert "lines" in wire.schema(server.bodies[0])["properties"]
    assert "greater than 0" in json.dumps(server.bodies[1])
    assert model.ask("Count", list[int], max_tokens=7777) == [1, 2]
    assert ": 7777" in json.dumps(server.bodies[2])


@every_wire
def test_passing_faults_are_retried_as_told_and_each_request_is_charged(serve, wire, monkeypatch):
    waits = []

    async def sleep(_, seconds):
        waits.append(seconds)

    monkeypatch.setattr(Blocking, "sleep", sleep)
    server = serve(wire, Raw(429, headers={"Retry-After": 7}), Raw(500), "drop", Say("Hi"))
    run = execute(HostedModel(wire.model, retries=3))
    assert (run.output, len(server.bodies), run.usage.model_calls) == ("Hi", 4, 4)
    assert waits[0] == 7


@every_sdk
@pytest.mark.parametrize(
    ("entry", "cause", "requests"),
    [
        (Raw(500), "answered 500: Not now", 2),
        (Raw(429, headers={"Retry-After": 3600}), "a wait of 3600 s", 1),
        (Raw(404), "answered 404", 1),
        (Raw(401, {"error": {"message": f"Bad key\n\x1b[2J{KEY}"}}), "_API_KEY", 1),
        (Raw(307, headers={"Location": "/elsewhere"}), "", 1),
        (Raw(200, b"<html>Sign in</html>", {"Content-Type": "text/html"}), "failed", 1),
        (Say(), "it was empty", 3),
        (Say("I was", end="cut"), "cut off at max_tokens=8192", 1),
        (Say(end="blocked"), "blocked the reply", 1),
    ],
    ids=["500", "long wait", "404", "401", "redirect", "html", "empty", "cut off", "blocked"],
)
def test_a_fault_is_one_clear_line_and_the_requests_equal_the_calls(serve, wire, entry, cause, requests):
    server = serve(wire, entry)
    run = execute(HostedModel(wire.model, retries=1))
    assert run.status is TaskStatus.FAILED
    assert cause in run.error and wire.model in run.error
    assert run.error.isprintable() and KEY not in run.error
    assert len(server.bodies) == run.usage.model_calls == requests


@every_sdk
def test_a_request_that_hangs_times_out_and_keeps_its_reservation(serve, wire):
    server = serve(wire, Say("Warm"), HANG)
    model = HostedModel(wire.model, retries=0)
    model.ask("Hello")
    model.timeout = 1
    run = execute(model)
    assert f"{wire.model}: timed out after 1 s" in run.error
    assert len(server.bodies) - 1 == run.usage.model_calls == 1
    assert run.usage.tokens > model.max_tokens


@every_sdk
def test_one_model_serves_many_threads_and_event_loops(serve, wire):
    server = serve(wire, Say("Hi"))
    desk = Coordinator([Agent("a", "Help.", model=wire.model)])

    def work(number):
        return asyncio.run(desk.aexecute("Hello")) if number % 2 else desk.execute("Hello")

    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(work, range(12)))
    assert [run.output for run in runs] == ["Hi"] * 12
    assert len(server.bodies) == sum(run.usage.model_calls for run in runs) == 12


def test_an_sdk_cannot_resend_behind_the_budgets_back(serve):
    unfinished = Gemini().reply(Say("And"), 1)
    unfinished["candidates"][0] |= {"finishReason": "CONTINUATION", "continuationToken": "YWJj"}
    server = serve(Gemini(), Raw(200, unfinished), Say("so on"))
    run = execute(Gemini.model)
    assert "second request" in run.error
    assert len(server.bodies) == run.usage.model_calls == 1


def test_claude_is_told_to_drop_thoughts_that_a_trimmed_history_has_made_stale(serve):
    server = serve(Anthropic(), Say(calls=[FIND], signed="abcd"), Say("Found."))
    agent = Agent("a", "Find.", model="anthropic:claude-sonnet-5-5", tools=[find])
    assert Coordinator([agent]).execute("Hello").output == "Found."
    assert server.bodies[1]["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert "thinking-binding-controls" in server.headers[1]


def test_claude_gets_a_schema_with_free_keys_in_its_prompt(serve):
    server = serve(Anthropic(), Say('{"value": {"a": 1}}'))
    assert load_model(Anthropic.model).ask("Count", dict[str, int]) == {"a": 1}
    assert Anthropic().schema(server.bodies[0]) is None
    assert "additionalProperties" in json.dumps(server.bodies[0]["system"])


def test_a_blocked_prompt_names_its_reason(serve):
    serve(Gemini(), Raw(200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}))
    with pytest.raises(ModelError, match="blocked the reply: PROHIBITED_CONTENT"):
        load_model("google:gemini-3.5-flash").ask("Hello")


def test_a_spent_quota_is_not_retried(serve):
    server = serve(Chat(), Raw(429, {"error": {"message": "No credit", "code": "insufficient_quota"}}))
    assert "No credit" in execute(Chat.model).error
    assert len(server.bodies) == 1


def test_broken_arguments_go_back_to_the_model(serve):
    server = serve(Chat(), Say(calls=[("find", '{"order": ')]), Say(calls=[FIND]), Say("Found."))
    assert Coordinator([Agent("a", "", model=Chat.model, tools=[find])]).execute("Hello").output == "Found."
    assert "must be a JSON object" in json.dumps(server.bodies[1])


def test_a_server_without_tool_calls_is_asked_for_actions_as_json(serve):
    server = serve(
        Chat(), Say(json.dumps({"value": {"action": "find", "arguments": FIND[1]}})), Say("Found.")
    )
    agent = Agent("a", "", model=HostedModel(Chat.model, native_tools=False), tools=[find])
    run = Coordinator([agent]).execute("Hello")
    assert (run.output, run.usage.tool_calls) == ("Found.", 1)
    assert "tools" not in server.bodies[0]


def test_a_fallback_without_native_tools_can_still_call_them(serve):
    serve(Chat(), Raw(404))
    spare = ScriptedModel([{"action": "find", "arguments": FIND[1]}, "Found."])
    agent = Agent("a", "", model=HostedModel(Chat.model, fallback=spare), tools=[find])
    run = Coordinator([agent]).execute("Hello")
    assert (run.output, run.usage.tool_calls, run.usage.model_calls) == ("Found.", 1, 4)


def test_cost_follows_the_model_that_answered(serve):
    serve(Chat(), Say("Hi"))  # answers as gpt-4o
    model = HostedModel("openai:gpt-4o-mini")
    assert model.price == (0.15, 0.6)
    desk = Coordinator([Agent("a", "", model=model)])
    run = desk.execute("Hello")
    assert run.usage.cost == pytest.approx((11 * 2.5 + 7 * 10) / 1e6)
    assert "gpt-4o-2024-08-06" in json.dumps(desk.events(run.run_id))


def test_a_cost_limit_refuses_an_unlisted_model_but_not_a_free_one(serve):
    server = serve(Chat(), Say("Hi"))
    assert "price of openai:home-made is unknown" in execute("openai:home-made", budget=Budget(cost=1)).error
    assert server.bodies == []
    serve(Ollama(), Say("Hi"))
    assert execute(Ollama.model, budget=Budget(cost=0)).output == "Hi"


@pytest.mark.parametrize("wire", [Gemini(), Anthropic()], ids=["Gemini", "Anthropic"])
@pytest.mark.parametrize("key", ["", " ", "sk-two\nlines"])
def test_a_missing_or_mangled_key_names_its_variable_and_costs_no_call(serve, wire, key, monkeypatch):
    server = serve(wire, Say("Hi"))
    monkeypatch.setenv(wire.variables[1], key)
    run = execute(wire.model)
    assert wire.variables[1] in run.error and "lines" not in run.error
    assert len(server.bodies) == run.usage.model_calls == 0


def test_a_server_named_in_code_does_not_get_the_key_from_the_environment(serve):
    server = serve(Chat(), Say("Hi"))
    assert HostedModel("openai:llama", base_url=server.url).ask("Hello") == "Hi"
    assert KEY not in server.headers[0]
    assert server.bodies[0]["max_tokens"] == 8192


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(serve, monkeypatch):
    proxy, server = serve(Chat(), Raw(502)), serve(Ollama(), Say("Hi"))
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert load_model(Ollama.model).ask("Hello") == "Hi"
    assert (len(server.bodies), proxy.bodies) == (1, [])


@pytest.mark.parametrize(
    ("setting", "value"),
    [("price", 3), ("price", (1, float("nan"))), ("price", (1, -1)), ("fallback", print)],
)
def test_a_bad_setting_is_named(serve, setting, value):
    with pytest.raises(InputError, match=f"{setting} must be"):
        HostedModel(Chat.model, **{setting: value})


@pytest.mark.parametrize("later_secrets", [0, 1001])
def test_a_key_given_in_code_stays_out_of_tracebacks(serve, monkeypatch, later_secrets):
    monkeypatch.setitem(secrets._remembered, "settings", OrderedDict())
    key = "given-in-code-987654"
    server = serve(Chat(), Raw(401, {"error": {"message": f"{key} is wrong"}}))
    model = HostedModel(Chat.model, base_url=server.url, api_key=key)
    model.prepare()
    for number in range(later_secrets):  # as in a service that has a key for each of its users
        secrets.remember(f"key-{number}")
    with pytest.raises(ModelError) as caught:
        model.ask("Hello")
    assert key in server.headers[0]
    assert key not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("name", ["gpt-4o", "openai:", "acme:big", "local:huge"])
def test_an_unknown_name_is_refused(name):
    with pytest.raises(InputError, match="There is no model"):
        load_model(name)


def test_a_bad_url_names_its_variable(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "example.test/v1")
    with pytest.raises(InputError, match="OPENAI_BASE_URL must be a URL"):
        load_model("openai:gpt-4o")


def test_the_model_option_reaches_an_apps_agents_on_every_command(serve, tmp_path):
    server = serve(Chat(), Say("Refunded."))
    (tmp_path / "desk.py").write_text(APP)

    def handrail(*words):
        command = [sys.executable, "-m", "handrail", *words, "--json", "--app", "desk:desk"]
        done = subprocess.run(
            [*command, "--model", Chat.model], cwd=tmp_path, capture_output=True, check=True
        )
        return json.loads(done.stdout)

    [proposal] = handrail("run", "I was charged twice")["proposals"]
    assert proposal["reason"] == Chat.model
    run = handrail("approve", proposal["id"], "--digest", proposal["digest"])
    assert (run["output"], run["usage"]["model_calls"], len(server.bodies)) == ("Refunded.", 1, 1)


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    with pytest.raises(InputError, match=r'pip install "\.\[hosted\]"'):
        load_model("openai:gpt-4o")
