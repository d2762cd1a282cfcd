"""Tools together with a final answer, in a form that any model can take.

A model with native tools gets a structured answer as one more tool, because some refuse tools beside a schema.
Any other model is asked for one action as constrained JSON. Either way the caller sees calls, or text.
"""

import json
from typing import Any

from msgspec.structs import replace

from handrail.models.messages import ModelRequest, Reply
from handrail.models.schemas import Schema, holding, merged, outline, text_of, unfenced
from handrail.protocol.history import Item

FINAL = "final_answer"
HANDOFF = "transfer_to_"
_HOW = 'Reply with one action as JSON: {"action": NAME, "arguments": {...}}. The actions are:'


def offered(request: ModelRequest, native: bool) -> ModelRequest:
    """The request as the model is given it."""
    if not request.tools:
        return request if native else replace(request, messages=_as_dialogue(request.messages, set()))
    if native and request.schema is None:
        return request
    final = {
        "name": FINAL,
        "description": "End with your answer, when nothing is left to do.",
        "parameters": holding("answer", request.schema or {"type": "string"}),
    }
    tools = [*request.tools, final]
    if native:
        return replace(request, tools=tools, schema=None)
    messages = _as_dialogue(_with_actions(request.messages, tools), {tool["name"] for tool in tools})
    return replace(request, messages=messages, tools=[], schema=_one_of(tools))


def understood(reply: Reply, request: ModelRequest, native: bool) -> Reply:
    """The reply to `offered(request)`, as a reply to `request`, which has tools."""
    if native and request.schema is None:
        return reply
    if not native and not reply.tool_calls and (call := _as_call(reply.text)):
        reply = replace(reply, text="", tool_calls=[call])
    finals = [call.get("arguments") for call in reply.tool_calls if call.get("name") == FINAL]
    if not finals:
        return reply
    answer = finals[0].get("answer", finals[0] or None) if isinstance(finals[0], dict) else finals[0]
    text = json.dumps(answer, ensure_ascii=False) if request.schema else text_of(answer)
    others = [call for call in reply.tool_calls if call.get("name") != FINAL]
    return replace(reply, text=text, tool_calls=others, private={})


def _as_call(text: str) -> dict[str, Any] | None:
    """Text that is no attempt at an action is an answer. A broken attempt is a call without a name."""
    text = unfenced(text).strip()
    try:
        action = json.loads(text)
    except (ValueError, RecursionError):
        return {"name": "", "arguments": {}} if text.startswith("{") and '"action"' in text else None
    if not isinstance(action, dict) or "action" not in action:
        return None
    return {"name": text_of(action["action"]), "arguments": action.get("arguments") or {}}


def _one_of(tools: list[dict[str, Any]]) -> Schema:
    parameters, definitions = merged([tool["parameters"] for tool in tools])
    actions = [
        {
            "type": "object",
            "properties": {"action": {"const": tool["name"]}, "arguments": arguments},
            "required": ["action", "arguments"],
        }
        for tool, arguments in zip(tools, parameters, strict=True)
    ]
    return {"anyOf": actions, **definitions}


def _with_actions(messages: list[Item], tools: list[dict[str, Any]]) -> list[Item]:
    listed = (f"- {tool['name']}({outline(tool['parameters'])}): {tool['description']}" for tool in tools)
    system = [text_of(item["content"]) for item in messages if item["role"] == "system"]
    first = {"role": "system", "content": "\n\n".join([*system, "\n".join([_HOW, *listed])])}
    return [first, *(item for item in messages if item["role"] != "system")]


def _as_dialogue(messages: list[Item], actions: set[str]) -> list[Item]:
    """Calls and results as plain turns."""
    results = {item["tool_call_id"]: item["content"] for item in messages if "tool_call_id" in item}
    dialogue = []
    for item in messages:
        if not item.get("tool_calls") and "tool_call_id" not in item:
            dialogue.append(item)
        elif item["role"] == "assistant" and item["content"]:
            dialogue.append({"role": "assistant", "content": item["content"]})
        for call in item.get("tool_calls") or ():
            dialogue += _as_turns(call, text_of(results.get(call["id"])), actions)
    return dialogue


def _as_turns(call: dict[str, Any], result: str, actions: set[str]) -> list[Item]:
    """A small model copies its own earlier turns, and takes up whatever was said last.

    So a call that it could make is shown as the very JSON that is wanted, any other as something that it is
    told, and another agent's handoff as no more than its reason.
    """
    name, arguments = call["name"], call.get("arguments") or {}
    if name in actions:
        return [
            {"role": "assistant", "content": text_of({"action": name, "arguments": arguments})},
            {"role": "user", "content": f"Result of {name}: {result}"},
        ]
    if name.startswith(HANDOFF) and not result.startswith("Error"):
        reason = text_of(arguments.get("reason"))
        return [{"role": "user", "content": f"Note from a colleague: {reason}"}] if reason else []
    return [{"role": "user", "content": f"Result of {name} with {text_of(arguments)}: {result}"}]
