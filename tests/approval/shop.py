"""A clerk who proposes the refunds that the task lists, and a destination that keeps its own log."""

import json

from kit import agent, done

from handrail import AgentResult, Coordinator, tool
from handrail.journal import open_journal


class Shop:
    def __init__(self, store):
        self.journal, self.sent, self.faults, self.told = open_journal(store), [], [], []

    def clerk(self, then=None, **options):
        @tool(writes=True)
        def charge(cents: float) -> None:
            self.sent.append(-cents)

        @tool(writes=True, undo=charge, **options)
        def refund(cents: float, *, idempotency_key: str) -> None:
            if self.faults and (fault := self.faults.pop(0)):
                raise fault
            self.sent.append(cents)

        def handle(context):
            amounts = json.loads(context.task_description)
            return AgentResult.propose(*(refund.propose(cents) for cents in amounts), then=then)

        return agent("clerk", handle, tools=[refund])

    def desk(self, rules, dispatcher=None, **options):
        """A process with these rules. They all share one journal."""

        def listen(context):
            self.told.append(context.outcome.reason)
            return done()

        agents = [self.clerk(**options), agent("listener", listen)]
        return Coordinator(agents, store=self.journal, approval=rules, dispatcher=dispatcher)


def ask(desk, *cents, by="sam", customer="c1", **options):
    return desk.execute(json.dumps(cents), by=by, metadata={"customer": customer}, **options)


def approve(desk, by, *groups, **options):
    [proposal] = desk.pending()
    return desk.approve(proposal.id, digest=proposal.digest, by=by, groups=groups, **options)
