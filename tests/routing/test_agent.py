import pytest

from handrail import AgentResult, BaseAgent, Coordinator, ModelError, PassingFault, Router, TaskStatus
from handrail.testing import ScriptedModel

CLOSE_CALL = "where is my cat?"


class Echo(BaseAgent):
    def handle(self, context):
        part = context.intermediate_results.get("request_part", context.task_description)
        return AgentResult(TaskStatus.COMPLETED, f"{self.name}: {part}")


class Join(BaseAgent):
    def handle(self, context):
        return AgentResult(TaskStatus.COMPLETED, [branch.output for branch in context.outcome.branches])


@pytest.fixture
def desk(desk_routes, tmp_path):
    def desk(**options):
        others = [Echo("billing", []), Echo("access", []), Echo("human", []), Join("join", [])]
        return Coordinator([Router(desk_routes, **options), *others], store=tmp_path / "runs.db")

    return desk


def test_one_route_is_a_handoff_with_its_scores_on_record(desk):
    run = desk().execute("refund my last payment")
    assert (run.handoff_chain, run.output) == (["router", "billing"], "billing: refund my last payment")
    recorded = desk().resume(run.run_id).outputs[0]
    assert recorded["scores"]["billing"] > 0.5 > recorded["scores"]["access"]
    assert recorded["reason"].startswith("billing scores")


def test_a_mixed_request_fans_out_with_each_part(desk):
    run = desk(then="join").execute("I was charged twice and now I can't log in")
    assert run.output == ["billing: I was charged twice", "access: now I can't log in"]


def test_a_router_in_a_branch_reads_only_its_own_part(desk_routes):
    inner = Router({"refunds": desk_routes["billing"], "passwords": desk_routes["access"]}, name="billing")
    team = Coordinator([Router(desk_routes), inner, *(Echo(name, []) for name in ("access", *inner.routes))])
    run = team.execute("I was charged twice and now I can't log in")
    assert [branch["agent"] for branch in run.output] == ["refunds", "access"]


def test_an_unknown_request_stops_by_default(desk):
    run = desk().execute("what's the capital of France")
    assert (run.status, run.handoff_chain) == (TaskStatus.FAILED, ["router"])
    assert "not routed: no route reaches the threshold" in run.error


def test_an_unknown_request_goes_to_a_named_fallback(desk):
    assert desk(fallback="human").execute("what's the capital of France").handoff_chain == ["router", "human"]


@pytest.mark.parametrize(
    ("answer", "fallback", "last"),
    [
        ("Billing.", None, "billing"),
        ("I forgot my password", None, "access"),
        ("neither of those", None, "router"),
        ("neither of those", "human", "human"),
    ],
)
def test_the_person_is_asked_once(desk, answer, fallback, last):
    waiting = desk(on_unknown="ask").execute("it happened again")
    assert waiting.status == TaskStatus.WAITING
    restarted = desk(on_unknown="ask", fallback=fallback)
    run = restarted.answer(restarted.pending()[0].id, answer)
    assert run.handoff_chain[-1] == last
    assert run.output == f"{last}: it happened again" or (last, run.status) == ("router", TaskStatus.FAILED)


def test_only_a_close_call_goes_to_the_model(desk):
    model = ScriptedModel([" Access.\n"])
    team = desk(model=model)
    for clear in ("I want my money back, please refund me", "what's the capital of France"):
        assert team.execute(clear).usage.model_calls == 0
    run = team.execute(CLOSE_CALL)
    assert (run.handoff_chain, run.usage.model_calls) == (["router", "access"], 1)
    assert model.calls[0].messages[-1]["content"] == CLOSE_CALL


@pytest.mark.parametrize("reply", ["", "Sure! That is billing.", "billing, access", "human", "unknown"])
def test_an_empty_chatty_or_invented_label_is_unknown(desk, reply):
    run = desk(model=ScriptedModel([reply])).execute(CLOSE_CALL)
    assert (run.status, run.handoff_chain, run.usage.model_calls) == (TaskStatus.FAILED, ["router"], 1)
    assert "scripted was asked" in run.error


@pytest.mark.parametrize(
    "fault", [ModelError("no key"), PassingFault("busy"), TimeoutError(), ConnectionError()]
)
def test_a_model_that_fails_leaves_the_request_to_the_fallback(desk, fault):
    run = desk(model=ScriptedModel([fault] * 3), fallback="human").execute(CLOSE_CALL)
    assert run.handoff_chain == ["router", "human"]
    assert "gave no label" in run.outputs[0]["reason"]
