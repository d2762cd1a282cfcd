"""Random teams, failures, races and restarts. Each agent's behaviour follows from the seed and where it stands."""

import asyncio
import contextlib
import random
import threading
from collections import Counter
from contextvars import Context

import pytest
from kit import Crash, agent, done, to

from handrail import (
    AgentResult,
    Budget,
    Coordinator,
    Escalate,
    FunctionModel,
    HandoffRequest,
    Proposal,
    Question,
    Retry,
    Skip,
    TaskStatus,
    WriteRefused,
    tool,
)

NAMES = ["a", "b", "c", "d"]


class World:
    def __init__(self, seed, store):
        self.seed, self.store = seed, store
        self.luck, self.lock = random.Random(seed), threading.Lock()
        self.calls, self.lost, self.landed = [], [], Counter()
        self.crashes_left = 6
        self.budget = Budget(model_calls=self.luck.randint(3, 40), turns=self.luck.randint(5, 60))
        self.model = FunctionModel(self.reply)
        self.send = tool(self.land, writes=True)
        self.outsider = Coordinator([agent("a", done)], store=store, dispatcher=lambda run_id: None)

    def maybe_interfere(self):
        """An event from another process, which makes the driver's next append lose its place."""
        if self.luck.random() < 0.3:
            Context().run(self.outsider.resume, "r", budget=self.budget)

    def maybe_crash(self):
        with self.lock:
            if self.crashes_left and self.luck.random() < 0.06:
                self.crashes_left -= 1
                raise Crash

    def reply(self, request):
        self.calls.append(request)
        self.maybe_interfere()
        self.maybe_crash()
        return "ok"

    def land(self, *, idempotency_key: str) -> None:
        self.maybe_crash()
        if self.luck.random() < 0.15:
            raise WriteRefused("not now")
        self.landed[idempotency_key] += 1
        self.maybe_crash()

    def handler(self, name, targets):
        def handle(context):
            marks = context.metadata.setdefault("marks", [])
            self.check(context, marks)
            dice = random.Random(
                f"{self.seed} {marks} {context.handoff_chain} {context.intermediate_results.get('n')}"
            )
            for number in range(dice.randint(0, 2)):
                self.model.ask(f"call {number}")
            mark = f"{name}{len(marks)}"
            marks.append(mark)
            context.conversation_history.append({"role": "note", "content": mark})
            self.maybe_interfere()
            self.maybe_crash()
            if self.luck.random() < 0.15:
                return self.luck.choice([None, AgentResult(TaskStatus.FAILED), to("nobody")])
            return self.step(dice, context, mark, targets)

        async def ahandle(context):
            await asyncio.sleep(0)
            return handle(context)

        return ahandle if self.seed % 4 > 1 and name != "d" else handle

    def step(self, dice, context, mark, targets):
        then, kind = dice.choice([None, *NAMES]), dice.choice("hhhhffpqd")
        if kind == "h":
            return to(dice.choice(targets), mark, **{mark: True})
        if kind == "f":
            requests = [
                HandoffRequest(dice.choice(targets), "", {mark: True, "n": n})
                for n in range(dice.randint(1, 3))
            ]
            result = AgentResult.fan_out(*requests, then=then)
        elif kind == "p":
            result = AgentResult.propose(*[self.send.propose()] * dice.randint(1, 3), then=then)
        else:
            result = AgentResult.ask_person("Well?", then) if kind == "q" else done(mark)
        context.intermediate_results[mark] = True
        return result

    def check(self, context, marks):
        """Each earlier turn left its mark in three places. They must agree, and cover the chain."""
        said = [item["content"] for item in context.conversation_history if item["role"] == "note"]
        updates = [key for key, value in context.intermediate_results.items() if value is True]
        givers = [name for name in context.handoff_chain[:-1] if name != "inner"]
        too_few = self.seed % 2 and len(marks) < len(givers)
        if said != marks or sorted(updates) != sorted(marks) or too_few:
            self.lost.append(context.to_dict())

    def build(self):
        """A new coordinator, as after a restart. Odd seeds have no policy that moves a task on by itself."""
        dice = random.Random(self.seed)
        policies = [None, Retry(2, delay=0), Retry(1, Escalate(), delay=0)]
        policies += [] if self.seed % 2 else [Skip(), Escalate("a"), Retry(1, Skip(), delay=0)]

        def team(targets):
            return [
                agent(
                    name,
                    self.handler(name, targets),
                    [dice.choice("xy")],
                    tools=[self.send],
                    on_failure=dice.choice(policies),
                )
                for name in NAMES
            ]

        inner = Coordinator(team(NAMES), 3, name="inner")
        aggregate = dice.choice([None, len])
        return Coordinator(
            [*team([*NAMES, "inner"]), inner], 6, store=self.store, budget=self.budget, aggregate=aggregate
        )

    def call(self, desk, operation, *arguments, **options):
        """Seeds with async handlers use the async twins."""
        if self.seed % 4 > 1:
            return asyncio.run(getattr(desk, f"a{operation}")(*arguments, **options))
        return getattr(desk, operation)(*arguments, **options)

    def act(self, desk, run):
        wait = self.luck.choice(run.waiting_for or [None]) if run.status is TaskStatus.WAITING else None
        if isinstance(wait, Proposal):
            return (
                self.call(desk, "approve", wait.id, digest=wait.digest)
                if self.luck.random() < 0.8
                else self.call(desk, "reject", wait.id)
            )
        if isinstance(wait, Question):
            return self.call(desk, "answer", wait.id, "go on")
        if wait and wait.state == "unknown":
            return self.call(desk, "resolve", wait.id, wait.idempotency_key in self.landed)
        return self.call(desk, "resume", "r")


def settle_threads():
    """A real crash takes its threads with it. Here they must be let end before the restart."""
    for thread in threading.enumerate():
        if thread.name == "handrail":
            thread.join(30)


@pytest.mark.parametrize("seed", range(80))
def test_every_run_ends_in_budget_loses_nothing_and_folds_to_the_same_state(seed, store):
    world, run = World(seed, store), None
    for _ in range(400):
        desk = world.build()
        with contextlib.suppress(Crash):
            run = (
                world.act(desk, desk.result("r"))
                if desk.runs()
                else world.call(desk, "execute", "task", run_id="r")
            )
            assert run == world.build().result("r")
            if run.status not in (TaskStatus.WAITING, TaskStatus.IN_PROGRESS):
                break
        settle_threads()
    else:
        pytest.fail("the run did not end")
    assert len(world.calls) == run.usage.model_calls <= world.budget.model_calls
    assert run.usage.turns <= world.budget.turns
    assert world.lost == []
    assert world.landed == Counter(write.idempotency_key for write in run.writes if write.state == "written")
