"""Short ways to write agents and destinations in tests."""

import time

from handrail import AgentResult, BaseAgent, HandoffRequest, TaskStatus, tool


class Crash(BaseException):
    """Stands for the process dying: nothing catches it, and nothing more is recorded."""


class FunctionAgent(BaseAgent):
    def __init__(self, name, handle, capabilities=(), **options):
        super().__init__(name, capabilities, **options)
        self.handle = handle

    def handle(self, context):
        raise NotImplementedError


agent = FunctionAgent


def done(output=None):
    return AgentResult(TaskStatus.COMPLETED, output)


def to(target, output=None, keep=None, **updates):
    request = HandoffRequest(target, "test", updates, filter=keep)
    return AgentResult(TaskStatus.HANDED_OFF, output, handoff_request=request)


def spread(*targets, then=None):
    requests = (HandoffRequest(target, "test", {"n": n}) for n, target in enumerate(targets))
    return AgentResult.fan_out(*requests, then=then)


def fail(context):
    raise RuntimeError("boom")


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


class Service:
    """A destination with its own log. `faults[n]` lists what the next sends of item n do instead."""

    def __init__(self, **options):
        self.landed, self.keys, self.faults = [], [], {}

        def put(n: int, *, idempotency_key: str) -> str:
            self.keys.append(idempotency_key)
            if self.faults.get(n):
                self.faults[n].pop(0)(n)
            self.landed.append(n)
            return f"receipt {n}"

        self.put = tool(put, writes=True, **options)

    def raises(self, error, after_landing=False):
        def fault(n):
            if after_landing:
                self.landed.append(n)
            raise error

        return fault

    def proposer(self, count, name="planner", then=None, **options):
        def handle(context):
            return AgentResult.propose(*(self.put.propose(n=n) for n in range(1, count + 1)), then=then)

        return agent(name, handle, tools=[self.put], **options)


def approve(desk, **options):
    proposal = desk.pending()[0]
    return desk.approve(proposal.id, digest=proposal.digest, **options)


def states(run):
    return [write.state for write in run.writes]
