"""Chat Completions as servers other than OpenAI's really speak it. Pydantic AI refuses or drops what is mended here."""

import json
from collections.abc import AsyncIterator
from typing import Any

from openai.types import CompletionUsage, chat
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelResponse, ThinkingPart
from pydantic_ai.models.ollama import OllamaModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.models.openrouter import OpenRouterModel

from handrail.models.hosted.translation import REASONING_DETAILS


class _MendedStream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[chat.ChatCompletionChunk]:
        async for chunk in super().validate_chunks():
            match getattr(chunk, "x_groq", None):  # Groq has a field of its own for the usage
                case {"usage": dict(usage)} if chunk.usage is None:
                    chunk.usage = CompletionUsage.model_construct(**usage)
            _count_hidden_thoughts(chunk.usage)
            for choice in chunk.choices or ():
                for call in getattr(choice.delta, "tool_calls", None) or ():
                    _spell_out_arguments(call.function)
            yield chunk


class CompatibleModel(OpenAIChatModel):
    def validate_completion(self, response: chat.ChatCompletion) -> Any:
        return super().validate_completion(_mended(response, self.model_name))

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _MendedStream

    def _map_model_response(self, message: ModelResponse) -> Any:
        """Gateways such as OpenRouter keep a model's signed thoughts in a field of their own, and need it back."""
        kept = [
            part for part in message.parts if isinstance(part, ThinkingPart) and part.id == REASONING_DETAILS
        ]
        if not kept:
            return super()._map_model_response(message)
        others = [part for part in message.parts if part not in kept]
        mapped = super()._map_model_response(ModelResponse(others, provider_name=message.provider_name))
        return mapped and {**mapped, **(kept[0].provider_details or {})}


class CompatibleOllamaModel(CompatibleModel, OllamaModel):
    pass


class MendedOpenRouterModel(OpenRouterModel):
    def validate_completion(self, response: chat.ChatCompletion) -> Any:
        return super().validate_completion(_mended(response, self.model_name))


def _raise_if_error(response: chat.ChatCompletion, model: str) -> None:
    """A gateway has sent its 200 before it hears from the model, so it puts the real status in the body."""
    error = getattr(response, "error", None)
    if isinstance(error, dict) and isinstance(error.get("code"), int):
        raise ModelHTTPError(error["code"], model, error)


def _mended(response: chat.ChatCompletion, model: str) -> chat.ChatCompletion:
    """The SDK has not validated the response, so any field may be missing or of another type."""
    _raise_if_error(response, model)
    _count_hidden_thoughts(response.usage)
    response.id = response.id or ""
    response.object = "chat.completion"
    for number, choice in enumerate(response.choices or ()):
        choice.index = number
        choice.finish_reason = choice.finish_reason or "stop"
        if choice.message:
            choice.message.annotations = None  # unused, and gateways have kinds of their own
        for call in getattr(choice.message, "tool_calls", None) or ():
            call.id = str(call.id or "")
            if function := getattr(call, "function", None):
                _spell_out_arguments(function)
                function.arguments = function.arguments or "{}"
    return response


def _spell_out_arguments(function: Any) -> None:
    if function and not isinstance(function.arguments, str | None):
        function.arguments = json.dumps(function.arguments)


def _count_hidden_thoughts(usage: Any) -> None:
    """Some servers bill thinking as output, but count it only in the total."""
    if usage and usage.total_tokens and usage.prompt_tokens:
        usage.completion_tokens = max(usage.completion_tokens or 0, usage.total_tokens - usage.prompt_tokens)
