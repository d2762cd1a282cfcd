"""Each provider's own SDK, with its retries off, behind Pydantic AI's interface for one request."""

import re

from httpx2 import AsyncClient
from pydantic_ai.models import Model

from handrail.models.hosted.providers import Endpoint


def connect(endpoint: Endpoint, key: str, http: AsyncClient) -> Model:
    if endpoint.provider == "gemini":
        return _gemini(endpoint, key, http)
    if endpoint.provider == "anthropic":
        return _anthropic(endpoint, key, http)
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


def _openai(endpoint: Endpoint, key: str, http: AsyncClient) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.ollama import OllamaModel
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    client = AsyncOpenAI(api_key=key, base_url=endpoint.url, http_client=http, max_retries=0)
    _ = client.chat.completions, client.responses  # imported on first use, as Anthropic's are
    if endpoint.provider == "ollama":
        return OllamaModel(endpoint.model, provider=OllamaProvider(openai_client=client))
    # OpenAI's newer models take tools only by the Responses API. Other servers speak Chat Completions.
    if endpoint.is_default or endpoint.provider == "openai-responses":
        unstored = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(
            endpoint.model, provider=OpenAIProvider(openai_client=client), settings=unstored
        )
    # Behind a gateway, OpenAI's models refuse `max_tokens`, while other servers may ignore its newer name.
    by_openai = bool(re.match(r"gpt-\d|o\d", endpoint.model.rpartition("/")[2]))
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=by_openai)
    provider = OpenAICompatibleProvider("openai-compatible", openai_client=client, profile=profile)
    return OpenAIChatModel(endpoint.model, provider=provider)
