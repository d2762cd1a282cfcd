"""A gate's tools for the OpenAI Agents SDK. A call that waits for a person is one of a result's `interruptions`."""

from handrail.extras import require

require("openai-agents", "agents")

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agents import FunctionTool, RunContextWrapper, RunState, Tool, ToolApprovalItem
from agents.tool_context import ToolContext

from handrail.concurrency.pace import Cooperative
from handrail.integrations.calls import Failed, GatedTool, Setting, countdown, result_of, value_of
from handrail.protocol.errors import InputError
from handrail.protocol.report import RunResult
from handrail.runtime.gate import Gate, Timeout, has_ended
from handrail.text.display import as_text

__all__ = ["resume", "tools"]


def tools(
    gate: Gate,
    *,
    conversation: Setting[str],
    by: Setting[str | None] = None,
    metadata: Setting[Mapping[str, Any] | None] = None,
) -> list[Tool]:
    """The gate's tools. `conversation` is its id, since the SDK has none that a tool can see.

    That, `by` and `metadata` may be functions of the `RunContextWrapper`.
    """
    return [
        _Calls(GatedTool(gate, tool, by, metadata), conversation).as_function_tool() for tool in gate.tools
    ]


async def resume(state: RunState[Any], timeout: Timeout = None) -> RunState[Any] | None:
    """Wait for the state's gated calls to end, and make it ready for `Runner.run`. `None` if the time is up first."""
    left = countdown(timeout)
    for item in state.get_interruptions():
        calls = _calls_behind(item)
        if calls is None:
            continue
        with suppress(Failed):  # the tool's body will tell the model
            run = await calls.submit(state._context, _parsed(item.arguments), item.call_id)
            if not has_ended(await calls.gate.await_(run.run_id, left())):
                return None
        state.approve(item)  # this only lets the body run, which reads the outcome
    return state


class _Calls:
    """The calls of one tool. As the SDK's `on_invoke_tool`, it is also how `resume` knows the tool for ours."""

    def __init__(self, gated: GatedTool, conversation: Setting[str]) -> None:
        self._gated, self._conversation, self.gate = gated, conversation, gated.gate

    def as_function_tool(self) -> FunctionTool:
        tool = self._gated.tool
        return FunctionTool(
            tool.name,
            tool.description,
            tool.schema,
            self,
            strict_json_schema=False,
            needs_approval=self._must_pause if tool.writes else False,
        )

    async def submit(self, context: Any, arguments: dict[str, Any], call_id: str | None) -> RunResult:
        conversation = value_of(self._conversation, context)
        if not isinstance(conversation, str) or not conversation:
            raise InputError(
                f"conversation must be the conversation's id, as text, not {conversation!r:.60}."
            )
        return await self._gated.submit(Cooperative(), arguments, [conversation, call_id], context)

    async def _must_pause(
        self, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        try:
            return not has_ended(await self.submit(context, arguments, call_id))
        except Failed:
            return False

    async def __call__(self, context: ToolContext[Any], arguments: str) -> str:
        try:
            return as_text(result_of(await self.submit(context, _parsed(arguments), context.tool_call_id)))
        except Failed as failure:
            return str(failure)


def _calls_behind(item: ToolApprovalItem) -> _Calls | None:
    for tool in getattr(item.agent, "tools", ()):
        if (
            isinstance(tool, FunctionTool)
            and tool.name == item.name
            and isinstance(tool.on_invoke_tool, _Calls)
        ):
            return tool.on_invoke_tool
    return None


def _parsed(arguments: str | None) -> dict[str, Any]:
    try:
        parsed = json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise Failed("The arguments must be a JSON object.")
    return parsed
