import asyncio
import operator
import sqlite3
import uuid
from typing import Annotated, TypedDict

import harness
from harness import ITEMS, REPLY, TASK, count_call
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, interrupt


class History(TypedDict):
    """Plain dicts, which are cheaper than LangChain's messages."""

    messages: Annotated[list, operator.add]


def saver(database):
    return SqliteSaver(sqlite3.connect(database, check_same_thread=False)) if database else InMemorySaver()


def graph_of(state, make, hops, checkpointer):
    graph, names = StateGraph(state), [f"a{n}" for n in range(hops)]
    for name, following in zip(names, [*names[1:], END], strict=True):
        graph.add_node(name, make(following))
    return graph.add_edge(START, names[0]).compile(checkpointer=checkpointer)


def arguments():
    config = {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": 1000}
    return {"messages": [{"role": "user", "content": TASK}]}, config


def plain_node(following):
    def node(state):
        count_call()
        return Command(goto=following, update={"messages": [{"role": "assistant", "content": REPLY}]})

    return node


class Scripted(BaseChatModel):
    hands_off: bool
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        calls = [{"id": f"c{count_call()}", "name": "transfer", "args": {}}]
        message = AIMessage("", tool_calls=calls) if self.hands_off else AIMessage(REPLY)
        return ChatResult(generations=[ChatGeneration(message=message)])


def agent_node(following):
    @tool
    def transfer(runtime: ToolRuntime) -> Command:
        """Hand over."""
        messages = [runtime.state["messages"][-1], ToolMessage("Done.", tool_call_id=runtime.tool_call_id)]
        return Command(goto=following, graph=Command.PARENT, update={"messages": messages})

    last = following == END
    return create_agent(Scripted(hands_off=not last), [] if last else [transfer], system_prompt="Pass it on.")


def chain(state, make, checkpoints=True):
    def build(hops, database):
        graph = graph_of(state, make, hops, saver(database) if checkpoints else None)
        return lambda: graph.invoke(*arguments(), durability="sync" if checkpoints else None)

    return build


chains = {
    "plain": chain(History, plain_node),
    "plain, no checkpoints": chain(History, plain_node, checkpoints=False),
    "agent": chain(MessagesState, agent_node),
}


def sleeper():
    def slow_node(following):
        plain = plain_node(following)

        async def node(state):
            await asyncio.sleep(harness.MODEL_SECONDS)
            return plain(state)

        return node

    graph = graph_of(History, slow_node, 5, InMemorySaver())
    return lambda: graph.ainvoke(*arguments())


def invoke(folder, given, before=lambda folder: None):
    """Each write is a task of its own, checkpointed synchronously: its advice for side effects."""

    @task
    def put(item):
        return harness.write(folder, item)

    @entrypoint(checkpointer=saver(folder / "runs.db"))
    def job(items):
        return [put(item).result() for item in items] if interrupt(items) else []

    before(folder)
    job.invoke(given, {"configurable": {"thread_id": "r"}}, durability="sync")


def propose(folder):
    invoke(folder, ITEMS)


def approve(folder):
    invoke(folder, Command(resume=True), harness.start_together)


def resume(folder):
    invoke(folder, None)


harness.main(globals())
