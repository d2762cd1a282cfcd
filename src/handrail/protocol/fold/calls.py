"""Events from inside a turn: model calls, read tools and notes."""

from handrail.protocol import events as e
from handrail.protocol.state import Call, Run


def reserved(run: Run, event: e.CallReserved) -> None:
    branch = run.branches[event.branch]
    run.calls.append(Call(event, branch.ledgers, branch.settled_calls, event.at - run.clock_steps))
    for ledger in branch.ledgers:
        if event.kind == "model":
            ledger.model_calls += 1
            ledger.tokens += event.tokens
            ledger.cost += event.cost or 0.0
            ledger.unpriced_calls += event.cost is None
        else:
            ledger.tool_calls += 1


def settled(run: Run, event: e.CallSettled) -> None:
    call = run.calls[event.call]
    held = call.reserved
    call.settled = call.attempt_calls[held.key] = event
    call.seconds = max(event.at - run.clock_steps - call.began, 0.0)
    if event.tokens is None:
        return
    read, written = event.tokens
    for ledger in call.ledgers:
        ledger.tokens += read + written - held.tokens
        ledger.cost += (event.cost or 0.0) - (held.cost or 0.0)
        ledger.unpriced_calls += (event.cost is None) - (held.cost is None)


def noted(run: Run, event: e.Noted) -> None:
    run.branches[event.branch].notes.add(event.key)
