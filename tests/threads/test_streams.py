import asyncio
import json
import threading

import pytest
from kit import agent, approve, done, spread, until
from threads.chats import Script, Shop, act, alices, words

from handrail import (
    Agent,
    AgentResult,
    Coordinator,
    Escalate,
    NotFound,
    PassingFault,
    SendBack,
    stream_text,
    tool,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps its journal in memory")


def in_pieces(reply, then=None):
    text = reply if isinstance(reply, str) else json.dumps(reply)

    def generate(request):
        for start in range(0, len(text), 4):
            stream_text(text[start : start + 4])
        if then:
            then()
        return text

    return generate


def held(updates):
    """What a reader is left with."""
    text = ""
    for update in updates:
        text = "" if update["type"] == "reset" else text + update.get("text", "")
    return text


def outline(updates):
    found = [
        " ".join(str(update[key]) for key in ("type", "name", "for", "status") if key in update)
        for update in updates
    ]
    return [line for number, line in enumerate(found) if found[number - 1 : number] != [line]]


def chat_with(store, *agents, **options):
    return Coordinator(agents, store=store, **options).thread("t")


def collect(chat, text, is_async):
    async def read():
        return [update async for update in chat.astream(text)]

    return asyncio.run(read()) if is_async else list(chat.stream(text))


@pytest.mark.parametrize("is_async", [False, True])
def test_a_stream_has_names_and_the_answering_agents_words_only(any_store, is_async):
    @tool
    def look_up(order: str) -> str:
        return "internal record"

    triage = Script(in_pieces(act("transfer_to_billing", reason="internal reason")))
    billing = Script(
        in_pieces(act("look_up", order="A-17")),
        in_pieces(act("ask_clerk", task="internal task")),
        in_pieces(act("final_answer", answer="You were charged once.")),
    )
    chat = chat_with(
        any_store,
        Agent("triage", "", model=triage, handoffs=["billing"]),
        Agent("billing", "", model=billing, tools=[look_up], delegates=["clerk"]),
        Agent("clerk", "", model=Script(in_pieces("internal finding"))),
    )
    updates = collect(chat, "Was I charged twice?", is_async)
    assert outline(updates) == ["handoff billing", "tool look_up", "text", "done completed"]
    assert held(updates) == updates[-1]["output"] == "You were charged once."
    assert sum(update["type"] == "text" for update in updates) > 3
    assert "internal" not in json.dumps(updates)
    assert words(chat)[-1] == "You were charged once."


def test_words_arrive_before_the_reply_ends_and_a_reader_who_leaves_stops_nothing(store):
    left = threading.Event()
    chat = chat_with(
        store, Agent("a", "", model=Script(in_pieces("Good morning", then=lambda: left.wait(20))))
    )
    for update in chat.stream("Hi"):
        assert update == {"type": "text", "text": "Good"}
        break
    left.set()
    until(lambda: words(chat) == ["Hi", "Good morning"])


def test_a_reply_that_breaks_half_way_is_dropped_charged_and_retried(store):
    def drop():
        raise PassingFault("connection reset")

    chat = chat_with(
        store, Agent("a", "", model=Script(in_pieces("Half a se", then=drop), in_pieces("Whole.")))
    )
    updates = list(chat.stream("Hi"))
    assert (outline(updates), held(updates)) == (["text", "reset", "text", "done completed"], "Whole.")
    usage = chat.runs()[0].usage
    assert usage.model_calls == 2 and usage.by_call[0].tokens > 0


def test_nothing_is_shown_until_an_output_guard_passes(store):
    guard = lambda answer: SendBack("no secrets") if "secret" in answer else None  # noqa: E731
    model = Script(in_pieces("The secret is 7"), in_pieces("I cannot say."))
    updates = list(chat_with(store, Agent("a", "", model=model, output_guards=[guard])).stream("Tell me"))
    assert [update["text"] for update in updates if "text" in update] == ["I cannot say."]


@pytest.mark.parametrize(
    ("policy", "ending"), [(None, ["done failed"]), (Escalate(), ["waiting staff", "done waiting"])]
)
def test_an_errors_detail_is_never_shown(store, policy, ending):
    def fail():
        raise RuntimeError("db password rejected")

    model = Script(in_pieces("Let me", then=fail))
    updates = list(chat_with(store, Agent("a", "", model=model), on_failure=policy).stream("Hi"))
    assert (outline(updates), held(updates)) == (["text", "reset", *ending], "")
    assert "password" not in json.dumps(updates)


def test_a_question_and_the_answers_of_a_fan_out_come_whole(store):
    def front(context):
        return spread("b", "c") if context.outcome else AgentResult.ask_person("Which?")

    chat = chat_with(
        store,
        agent("a", front),
        agent("b", lambda c: done("One.")),
        agent("c", lambda c: done({"text": "Two.", "sources": []})),
    )
    asking = list(chat.stream("Help"))
    assert (outline(asking), held(asking)) == (["text", "waiting answer", "done waiting"], "Which?")
    assert held(chat.stream("Both")) == "One.\n\nTwo."


def test_follow_gives_what_came_after_the_approval_in_any_process(any_store):
    shop = Shop()
    desk = shop.desk(any_store, Script(act("refund", cents=900), in_pieces("It is refunded.")))
    proposing = list(alices(desk).stream("Refund me"))
    assert outline(proposing) == ["waiting approval", "done waiting"]
    run_id = approve(desk).run_id
    updates = list(shop.desk(any_store, Script()).follow(run_id))
    assert (outline(updates), held(updates)) == (["tool refund", "text", "done completed"], "It is refunded.")
    assert "It i" not in [value for event in desk.events(run_id) for value in event.values()]


def test_a_stream_waits_for_the_worker_that_has_the_run(store):
    workers = []
    desk = Coordinator([Agent("a", "", model=Script("Hello."))], store=store)

    def dispatch(run_id):
        workers.append(threading.Timer(0.05, desk.drive, [run_id]))
        workers[0].start()

    updates = list(desk.using(dispatcher=dispatch).thread("t").stream("Hi"))
    assert (outline(updates), held(updates)) == (["text", "done completed"], "Hello.")
    assert words(desk.thread("t")) == ["Hi", "Hello."]


def test_another_coordinators_run_cannot_be_followed(store):
    run = Coordinator([agent("a", lambda c: done("mine"))], store=store).execute("task")
    with pytest.raises(NotFound):
        list(Coordinator([agent("b", done)], store=store).follow(run.run_id))
