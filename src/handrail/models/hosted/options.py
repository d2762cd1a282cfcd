"""A request's settings, tools and schema, as far as one model takes them."""

import json
from typing import Any, cast

from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from handrail.models.messages import ModelRequest
from handrail.models.schemas import Schema

_ROOM_TO_THINK = 2048
"""Thinking counts against the cap on a reply, and would leave nothing of one smaller than this."""


def will_think(model: Model, request: ModelRequest) -> bool:
    return bool(model.profile.get("thinking_always_enabled")) or request.reasoning not in (None, "none")


def tools_forbid_thinking(model: Model, request: ModelRequest) -> bool:
    """By Chat Completions, as behind a proxy, OpenAI's newer models refuse tools unless they do not think."""
    if not request.tools or model.system not in ("openai-compatible", "azure"):
        return False
    from pydantic_ai.providers.openai import OpenAIProvider

    at_openai = OpenAIProvider.model_profile(model.model_name) or {}
    return bool(at_openai.get("openai_chat_function_tools_require_reasoning_off"))


def cap_on_reply(model: Model, request: ModelRequest) -> int:
    """A small `max_tokens` is meant for the answer. If the model will think anyway, it gets room for that on top."""
    if will_think(model, request) and request.max_tokens < _ROOM_TO_THINK:
        return request.max_tokens + _ROOM_TO_THINK
    return request.max_tokens


def settings_for(model: Model, request: ModelRequest) -> ModelSettings:
    thinking = _thinking(model, request)
    given = {
        "temperature": request.temperature,
        "seed": request.seed,
        "cache": request.cache,
        "thinking": thinking,
    }
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if model.system == "ollama" and thinking is not None:
        # Pydantic AI does not know which of Ollama's models think, and so would send nothing.
        settings["openai_reasoning_effort"] = _ollama_effort(thinking)
    has_thoughts = any("private" in item for item in request.messages)
    if thinking is not False and has_thoughts and model.profile.get("anthropic_binds_thinking_blocks"):
        # These models refuse their own earlier thoughts once the history before them has been trimmed.
        binding = {"prefix_mismatch_behavior": "drop_block"}
        settings["anthropic_thinking"] = {"type": "adaptive", "block_binding": binding}
    settings |= request.provider_settings or {}
    settings["max_tokens"] = cap_on_reply(model, request)  # the budget has reserved exactly this
    return cast(ModelSettings, settings)


def parameters_for(model: Model, request: ModelRequest, may_enforce: bool) -> ModelRequestParameters:
    """A schema that the server cannot hold a reply to goes in the prompt."""
    if request.schema is None:
        return ModelRequestParameters(function_tools=[_definition(tool) for tool in request.tools])
    return ModelRequestParameters(
        output_mode="native" if may_enforce and _enforces(model, request.schema) else "prompted",
        output_object=OutputObjectDefinition(request.schema, name="reply"),
    )


def _thinking(model: Model, request: ModelRequest) -> str | bool | None:
    """An effort, `False` for as little as the model allows, or `None` for its default."""
    if request.reasoning is not None:
        return False if request.reasoning == "none" else request.reasoning
    if request.max_tokens < _ROOM_TO_THINK or tools_forbid_thinking(model, request):
        return False
    return None


def _ollama_effort(thinking: str | bool) -> str:
    return {False: "none", "minimal": "low", "xhigh": "high", "max": "high"}.get(thinking, str(thinking))


def _definition(tool: dict[str, Any]) -> ToolDefinition:
    return ToolDefinition(
        name=tool["name"],
        description=tool["description"],
        parameters_json_schema=tool["parameters"],
        strict=False,
    )


def _enforces(model: Model, schema: Schema) -> bool:
    text = json.dumps(schema)
    has_free_keys = '"additionalProperties": {' in text or '"additionalProperties": true' in text
    if model.system == "anthropic" and has_free_keys:
        return False  # it would allow only an empty dict there
    return bool(model.profile.get("supports_json_schema_output"))
