"""How async runs on SQLite treat their event loop: while another connection locks the journal, and in a crowd."""

import asyncio
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from threading import Timer

from handrail import AgentResult, BaseAgent, Coordinator, FunctionModel, HandoffRequest, TaskStatus

HOPS, RUNS, LOCKED_SECONDS = 5, 1000, 2.0


async def slow_reply(request):
    await asyncio.sleep(0.1)
    return "Noted."


class Hop(BaseAgent):
    model = FunctionModel(slow_reply)

    async def handle(self, context):
        reply, following = await self.model.aask(context.task_description), int(self.name) + 1
        if following == HOPS:
            return AgentResult(TaskStatus.COMPLETED, reply)
        return AgentResult(TaskStatus.HANDED_OFF, handoff_request=HandoffRequest(str(following), "next"))


async def longest_stall(work):
    task, longest = asyncio.ensure_future(work), 0.0
    while not task.done():
        began = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - began)
    assert {run.status for run in task.result()} == {TaskStatus.COMPLETED}
    return longest


async def main(store):
    desk = Coordinator([Hop(str(number), []) for number in range(HOPS)], store=store)
    await desk.aexecute("warm up")
    with closing(sqlite3.connect(store, isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        Timer(LOCKED_SECONDS, other.rollback).start()
        stall = await longest_stall(asyncio.gather(*(desk.aexecute("task") for _ in range(10))))
    print(f"journal locked for {LOCKED_SECONDS:g} s: the loop's longest stall was {stall * 1000:.0f} ms")
    began = time.perf_counter()
    await longest_stall(asyncio.gather(*(desk.aexecute("task") for _ in range(RUNS))))
    print(f"{RUNS:,} concurrent runs of {HOPS} calls of 100 ms: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder, "runs.db")))
