"""Events from inside a turn: model calls, read tools and notes."""

from handrail.protocol import events as e
from handrail.protocol.budget import CallUsage
from handrail.protocol.state import Call, Run


def reserved(run: Run, event: e.CallReserved) -> None:
    branch = run.branches[event.branch]
    usage = CallUsage(event.agent, event.kind, event.name, event.tokens, event.cost)
    run.calls.append(Call(usage, event.key, event.at, branch.ledgers, branch.settled_calls))
    for ledger in branch.ledgers:
        if event.kind == "model":
            ledger.model_calls += 1
            ledger.charge(event.tokens, event.cost)
        else:
            ledger.tool_calls += 1


def settled(run: Run, event: e.CallSettled) -> None:
    call = run.calls[event.call]
    call.attempt_calls[call.key] = event
    held, seconds = call.usage, max(event.at - call.reserved_at, 0.0)
    if event.tokens is None:
        call.usage = CallUsage(held.agent, held.kind, held.name, held.tokens, held.cost, seconds=seconds)
        return
    tokens = sum(event.tokens)
    call.usage = CallUsage(held.agent, held.kind, held.name, tokens, event.cost, *event.tokens, seconds)
    for ledger in call.ledgers:
        ledger.charge(held.tokens, held.cost, sign=-1)
        ledger.charge(tokens, event.cost)


def noted(run: Run, event: e.Noted) -> None:
    run.branches[event.branch].notes |= {event.key}
