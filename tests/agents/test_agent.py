import asyncio
import json
import threading
from datetime import date

import pytest
from pydantic import BaseModel, Field

from handrail import (
    Agent,
    AgentResult,
    BaseAgent,
    Budget,
    Coordinator,
    Escalate,
    FunctionModel,
    HandoffContext,
    HandoffRequest,
    InputError,
    ModelError,
    Reply,
    Retry,
    TaskStatus,
    WriteRefused,
    tool,
)
from handrail.testing import ScriptedModel, run_agent

TASK = "I was charged twice for A-17"
pytestmark = pytest.mark.filterwarnings("ignore:Coordinator .* keeps its journal in memory")


def calls(*pairs, text=""):
    """A native reply. Every reply numbers its calls from 0, as some servers do."""
    made = [{"id": f"c{n}", "name": name, "arguments": given} for n, (name, given) in enumerate(pairs)]
    return Reply(text, made)


def native(*replies):
    return ScriptedModel(replies, native_tools=True)


def results(request):
    return [item["content"] for item in request.messages if item["role"] == "tool"]


def assert_well_formed(model, task=TASK):
    for request in model.calls:
        owed, seen = [], []
        for item in request.messages:
            if item["role"] == "tool":
                assert item["tool_call_id"] == owed.pop(0)
            else:
                assert not owed
                owed = [call["id"] for call in item.get("tool_calls", ())]
                seen += owed
        assert not owed
        assert len(seen) == len(set(seen))
        assert [item["content"] for item in request.messages].count(task) == 1
        assert request.messages[-1]["role"] != "assistant"


class Shop:
    def __init__(self):
        self.reads, self.refunds = [], []

        @tool
        def find(order: str) -> dict:
            """Look up an order."""
            self.reads.append(order)
            if order == "missing":
                raise KeyError(order)
            return {"order": order, "cents": 900}

        @tool(writes=True)
        def refund(order: str, cents: int, note: str = "") -> str:
            """Refund an order."""
            if cents > 5000:
                raise WriteRefused("422: too much")
            self.refunds.append((order, cents))
            return f"R-{len(self.refunds)}"

        self.find, self.refund = find, refund

    def desk(self, model, *others, agent=None, **options):
        billing = Agent("billing", "Refund.", model=model, tools=[self.find, self.refund], **agent or {})
        return Coordinator([billing, *others], **options)


FIND = ("find", {"order": "A-17"})
REFUND = ("refund", {"order": "A-17", "cents": 900})


@pytest.fixture
def shop():
    return Shop()


def approve(desk, **options):
    [proposal] = desk.pending()
    return desk.approve(proposal.id, digest=proposal.digest, **options)


def to(name):
    return f"transfer_to_{name}", {"reason": f"for {name}"}


class Verdict(BaseModel):
    cents: int = Field(gt=0)
    due: date


def test_an_agent_without_tools_just_answers():
    model = ScriptedModel(["Hello."])
    run = Coordinator([Agent("greeter", "Be kind.", model=model)]).execute("Hi")
    assert (run.status, run.output, run.usage.model_calls) == (TaskStatus.COMPLETED, "Hello.", 1)
    assert model.calls[0].messages == [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "Hi"},
    ]
    assert model.calls[0].schema is None


@pytest.mark.parametrize("window", [1, 2, 100])
def test_a_write_waits_and_goes_on_after_a_restart_with_its_receipt(shop, tmp_path, window):
    options = {"store": tmp_path / "runs.db", "max_history_items": window}
    run = shop.desk(native(calls(FIND), calls(REFUND, text="A double charge.")), **options).execute(TASK)
    assert (run.status, shop.refunds, run.proposals[0].reason) == (TaskStatus.WAITING, [], "A double charge.")

    model = native("Refunded.")
    run = approve(shop.desk(model, **options))
    assert (run.output, shop.reads, shop.refunds) == ("Refunded.", ["A-17"], [("A-17", 900)])
    assert results(model.calls[0])[-1] == "Done. Receipt: R-1"
    assert (run.usage.model_calls, run.handoff_chain) == (3, ["billing"])
    assert_well_formed(model)


def test_the_model_learns_of_a_rejection_and_may_propose_again(shop):
    model = native(calls(REFUND), calls(("refund", {"order": "A-17", "cents": 450})), "Half is refunded.")
    desk = shop.desk(model)
    desk.reject(desk.execute(TASK).proposals[0].id, "only half")
    assert results(model.calls[1]) == ["Not done: a person rejected it. Their reason: only half"]
    assert approve(desk).status is TaskStatus.COMPLETED
    assert shop.refunds == [("A-17", 450)]
    assert_well_formed(model)


def test_the_model_learns_which_writes_were_edited_declined_and_skipped(shop):
    wanted = [
        ("refund", {"order": name, "cents": cents})
        for name, cents in zip("ABCD", [1, 2, 3, 9999], strict=True)
    ]
    model = native(calls(*wanted), "All four are saved.")
    desk = shop.desk(model)
    first = desk.execute(TASK).proposals[0]
    desk.edit(first.id, {first.writes[1].id: {"cents": 20}})
    writes = desk.pending()[0].writes
    run = approve(desk, only=[writes[0].id, writes[1].id, writes[3].id])
    assert (run.status, len(model.calls)) == (TaskStatus.WAITING, 1)  # no chance to say "saved"
    assert "422" in run.error

    run = desk.resume(run.run_id, skip=True)
    told = results(model.calls[1])
    assert told[0] == "Done. Receipt: R-1"
    assert "changed the arguments" in told[1] and '"cents": 20' in told[1]
    assert told[2] == "Not done: a person declined it."
    assert told[3].startswith("Not done") and "422: too much" in told[3]
    assert [write.state for write in run.writes] == ["written", "written", "declined", "declined"]


def test_a_rejected_run_is_rejected_whatever_the_model_says(shop):
    desk = shop.desk(native(calls(REFUND), "Saved!"))
    run = desk.reject(desk.execute(TASK).proposals[0].id)
    assert (run.status, run.writes[0].state, shop.refunds) == (TaskStatus.REJECTED, "declined", [])


def test_the_model_learns_of_an_expiry(shop):
    model = native(calls(REFUND), "Nobody answered.")
    desk = shop.desk(model, expires_in=0)
    run = desk.resume(desk.execute(TASK).run_id)
    assert (run.status, run.output) == (TaskStatus.EXPIRED, "Nobody answered.")
    assert (results(model.calls[1]), shop.refunds) == (["Not done: nobody approved it in time."], [])


def test_a_retried_turn_keeps_its_receipts_and_cannot_repeat_the_write(shop):
    model = native(calls(REFUND), ModelError("down"), calls(REFUND), "Refunded.")
    desk = shop.desk(model, on_failure=Retry(1))
    desk.execute(TASK)
    run = approve(desk)
    assert (run.output, shop.refunds, len(run.proposals)) == ("Refunded.", [("A-17", 900)], 1)
    assert results(model.calls[3]) == [
        "Done. Receipt: R-1",
        "Error: This refund is already done. Do not repeat it.",
    ]
    assert_well_formed(model)


@pytest.mark.parametrize("window", [1, 100])
def test_receipts_survive_an_escalation_even_if_the_call_is_trimmed_away(shop, window):
    model = native(calls(REFUND), ModelError("down"), "Refunded.")
    desk = shop.desk(model, on_failure=Escalate(), max_history_items=window)
    desk.execute(TASK)
    approve(desk)
    assert desk.answer(desk.pending()[0].id, "try again").output == "Refunded."
    assert json.dumps(model.calls[2].messages).count("Receipt: R-1") == 1
    assert_well_formed(model)


def test_a_call_beside_a_handoff_keeps_its_result_and_the_next_agent_cannot_make_it(shop):
    first, second = native(calls(to("writer"), FIND)), native(calls(FIND), "Dear customer")
    writer = Agent("writer", "Write.", model=second)
    run = shop.desk(first, writer, agent={"handoffs": [writer]}).execute(TASK)
    assert (run.output, run.handoff_chain, shop.reads) == ("Dear customer", ["billing", "writer"], ["A-17"])
    assert '{"order": "A-17", "cents": 900}' in results(second.calls[0])
    assert results(second.calls[1])[-1] == "Error: writer has no tool named find. Its tools are: none."
    assert_well_formed(second)


def test_of_two_handoffs_the_first_is_taken_and_the_other_is_reported(shop):
    model = native(calls(to("a"), to("b")), "from a")
    others = [Agent(name, "Help.", model=model) for name in "ab"]
    desk = shop.desk(model, *others, agent={"handoffs": ["a", "b"]})
    run = desk.execute(TASK)
    assert run.handoff_chain == ["billing", "a"]
    assert results(model.calls[1])[1] == "Not done: only one handoff is possible, and it went to a."
    assert "not done: b" in json.dumps(desk.events(run.run_id))


def test_a_write_comes_before_a_handoff_in_the_same_reply(shop):
    model = native(calls(to("writer"), REFUND), calls(to("writer")), "Dear customer")
    desk = shop.desk(model, Agent("writer", "Write.", model=model), agent={"handoffs": ["writer"]})
    assert desk.execute(TASK).handoff_chain == ["billing"]
    assert approve(desk).handoff_chain == ["billing", "writer"]
    assert [told[:9] for told in results(model.calls[1])] == ["Not done:", "Done. Rec"]
    assert_well_formed(model)


def test_a_delegate_that_waits_for_approval_returns_its_result_to_the_caller(shop):
    boss, worker = (
        native(calls(("ask_billing", {"task": "Refund A-17"})), "Sorted."),
        native(calls(REFUND), "R-1"),
    )
    billing = Agent("billing", "Refund.", model=worker, tools=[shop.refund])
    desk = Coordinator([Agent("boss", "Lead.", model=boss, delegates=[billing]), billing])
    assert desk.execute(TASK).status is TaskStatus.WAITING
    assert approve(desk).output == "Sorted."
    assert [item["content"] for item in worker.calls[0].messages] == ["Refund.", TASK, "Refund A-17"]
    assert results(boss.calls[1]) == ["R-1"]
    assert_well_formed(boss)


def test_a_failed_delegate_is_reported_as_failed():
    boss = native(calls(("ask_clerk", {"task": "Count"})), "It failed.")
    clerk = Agent("clerk", "Count.", model=native(ModelError("down")))
    Coordinator([Agent("boss", "Lead.", model=boss, delegates=[clerk]), clerk]).execute(TASK)
    assert results(boss.calls[1]) == ["Not done (failed): down"]


def test_a_filtered_handoff_from_a_plain_agent_keeps_the_task_and_shows_the_results():
    class Triage(BaseAgent):
        def handle(self, context):
            context.conversation_history += [
                {"role": "user", "content": TASK},
                {
                    "role": "assistant",
                    "content": "",
                    "tool_calls": [{"id": "x", "name": "f", "arguments": {}}],
                },
                {"role": "tool", "content": "found", "tool_call_id": "x"},
            ]
            request = HandoffRequest("writer", "", {"order": "A-17"}, filter=last_item_only)
            return AgentResult(TaskStatus.HANDED_OFF, handoff_request=request)

    def last_item_only(context):
        del context.conversation_history[:-1]

    model = native("Dear customer")
    Coordinator([Triage("triage", []), Agent("writer", "Write.", model=model)]).execute(TASK)
    shown = [item["content"] for item in model.calls[0].messages]
    assert shown == ["Write.", 'Results so far: {"order": "A-17"}', TASK]


def test_the_task_follows_an_earlier_conversation_even_if_it_was_asked_before():
    earlier = [{"role": "user", "content": "Again"}, {"role": "assistant", "content": "Once."}]
    model = ScriptedModel(["Twice."])
    Coordinator([Agent("a", "", model=model)]).execute(HandoffContext("Again", earlier))
    assert model.calls[0].messages == [*earlier, earlier[0]]


@pytest.mark.parametrize(
    ("reply", "cause", "made"),
    [
        ("", "in 3 tries: it was empty", 3),
        (Reply("I was", cut_off=True), "cut off", 1),
        (Reply("", calls(REFUND).tool_calls, cut_off=True), "cut off", 1),
        (calls(("refund", {"order": "A-17", "cents": "many"})), "Invalid arguments for refund: cents", 3),
        (calls(("find", "{broken")), "must be a JSON object", 3),
        (calls(to("nobody")), "Its tools are: find, refund", 3),
        (calls(FIND), "did not finish in 20 steps", 20),
    ],
)
def test_the_loop_ends_promptly_with_the_cause_and_the_chain(shop, reply, cause, made):
    run = shop.desk(native(*[reply] * 30)).execute(TASK)
    assert (run.status, run.usage.model_calls, run.proposals) == (TaskStatus.FAILED, made, [])
    assert cause in run.error
    assert "The chain was: billing." in run.error


def test_two_agents_that_pass_the_task_back_and_forth_are_stopped():
    a, b = (
        Agent(name, "Pass it on.", model=native(*[calls(to(other))] * 9), handoffs=[other])
        for name, other in ("ab", "ba")
    )
    run = Coordinator([a, b], max_handoff_depth=3).execute(TASK)
    assert (run.status, run.usage.model_calls) == (TaskStatus.FAILED, 4)
    assert "a -> b -> a -> b" in run.error
    assert_well_formed(b.model)


@pytest.mark.filterwarnings("ignore:billing may pass work")
def test_a_handoff_to_an_agent_that_is_not_in_the_team_fails(shop):
    run = shop.desk(native(calls(to("ghost"))), agent={"handoffs": ["ghost"]}).execute(TASK)
    assert run.status is TaskStatus.FAILED
    assert "The agents are: billing" in run.error


def test_one_invalid_write_holds_back_the_others_until_it_is_corrected(shop):
    other = ("refund", {"order": "B", "cents": 1})
    model = native(calls(REFUND, ("refund", {"order": "B"})), calls(REFUND, other))
    [proposal] = shop.desk(model).execute(TASK).proposals
    assert [write.arguments["order"] for write in proposal.writes] == ["A-17", "B"]
    assert "cents: Field required" in results(model.calls[1])[1]
    assert_well_formed(model)


def test_a_failed_read_goes_back_to_the_model(shop):
    model = native(calls(("find", {"order": "missing"})), "No such order.")
    assert shop.desk(model).execute(TASK).output == "No such order."
    assert results(model.calls[1]) == ["Error: KeyError: 'missing'"]


def test_a_huge_result_is_cut_and_says_so():
    model = native(calls(("dump", {})), "Long.")
    run_agent(Agent("a", "", model=model, tools=[tool(lambda: "x" * 60_000, name="dump")]), TASK)
    assert results(model.calls[1])[0].endswith("x\n[10,000 more characters are left out]")


@pytest.mark.parametrize("budget", [Budget(model_calls=2), Budget(tool_calls=1)])
def test_a_turn_that_ran_out_of_budget_goes_on_without_repeating_a_call(shop, budget):
    model = native(calls(FIND), calls(("find", {"order": "B"})), "Both found.")
    desk = shop.desk(model, budget=budget)
    run = desk.execute(TASK)
    assert run.status is not TaskStatus.COMPLETED
    run = desk.resume(run.run_id, budget=Budget())
    assert (run.output, len(model.calls), shop.reads) == ("Both found.", 3, ["A-17", "B"])


@pytest.mark.parametrize("is_native", [True, False])
def test_tools_and_an_output_type_work_together_and_bad_output_is_repaired(shop, is_native):
    actions = [FIND, *(("final_answer", {"answer": {"cents": n, "due": "2027-01-05"}}) for n in (0, 900))]
    script = [calls(a) if is_native else {"action": a[0], "arguments": a[1]} for a in actions]
    model = ScriptedModel(script, native_tools=is_native)
    run = shop.desk(model, agent={"output": Verdict}).execute(TASK)
    assert run.output_as(Verdict) == Verdict(cents=900, due=date(2027, 1, 5))
    assert "cents: Input should be greater than 0" in model.calls[2].messages[-1]["content"]
    assert all(bool(request.tools) is is_native is (request.schema is None) for request in model.calls)


def test_an_answer_given_beside_a_write_does_not_end_the_run(shop):
    answer = ("final_answer", {"answer": {"cents": 900, "due": "2027-01-05"}})
    run = shop.desk(native(calls(answer, REFUND)), agent={"output": Verdict}).execute(TASK)
    assert (run.status, run.output) == (TaskStatus.WAITING, None)


def test_a_model_without_native_tools_is_offered_actions_and_shown_plain_turns(shop):
    model = ScriptedModel(
        ['{"action": "refund", ', {"action": "refund", "arguments": REFUND[1]}, "Refunded."]
    )
    desk = shop.desk(model)
    desk.execute(TASK)
    assert approve(desk).output == "Refunded."
    offered = [option["properties"]["action"]["const"] for option in model.calls[0].schema["anyOf"]]
    assert offered == ["find", "refund", "final_answer"]
    assert (
        "- refund(order: string, cents: integer, note?: string): Refund an order."
        in model.calls[0].messages[0]["content"]
    )
    assert "not valid JSON" in model.calls[1].messages[-1]["content"]
    assert {item["role"] for item in model.calls[2].messages} == {"system", "user", "assistant"}
    assert "Result of refund: Done. Receipt: R-1" in model.calls[2].messages[-1]["content"]


def test_a_model_without_native_tools_is_told_what_the_agent_before_it_did(shop):
    model = ScriptedModel(["Dear customer"])
    first = native(calls(FIND, to("writer")))
    shop.desk(first, Agent("writer", "Write.", model=model), agent={"handoffs": ["writer"]}).execute(TASK)
    assert [(item["role"], item["content"]) for item in model.calls[0].messages[2:]] == [
        ("user", 'Result of find with {"order": "A-17"}: {"order": "A-17", "cents": 900}'),
        ("user", "Note from a colleague: for writer"),
    ]


def test_any_agents_name_can_be_offered_to_a_provider():
    names = ["sales & refunds", "返金", "請求", "x" * 100]
    model = FunctionModel(lambda request: calls((request.tools[2]["name"], {})), native_tools=True)
    assert run_agent(Agent("a", "", model=model, handoffs=names), TASK).handoff_request.target_agent == "請求"


def test_under_aexecute_a_slow_plain_tool_leaves_the_loop_free():
    ticked = threading.Event()
    wait = tool(lambda: ticked.wait(20), name="wait")
    model = native(calls(("wait", {})), "Done.")

    async def main():
        asyncio.get_running_loop().call_later(0.05, ticked.set)
        return await Coordinator([Agent("a", "", model=model, tools=[wait])]).aexecute(TASK)

    assert asyncio.run(main()).output == "Done."
    assert results(model.calls[1]) == ["true"]


def test_under_aexecute_an_async_tool_runs_on_the_callers_loop():
    loops = []

    @tool
    async def look() -> None:
        loops.append(asyncio.get_running_loop())

    async def main():
        await Coordinator(
            [Agent("a", "", model=native(calls(("look", {})), "Done."), tools=[look])]
        ).aexecute(TASK)
        assert loops == [asyncio.get_running_loop()]

    asyncio.run(main())


def test_a_subclass_that_overrides_handle_is_obeyed_under_aexecute_too():
    class Loud(Agent):
        def handle(self, context):
            return AgentResult(TaskStatus.COMPLETED, super().handle(context).output.upper())

    assert asyncio.run(Coordinator([Loud("a", "", model=native("hi"))]).aexecute(TASK)).output == "HI"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": object()}, "FunctionModel"),
        ({"model": "gpt"}, "PROVIDER:NAME"),
        ({"max_steps": 0}, "max_steps"),
        ({"handoffs": [3]}, "neither an agent nor a name"),
        ({"handoffs": ["a b", "a_b"]}, "two tools named transfer_to_a_b"),
        ({"output": threading.Thread}, "must be a type of JSON data"),
    ],
)
def test_a_wrong_setting_is_refused_at_once(options, cause):
    with pytest.raises(InputError, match=cause):
        Agent("a", "Help.", **{"model": ScriptedModel([])} | options)
