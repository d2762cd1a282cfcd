"""The app that the web tests serve. The first word of a task picks what happens."""

import json
import os
import time
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from handrail import (
    Agent,
    AgentResult,
    BaseAgent,
    Budget,
    Coordinator,
    Escalate,
    FromRun,
    FunctionModel,
    HandoffRequest,
    Retry,
    TaskStatus,
    WriteRefused,
    stream_text,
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
    if order.startswith("closed") and not (folder() / "reopened").exists():
        raise WriteRefused("the order is closed")
    if order == "lost" and not (folder() / "reopened").exists():
        raise TimeoutError("no answer")
    while order == "hang" and not (folder() / "go").exists():
        time.sleep(0.02)
    record(order=order, cents=cents, note=note)
    return f"refund-{order}"


class Delivery(BaseModel):
    signed: bool
    copies: list[dict] = []


def describe_letter(subject: str, customer: Annotated[str, FromRun("customer")]) -> str:
    return f"Writes to {customer} about {subject}"


def find_letter(subject):
    return "found" if (folder() / "reopened").exists() else None


@tool(writes=True, preview=describe_letter, lookup=find_letter, settling_time=0)
def send_letter(
    subject: str,
    body: str,
    delivery: Delivery,
    customer: Annotated[str, FromRun("customer")],
    cc: str | None = None,
    priority: Literal["low", "high"] = "low",
    pages: Annotated[int, Field(le=5000, description="At most 5,000.")] = 1,
) -> str:
    if subject == "lost":
        raise TimeoutError("no answer")
    record(subject=subject, body=body, delivery=delivery.model_dump(), cc=cc, priority=priority, pages=pages)
    return "sent"


@tool
def find_order(order: str) -> dict:
    return {"order": order, "charges": 2}


model = FunctionModel(lambda request: MARKUP if "markup" in str(request.messages) else "Charged twice.")
echo = FunctionModel(lambda request: f"counted {request.messages[-1]['content']}")


@FunctionModel
def slow_talker(request):
    stream_text("<b>One</b> moment")
    while not (folder() / "go").exists():
        stream_text(".")
        time.sleep(0.1)
    return "<b>One</b> moment, please."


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
        if kind in ("apart", "wide"):
            words = context.task_description.split()[1:]
            target, parts = (
                ("billing", words) if kind == "apart" else ("counter", range(1, int(words[0]) + 1))
            )
            return AgentResult.fan_out(*(HandoffRequest(target, f"part {n}", {"part": n}) for n in parts))
        if kind == "stream":
            return AgentResult(TaskStatus.HANDED_OFF, handoff_request=HandoffRequest("talker", "to talk"))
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


class Counter(BaseAgent):
    """Part 2 fails once, and part 118 always."""

    def handle(self, context):
        part = context.intermediate_results["part"]
        prompt = [
            {"role": "system", "content": "You count shelves."},
            {"role": "user", "content": f"shelf {part}"},
        ]
        reply = echo.ask(prompt)
        if part == 118 or (part == 2 and not context.last_error):
            raise RuntimeError(f"shelf {part} fell over")
        return AgentResult(TaskStatus.COMPLETED, reply)


class Billing(BaseAgent):
    def handle(self, context):
        kind, *orders = context.task_description.split()
        if kind == "apart":
            return AgentResult.propose(refund.propose(context.intermediate_results["part"], 900))
        if kind == "letter":
            copies = [{"name": "Accounts payable", "address": "1 Long Lane, Upper Example", "urgent": True}]
            body = "Dear customer,\r\n\r\nYour order is on its way.\r\n"
            delivery = Delivery(signed=True, copies=copies)
            return AgentResult.propose(send_letter.propose(orders[0], body, delivery, cc="desk@example.org"))
        why = model.ask(context.task_description)
        orders = orders if kind == "refund" else ["A-17"]
        writes = [refund.propose(order, 900, why) for order in orders]
        return AgentResult.propose(*writes, reason=why, expires_in=0.05 if kind == "brief" else None)


def build(store=None, tools=(refund, send_letter), name="shop", **options):
    agents = [
        Triage("triage", ["ticket"], tools=[find_order], on_failure=Escalate()),
        Billing("billing", ["refund"], tools=tools),
        Checker("stock", []),
        Checker("post", []),
        Agent("talker", model=slow_talker, instructions="Talk."),
        Counter("counter", [], on_failure=Retry(1, delay=0)),
    ]
    return Coordinator(agents, name=name, store=store, budget=Budget(model_calls=3), **options)
