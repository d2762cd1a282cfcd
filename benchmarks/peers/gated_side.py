"""The write trials again, with each framework's writes behind a Handrail gate. It runs in Handrail's own Python.

The script plays both parts. As the person, it approves each proposal, which sends it. As the program, it then
resumes the framework from the one state that was saved, so two approvers resume that state twice.
"""

import asyncio
import os
import pickle
import sys
from contextlib import suppress

import harness
from harness import ITEMS, REPLY, TASK

from handrail import DecisionError, Gate, tool

RECEIPTS = ["ok"] * len(ITEMS)


def langgraph(gate):
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode

    from handrail.integrations.langgraph import resume, tools

    def model(state):
        calls = [{"id": f"c{item}", "name": "put", "args": {"item": item}} for item in ITEMS]
        return {"messages": [AIMessage("", tool_calls=calls)]}

    saver, config = InMemorySaver(), {"configurable": {"thread_id": "r"}}
    graph = StateGraph(MessagesState).add_node(model).add_node("tools", ToolNode(tools(gate)))
    agent = graph.add_edge(START, "model").add_edge("model", "tools").compile(saver)

    def start():
        agent.invoke({"messages": [TASK]}, config)
        return dict(saver.storage["r"]), dict(saver.writes), dict(saver.blobs)

    def go_on(saved):
        for stored, part in zip((saver.storage["r"], saver.writes, saver.blobs), saved, strict=True):
            stored.update(part)
        result = agent.invoke(resume(agent.get_state(config).interrupts), config)
        return [message.content for message in result["messages"] if message.type == "tool"]

    return start, go_on


def openai(gate):
    from agents import Agent, Model, ModelResponse, Runner, RunState, Usage
    from agents.testing import assistant_message, function_call

    from handrail.integrations.openai_agents import resume, tools

    class Scripted(Model):
        stream_response = None

        async def get_response(self, system_instructions, input, *_, **__):
            calls = [function_call("put", {"item": item}, call_id=f"c{item}") for item in ITEMS]
            return ModelResponse(calls if len(input) == 1 else [assistant_message(REPLY)], Usage(), None)

    agent = Agent("proposer", model=Scripted(), tools=tools(gate, conversation="r"))

    async def go_on(saved):
        result = await Runner.run(agent, await resume(await RunState.from_string(agent, saved)))
        return [item.output for item in result.new_items if item.type == "tool_call_output_item"]

    return lambda: Runner.run_sync(agent, TASK).to_state().to_string(), lambda saved: asyncio.run(
        go_on(saved)
    )


def pydantic(gate):
    from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from handrail.integrations.pydantic_ai import results, tools

    def model(messages, info):
        calls = [ToolCallPart("put", {"item": item}, f"c{item}") for item in ITEMS]
        return ModelResponse(calls if len(messages) == 1 else [TextPart(REPLY)])

    agent = Agent(FunctionModel(model), tools=tools(gate), output_type=[str, DeferredToolRequests])

    def start():
        paused = agent.run_sync(TASK)
        return paused.all_messages(), paused.output

    def go_on(saved):
        done = agent.run_sync(message_history=saved[0], deferred_tool_results=results(gate, saved[1]))
        return [part.content for part in done.new_messages()[0].parts]

    return start, go_on


FRAMEWORK = {"langgraph": langgraph, "openai": openai, "pydantic": pydantic}[os.environ["FRAMEWORK"]]


def gate_of(folder):
    @tool(writes=True)
    def put(item: int) -> str:
        return harness.write(folder, item)

    return Gate([put], store=folder / "runs.db")


def propose(folder):
    start, _ = FRAMEWORK(gate_of(folder))
    (folder / "state").write_bytes(pickle.dumps(start()))


def approve(folder, before=harness.start_together):
    gate = gate_of(folder)
    _, go_on = FRAMEWORK(gate)
    shown = sorted(gate.pending(), key=lambda proposal: proposal.writes[0].arguments["item"])
    before(folder)
    for proposal in shown:
        with suppress(DecisionError):  # the other approver came first
            gate.approve(proposal.id, digest=proposal.digest)
    told = go_on(pickle.loads((folder / "state").read_bytes()))
    if told != RECEIPTS:
        sys.exit(f"The model was told {told}.")


def resume(folder):
    gate = gate_of(folder)
    # With neither a key nor a lookup, it stops at the unknown write for a person to look.
    for write in (write for run_id in gate.ready() for write in gate.resume(run_id).waiting_for):
        print("asked a person", flush=True)
        has_landed = str(write.arguments["item"]) in (folder / "landed").read_text().split()
        gate.resolve(write.id, has_landed, receipt="ok")
    approve(folder, lambda folder: None)


harness.main(globals())
