"""What ten times the load costs in CPU time, memory and journal space, on SQLite.

python benchmarks/scaling.py [--size 500] [--rounds 3] [LOAD ...]
"""

import argparse
import gc
import itertools
import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

from handrail import (
    Agent,
    AgentResult,
    BaseAgent,
    Budget,
    Coordinator,
    FunctionModel,
    HandoffContext,
    HandoffRequest,
    TaskStatus,
    note,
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


class Noter(BaseAgent):
    def handle(self, context):
        for row in range(int(context.task_description)):
            note("row", row)
        return AgentResult(TaskStatus.COMPLETED)


class BulkProposer(BaseAgent):
    def handle(self, context):
        return AgentResult.propose(*map(put.propose, range(int(context.task_description))))


class Canvasser(BaseAgent):
    """Fans out to readers, each of which is given the history."""

    def handle(self, context):
        return AgentResult.fan_out(*[HandoffRequest("reader", "read")] * int(context.task_description))


class Reader(BaseAgent):
    def handle(self, context):
        return AgentResult(TaskStatus.COMPLETED, context.conversation_history[-1]["role"])


class Asker(BaseAgent):
    def handle(self, context):
        if context.outcome and context.outcome.answer == "That is all.":
            return AgentResult(TaskStatus.COMPLETED)
        return AgentResult.ask_person("What else?")


def delegating_team(count):
    parts = itertools.count()

    def delegate_or_finish(request):
        if (part := next(parts)) < count:
            return {"action": "ask_helper", "arguments": {"task": f"part {part}"}}
        return "All done."

    lead = FunctionModel(delegate_or_finish)
    return [
        Agent("lead", "Lead.", model=lead, delegates=["helper"], capabilities=["lead"], max_steps=count + 1),
        Agent("helper", "Help.", model=FunctionModel(lambda request: "Here is my part. " * 100)),
    ]


def build(store, count):
    team = [
        Hop("hop", ["hop"]),
        Proposer("proposer", ["write"], tools=[put]),
        Spreader("spreader", ["spread"]),
        Noter("noter", ["note"]),
        BulkProposer("bulk", ["bulk"], tools=[put]),
        Canvasser("canvasser", ["canvass"]),
        Reader("reader", []),
        Asker("asker", ["ask"]),
        *delegating_team(count),
    ]
    return Coordinator(team, count, store=store, budget=Budget(None, None, None))


def decline_half(desk, count):
    (proposal,) = desk.execute(str(count), "bulk").proposals
    first_half = [write.id for write in proposal.writes[: count // 2]]
    return desk.approve(proposal.id, digest=proposal.digest, only=first_half)


def fan_out_a_history(desk, count):
    """The history and the number of readers both grow, so a copy for each reader would cost a hundred times."""
    history = [{"role": "user", "content": f"Message {number} of a long chat."} for number in range(count)]
    return desk.execute(HandoffContext(str(1 + count // 5), history), "canvass")


def answer_questions(desk, count):
    run = desk.execute("ask", "ask")
    for _ in range(count - 1):
        run = desk.answer(run.waiting_for[0].id, "One more thing.")
    return desk.answer(run.waiting_for[0].id, "That is all.")


def many_runs(task, task_type):
    def work(desk, count):
        for _ in range(count):
            run = desk.execute(task, task_type)
        return run

    return work


# Each load returns its last run. Its count is `--size` and ten times that, divided by the number beside it.
LOADS = {
    "hops": (lambda desk, count: desk.execute(str(count), "hop"), 1),
    "runs": (many_runs("2", "hop"), 1),
    "waiting": (many_runs("write", "write"), 1),
    "branches": (lambda desk, count: desk.execute(str(count), "spread"), 1),
    "delegations": (lambda desk, count: desk.execute("go", "lead"), 10),
    "notes": (lambda desk, count: desk.execute(str(count), "note"), 1),
    "declined": (decline_half, 1),
    "history": (fan_out_a_history, 1),
    "decisions": (answer_questions, 5),
}


def cpu(function, *arguments, **options):
    began = time.process_time()
    function(*arguments, **options)
    return time.process_time() - began


def do_and_read_back(load, desk, count):
    """Reading is part of the cost, and a coordinator that has not seen the run can have kept nothing of it."""
    run = LOADS[load][0](desk, count)
    assert run.status in ("completed", "waiting"), run.error
    other = build(desk.store, count)
    other.result(run.run_id)
    other.close()


def measure(load, count):
    with tempfile.TemporaryDirectory() as folder:
        desk = build(Path(folder, "runs.db"), count)
        desk.runs()
        gc.collect()
        found = {"CPU, s": cpu(do_and_read_back, load, desk, count)}
        desk.close()
        found["journal, MB"] = desk.store.stat().st_size / 1e6
        if load == "waiting":
            page = [waits[0] for _, waits in desk.inbox(limit=50)]
            found["a page of 50, ms"] = 1000 * statistics.median(cpu(desk.inbox, limit=50) for _ in range(20))
            found["approving, ms"] = 1000 * statistics.median(
                cpu(desk.approve, p.id, digest=p.digest) for p in page
            )
        if load == "branches":
            last = desk.pending()[-1]
            found["approving, ms"] = 1000 * cpu(desk.approve, last.id, digest=last.digest)
        return found


def peak_memory(load, count):
    """The most megabytes that Python holds at once. It has a round of its own, because tracing it is slow."""
    with tempfile.TemporaryDirectory() as folder:
        desk = build(Path(folder, "runs.db"), count)
        tracemalloc.start()
        do_and_read_back(load, desk, count)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        desk.close()
        return peak / 1e6


def show(load, name, small, large):
    print(f"{load:13}{name:19}{small:10.3f}{large:10.3f}{large / small:8.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("loads", nargs="*", metavar="LOAD", help=f"by default, all of: {', '.join(LOADS)}")
    options = parser.parse_args()
    for load in options.loads or LOADS:
        count = options.size // LOADS[load][1]
        measure(load, 2)  # so that what is done only once, such as an import, does not flatter the ratio
        print(f"{'':32}{count:>10}{10 * count:>10}{'ratio':>8}")
        rounds = [(measure(load, count), measure(load, 10 * count)) for _ in range(options.rounds)]
        for name in rounds[0][0]:
            small, large = (statistics.median(pair[side][name] for pair in rounds) for side in (0, 1))
            show(load, name, small, large)
        show(load, "memory, MB", peak_memory(load, count), peak_memory(load, 10 * count))


if __name__ == "__main__":
    main()
