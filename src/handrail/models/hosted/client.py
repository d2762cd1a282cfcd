"""One request to a provider: exactly one on the wire, and its faults in Handrail's terms."""

import asyncio
import json
import warnings
from contextvars import ContextVar
from typing import Any, cast

import httpx2
from msgspec.structs import replace
from pydantic_ai import exceptions as faults
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from handrail.models.hosted import translation
from handrail.models.hosted.prices import listed_cost
from handrail.models.hosted.providers import Endpoint
from handrail.models.hosted.sdks import connect
from handrail.models.loose_json import json_in, without_thoughts
from handrail.models.messages import ModelRequest, Reply
from handrail.models.schemas import Schema, holding
from handrail.protocol.errors import ModelError, PassingFault
from handrail.text.failures import clean

_ROOM_TO_THINK = 2048
"""Thinking counts against the cap on a reply, and would leave nothing of one smaller than this."""
_LONGEST_CAUSE = 300
_THIS_MACHINE = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]")
_attempts: ContextVar[list[httpx2.Request]] = ContextVar("handrail_attempts")
"""The requests that the SDK has tried to send for the current call."""
# A caller cannot know which models take a temperature, so it is only ever a wish.
warnings.filterwarnings("ignore", "Sampling parameters", module="pydantic_ai")


class Client:
    """`provider` is the name under which a history keeps this server's private fields."""

    def __init__(self, endpoint: Endpoint, key: str, provider: str) -> None:
        self._endpoint, self._provider = endpoint, provider
        self._name = f"{endpoint.provider}:{endpoint.model}"
        http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(24 * 3600.0),  # `send` limits the whole request instead
            limits=httpx2.Limits(max_connections=None),
            follow_redirects=False,
            mounts={f"all://{host}": None for host in _THIS_MACHINE},  # a proxy could not reach them
            event_hooks={"request": [_only_once]},
        )
        self._model = connect(endpoint, key, http)

    async def send(self, request: ModelRequest, timeout: float | None, listed_price: bool) -> Reply:
        # Providers take only an object, so any other type is asked for as its one field.
        boxed = request.schema is not None and "properties" not in request.schema
        schema = holding("value", request.schema) if request.schema is not None and boxed else request.schema
        response = await self._exchange(replace(request, schema=schema), timeout)
        reply = translation.as_reply(response, self._provider)
        cost = None
        if listed_price and reply.input_tokens is not None and reply.output_tokens is not None:
            tokens = reply.input_tokens, reply.output_tokens, response.usage.cache_read_tokens
            cost = listed_cost(self._endpoint, reply.model, *tokens)
        return replace(reply, text=_unboxed(reply.text) if boxed else reply.text, cost=cost)

    async def _exchange(self, request: ModelRequest, timeout: float | None) -> ModelResponse:
        messages = translation.as_messages(request.messages, self._provider, self._model.system)
        _attempts.set([])
        try:
            async with asyncio.timeout(timeout):
                return await model_request(
                    self._model,
                    messages,
                    model_settings=self._settings(request),
                    model_request_parameters=self._parameters(request),
                    instrument=False,
                )
        except faults.ModelEmptyResponseError:
            return ModelResponse([])
        except (TimeoutError, faults.ModelTimeoutError) as error:
            if isinstance(error, faults.ModelHTTPError):
                raise self._fault(error) from None
            raise TimeoutError(f"timed out after {timeout:g} s") from None
        except Exception as error:
            # Not chained: the SDK's exception holds the request, and the server may have echoed the key.
            raise self._fault(error) from None

    def _settings(self, request: ModelRequest) -> ModelSettings:
        given = {"max_tokens": request.max_tokens, "temperature": request.temperature, "seed": request.seed}
        settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        if request.max_tokens < _ROOM_TO_THINK:
            settings["thinking"] = False
        elif self._model.profile.get("anthropic_binds_thinking_blocks") and any(
            "private" in item for item in request.messages
        ):
            # These models refuse their own earlier thoughts once the history before them has been trimmed.
            binding = {"prefix_mismatch_behavior": "drop_block"}
            settings["anthropic_thinking"] = {"type": "adaptive", "block_binding": binding}
        return cast(ModelSettings, settings)

    def _parameters(self, request: ModelRequest) -> ModelRequestParameters:
        tools = [
            ToolDefinition(
                name=tool["name"],
                description=tool["description"],
                parameters_json_schema=tool["parameters"],
                strict=False,
            )
            for tool in request.tools
        ]
        if request.schema is None:
            return ModelRequestParameters(function_tools=tools)
        return ModelRequestParameters(
            output_mode="native" if self._enforces(request.schema) else "prompted",
            output_object=OutputObjectDefinition(request.schema, name="reply"),
        )

    def _enforces(self, schema: Schema) -> bool:
        """Whether the server can hold a reply to the schema. If not, the schema goes in the prompt."""
        text = json.dumps(schema)
        has_free_keys = '"additionalProperties": {' in text or '"additionalProperties": true' in text
        if self._endpoint.provider == "anthropic" and has_free_keys:
            return False  # it would allow only an empty dict there
        return bool(self._model.profile.get("supports_json_schema_output"))

    def _fault(self, error: Exception) -> Exception:
        host = self._endpoint.host
        if len(_attempts.get()) > 1:
            return ModelError(f"{self._name} needed a second request for one call, which is not allowed.")
        if isinstance(error, faults.ModelHTTPError):
            status = error.status_code
            message = f"{self._name} answered {status}: {_cause(error.body)}."
            if status in (401, 403) and self._endpoint.key_variables:
                message += f" Check {' or '.join(self._endpoint.key_variables)}."
            passing = status in (408, 409, 429) or status >= 500
            if not passing or isinstance(error, faults.ModelQuotaExceededError):
                return ModelError(message)
            if error.retry_after:
                message += f" It asks for a wait of {error.retry_after:g} s."
            return PassingFault(message, error.retry_after)
        if isinstance(error, faults.ModelConnectionError):
            return PassingFault(f"{self._name} could not be reached at {host}: {_cause(error.message)}.")
        return ModelError(f"The call of {self._name} at {host} failed: {_cause(str(error) or repr(error))}.")


async def _only_once(request: httpx2.Request) -> None:
    """The SDKs resend on some faults whatever their settings say, and that would escape the budget."""
    attempts = _attempts.get()
    attempts.append(request)
    if len(attempts) > 1:
        raise ModelError("One call may make one request.")


def _cause(body: object) -> str:
    """What the server said, as one short line without secrets or control characters."""
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    line = " ".join("".join(c if c.isprintable() else " " for c in clean(body or "no reason given")).split())
    return line.rstrip(".") if len(line) <= _LONGEST_CAUSE else f"{line[:_LONGEST_CAUSE]}.."


def _unboxed(text: str) -> str:
    try:
        return json.dumps(json.loads(json_in(without_thoughts(text)))["value"], ensure_ascii=False)
    except (ValueError, LookupError, TypeError):
        return text
