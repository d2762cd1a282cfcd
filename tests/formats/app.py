"""The app whose runs are in the stored fixtures. It must stay as it is, so that they can be finished."""

from contextlib import suppress

from handrail import (
    AgentResult,
    BaseAgent,
    Budget,
    Coordinator,
    FunctionModel,
    HandoffRequest,
    Retry,
    TaskStatus,
    WriteRefused,
    note,
    tool,
)


class Crash(BaseException):
    pass


def build(store, landed, asked, recording=False):
    """While `recording`, runs stop where the fixtures need them to."""

    def reply(request):
        asked.append(request.messages[-1]["content"])
        return "reply"

    model = FunctionModel(reply, price=(1, 2))

    @tool(writes=True, destination="the shop", undo=lambda n: landed.append(-n))
    def put(n: int, task: str) -> int:
        if recording and n == 2 and task in ("refused", "crashed"):
            raise WriteRefused("422") if task == "refused" else Crash()
        landed.append(n)
        return n

    class Lead(BaseAgent):
        def handle(self, context):
            task = context.task_description
            if context.outcome:
                return AgentResult(TaskStatus.COMPLETED, context.outcome.answer)
            note("seen", task)
            context.conversation_history.append({"role": "assistant", "content": model.ask("first")})
            if task == "mid-turn" and recording:
                raise Crash
            if task in ("mid-turn", "starved"):
                return AgentResult(TaskStatus.COMPLETED, model.ask("second"))
            if task == "question":
                return AgentResult.ask_person("Größe?")
            if task == "branches":
                return AgentResult.fan_out(HandoffRequest("inner", "one"), HandoffRequest("flaky", "two"))
            request = HandoffRequest("buyer", "buy", {"count": 3})
            return AgentResult(TaskStatus.HANDED_OFF, handoff_request=request)

    class Buyer(BaseAgent):
        def handle(self, context):
            numbers = range(1, context.intermediate_results.get("count", 1) + 1)
            return AgentResult.propose(*(put.propose(n, context.task_description) for n in numbers))

    class Flaky(BaseAgent):
        def handle(self, context):
            return AgentResult(TaskStatus.COMPLETED if context.last_error else TaskStatus.FAILED, "flaky")

    century = 100 * 365 * 86400
    inner = Coordinator([Buyer("buyer", [], tools=[put])], name="inner", expires_in=century)
    team = [Lead("lead", []), Buyer("buyer", [], tools=[put]), Flaky("flaky", [], on_failure=Retry(1)), inner]
    return Coordinator(team, name="shop", store=store, expires_in=century)


def record(store):
    """Make the fixture of a new format version."""
    desk = build(store, [], [], recording=True)
    for task in (
        "finished",
        "waiting",
        "edited",
        "refused",
        "crashed",
        "mid-turn",
        "starved",
        "question",
        "branches",
    ):
        with suppress(Crash):
            run = desk.execute(task, run_id=task, budget=Budget(model_calls=1 if task == "starved" else 9))
            if task in ("finished", "refused", "crashed"):
                desk.approve(run.proposals[0].id, digest=run.proposals[0].digest, by="ops")
            if task == "edited":
                desk.edit(run.proposals[0].id, {2: {"n": 20}}, by="ops")
    desk.close()
