"""The app that the inbox benchmarks serve, and a real `handrail serve` process for it."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from handrail import AgentResult, BaseAgent, Coordinator, FunctionModel, HandoffRequest, TaskStatus, tool


def ledger(home: Path) -> closing[sqlite3.Connection]:
    """The destination. It keeps every request that it gets, so a repeated write shows."""
    connection = sqlite3.connect(home / "ledger.db", timeout=60, isolation_level=None)
    connection.execute("CREATE TABLE IF NOT EXISTS refunds (item TEXT, key TEXT)")
    return closing(connection)


@tool(writes=True, destination="the ledger")
def refund(item: str, cents: int, *, idempotency_key: str) -> str:
    # The pauses give a kill room to fall before the write lands, and after.
    time.sleep(0.02)
    with ledger(Path(os.environ["HANDRAIL_HOME"])) as database:
        database.execute("INSERT INTO refunds VALUES (?, ?)", (item, idempotency_key))
    time.sleep(0.02)
    return item


model = FunctionModel(lambda request: "nothing is owed")


class Triage(BaseAgent):
    def handle(self, context):
        kind, _, count = context.task_description.partition(" ")
        if kind == "branches":
            return AgentResult.fan_out(*(HandoffRequest("billing", f"part {n}") for n in range(int(count))))
        return AgentResult(TaskStatus.HANDED_OFF, handoff_request=HandoffRequest("billing", "about money"))


class Billing(BaseAgent):
    def handle(self, context):
        task = context.task_description
        if not task.startswith("refund"):
            return AgentResult(
                TaskStatus.COMPLETED, model.ask(task) if "branches" in task else "nothing is owed"
            )
        writes = [refund.propose(f"{task}, item {number}", 900) for number in range(3)]
        return AgentResult.propose(*writes, reason="charged twice")


desk = Coordinator([Triage("triage", ["ticket"]), Billing("billing", ["refund"], tools=[refund])])


def start_server(home: Path, port: int = 0, store: str | None = None) -> tuple[subprocess.Popen[str], str]:
    command = [sys.executable, "-c", "from handrail.cli import main; main()", "serve", "--json"]
    command += ["--app", f"{__file__}:desk", "--port", str(port)]
    command += ["--store", store] if store else []
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HANDRAIL_")}
    server = subprocess.Popen(
        command, env=environment | {"HANDRAIL_HOME": str(home)}, stdout=subprocess.PIPE, text=True
    )
    greeting = "".join(iter(lambda: server.stdout.readline() or "}\n", "}\n"))
    return server, json.loads(greeting + "}")["url"]
