"""A desk whose task says what to do: `refund CENTS...`, `ask`, `both`, or anything else to finish at once."""

import threading

from kit import agent, done, spread

from handrail import AgentResult, Coordinator, WriteRefused, tool

REFUSED, LOST = 422, 504
second_branch = threading.Semaphore(0)


def describe(cents: int, note: str) -> str:
    return f"Refunds ${cents / 100:.2f} {note}".strip()


@tool(writes=True)
def charge(cents: int) -> None:
    pass


@tool(writes=True, destination="the bank", preview=describe, undo=charge)
def refund(cents: int, note: str = "") -> str:
    if cents == REFUSED:
        raise WriteRefused("the card is closed")
    if cents == LOST:
        raise TimeoutError("no reply")
    return f"receipt {cents}"


def handle(context):
    words, _, note = context.task_description.partition(":")
    verb, *amounts = words.split()
    if verb == "refund":
        return AgentResult.propose(
            *(refund.propose(int(cents), note) for cents in amounts), reason="Paid twice."
        )
    if verb == "ask" and context.outcome is None:
        return AgentResult.ask_person("Which card?")
    return spread("quick", "slow", "slower") if verb == "both" else done()


def when_let(context):
    second_branch.acquire()
    return AgentResult.ask_person("Which card?")


def build(store=None, **options):
    team = [
        agent("clerk", handle, tools=[refund]),
        agent("quick", lambda context: AgentResult.ask_person("Which order?")),
        agent("slow", when_let),
        agent("slower", when_let),
    ]
    return Coordinator(team, store=store, **{"name": "desk"} | options)


def approve(desk, run, by="ana", **options):
    proposal = desk.result(run.run_id).proposals[-1]
    return desk.approve(proposal.id, digest=proposal.digest, by=by, **options)


desk = build()
