"""Tools together with a final answer, in a form that any model can take.

A model with native tools gets a structured answer as one more tool, because some refuse tools beside a schema.
Any other model is asked for one action as constrained JSON. Either way the caller sees calls, or text.
"""

import json
from typing import Any

from msgspec.structs import replace

from handrail.models.calls import with_written_calls
from handrail.models.messages import ModelRequest, Reply
from handrail.models.schemas import Schema, holding, merged, outline, text_of
from handrail.protocol.attachments import separated
from handrail.protocol.history import Item

FINAL = "final_answer"
HANDOFF = "transfer_to_"
HANDED_OVER = "Handed over."
"""How the result of a handoff that took place begins."""
_HOW = 'Reply with one action as JSON: {"action": NAME, "arguments": {...}}. The actions are:'


def offered(request: ModelRequest, native: bool) -> ModelRequest:
    """The request as the model is given it."""
    if native and (not request.tools or request.schema is None):
        return request
    if not request.tools:
        return replace(request, messages=_as_dialogue(request.messages, set()))
    final = {
        "name": FINAL,
        "description": "End with your answer, when nothing is left to do.",
        "parameters": holding("answer", request.schema or {"type": "string"}),
    }
    tools = [*request.tools, final]
    if native:
        return replace(request, tools=tools, schema=None)
    messages = _as_dialogue(_with_actions(request.messages, tools), {tool["name"] for tool in tools})
    return replace(request, messages=messages, tools=[], schema=one_of(tools, key="action"))


def understood(reply: Reply, request: ModelRequest, native: bool) -> Reply:
    """The reply to `offered(request)`, as a reply to `request`, which has tools."""
    names = [tool["name"] for tool in request.tools]
    has_final = not native or request.schema is not None
    if has_final:
        names.append(FINAL)
    if not reply.tool_calls:
        reply = with_written_calls(reply, names, native)
    finals = [call for call in reply.tool_calls if call.get("name") == FINAL and "problem" not in call]
    if not finals or not has_final:
        return reply
    others = [call for call in reply.tool_calls if call not in finals]
    answer = _answer_text(finals[0].get("arguments"), request.schema)
    return replace(reply, text=answer, tool_calls=others, private={})


def _answer_text(arguments: Any, schema: Schema | None) -> str:
    answer = arguments
    if isinstance(arguments, dict):
        # Some models leave out the wrapper, and give the answer's own fields as the arguments.
        answer = arguments.get("answer", arguments or None)
    return json.dumps(answer, ensure_ascii=False) if schema else text_of(answer)


def one_of(tools: list[dict[str, Any]], key: str) -> Schema:
    """The schema of one call, which has its tool's name under `key`."""
    parameters, definitions = merged([tool["parameters"] for tool in tools])
    actions = [
        {
            "type": "object",
            "properties": {key: {"const": tool["name"]}, "arguments": arguments},
            "required": [key, "arguments"],
        }
        for tool, arguments in zip(tools, parameters, strict=True)
    ]
    return {"anyOf": actions, **definitions}


def with_handoffs_as_notes(messages: list[Item]) -> list[Item]:
    """For a local model with tool calls of its own.

    Shown a colleague's handoff as a call, it takes that for its own work, and only reports that it has handed over.
    """
    done = {
        item["tool_call_id"]
        for item in messages
        if "tool_call_id" in item
        and text_of(item.get("name")).startswith(HANDOFF)
        and text_of(item.get("content")).startswith(HANDED_OVER)
    }
    shown: list[Item] = []
    notes: dict[str, list[Item]] = {}
    for item in messages:
        calls = item.get("tool_calls") or []
        notes |= {call["id"]: _as_note(call) for call in calls if call.get("id") in done}
        others = [call for call in calls if call.get("id") not in done]
        if item.get("tool_call_id") in notes:
            shown += notes[item["tool_call_id"]]
        elif others == calls:
            shown.append(item)
        elif others:
            shown.append(item | {"tool_calls": others})
    return shown


def _as_note(handoff: dict[str, Any]) -> list[Item]:
    reason = text_of((handoff.get("arguments") or {}).get("reason"))
    return [{"role": "user", "content": f"Note from a colleague: {reason}"}] if reason else []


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
            result, attached = separated(results.get(call["id"]))
            dialogue += _as_turns(call, text_of(result), actions)
            if attached:
                dialogue.append({"role": "user", "content": attached})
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
        return _as_note(call)
    return [{"role": "user", "content": f"Result of {name} with {text_of(arguments)}: {result}"}]
