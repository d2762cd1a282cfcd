"""The application under test: a clerk who proposes payments, in each release that a deploy can bring."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated

from greenlet import getcurrent

from handrail import (
    AgentResult,
    BaseAgent,
    Budget,
    Coordinator,
    FromRun,
    FunctionModel,
    HandoffRequest,
    Retry,
    TaskStatus,
    note,
    tool,
    waiting_proposals,
    withdraw,
)
from handrail.approval import Allow, Deny, Limit, Require

EXPIRES_IN = 3000

THREAD = "chat"
THREAD_BUDGET = Budget(model_calls=2)

STARTER, EDITOR = "dee", "cy"
GROUPS = {name: ["finance"] for name in ("ana", "ANA", "ben", STARTER, EDITOR)} | {"eve": []}
"""Everyone who decides. `ANA` is Ana again."""

LIMIT, LIMIT_WITHIN = 2, 300
RULES = {
    "none": None,
    "empty": [],
    "allow": [Allow("*", limit=Limit(LIMIT, within=LIMIT_WITHIN, per="customer"))],
    "one": [Require("*", among=["finance"])],
    "two": [Allow("*"), Require("*", approvals=2, among=["finance"])],
    "deny": [Deny("*")],
}


@dataclass(frozen=True)
class Release:
    """The approval rules, and the options of the payment tool and of the tool that undoes it."""

    protection: str = "neither"
    timeout: int = 0
    retries: int = 0
    key_lifetime: int = 600
    settling_time: int = 30
    destination: str = "bank"
    signature: str = "usual"
    check: str = "no"
    on_refused: str = "wait"
    rules: str = "none"

    @property
    def required(self):
        """How many people from finance its rules ask for."""
        return {"one": 1, "two": 2}.get(self.rules, 0)

    @property
    def has_key(self):
        return self.protection in ("key", "both")

    @property
    def has_lookup(self):
        return self.protection in ("lookup", "both")


OPTIONS = {
    "protection": ("neither", "key", "lookup", "both"),
    "timeout": (0, 2),
    "retries": (0, 2),
    "key_lifetime": (600, 20),
    "settling_time": (30, 10),
    "destination": ("bank", "other_bank"),
    # A float equals the whole number that was approved, but is not it. `gone` takes the tool away.
    "signature": ("usual", "float", "extra", "gone"),
    "check": ("no", "no", "yes"),
    "on_refused": ("wait", "wait", "tell_agent"),
    "rules": tuple(RULES),
}


Customer = Annotated[str, FromRun("customer")]


def _send(name, key, **arguments):
    return getcurrent().call.world.destination.send(name, arguments, key)


def pay(item: str, cents: int, customer: Customer, idempotency_key: str) -> str:
    return _send("pay", idempotency_key, item=item, cents=cents, customer=customer)


def pay_a_float(item: str, cents: float, customer: Customer, idempotency_key: str) -> str:
    return _send("pay", idempotency_key, item=item, cents=cents, customer=customer)


def pay_with_a_fee(item: str, cents: int, customer: Customer, idempotency_key: str, fee: int = 1) -> str:
    return _send("pay", idempotency_key, item=item, cents=cents, customer=customer, fee=fee)


def refund(item: str, customer: str, receipt: str, idempotency_key: str) -> str:
    return _send("refund", idempotency_key, item=item, customer=customer, receipt=receipt)


def is_payable(item):
    getcurrent().call.world.destination.check(item)


def preview(item):
    return f"Pays for {item}."


def look_up(idempotency_key):
    return getcurrent().call.world.destination.look_up(idempotency_key)


def _serve(kind, task):
    """A call that somebody bills for."""
    getcurrent().boundary("call")
    world = getcurrent().call.world
    world.spending.served(world.id_of(task.split()[-1]), kind)
    return "fine"


@tool
def balance(task: str) -> str:
    return _serve("tool_calls", task)


MODEL = FunctionModel(lambda request: _serve("model_calls", request.messages[-1]["content"]))


class Clerk(BaseAgent):
    """A task is a job and the name of its run, such as `two r1`."""

    def handle(self, context):
        job, name = context.task_description.split()
        world = getcurrent().call.world
        world.conversation.turn_began(world.id_of(name), context.conversation_history)
        context.metadata["customer"] = "whom the agent chose"
        return self.work(job, context)

    def work(self, job, context):
        if job == "chat":
            return AgentResult(TaskStatus.COMPLETED, MODEL.ask(context.task_description))
        if job == "twice":
            MODEL.ask(context.task_description)
            return self._propose("first", 1, then="helper")
        if job == "fan":
            requests = [HandoffRequest("helper", "half", {"part": part}) for part in ("left", "right")]
            return AgentResult.fan_out(*requests)
        if job in ("nested", "timed"):
            return AgentResult(TaskStatus.HANDED_OFF, handoff_request=HandoffRequest(job, "yours"))
        if job == "flaky" and balance(context.task_description) and context.last_error is None:
            raise ConnectionError("Just this once.")
        if job == "ask" and context.outcome is None:
            return AgentResult.ask_person("Which account?")
        if job == "long":  # a process keeps a long run folded between calls
            for row in range(50):
                note("row", row)
        if job == "withdraw":
            for proposal_id in waiting_proposals():
                withdraw(proposal_id)
        return self._propose("item", {"two": 2, "three": 3, "long": 2}.get(job, 1))

    def _propose(self, item, count, then=None):
        if len(self.tools) == 1:
            return AgentResult(TaskStatus.FAILED, error="This release cannot pay.")
        writes = [self.tools[1].propose(f"{item} {number}", 100) for number in range(1, count + 1)]
        return AgentResult.propose(*writes, then=then)


class Helper(Clerk):
    def work(self, job, context):
        MODEL.ask(context.task_description)
        return self._propose(context.intermediate_results.get("part", "second"), 1)


def coordinator(release, store):
    team = _team(replace(release, rules="none"))
    return Coordinator(team, name="desk", store=store, expires_in=EXPIRES_IN, approval=RULES[release.rules])


@cache
def _team(release):
    """Kept, because making a tool takes longer than playing most schedules."""
    options = {
        "writes": True,
        "destination": release.destination,
        "timeout": release.timeout or None,
        "idempotent": release.has_key,
        "retries": release.retries if release.has_key else None,
        "key_lifetime": release.key_lifetime,
        "lookup": look_up if release.has_lookup else None,
        "settling_time": release.settling_time,
    }
    tools = [balance]
    if function := {"usual": pay, "float": pay_a_float, "extra": pay_with_a_fee}.get(release.signature):
        checks = {"check": is_payable, "preview": preview} if release.check == "yes" else {}
        undo = tool(refund, **options)
        tools.append(
            tool(function, name="pay", undo=undo, on_refused=release.on_refused, **options, **checks)
        )
    return [
        Clerk("clerk", [], tools=tools, on_failure=Retry(1, delay=1)),
        Helper("helper", [], tools=tools),
        Helper("timed", [], tools=tools, on_failure=Retry(1, delay=0), timeout=2),
        Coordinator([Helper("inner", [], tools=tools)], name="nested", expires_in=EXPIRES_IN),
    ]
