"""Lays a history out as the plain turns that a small model was trained on."""

import json
from typing import Any

from handrail.models.local.tokenizing import tokenizable
from handrail.protocol.errors import InputError

# The model's own chat template puts this first when there is no system message.
_DEFAULT_SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"


def turns(messages: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """Each message as a role and a text. The model knows no tools, so calls and results become text."""
    laid_out = [] if messages and messages[0].get("role") == "system" else [("system", _DEFAULT_SYSTEM)]
    tool_names: dict[str | None, str] = {}
    for message in messages:
        role, text = message.get("role"), _as_text(message.get("content"))
        if role == "tool":
            name = message.get("name") or tool_names.get(message.get("tool_call_id"), "the tool")
            role, text = "user", f"Result of {name}: {text}"
        elif role not in ("system", "user", "assistant"):
            raise InputError(f"A message's role must be system, user, assistant or tool, not {role!r}.")
        for call in message.get("tool_calls") or []:
            tool_names[call.get("id")] = call["name"]
            line = f"Called {call['name']} with {_as_text(call.get('arguments') or {})}"
            text = f"{text}\n{line}" if text else line
        laid_out.append((role, tokenizable(text)))
    return laid_out


def _as_text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"), default=str)
