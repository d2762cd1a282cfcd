"""The app that the web tests serve. The first word of a task picks what happens."""

import json
import os
import time
from pathlib import Path

from handrail import (
    AgentResult,
    BaseAgent,
    Budget,
    Coordinator,
    Escalate,
    FunctionModel,
    HandoffRequest,
    TaskStatus,
    WriteRefused,
    tool,
)

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script> {{ 7*7 }} pay \u202e009'


def folder():
    return Path(os.environ["HANDRAIL_HOME"])


def written():
    path = folder() / "written.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def record(**write):
    with (folder() / "written.jsonl").open("a") as file:
        file.write(json.dumps(write) + "\n")


@tool(writes=True, destination="https://pay.example.org/refunds", undo=lambda order: record(undone=order))
def refund(order: str, cents: int, note: str = "") -> str:
    if order == "closed" and not (folder() / "reopened").exists():
        raise WriteRefused("the order is closed")
    if order == "lost":
        raise TimeoutError("no answer")
    record(order=order, cents=cents, note=note)
    return f"refund-{order}"


@tool
def find_order(order: str) -> dict:
    return {"order": order, "charges": 2}


model = FunctionModel(lambda request: MARKUP if "markup" in str(request.messages) else "Charged twice.")


class Triage(BaseAgent):
    def handle(self, context):
        kind = context.task_description.split()[0]
        if kind in ("ask", "crash") and context.outcome:
            return AgentResult(TaskStatus.COMPLETED, f"You said {context.outcome.answer}")
        if kind == "ask":
            return AgentResult.ask_person(f"Which order? {model.ask(context.task_description)}")
        if kind == "crash":
            raise RuntimeError("the ledger is down")
        if kind == "split":
            return AgentResult.fan_out(
                *(HandoffRequest(name, "look") for name in ("stock", "post")), then="billing"
            )
        if kind == "chatty":
            return AgentResult(TaskStatus.COMPLETED, [model.ask(f"say {n}") for n in range(5)])
        while kind == "slow" and not (folder() / "go").exists():
            time.sleep(0.02)
        context.metadata["tier"] = "gold"
        request = HandoffRequest(
            "billing", model.ask(context.task_description), {"found": find_order("A-17")}
        )
        return AgentResult(TaskStatus.HANDED_OFF, handoff_request=request)


class Checker(BaseAgent):
    def handle(self, context):
        return AgentResult(TaskStatus.COMPLETED, "fine")


class Billing(BaseAgent):
    def handle(self, context):
        kind, *orders = context.task_description.split()
        why = model.ask(context.task_description)
        orders = orders if kind == "refund" else ["A-17"]
        writes = [refund.propose(order, 900, why) for order in orders]
        return AgentResult.propose(*writes, reason=why, expires_in=0.05 if kind == "brief" else None)


def build(store=None, tools=(refund,), name="shop"):
    agents = [
        Triage("triage", ["ticket"], tools=[find_order], on_failure=Escalate()),
        Billing("billing", ["refund"], tools=tools),
        Checker("stock", []),
        Checker("post", []),
    ]
    return Coordinator(agents, name=name, store=store, budget=Budget(model_calls=3))
