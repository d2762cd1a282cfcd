"""The app whose thread, approvals and limit are in the stored fixtures. It must stay as it is."""

from datetime import timedelta
from typing import Annotated

from handrail import Agent, Coordinator, FromRun, FunctionModel, Gate, tool
from handrail.approval import Allow, Limit, Require

CENTURY = timedelta(days=36_500)
RULES = [
    Allow(
        "refund",
        when=lambda w: w.arguments["cents"] <= 100,
        limit=Limit(150, of="cents", within=CENTURY, per="customer"),
    ),
    Require("refund", when=lambda w: w.arguments["cents"] > 1000, approvals=2, among=["finance"]),
]
CUSTOMER = {"by": "c-9", "metadata": {"customer": "c-9"}}


def build(store, landed, prompts):
    """A coordinator and a gate, on one store."""

    @tool(writes=True, preview=lambda cents: f"Refunds {cents} cents")
    def refund(cents: int, customer: Annotated[str, FromRun("customer")]) -> str:
        landed.append((customer, cents))
        return "refunded"

    def reply(request):
        prompts.append([item["content"] for item in request.messages[1:]])
        last = request.messages[-1]["content"]
        return {"action": "refund", "arguments": {"cents": int(last)}} if last.isdigit() else "Noted."

    billing = Agent("billing", "Help.", model=FunctionModel(reply), tools=[refund])
    options = {"store": store, "approval": RULES, "expires_in": CENTURY}
    return Coordinator([billing], **options), Gate([refund], **options)


def record(store):
    """Add to the fixture of a new format version."""
    desk, gate = build(store, [], [])
    chat = desk.thread("ticket", **CUSTOMER)
    for number, text in enumerate(["hello", "500", "any news?"]):
        chat.send(text, message_id=f"m{number}")
    (large,) = desk.execute("5000", run_id="half-approved", **CUSTOMER).proposals
    desk.approve(large.id, digest=large.digest, by="first", groups=["finance"])
    gate.submit("refund", {"cents": 100}, key="used", **CUSTOMER)
    desk.close()
    gate.close()
