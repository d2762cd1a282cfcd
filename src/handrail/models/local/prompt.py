"""Lays a request out as the turns that each family of local models was trained on."""

import json
from datetime import date
from typing import Any, NamedTuple

from handrail.models.actions import with_handoffs_as_notes
from handrail.models.messages import ModelRequest, role_of
from handrail.models.schemas import text_of

# The models' own chat templates hold these words, and the models were trained with them.
_DEFAULT_SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"
_TOOLS = """### Tools

You may call one or more functions to assist with the user query.
You are provided with function signatures within <tools></tools> XML tags:

<tools>
{tools}
</tools>

For each function call, return a json object with function name and arguments within <tool_call></tool_call> XML tags:
<tool_call>
{{"name": <function-name>, "arguments": <args-json-object>}}
</tool_call>

"""
_NO_THOUGHTS = "<think>\n\n</think>\n"


class Turn(NamedTuple):
    role: str
    text: str
    closed: bool = True
    """Whether the token that ends a turn follows it."""


def smollm2_turns(request: ModelRequest) -> list[Turn]:
    """This model knows no tools, so calls and results become text."""
    messages = request.messages
    turns = [] if messages and role_of(messages[0]) == "system" else [Turn("system", _DEFAULT_SYSTEM)]
    tool_names: dict[str | None, str] = {}
    for message in messages:
        role, text = role_of(message), _as_text(message.get("content"))
        if role == "tool":
            name = message.get("name") or tool_names.get(message.get("tool_call_id"), "the tool")
            role, text = "user", f"Result of {name}: {text}"
        lines = [text] if text else []
        for call in message.get("tool_calls") or []:
            tool_names[call.get("id")] = call["name"]
            lines.append(f"Called {call['name']} with {_as_text(call.get('arguments') or {})}")
        turns.append(Turn(role, "\n".join(lines)))
    return [*turns, Turn("assistant", "", closed=False)]


def smollm3_turns(request: ModelRequest) -> list[Turn]:
    """This model has tags for calls and results. An empty thought at the start of its turn keeps it from thinking."""
    messages, instructions = with_handoffs_as_notes(request.messages), ""
    if messages and role_of(messages[0]) == "system":
        messages, instructions = messages[1:], _as_text(messages[0].get("content"))
    opening = "" if thinks(request) else _NO_THOUGHTS
    turns = [_smollm3_system(request, instructions)]
    for message in messages:
        role, text = role_of(message), _as_text(message.get("content"))
        if role == "tool":
            role, text = "user", f"<tool_response>\n{text}\n</tool_response>"
        elif role == "assistant":
            calls = map(_tagged_call, message.get("tool_calls") or [])
            text = opening + "\n".join(filter(None, [text, *calls]))
        turns.append(Turn(role, text))
    return [*turns, Turn("assistant", opening, closed=False)]


def thinks(request: ModelRequest) -> bool:
    """Thinking takes minutes on a CPU, so it is done only when it is asked for."""
    return request.reasoning not in (None, "none")


def _smollm3_system(request: ModelRequest, instructions: str) -> Turn:
    mode = "/think" if thinks(request) else "/no_think"
    text = (
        f"## Metadata\n\nKnowledge Cutoff Date: June 2025\nToday Date: {date.today():%d %B %Y}\n"
        f"Reasoning Mode: {mode}\n\n## Custom Instructions\n\n{instructions.rstrip() or _DEFAULT_SYSTEM + '.'}\n\n"
    )
    if not request.tools:
        return Turn("system", text, closed=False)  # the template closes this turn only after tools
    return Turn("system", text + _TOOLS.format(tools="\n".join(map(repr, request.tools))))


def _tagged_call(call: dict[str, Any]) -> str:
    written = text_of({"name": call["name"], "arguments": call.get("arguments") or {}})
    return f"<tool_call>\n{written}\n</tool_call>"


def _as_text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"), default=str)
