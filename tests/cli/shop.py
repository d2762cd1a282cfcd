"""An app for the command line's tests. Files in the current folder steer it, and log what it writes."""

import os
import resource
import signal
import time
from pathlib import Path

from handrail import (
    AgentResult,
    BaseAgent,
    Budget,
    Coordinator,
    HandoffRequest,
    TaskStatus,
    WriteRefused,
    tool,
)
from handrail.testing import ScriptedModel


def log(line):
    with Path("landed").open("a") as landed:
        landed.write(f"{line}\n")


@tool(writes=True, destination="the shop", undo=lambda n: log(-n))
def order(n: int, note: str) -> int:
    if Path(f"refuse-{n}").exists():
        raise WriteRefused("422: too large")
    log(n)
    if Path(f"die-{n}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    if Path(f"fill-disk-{n}").exists():
        # This leaves room for the log and an error message, but not for a page of the journal.
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    while Path(f"hold-{n}").exists():
        time.sleep(0.01)
    return n


class Triage(BaseAgent):
    def handle(self, context):
        while Path("hold-triage").exists():
            time.sleep(0.01)
        print("An agent may print.")
        target = ScriptedModel(["buyer"]).ask("Who takes this?")
        return AgentResult(
            TaskStatus.HANDED_OFF, handoff_request=HandoffRequest(target, "an order", {"count": 3})
        )


class Buyer(BaseAgent):
    def handle(self, context):
        numbers = range(1, context.intermediate_results["count"] + 1)
        note = context.task_description
        return AgentResult.propose(*(order.propose(n, note) for n in numbers), reason=note)


class Asker(BaseAgent):
    def handle(self, context):
        if context.outcome is None:
            return AgentResult.ask_person("Which size?")
        model = ScriptedModel(["one", "two"])
        return AgentResult(TaskStatus.COMPLETED, [context.outcome.answer, model.ask("a"), model.ask("b")])


team = [Triage("triage", []), Buyer("buyer", [], tools=[order]), Asker("asker", ["ask"])]
desk = Coordinator(team, name="shop")
frugal = Coordinator(team, name="shop", budget=Budget(model_calls=1))
