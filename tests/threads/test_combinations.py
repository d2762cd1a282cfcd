"""Threads together with guards, summaries, undo, nested teams, fan-outs and callers who give up."""

import asyncio
import itertools
import threading

import pytest
from kit import agent, approve, done, spread, states, to, until
from threads.chats import Script, Shop, act, alices, words

from handrail import (
    Agent,
    AgentResult,
    Coordinator,
    FunctionModel,
    Reply,
    SendBack,
    tool,
    waiting_proposals,
    withdraw,
)


def contents(context):
    return [item["content"] for item in context.conversation_history]


@pytest.mark.parametrize("is_guarded", [True, False])
def test_words_beside_a_write_are_not_shown_under_an_output_guard(store, is_guarded):
    call = {"id": "c1", "name": "refund", "arguments": {"cents": 900}}
    model = Script(Reply("I guarantee it.", tool_calls=[call]), native_tools=True)
    guards = [lambda answer: SendBack("Promise nothing.")] if is_guarded else []
    billing = Agent("billing", "Help.", model=model, tools=[Shop().refund], output_guards=guards)
    desk = Coordinator([billing], store=store)
    shown = [update["text"] for update in alices(desk).stream("Refund me") if update["type"] == "text"]
    assert shown == words(alices(desk))[1:] == ([] if is_guarded else ["I guarantee it."])
    assert desk.pending()[0].reason == "I guarantee it."
