import asyncio
import datetime
import threading
from typing import Annotated

import pytest
from kit import Crash, Service, agent, approve, done, to
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from handrail import (
    AgentResult,
    Coordinator,
    HandoffContext,
    InputError,
    Outcome,
    PassingFault,
    ToolError,
    note,
    tool,
)
from handrail.testing import ScriptedModel, run_agent


class Order(BaseModel):
    number: int
    placed: datetime.date


@tool
def find(number: Annotated[int, Field(gt=0)], json: bool = False) -> Order:
    """Find an order."""
    return {"number": number, "placed": "2026-03-01"}


def test_the_schema_comes_from_the_signature():
    assert (find.name, find.description) == ("find", "Find an order.")
    assert find.schema["required"] == ["number"]
    assert find.schema["properties"]["number"]["exclusiveMinimum"] == 0
    assert list(Service().put.schema["properties"]) == ["n"]


def test_outside_a_run_it_is_a_plain_call_with_a_typed_result():
    assert find("7", json=True) == Order(number=7, placed=datetime.date(2026, 3, 1))


@pytest.mark.parametrize(
    ("arguments", "cause"), [({"number": 0}, "number"), ({}, "required"), ({"number": 1, "x": 2}, "x: Extra")]
)
def test_arguments_are_validated(arguments, cause):
    with pytest.raises(ToolError, match=cause):
        find(**arguments)


def test_a_result_must_fit_its_type():
    @tool
    def count() -> int:
        return "many"

    with pytest.raises(ToolError, match="result of count"):
        count()


def test_a_write_tool_cannot_be_called():
    service = Service()
    run = Coordinator([agent("a", lambda c: service.put(n=1), tools=[service.put])]).execute("task")
    assert "only after approval" in run.error
    with pytest.raises(ToolError):
        service.put(n=1)
    assert service.landed == []


def test_an_agent_may_use_only_its_own_tools():
    put = Service().put
    assert "not given the tool find" in Coordinator([agent("a", lambda c: find(1))]).execute("task").error
    run = Coordinator([agent("a", lambda c: AgentResult.propose(put.propose(1)))]).execute("task")
    assert "not given a write tool named put" in run.error and not run.proposals


def test_a_tool_that_takes_a_secret_is_refused():
    def login(password: SecretStr) -> None: ...

    with pytest.raises(InputError, match="secret"):
        tool(login, writes=True)


def test_passing_faults_are_retried_and_then_the_fallback_answers():
    calls = []

    @tool(fallback=lambda city: f"cached {city}")
    def weather(city: str) -> str:
        calls.append(city)
        raise PassingFault("busy", retry_after=0)

    run = Coordinator([agent("a", lambda c: done(weather("Oslo")), tools=[weather])]).execute("task")
    assert (run.output, len(calls), run.usage.tool_calls) == ("cached Oslo", 3, 4)


def test_other_errors_are_not_retried():
    broken = tool(lambda: {}["key"], name="broken")
    run = Coordinator([agent("a", lambda c: broken(), tools=[broken])]).execute("task")
    assert (run.error, run.usage.tool_calls) == ("KeyError: 'key'", 1)


def test_plain_and_async_tools_time_out():
    let_go = threading.Event()

    async def hang():
        await asyncio.sleep(60)

    with pytest.raises(TimeoutError):
        tool(lambda: let_go.wait(20), name="block", timeout=0.02, retries=0)()
    with pytest.raises(TimeoutError):
        asyncio.run(tool(hang, timeout=0.02, retries=0)())
    let_go.set()


def test_after_a_crash_finished_calls_and_their_errors_come_from_the_journal(store):
    class OutOfStock(LookupError):
        def __init__(self, *, item):
            super().__init__(f"no {item}")
            self.status = 404

    made, crashes, model = [], [Crash()], ScriptedModel(["first", "second"])

    @tool
    def stock(item: str) -> int:
        made.append(item)
        raise OutOfStock(item=item)

    def handle(context):
        seen = [model.ask("same"), model.ask("same"), find(7).placed.year]
        note("progress", {"seen": len(seen)})
        try:
            stock("tea")
        except OutOfStock as error:
            seen.append(f"{error.status} {error}")
        if crashes:
            raise crashes.pop()
        return done(seen)

    def build():
        return Coordinator(
            [agent("a", lambda c: to("b", made.append("a"))), agent("b", handle, tools=[stock, find])],
            store=store,
        )

    with pytest.raises(Crash):
        build().execute("task", run_id="r")
    run = build().resume("r")
    assert run.output == ["first", "second", 2026, "404 no tea"]
    assert (made, run.usage.model_calls, run.usage.tool_calls) == (["a", "tea"], 2, 2)
    assert [event["data"] for event in build().events("r") if event["type"] == "noted"] == [{"seen": 3}]


def test_one_agent_can_be_tested_alone_with_mock_inputs():
    async def handle(context):
        context.metadata["looked"] = True
        return to("next", find(context.intermediate_results["n"]).number, said=context.outcome.answer)

    context = HandoffContext("task", intermediate_results={"n": 1}, outcome=Outcome(answer="yes"))
    mock = {"number": 99, "placed": "2020-01-01"}
    result = run_agent(agent("a", handle, tools=[find]), context, tools={"find": mock})
    assert (result.output, result.handoff_request.context_updates) == (99, {"said": "yes"})
    assert context.metadata == {"looked": True}
    with pytest.raises(InputError, match="no read tool named lost"):
        run_agent(agent("a", handle), "task", tools={"lost": 1})


def test_a_generator_is_refused_because_it_would_never_run():
    def send():
        yield

    with pytest.raises(InputError, match="generator"):
        tool(send, writes=True)


def test_arguments_that_change_at_each_validation_cannot_be_proposed():
    def pay(cents: Annotated[int, AfterValidator(lambda dollars: dollars * 100)]) -> None: ...

    with pytest.raises(ToolError, match="change each time"):
        tool(pay, writes=True).propose(9)


class Parcel(BaseModel):
    sender: str = Field("nobody", alias="from")
    weight: int = Field(0, serialization_alias="weightInGrams")
    zone: int = Field(0, validation_alias="postalZone")


class Shipment(BaseModel):
    parcels: list[Parcel]


def test_a_model_with_aliases_reaches_a_tool_and_an_output_whole(store):
    sent = []
    shipment = Shipment(parcels=[{"from": "Oslo", "weight": 250, "postalZone": 4}])

    @tool(writes=True)
    def ship(what: Shipment) -> None:
        sent.append(what)

    @tool
    def check(what: Shipment) -> Shipment:
        return what

    def handle(context):
        return AgentResult.propose(ship.propose(check(shipment)), then="b")

    desk = Coordinator(
        [agent("a", handle, tools=[ship, check]), agent("b", lambda c: done(shipment))], store=store
    )
    desk.execute("task")
    assert approve(desk).output_as(Shipment) == shipment
    assert sent == [shipment]
    assert Shipment.model_validate(desk.result(desk.runs()[0].run_id).output) == shipment


def test_an_argument_is_known_by_its_own_name_only():
    @tool(writes=True)
    def put(field_1: str, field_2: str = "default") -> None: ...

    assert put.propose(field_1="a").arguments == {"field_1": "a", "field_2": "default"}
    with pytest.raises(ToolError, match="field_0: Extra inputs"):
        put.propose(field_0="a")


def test_a_destination_cannot_make_a_call_outside_the_budget(store):
    model = ScriptedModel(["the shop"])
    service = Service(destination=lambda: model.ask("Where?"))
    run = Coordinator([service.proposer(1)], store=store).execute("task")
    assert (run.status, model.calls) == ("failed", [])
    assert "may make no further call" in run.error
