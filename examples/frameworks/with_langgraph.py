"""A LangGraph agent whose refund goes through a gate. The model is scripted, so this needs no key."""

from uuid import uuid4

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from handrail import Gate, tool
from handrail.integrations.langgraph import resume, tools


@tool(writes=True)
def refund(order: str, cents: int) -> str:
    """Refund an order."""
    return f"refunded {cents} cents on {order}"


def model(state):
    last = state["messages"][-1]
    if last.type == "tool":
        return {"messages": [AIMessage(f"Result: {last.content}")]}
    call = {"id": "call-1", "name": "refund", "args": {"order": "A-17", "cents": 900}}
    return {"messages": [AIMessage("", tool_calls=[call])]}


def main(store="runs.db"):
    gate = Gate([refund], store=store)
    graph = StateGraph(MessagesState).add_node(model).add_node("tools", ToolNode(tools(gate)))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    agent, config = graph.compile(InMemorySaver()), {"configurable": {"thread_id": str(uuid4())}}

    paused = agent.invoke({"messages": ["I was charged twice"]}, config)
    for proposal in gate.pending():  # a person does this, in the inbox or with `handrail approve`
        gate.approve(proposal.id, digest=proposal.digest, by="ops")
    print(agent.invoke(resume(paused["__interrupt__"]), config)["messages"][-1].content)


if __name__ == "__main__":
    main()
