"""A gate's tools for Pydantic AI. A call that waits for a person is deferred."""

from handrail.extras import require

require("pydantic-ai", "pydantic_ai")

from collections.abc import Mapping
from typing import Any

from pydantic_ai import CallDeferred, DeferredToolRequests, DeferredToolResults, RunContext, Tool
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelResponse

from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.integrations.calls import Failed, GatedTool, Setting, countdown, pause_of, result_of
from handrail.runtime.gate import Gate, Timeout, has_ended

__all__ = ["aresults", "results", "tools"]


def tools(
    gate: Gate, *, by: Setting[str | None] = None, metadata: Setting[Mapping[str, Any] | None] = None
) -> list[Tool[Any]]:
    """The gate's tools, for an agent whose output types include `DeferredToolRequests`.

    `by` and `metadata` may be functions of the `RunContext`.
    """
    return [_as_pydantic_tool(GatedTool(gate, tool, by, metadata)) for tool in gate.tools]


def results(
    gate: Gate, requests: DeferredToolRequests, timeout: Timeout = None
) -> DeferredToolResults | None:
    """Wait for the gate's calls among these to end, and give their results. `None` if the time is up first."""
    return finish(_results(Blocking(), gate, requests, timeout))


async def aresults(
    gate: Gate, requests: DeferredToolRequests, timeout: Timeout = None
) -> DeferredToolResults | None:
    return await _results(Cooperative(), gate, requests, timeout)


async def _results(
    pace: Pace, gate: Gate, requests: DeferredToolRequests, timeout: Timeout
) -> DeferredToolResults | None:
    left = countdown(timeout)
    found = DeferredToolResults()
    for call_id, pause in requests.metadata.items():
        if pause.get("handrail_gate") != gate.name:
            continue
        run = await gate._wait(pace, pause["handrail_run"], left(), has_ended)
        if not has_ended(run):
            return None
        try:
            found.calls[call_id] = result_of(run)
        except Failed as failure:
            found.calls[call_id] = ToolFailed(str(failure))
    return found


def _as_pydantic_tool(gated: GatedTool) -> Tool[Any]:
    async def call(context: RunContext[Any], /, **arguments: Any) -> Any:
        place = [context.conversation_id, context.tool_call_id, _uses_of_its_id(context)]
        try:
            run = await gated.submit(Cooperative(), arguments, place, context)
            if not has_ended(run):
                raise CallDeferred(pause_of(run))
            return result_of(run)
        except Failed as failure:
            raise ToolFailed(str(failure)) from None

    tool = gated.tool
    # In order, because a model's writes may depend on each other.
    return Tool.from_schema(
        call, tool.name, tool.description, tool.schema, takes_ctx=True, sequential=tool.writes
    )


def _uses_of_its_id(context: RunContext[Any]) -> int:
    replies = (message for message in context.messages if isinstance(message, ModelResponse))
    return sum(call.tool_call_id == context.tool_call_id for reply in replies for call in reply.tool_calls)
