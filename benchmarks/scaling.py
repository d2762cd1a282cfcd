"""What ten times the hops, runs or waiting proposals costs in CPU time and in journal space, on SQLite.

python benchmarks/scaling.py [--size 500]
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from handrail import (
    AgentResult,
    BaseAgent,
    Budget,
    Coordinator,
    FunctionModel,
    HandoffRequest,
    TaskStatus,
    tool,
)

model = FunctionModel(lambda request: "Noted. I am passing this on.")


@tool(writes=True)
def put(item: int) -> int:
    return item


class Hop(BaseAgent):
    def handle(self, context):
        history = context.conversation_history
        history.append({"role": "assistant", "content": model.ask(history or context.task_description)})
        if len(context.handoff_chain) >= int(context.task_description):
            return AgentResult(TaskStatus.COMPLETED)
        return AgentResult(TaskStatus.HANDED_OFF, handoff_request=HandoffRequest("hop", "next"))


class Proposer(BaseAgent):
    def handle(self, context):
        return AgentResult.propose(put.propose(1))


class Spreader(BaseAgent):
    def handle(self, context):
        return AgentResult.fan_out(*[HandoffRequest("proposer", "one")] * int(context.task_description))


WORK = {
    "hops": lambda desk, count: desk.execute(str(count), "hop"),
    "runs": lambda desk, count: [desk.execute("2", "hop") for _ in range(count)],
    "waiting": lambda desk, count: [desk.execute("write", "write") for _ in range(count)],
    "branches": lambda desk, count: desk.execute(str(count), "spread"),
}


def cpu(function, *arguments, **options):
    began = time.process_time()
    function(*arguments, **options)
    return time.process_time() - began


def measure(kind, count):
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "runs.db")
        team = [
            Hop("hop", ["hop"]),
            Proposer("proposer", ["write"], tools=[put]),
            Spreader("spreader", ["spread"]),
        ]
        desk = Coordinator(team, count, store=store, budget=Budget(None, None, None))
        desk.runs()
        found = {"CPU, s": cpu(WORK[kind], desk, count)}
        desk.close()
        found["journal, MB"] = store.stat().st_size / 1e6
        if kind == "waiting":
            page = [waits[0] for _, waits in desk.inbox(limit=50)]
            found["a page of 50, ms"] = 1000 * statistics.median(cpu(desk.inbox, limit=50) for _ in range(20))
            found["approving, ms"] = 1000 * statistics.median(
                cpu(desk.approve, p.id, digest=p.digest) for p in page
            )
        if kind == "branches":
            last = desk.pending()[-1]
            found["approving, ms"] = 1000 * cpu(desk.approve, last.id, digest=last.digest)
        return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=500)
    size = parser.parse_args().size
    print(f"{'':28}{size:>10}{10 * size:>10}{'ratio':>8}")
    for kind in WORK:
        rounds = [(measure(kind, size), measure(kind, 10 * size)) for _ in range(3)]
        for name in rounds[0][0]:
            small, large = (statistics.median(pair[side][name] for pair in rounds) for side in (0, 1))
            print(f"{kind:9}{name:19}{small:10.3f}{large:10.3f}{large / small:8.1f}", flush=True)


if __name__ == "__main__":
    main()
