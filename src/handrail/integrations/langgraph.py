"""A gate's tools for LangGraph and LangChain's agents. A call that waits for a person is an `interrupt`."""

from handrail.extras import require

require("langgraph", "langgraph")

from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, Interrupt, interrupt

from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.integrations.calls import Failed, GatedTool, Setting, pause_of, result_of
from handrail.protocol.errors import InputError
from handrail.runtime.gate import Gate, has_ended
from handrail.text.display import as_text

__all__ = ["resume", "tools"]


def tools(
    gate: Gate, *, by: Setting[str | None] = None, metadata: Setting[Mapping[str, Any] | None] = None
) -> list[BaseTool]:
    """The gate's tools, for a graph with a checkpointer. `by` and `metadata` may be functions of its config."""
    return [_as_langchain_tool(GatedTool(gate, tool, by, metadata)) for tool in gate.tools]


def resume(interrupts: Iterable[Interrupt]) -> Command[Any]:
    """What to invoke the graph with, so that its paused calls look at the gate again. Other interrupts stay."""
    ours = [one.id for one in interrupts if isinstance(one.value, dict) and "handrail_run" in one.value]
    # Our calls ignore the value. Should another tool of the same node be given it, it must not read as a yes.
    return Command(resume=dict.fromkeys(ours, False))


class _Tool(StructuredTool):
    def _to_args_and_kwargs(
        self, tool_input: Any, tool_call_id: str | None
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """LangChain keeps the call's id from a tool that has a JSON Schema, and takes some names for its own."""
        arguments = dict(self._parse_input(tool_input, tool_call_id))  # type: ignore[arg-type]
        runtime = arguments.pop("handrail_runtime", None)
        return (arguments, tool_call_id, runtime), {}


def _as_langchain_tool(gated: GatedTool) -> BaseTool:
    # A `ToolNode` fills `handrail_runtime` because of its annotation.
    def call(arguments: dict[str, Any], call_id: str | None, handrail_runtime: ToolRuntime) -> str:
        return finish(_call(Blocking(), gated, arguments, call_id, handrail_runtime))

    async def acall(arguments: dict[str, Any], call_id: str | None, handrail_runtime: ToolRuntime) -> str:
        return await _call(Cooperative(), gated, arguments, call_id, handrail_runtime)

    tool = gated.tool
    return _Tool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.schema,
        func=call,
        coroutine=acall,
        handle_tool_error=True,
    )


async def _call(
    pace: Pace, gated: GatedTool, arguments: dict[str, Any], call_id: str | None, runtime: Any
) -> str:
    config = ensure_config()
    thread = config.get("configurable", {}).get("thread_id")
    if gated.tool.writes and (thread is None or not call_id):
        raise InputError(
            f"{gated.tool.name} may have to pause, so it needs a model's tool call, with its id, in a graph "
            "that has a checkpointer and a thread_id."
        )
    place = [str(thread), call_id, _earlier_uses(call_id, runtime)]
    try:
        run = await gated.submit(pace, arguments, place, config)
        while not has_ended(run):
            interrupt(pause_of(run))  # it returns once for each time that the graph has been resumed
        return as_text(result_of(run))
    except Failed as failure:
        raise ToolException(str(failure)) from None


def _earlier_uses(call_id: str | None, runtime: Any) -> int:
    """How many calls of the conversation have had this id and been answered."""
    state = getattr(runtime, "state", None)
    messages = state.get("messages", ()) if isinstance(state, dict) else getattr(state, "messages", state)
    if not isinstance(messages, list):
        return 0
    return sum(getattr(message, "tool_call_id", None) == call_id for message in messages)
