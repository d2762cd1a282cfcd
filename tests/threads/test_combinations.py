"""Threads together with guards, summaries, undo, nested teams, fan-outs and callers who give up."""

import asyncio
import threading

import pytest
from kit import agent, approve, done, spread, states, to, until
from threads.chats import Script, Shop, act, alices, words

from handrail import (
    Agent,
    AgentResult,
    Coordinator,
    FunctionModel,
    InputError,
    Reply,
    SendBack,
    tool,
    waiting_proposals,
    withdraw,
)
from handrail.approval import Deny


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
    guards = [lambda task: SendBack("No.") if task == "rude" else None]
    helper = Agent("helper", "Help.", model=model, input_guards=guards)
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

    desk = Coordinator(
        [agent("triage", triage), agent("back", lambda c: done(" / ".join(contents(c)) or "ok"))]
    )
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


def test_a_task_that_a_run_spawned_can_use_the_thread_afterwards(store):
    shop, tasks = Shop(), []

    async def approve_later(has_returned):
        await has_returned.wait()
        proposal = desk.pending()[0]
        await desk.aapprove(proposal.id, digest=proposal.digest)
        await alices(desk).asend("Thanks")

    def on_event(event):
        if event["type"] == "turn_ended" and not tasks:
            tasks.append(asyncio.create_task(approve_later(has_returned)))

    async def main():
        await alices(desk).asend("Refund me")
        has_returned.set()
        await tasks[0]

    has_returned = asyncio.Event()
    desk = shop.desk(store, Script(act("refund", cents=900), "Refunded.", "Welcome."), on_event=on_event)
    asyncio.run(main())
    assert words(alices(desk)) == ["Refund me", "Refunded.", "Thanks", "Welcome."]


def test_a_run_that_a_later_message_sets_going_follows_that_message(store):
    def decide(request):
        assert approve(desk).status == "in_progress"
        return "Approved."

    desk = Shop().desk(store, Script(act("refund", cents=900), decide, "Refunded."))
    for text in ("Refund me", "Go on"):
        alices(desk).send(text)
    assert words(alices(desk)) == ["Refund me", "Go on", "Approved.", "Refunded."]


def test_an_agent_is_not_offered_a_persons_undo_to_withdraw(store):
    @tool(writes=True)
    def charge(cents: int) -> str:
        return "charged"

    refund = Shop(undo=charge).refund

    def clerk(context):
        if context.conversation_history:
            return done(waiting_proposals())
        return AgentResult.propose(refund.propose(cents=900))

    desk = Coordinator([agent("clerk", clerk, tools=[refund])], store=store)
    alices(desk).send("Refund me")
    desk.undo(approve(desk).run_id)
    assert alices(desk).send("What waits?").output == {}


def test_withdrawing_one_proposal_leaves_an_approved_one_of_the_same_run(store):
    shop, approvers = Shop(), []

    def lead(context):
        if not context.conversation_history:
            return spread("clerk", "clerk")
        approvers.append(threading.Thread(target=approve, args=[desk]))
        approvers[0].start()
        until(lambda: len(desk.pending()) == 1)
        withdraw(desk.pending()[0].id)
        return done()

    def clerk(context):
        return AgentResult.propose(shop.refund.propose(cents=1 + context.intermediate_results["n"]))

    desk = Coordinator([agent("lead", lead), agent("clerk", clerk, tools=[shop.refund])], store=store)
    first = alices(desk).send("Refund both")
    alices(desk).send("Not the other")
    approvers[0].join()
    assert states(desk.result(first.run_id)) == ["written", "declined"]


async def cancelled_at(step, coroutine):
    """Cancel the coroutine at its wait with this number. `False` if it ends sooner."""

    class Counting:
        def __await__(self):
            for count in range(1, step + 1):
                try:
                    awaited = coroutine.send(None)
                except StopIteration:
                    return False
                if count < step:
                    yield awaited
            if awaited is not None:
                awaited.cancel()
            try:
                yield coroutine.throw(asyncio.CancelledError())
                while True:
                    yield coroutine.send(None)
            except asyncio.CancelledError:
                return True

    return await Counting()


def test_a_sender_who_gives_up_at_any_moment_leaves_the_thread_usable(store):
    async def reply(request):
        return "ok"

    desk = Coordinator([Agent("helper", "Help.", model=FunctionModel(reply))], store=store)

    async def main():
        step = 1
        while await cancelled_at(step, (chat := desk.thread(f"t{step}")).asend("one")):
            in_sight = [row.run_id for row, _ in desk.inbox()]
            assert all(run.status == "completed" or run.run_id in in_sight for run in chat.runs())
            await asyncio.wait_for(chat.asend("two"), 20)
            assert words(chat) in (["two", "ok"], ["one", "ok", "two", "ok"])
            step += 1
        return step

    assert asyncio.run(main()) > 10


def test_a_plain_call_does_not_wait_for_a_run_on_the_loop_that_it_blocks(store):
    async def slowly():
        has_begun.set()
        await may_end.wait()
        return "Soon."

    async def reply(request):
        return await slowly() if request.messages[-1]["content"] == "Any news?" else replies.pop(0)

    async def main():
        await alices(desk).asend("Refund me")
        moving = asyncio.create_task(alices(desk).asend("Any news?"))
        await has_begun.wait()
        with pytest.raises(InputError, match="Use asend"):
            alices(desk).send("Hello?")
        assert approve(desk).status == "in_progress"
        may_end.set()
        await moving

    has_begun, may_end, replies = asyncio.Event(), asyncio.Event(), [act("refund", cents=900), "Refunded."]
    desk = Shop().desk(store, FunctionModel(reply))
    asyncio.run(main())
    assert words(alices(desk)) == ["Refund me", "Any news?", "Soon.", "Refunded."]


@pytest.mark.parametrize("streams", [False, True])
def test_a_plain_send_never_waits_for_an_async_message_on_the_loop_that_it_blocks(store, streams):
    chat = Coordinator([agent("a", lambda context: done("ok"))], store=store).thread("t")

    async def send():
        return [update async for update in chat.astream("one")] if streams else await chat.asend("one")

    async def main():
        sending = asyncio.create_task(send())
        while words(chat) != ["one", "ok"]:
            if words(chat):  # at each turn of the loop, from the moment that the message is recorded
                with pytest.raises(InputError, match="Use asend"):
                    chat.send("two")
            await asyncio.sleep(0)
        await sending
        chat.send("three")

    loop = threading.Thread(target=asyncio.run, args=[main()], daemon=True)
    loop.start()
    loop.join(20)
    assert not loop.is_alive(), "it hangs"
    assert words(chat) == ["one", "ok", "three", "ok"]


def asking_clerk(store, **options):
    """It asks when told to, at once or after a refund."""
    refund = Shop().refund

    def clerk(context):
        task, outcome = context.task_description, context.outcome
        if outcome and outcome.answer:
            return done(f"{outcome.answer} answers {task}")
        if task.startswith("refund") and not outcome:
            return AgentResult.propose(refund.propose(cents=900), then="clerk")
        return AgentResult.ask_person(f"{task}?") if "ask" in task else done(f"re: {task}")

    return Coordinator([agent("clerk", clerk, tools=[refund])], store=store, **options)


def test_a_question_that_the_chat_has_left_behind_takes_no_message(any_store):
    desk = asking_clerk(any_store)
    for text in ("ask", "never mind"):  # both are sent before either is taken up
        last = alices(desk.using(dispatcher=lambda run_id: None)).send(text)
    desk.drive(last.run_id)
    assert alices(desk).send("hello").output == "re: hello"
    assert words(alices(desk)) == ["ask", "ask?", "never mind", "re: never mind", "hello", "re: hello"]
    assert desk.answer(desk.pending()[0].id, "this").output == "this answers ask"


def test_a_message_answers_the_question_that_was_asked_last(store):
    desk = asking_clerk(store)
    for text in ("refund and ask", "ask"):
        alices(desk).send(text)
    approve(desk)
    assert words(alices(desk))[-2:] == ["ask?", "refund and ask?"]
    assert alices(desk).send("this").output == "this answers refund and ask"
    assert alices(desk).send("thanks").output == "re: thanks"


def test_news_of_an_approval_leaves_a_question_open(store):
    desk = asking_clerk(store)
    for text in ("refund", "ask"):
        alices(desk).send(text)
    assert approve(desk).output == "re: refund"
    assert alices(desk).send("this").output == "this answers ask"


def test_a_process_without_rules_records_a_message_of_a_thread_that_has_them_and_proposes_nothing(store):
    ruled, bare = asking_clerk(store, approval=[Deny("refund")]), asking_clerk(store)
    alices(ruled).send("hello")
    for text in ("refund", "well"):
        run = alices(bare).send(text)
        assert (run.status, run.proposals) == ("in_progress", [])
        assert "was given none" in run.error
    assert len(bare.inbox()) == 2
    ruled.resume(run.run_id)
    assert [run.proposals[0].state for run in alices(ruled).runs() if run.proposals] == ["rejected"]
    assert words(alices(bare))[2:] == ["refund", "re: refund", "well", "re: well"]
    assert alices(asking_clerk(store, approval=[])).send("refund").status == "waiting"
    assert alices(bare, "another").send("refund").status == "waiting"
