"""The agents, and the rules for approving what they want to write."""

from datetime import timedelta

from handrail import Agent, Budget, Coordinator, Model, load_model
from handrail.approval import Allow, Limit, Require
from shop import records
from shop.tools import change_address, list_orders, refund

RULES = [
    Allow(
        "refund",
        when=lambda write: write.arguments["cents"] <= 1_000,
        limit=Limit(2_000, of="cents", within=timedelta(days=1), per="customer"),
    ),
    Require(
        "refund",
        when=lambda write: write.arguments["cents"] > 50_000,
        approvals=2,
        among=["finance"],
        reason="It is over $500.",
    ),
]


def desk(model: Model | None = None) -> Coordinator:
    """Without a model, it takes the one that HANDRAIL_MODEL names, or else the local one."""
    model = model or load_model()
    billing = Agent(
        "billing",
        "You handle refunds for a shop. Refund only what the customer asks for. Answer in one or two sentences.",
        description="Refunds and charges.",
        model=model,
        tools=[list_orders, refund],
        handoffs=["delivery"],
    )
    delivery = Agent(
        "delivery",
        "You handle deliveries for a shop. Look the orders up first. Answer in one or two sentences.",
        description="Where an order is, and changing its address.",
        model=model,
        tools=[list_orders, change_address],
        handoffs=["billing"],
    )
    triage = Agent(
        "triage", "Hand the customer over to the right colleague.", model=model, handoffs=[billing, delivery]
    )
    return Coordinator(
        [triage, billing, delivery],
        name="shop",
        store=records.folder() / "shop-runs.db",
        budget=Budget(model_calls=8),
        approval=RULES,
    )
