"""Handrail's events as the attributes of OpenTelemetry's GenAI conventions."""

from typing import Any

from handrail.otel.spans import Attributes
from handrail.protocol import events as e
from handrail.protocol.attachments import separated
from handrail.protocol.data import encode
from handrail.protocol.proposals import Write
from handrail.protocol.state import Run
from handrail.text.display import as_text, clipped
from handrail.text.secrets import redact

LONGEST_CONTENT = 16_000
# The providers that the conventions call by another name.
_PROVIDERS = {
    **dict.fromkeys(("gemini", "google", "google-gla"), "gcp.gemini"),
    "openai-responses": "openai",
    "azure": "azure.ai.openai",
}


def of_run(run: Run, operation: str | None = None) -> Attributes:
    return {
        "gen_ai.operation.name": operation,
        "gen_ai.conversation.id": run.thread.message.id if run.thread else run.id,
        "handrail.run.id": run.id,
        "handrail.app": run.app,
    }


def of_call(call: e.CallReserved, settled: e.CallSettled | None, content: bool) -> Attributes:
    result = settled.result if settled else None
    if call.kind == "tool":
        return _of_tool(call.name, str(call.call), call.request, result, content)
    reply, tokens = result or {}, settled.tokens if settled else None
    found: Attributes = {
        "gen_ai.provider.name": _provider_of(call),
        "gen_ai.request.model": model_of(call),
        "gen_ai.response.model": reply.get("model"),
        "gen_ai.response.finish_reasons": [_finish_reason(reply)] if tokens else None,
        "gen_ai.usage.input_tokens": tokens and tokens[0],
        "gen_ai.usage.output_tokens": tokens and tokens[1],
        "handrail.cost": settled.cost if settled and tokens else None,
    }
    if content:
        said = reply.get("text") or reply.get("tool_calls")
        found |= messages("input", call.request) | messages("output", said, _finish_reason(reply))
    return found


def of_write(write: Write, content: bool) -> Attributes:
    found = _of_tool(write.tool, write.id, write.arguments, write.receipt, content)
    destination = _text(write.destination) if content else None
    return found | {"handrail.write.state": write.state, "handrail.write.destination": destination}


def of_turn(event: e.TurnEnded | e.TurnFailed, content: bool) -> Attributes:
    step = event.next
    found: Attributes = {"handrail.turn.next": type(step).__struct_config__.tag}
    if isinstance(step, e.HandOff | e.Replace):
        found["handrail.handoff.to"] = [step.to]
    elif isinstance(step, e.FanOut):
        found["handrail.handoff.to"] = [request.to for request in step.requests]
    elif isinstance(step, e.Propose):
        found["handrail.proposal.id"] = step.id
    return found | (messages("output", event.output) if content else {})


def model_of(call: e.CallReserved) -> str:
    return call.name.partition(":")[2] or call.name


def _provider_of(call: e.CallReserved) -> str:
    if ":" not in call.name and call.name != "local":
        return "custom"
    provider = call.name.partition(":")[0]
    return _PROVIDERS.get(provider, provider)


def messages(direction: str, value: Any, finish_reason: str = "stop") -> Attributes:
    if value is None:
        return {}
    head = {"role": "user"} if direction == "input" else {"role": "assistant", "finish_reason": finish_reason}
    message = {**head, "parts": [{"type": "text", "content": _text(value)}]}
    return {f"gen_ai.{direction}.messages": encode([message]).decode()}


def _of_tool(name: str, call_id: str, arguments: Any, result: Any, content: bool) -> Attributes:
    found: Attributes = {"gen_ai.tool.name": name, "gen_ai.tool.type": "function"}
    found["gen_ai.tool.call.id"] = call_id
    if content:
        found["gen_ai.tool.call.arguments"] = _text(arguments)
        found["gen_ai.tool.call.result"] = None if result is None else _text(result)
    return found


def _finish_reason(reply: dict[str, Any]) -> str:
    if reply.get("blocked"):
        return "content_filter"
    if reply.get("cut_off"):
        return "length"
    return "tool_call" if reply.get("tool_calls") else "stop"


def _text(value: Any) -> str:
    return clipped(redact(as_text(separated(value)[0])), LONGEST_CONTENT)
