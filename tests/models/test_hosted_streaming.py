"""The real SDKs, streaming from servers on loopback."""

import asyncio
import json
import threading

import pytest
from kit import agent, done
from provider_servers import WIRES, Chat, OpenRouter, Raw, Reader, Say, Stream, signature

from handrail import Agent, Coordinator, HostedModel, tool
from handrail.models.streaming import listening

ANSWER = "Your order is on its way."
PIECES = ["Your", " ord", "er i", "s on", " its", " way", "."]
every_wire = pytest.mark.parametrize("wire", WIRES, ids=lambda wire: type(wire).__name__)


@tool
def find(order: str) -> str:
    return f"{order} has been sent"


def read(model, is_async=False):
    """The run of an agent, and what its reader was told."""
    reader, inner = Reader(), Agent("a", "Help.", model=model, tools=[find])

    def turn(context):
        with listening(reader):
            return inner.handle(context)

    async def async_turn(context):
        with listening(reader):
            return await inner.ahandle(context)

    desk = Coordinator([agent("a", async_turn if is_async else turn, tools=[find])])
    return (asyncio.run(desk.aexecute("Hello")) if is_async else desk.execute("Hello")), reader.updates


@every_wire
@pytest.mark.parametrize("is_async", [False, True])
def test_a_turn_streams_with_its_tool_calls_thoughts_and_usage(serve, wire, is_async):
    server = serve(wire, Say(calls=[("find", {"order": "A-17"})], signed=signature(wire)), Say(ANSWER))
    run, updates = read(wire.model, is_async)
    assert (run.error, run.output, updates) == (None, ANSWER, PIECES)
    assert (run.usage.model_calls, run.usage.input_tokens, run.usage.output_tokens) == (2, 22, 14)
    for expected in ("A-17 has been sent", signature(wire)):
        assert expected in json.dumps(server.bodies[1])


@every_wire
def test_a_threads_stream_has_the_providers_pieces(serve, wire):
    serve(wire, Say(calls=[("find", {"order": "A-17"})], signed=signature(wire)), Say(ANSWER))
    chat = Coordinator([Agent("a", "Help.", model=wire.model, tools=[find])]).thread("t")
    assert [update.get("name") or update.get("text") for update in chat.stream("Hello")] == [
        "find",
        *PIECES,
        None,
    ]


@every_wire
@pytest.mark.parametrize("how", ["dropped", "closed", "error"])
def test_a_stream_that_breaks_is_charged_reset_and_retried(serve, wire, how):
    server = serve(wire, Say("This will never be finished, alas.", breaks=how), Say(ANSWER))
    run, updates = read(wire.model)
    assert (run.error, run.output) == (None, ANSWER)
    assert updates[0] == "This" and updates[-8:] == [Reader.RESET, *PIECES]
    assert len(server.bodies) == run.usage.model_calls == 2
    assert run.usage.by_call[0].tokens > 8192


@every_wire
def test_a_stream_that_breaks_inside_a_call_runs_nothing(serve, wire):
    calls = [("find", {"order": "A-17"})] * 4
    serve(wire, Say(calls=calls, signed=signature(wire), breaks="closed"), Say(ANSWER))
    run, updates = read(wire.model)
    assert (run.usage.tool_calls, updates) == (0, PIECES)
    assert run.usage.by_call[0].tokens > 8192


def test_actions_from_a_server_without_tool_calls_stream_only_the_answer(serve):
    serve(Chat(), Say(json.dumps({"value": {"action": "final_answer", "arguments": {"answer": ANSWER}}})))
    _, updates = read(HostedModel(Chat.model, native_tools=False))
    assert "".join(updates) == ANSWER and len(updates) > 5


def test_a_typed_reply_is_watched_off_the_loop_that_all_clients_share(serve):
    serve(Chat(), Say('{"value": [10, 20, 30]}'))
    seen = []
    HostedModel(Chat.model).ask(
        "Count", list[int], watch=lambda text: seen.append((text, threading.current_thread().name))
    )
    assert [text for text, _ in seen[:2]] == ["[1", "[10, 2"]
    assert "handrail-loop" not in {thread for _, thread in seen}


def test_a_server_that_does_not_stream_gives_its_text_whole(serve):
    server = serve(Chat(), Raw(200, Chat().reply(Say(ANSWER), 1)))
    model = HostedModel(Chat.model)
    assert [read(model)[1], read(model)[1]] == [[ANSWER], [ANSWER]]
    assert [body["stream"] for body in server.bodies] == [True, False, False]


def test_streaming_can_be_turned_off_and_is_not_asked_for_without_a_reader(serve):
    server = serve(Chat(), Say(ANSWER))
    assert read(HostedModel(Chat.model, stream=False))[1] == [ANSWER]
    Coordinator([agent("a", lambda _: done(HostedModel(Chat.model).ask("Hello")))]).execute("Hello")
    assert [body["stream"] for body in server.bodies] == [False, False]


def test_a_gateways_streamed_thoughts_go_back_whole(serve):
    opening, *rest = OpenRouter().events(Chat().reply(Say(calls=[("find", {"order": "A-17"})]), 1))
    thought = {"type": "reasoning.text", "index": 0}
    pieces = [thought | {"text": "Let me "}, thought | {"text": "look."}, thought | {"signature": "abc"}]
    chunks = [opening | {"choices": [{"index": 0, "delta": {"reasoning_details": [p]}}]} for p in pieces]
    server = serve(Chat(), Stream([*chunks, *rest]), Say(ANSWER))
    read("openai:anthropic/claude-sonnet-4.5")
    sent = server.bodies[1]["messages"][2]["reasoning_details"]
    assert sent == [thought | {"text": "Let me look.", "signature": "abc"}]
