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


def test_a_summary_outlives_a_message_that_a_guard_refuses(store):
    model, summariser = Script(*["ok"] * 5), Script("They said a and b.", name="summariser")
    guard = lambda task: SendBack("No.") if task == "rude" else None  # noqa: E731
    helper = Agent("helper", "Help.", model=model, input_guards=[guard])
    chat = Coordinator([helper], store=store, max_history_items=8).thread("t", summarise=summariser)
    for text in ("a", "b", "c", "d", "rude", "e"):
        chat.send(text)
    assert model.said()[0].endswith("They said a and b.")
    assert model.said()[1:] == ["c", "ok", "d", "ok", "e"]


def test_two_runs_that_give_the_same_answer_are_both_in_the_history(store):
    refund = Shop().refund

    def clerk(context):
        if context.outcome or context.task_description == "Well?":
            return done("Refunded.")
        return AgentResult.propose(refund.propose(cents=int(context.task_description)), then="clerk")

    desk = Coordinator([agent("clerk", clerk, tools=[refund])], store=store)
    for cents in ("1", "2"):
        alices(desk).send(cents)
    approve(desk), approve(desk)
    assert contents(alices(desk).send("Well?").context) == ["1", "2", "Refunded.", "Refunded."]


@pytest.mark.parametrize("depth", [1, 2])
def test_what_a_nested_teams_filter_hid_stays_hidden(store, depth):
    def redact(context):
        context.conversation_history, context.task_description = [], "my card"

    def triage(context):
        return to("back", keep=redact if "4242" in context.task_description else None)

    desk = Coordinator([agent("triage", triage), agent("back", lambda c: done(" / ".join(contents(c)) or "ok"))])
    for level in range(depth):
        desk = Coordinator([desk], name=f"level{level}", store=store)
    desk.thread("t").send("my card is 4242")
    assert desk.thread("t").send("next").output == "my card / ok"


def test_a_nested_team_goes_on_with_the_threads_latest_history(store):
    shop, model = Shop(), Script(act("refund", cents=900), "Soon.", "Refunded.", "Yes.")
    desk = Coordinator([shop.desk(None, model)], name="outer", store=store)
    for text in ("Refund me", "Any news?"):
        alices(desk).send(text)
    approve(desk)
    assert model.said()[:3] == ["Refund me", "Any news?", "Soon."]
    alices(desk).send("Is it done?")
    assert "refunded 900" in model.said()[3]
    assert model.said()[4:] == ["Refunded.", "Is it done?"]


def test_a_question_in_a_nested_team_is_in_the_history_once(store):
    def ask(context):
        return done("Thanks.") if context.outcome else AgentResult.ask_person("Which?")

    def lead(context):
        if context.outcome or context.conversation_history:
            return done(contents(context))
        return spread("ask", then="lead")

    desk = Coordinator([Coordinator([agent("lead", lead), agent("ask", ask)])], name="outer", store=store)
    desk.thread("t").send("Hi")
    assert desk.thread("t").send("That one").output == ["Hi", "Which?", "That one"]
