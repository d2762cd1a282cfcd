"""Between Handrail's history and Pydantic AI's messages, whose types are never stored.

What only the provider understands is kept under `private`, as `{"version": 1, "parts": [...]}`: the order of the
reply's parts, its thoughts, and the id and signatures of each part. The text and the calls are not repeated
there, so that a filter which changes them leaves no copy behind.
"""

import base64
import json
import re
from contextlib import suppress
from typing import Any

from pydantic_ai import messages as m

from handrail.models.attachments import parts_of
from handrail.models.messages import Reply, role_of
from handrail.protocol.attachments import LARGEST, Attachment, label
from handrail.protocol.data import digest_of
from handrail.protocol.errors import InputError
from handrail.protocol.history import Item

REASONING_DETAILS = "reasoning_details"
_VERSION = 1
_PORTABLE_ID = re.compile(r"[\w-]{1,40}", re.ASCII)
_Part = m.TextPart | m.ToolCallPart | m.ThinkingPart


def as_messages(items: list[Item], provider: str, system: str) -> list[m.ModelMessage]:
    """Each call is followed at once by its result, as providers demand.

    `provider` is Handrail's name for the server, and `system` is Pydantic AI's.
    """
    results = {item["tool_call_id"]: item["content"] for item in items if "tool_call_id" in item}
    messages: list[m.ModelMessage] = []
    for item in items:
        role, calls = role_of(item), item.get("tool_calls") or []
        if "tool_call_id" in item and role != "assistant":
            continue  # it has been put after its call
        if role in ("user", "tool"):
            if content := _with_files(item["content"]):
                _add(messages, m.UserPromptPart(content))
            continue
        text = _only_text(item["content"], role)
        if role == "system" and text:
            _add(messages, m.SystemPromptPart(text))
        elif role == "assistant" and (text or calls):
            messages.append(_response(text, calls, item.get("private", {}).get(provider), system))
            for call in calls:
                result = _with_files(results.get(call["id"])) or "(nothing)"
                _add(messages, m.ToolReturnPart(call["name"], result, _portable(call["id"])))
    return messages


def _with_files(content: Any) -> str | list[str | m.BinaryContent]:
    parts = parts_of(content)
    if len(parts) == 1 and isinstance(parts[0], str):
        return parts[0]
    return [part if isinstance(part, str) else _file(part) for part in parts if part]


def _only_text(content: Any, role: str) -> str:
    """Providers take files only from the user and from tools."""
    parts = parts_of(content)
    if role == "system" and not all(isinstance(part, str) for part in parts):
        raise InputError("A system message cannot hold an attachment. Put it in a user's message.")
    return "\n".join(part if isinstance(part, str) else label(part) for part in parts)


def _file(attached: Attachment) -> m.BinaryContent:
    try:
        content = base64.b64decode(attached["data"], validate=True)
    except ValueError:
        raise InputError(f"The data of {label(attached)} is not base64.") from None
    if len(content) > LARGEST:
        raise InputError(f"{label(attached)} is larger than {LARGEST / 1e6:g} MB.")
    return m.BinaryContent(content, media_type=attached["media_type"])


def _add(messages: list[m.ModelMessage], part: m.ModelRequestPart) -> None:
    if messages and isinstance(messages[-1], m.ModelRequest):
        messages[-1].parts = [*messages[-1].parts, part]
    else:
        messages.append(m.ModelRequest([part]))


def _portable(call_id: object) -> str:
    fits = isinstance(call_id, str) and _PORTABLE_ID.fullmatch(call_id)
    return str(call_id) if fits else f"call_{digest_of(call_id)[:24]}"


def _response(text: str, calls: list[dict[str, Any]], private: Any, system: str) -> m.ModelResponse:
    """An earlier reply, laid out as the provider gave it, unless a filter has since changed its shape."""
    texts: list[_Part] = [m.TextPart(text)] if text else []
    called: list[_Part] = [
        m.ToolCallPart(c["name"], c.get("arguments") or {}, _portable(c["id"])) for c in calls
    ]
    layout = private["parts"] if private and private.get("version") == _VERSION else []
    kinds = [entry["kind"] for entry in layout]
    if not layout or kinds.count("tool-call") != len(called) or (texts and "text" not in kinds):
        return m.ModelResponse([*texts, *called])
    parts: list[_Part] = []
    for entry in layout:
        if entry["kind"] == "thinking":
            parts.append(m.ThinkingPart(entry.get("thought", ""), signature=entry.get("signature")))
        elif waiting := (texts if entry["kind"] == "text" else called):
            parts.append(waiting.pop(0))
        else:
            continue
        parts[-1].id, parts[-1].provider_details = entry.get("id"), entry.get("details")
        parts[-1].provider_name = system
    return m.ModelResponse(parts, provider_name=system)


def as_reply(response: m.ModelResponse, provider: str) -> Reply:
    parts = [part for part in response.parts if isinstance(part, _Part)]
    usage, details = response.usage, response.provider_details or {}
    if signed := _reasoning_details(details.get("unmapped", {})):
        parts.insert(
            0, m.ThinkingPart("", id=REASONING_DETAILS, provider_details={REASONING_DETAILS: signed})
        )
    layout = [_private_fields(part) for part in parts]
    has_private_fields = any(len(entry) > 1 for entry in layout)
    reason = details.get("refusal") or details.get("block_reason") or details.get("finish_reason")
    return Reply(
        text="".join(part.content for part in parts if isinstance(part, m.TextPart)),
        tool_calls=[_call(part) for part in parts if isinstance(part, m.ToolCallPart)],
        # Zeros stand for counts that the server left out, which are better estimated.
        input_tokens=usage.input_tokens or None,
        output_tokens=usage.output_tokens or (0 if usage.input_tokens and not parts else None),
        model=response.model_name or "",
        cut_off=response.finish_reason == "length",
        blocked=str(reason or "no reason given") if response.finish_reason == "content_filter" else "",
        private={provider: {"version": _VERSION, "parts": layout}} if has_private_fields else {},
    )


def _reasoning_details(unmapped: dict[str, Any]) -> list[dict[str, Any]]:
    """A gateway's own record of the model's thoughts. In a stream, each entry comes in pieces, which are joined."""
    if "chunks" not in unmapped:
        return list(unmapped.get("message", {}).get(REASONING_DETAILS) or ())
    entries: list[dict[str, Any]] = []
    for chunk in unmapped["chunks"]:
        for piece in chunk.get("delta", {}).get(REASONING_DETAILS) or ():
            last = entries[-1] if entries else {}
            continues = (
                all(last.get(key) == piece.get(key) for key in ("type", "index")) and "data" not in piece
            )
            if not entries or not continues:
                entries.append(dict(piece))
                continue
            for key, value in piece.items():
                if value and key in ("text", "summary"):
                    last[key] = (last.get(key) or "") + value
                elif value:
                    last[key] = value
    return entries


def _call(part: m.ToolCallPart) -> dict[str, Any]:
    arguments: Any = part.args or {}
    if isinstance(arguments, str):
        # What is no object is left as it came, and the model will be told.
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments.strip() or "{}")
    return {"id": part.tool_call_id, "name": part.tool_name, "arguments": arguments}


def _private_fields(part: _Part) -> dict[str, Any]:
    fields = {"kind": part.part_kind, "id": part.id, "details": part.provider_details}
    if isinstance(part, m.ThinkingPart):
        fields |= {"thought": part.content, "signature": part.signature}
    return {name: value for name, value in fields.items() if value}
