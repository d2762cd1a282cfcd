"""Each provider's own SDK, with its retries off, behind Pydantic AI's interface for one request."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

from httpx2 import AsyncClient
from pydantic_ai.models import Model

from handrail.models.hosted.providers import Endpoint


def connect(endpoint: Endpoint, key: str, http: AsyncClient) -> Model:
    if endpoint.provider == "gemini":
        return _gemini(endpoint, key, http)
    if endpoint.provider == "anthropic":
        return _anthropic(endpoint, key, http)
    if endpoint.provider == "azure":
        return _azure(endpoint, key, http)
    return _openai(endpoint, key, http)


def _gemini(endpoint: Endpoint, key: str, http: AsyncClient) -> Model:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    once = HttpRetryOptions(attempts=1)
    provider = GoogleProvider(api_key=key, base_url=endpoint.url, http_client=http, retry_options=once)
    return GoogleModel(endpoint.model, provider=provider)


def _anthropic(endpoint: Endpoint, key: str, http: AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(api_key=key, base_url=endpoint.url, http_client=http, max_retries=0)
    _ = client.beta.messages  # imported on first use, which should not count against a time-out
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client))


def _azure(endpoint: Endpoint, key: str, http: AsyncClient) -> Model:
    from pydantic_ai.providers.azure import AzureProvider

    from handrail.models.hosted.compatible import CompatibleModel

    url = endpoint.url
    if not urlsplit(url).path and not os.environ.get("OPENAI_API_VERSION"):
        url += "/openai/v1"  # the API that needs no dated version
    provider = AzureProvider(azure_endpoint=url, api_key=key, http_client=http)
    provider.client.max_retries = 0
    _ = provider.client.chat.completions  # imported on first use, as Anthropic's are
    return CompatibleModel(endpoint.model, provider=provider)


def _openai(endpoint: Endpoint, key: str, http: AsyncClient) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(api_key=key, base_url=endpoint.url, http_client=http, max_retries=0)
    _ = client.chat.completions, client.responses  # imported on first use, as Anthropic's are
    # OpenAI's newer models take tools only by the Responses API. Other servers speak Chat Completions.
    if endpoint.provider == "openai-responses" or (endpoint.provider == "openai" and endpoint.is_default):
        unstored = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(
            endpoint.model, provider=OpenAIProvider(openai_client=client), settings=unstored
        )
    return _chat_completions(endpoint, client)


def _chat_completions(endpoint: Endpoint, client: Any) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModelSettings
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
    from pydantic_ai.providers.openrouter import OpenRouterProvider
    from pydantic_ai.providers.vllm import VLLMProvider

    from handrail.models.hosted.compatible import (
        CompatibleModel,
        CompatibleOllamaModel,
        MendedOpenRouterModel,
    )

    name = endpoint.model
    if endpoint.provider == "ollama":
        return CompatibleOllamaModel(name, provider=OllamaProvider(openai_client=client))
    if endpoint.provider == "openrouter":
        return MendedOpenRouterModel(name, provider=OpenRouterProvider(openai_client=client))
    if endpoint.provider == "vllm":
        return CompatibleModel(name, provider=VLLMProvider(openai_client=client))
    profile = OpenAIModelProfile(
        # Behind a gateway, OpenAI's models refuse `max_tokens`, while other servers may ignore its newer name.
        openai_chat_supports_max_completion_tokens=bool(re.match(r"gpt-\d|o\d", name.rpartition("/")[2])),
        # Some servers give the running total in every chunk of a stream, and none gives the usage in parts.
        openai_chat_streaming_repeats_usage_totals=True,
    )
    provider = OpenAICompatibleProvider("openai-compatible", openai_client=client, profile=profile)
    with_extra_fields = OpenAIChatModelSettings(openai_include_unmapped_response_data=True)
    return CompatibleModel(name, provider=provider, settings=with_extra_fields)
