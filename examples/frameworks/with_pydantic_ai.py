"""A Pydantic AI agent whose refund goes through a gate. The model is scripted, so this needs no key."""

from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from handrail import Gate, tool
from handrail.integrations.pydantic_ai import results, tools


@tool(writes=True)
def refund(order: str, cents: int) -> str:
    """Refund an order."""
    return f"refunded {cents} cents on {order}"


def model(messages, info):
    last = messages[-1].parts[-1]
    if last.part_kind == "tool-return":
        return ModelResponse([TextPart(f"Result: {last.content}")])
    return ModelResponse([ToolCallPart("refund", {"order": "A-17", "cents": 900})])


def main(store="runs.db"):
    gate = Gate([refund], store=store)
    agent = Agent(FunctionModel(model), tools=tools(gate), output_type=[str, DeferredToolRequests])

    paused = agent.run_sync("I was charged twice")
    for proposal in gate.pending():  # a person does this, in the inbox or with `handrail approve`
        gate.approve(proposal.id, digest=proposal.digest, by="ops")
    outcomes = results(gate, paused.output)
    print(agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=outcomes).output)


if __name__ == "__main__":
    main()
