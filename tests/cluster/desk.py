"""The app that the workers are given. `DESK_RELEASE` picks what a deploy has changed."""

import os
import time
from pathlib import Path

from handrail import AgentResult, BaseAgent, Coordinator, TaskStatus, tool


@tool(writes=True, idempotent=True)
def send(text: str, *, idempotency_key: str) -> int:
    folder = Path(os.environ["DESK_FOLDER"])
    with (folder / "sent").open("a") as sent:
        sent.write(f"{os.getpid()} {idempotency_key}\n")
    while (folder / "hold").exists():
        time.sleep(0.05)
    return os.getpid()


@tool(writes=True, name="send")
def send_with_priority(text: str, priority: int) -> None:
    raise AssertionError("sent with arguments that nobody approved")


class Clerk(BaseAgent):
    def handle(self, context):
        return AgentResult.propose(send.propose(text=context.task_description), then="reporter")


class Reporter(BaseAgent):
    def handle(self, context):
        return AgentResult(TaskStatus.COMPLETED, f"{context.outcome.decision} under {self.description}")


def make_desk(expires_in=3600):
    release = os.environ.get("DESK_RELEASE", "the first release")
    tools = {"no tool": [], "other arguments": [send_with_priority]}.get(release, [send])
    reporters = [] if release == "no agent" else [Reporter("reporter", [], release)]
    agents = [Clerk("clerk", [], tools=tools), *reporters]
    return Coordinator(agents, name=os.environ["DESK_NAME"], expires_in=expires_in)
