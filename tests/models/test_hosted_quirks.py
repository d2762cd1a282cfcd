"""Settings, bills and loose replies, as real providers have them."""

import json
from typing import Any

import pytest
from provider_servers import (
    KEY,
    Anthropic,
    Azure,
    Chat,
    Gemini,
    Ollama,
    OpenRouter,
    Raw,
    Responses,
    Say,
    Vllm,
)
from pydantic import BaseModel, create_model

from handrail import Agent, Budget, Coordinator, HostedModel, ModelError, load_model, tool


@tool
def ping(times: int = 0) -> str:
    return f"pong {times}"


class Node(BaseModel):
    children: list["Node"] = []


def execute(model, **options):
    return Coordinator([Agent("a", "Help.", model=model, tools=[ping])], **options).execute("Hello")


def chat(wire, choice=(), **fields):
    reply = wire.reply(Say("Half a sen"), 1) | fields
    reply["choices"][0].update(choice)
    return Raw(200, reply)


def gemini(reason):
    reply = Gemini().reply(Say("Half a sen"), 1)
    reply["candidates"][0]["finishReason"] = reason
    return Raw(200, reply)


@pytest.mark.parametrize(
    ("wire", "failed"),
    [
        (Gemini(), gemini("MALFORMED_FUNCTION_CALL")),
        (Gemini(), gemini("OTHER")),
        (Vllm(), chat(Vllm(), {"finish_reason": "abort"})),
        (Chat(), chat(Chat(), {"finish_reason": "error"})),
        (OpenRouter(), chat(OpenRouter(), {"finish_reason": "error"})),
        (Responses(), Raw(200, Responses().reply(Say("Half a sen"), 1) | {"status": "failed"})),
    ],
)
def test_a_generation_that_failed_is_charged_and_retried(serve, wire, failed):
    serve(wire, failed, Say("Whole."))
    run = execute(wire.model)
    assert (run.output, run.usage.model_calls, run.usage.tokens) == ("Whole.", 2, 36)


@pytest.mark.parametrize("wire", [Chat(), Ollama(), OpenRouter()], ids=type)
@pytest.mark.parametrize(
    ("call", "result"),
    [
        ({"id": "1", "function": {"name": "ping", "arguments": None}}, "pong 0"),
        ({"id": "1", "function": {"name": "ping"}}, "pong 0"),
        ({"id": "1", "function": {"name": "ping", "arguments": {"times": 2}}}, "pong 2"),
        ({"id": None, "function": {"name": "ping", "arguments": '{"times": 3}'}}, "pong 3"),
        ({"id": "1", "function": {"name": "ping", "arguments": json.dumps('{"times": 4}')}}, "pong 4"),
    ],
)
def test_a_loosely_spelt_call_is_run(serve, wire, call, result):
    message = {"role": "assistant", "content": None, "tool_calls": [call | {"type": "function"}]}
    server = serve(wire, chat(wire, {"message": message, "finish_reason": ""}), Say("Done."))
    assert execute(wire.model).output == "Done."
    assert server.bodies[1]["messages"][-1]["content"] == result


@pytest.mark.parametrize("wire", [Chat(), OpenRouter()], ids=type)
def test_a_gateways_error_keeps_its_real_status_and_cause(serve, wire):
    error = {"code": 400, "message": "Provider returned error", "metadata": {"raw": "Too many tools"}}
    server = serve(wire, Raw(200, {"error": error | {"code": 502}}), Raw(400, {"error": error}))
    assert "Provider returned error: Too many tools" in execute(wire.model).error
    assert len(server.bodies) == 2


def only_an_image():
    reply = Gemini().reply(Say(), 1)
    reply["candidates"][0]["content"]["parts"] = [
        {"inlineData": {"mimeType": "image/gif", "data": "R0lGODlh"}}
    ]
    return reply


@pytest.mark.parametrize(
    ("wire", "body", "cause"),
    [
        (Gemini(), only_an_image(), "only a file (image/gif)"),
        (
            Anthropic(),
            Anthropic().reply(Say("Let me look."), 1) | {"stop_reason": "pause_turn"},
            "second request",
        ),
        (
            Responses(),
            Responses().reply(Say(), 1) | {"status": "queued", "background": True},
            "second request",
        ),
    ],
    ids=["image", "paused", "background"],
)
def test_a_reply_that_holds_no_answer_says_why_and_is_paid_for_once(serve, wire, body, cause):
    server = serve(wire, Raw(200, body))
    run = execute(wire.model)
    assert (run.status, len(server.bodies), run.usage.tokens) == ("failed", 1, 18)
    assert cause in run.error


def test_a_reply_that_was_served_but_cannot_be_read_keeps_its_reservation(serve):
    serve(Chat(), chat(Chat(), {"message": {"role": "assistant", "content": 7}}))
    run = execute(Chat.model)
    assert (run.status, run.usage.model_calls) == ("failed", 1) and run.usage.tokens > 8192


@pytest.mark.parametrize(
    ("wire", "settings", "sent"),
    [
        (Responses(), {"reasoning": "high"}, '"effort": "high"'),
        (Anthropic(), {"reasoning": "medium"}, '"effort": "medium"'),
        (Gemini(), {"reasoning": "low"}, '"LOW"'),
        (Ollama(), {"max_tokens": 100}, '"reasoning_effort": "none"'),
        (Anthropic(), {"cache": True}, '"cache_control"'),
        (Chat(), {"temperature": 0.25}, '"temperature": 0.25'),
        (Chat(), {"provider_settings": {"top_p": 0.5, "max_tokens": 9}}, '"top_p": 0.5'),
        (Vllm(), {"provider_settings": {"extra_body": {"min_p": 0.1}}}, '"min_p": 0.1'),
    ],
)
def test_a_setting_reaches_the_provider(serve, wire, settings, sent):
    server = serve(wire, Say("Hi"))
    load_model(wire.model).ask("Hello")
    load_model(wire.model).ask("Hello", **settings)
    assert [sent in json.dumps(body) for body in server.bodies] == [False, True]
    assert 9 not in server.bodies[1].values()


def test_a_model_that_always_thinks_gets_room_for_it_and_the_budget_knows(serve):
    server = serve(Responses(), Say("Hi"))
    model = HostedModel(Responses.model, max_tokens=100)
    assert "Out of budget" in execute(model, budget=Budget(tokens=2000)).error
    assert execute(model, budget=Budget(tokens=3000)).output == "Hi"
    assert [body["max_output_tokens"] for body in server.bodies] == [2148]


def test_openais_newer_models_take_tools_through_a_proxy(serve):
    server = serve(Chat(), Say("Hi"))
    assert execute("openai:gpt-5.6-sol").output == "Hi"
    assert server.bodies[0]["reasoning_effort"] == "none"
    serve(Responses(), Say("Hi"))
    assert execute("openai:gpt-6.1-sol").output == "Hi"  # it cannot stop thinking, so it needs the other API


@pytest.mark.parametrize(
    "output",
    [
        Node,
        create_model("Loose", value=(Any, None)),
        create_model("Wide", **{f"field{number}": (str | None, None) for number in range(17)}),
    ],
)
def test_claude_gets_a_schema_that_it_cannot_enforce_in_its_prompt(serve, output):
    server = serve(Anthropic(), Say('{"value": {}}'))
    assert isinstance(load_model(Anthropic.model).ask("Make one", output), output)
    assert [Anthropic().schema(body) for body in server.bodies] == [None]


def test_writing_to_the_cache_costs_a_quarter_more(serve):
    def cost(**usage):
        serve(
            Anthropic(), Raw(200, Anthropic().reply(Say("Hi"), 1) | {"usage": usage | {"output_tokens": 1}})
        )
        return execute(Anthropic.model).usage.cost

    base, plain = cost(input_tokens=1), cost(input_tokens=4001)
    assert cost(input_tokens=1, cache_creation_input_tokens=4000) - base == pytest.approx(
        (plain - base) * 1.25
    )


def test_thinking_that_shows_only_in_the_total_is_counted(serve):
    serve(Chat(), chat(Chat(), usage={"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109}))
    assert execute(Chat.model).usage.output_tokens == 74


def test_openrouter_is_charged_what_it_reports_and_vllm_nothing(serve):
    serve(OpenRouter(), Say("Hi"))
    serve(Vllm(), Say("Hi"))
    assert [execute(wire.model).usage.cost for wire in (OpenRouter, Vllm)] == [0.125, 0]


def test_azure_needs_its_endpoint_only_when_called_and_takes_a_dated_api(serve, monkeypatch):
    model = load_model(Azure.model)
    with pytest.raises(ModelError, match="set AZURE_OPENAI_ENDPOINT"):
        model.ask("Hello")
    wire = Azure()
    wire.path = "/openai/deployments/gpt-4o/chat/completions"
    server = serve(wire, Say("Hi"))
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    assert load_model(Azure.model).ask("Hello") == "Hi"
    assert f"api-key: {KEY}" in server.headers[0]
