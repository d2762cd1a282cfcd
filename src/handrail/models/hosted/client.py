"""One request to a provider: exactly one on the wire, streamed if someone is reading."""

import asyncio
import dataclasses
import json
import re
import warnings
from collections.abc import Callable
from contextvars import ContextVar

import httpx2
from msgspec.structs import replace
from pydantic_ai import messages as m
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import ModelEmptyResponseError, ModelHTTPError, ModelTimeoutError
from pydantic_ai.models import Model

from handrail.models.attachments import PDF
from handrail.models.hosted import options, translation
from handrail.models.hosted.faults import Exchange, fault_of, why_no_answer, why_unfinished
from handrail.models.hosted.prices import listed_cost
from handrail.models.hosted.providers import Endpoint
from handrail.models.hosted.sdks import connect
from handrail.models.loose_json import json_in, without_thoughts
from handrail.models.messages import BrokenReply, ModelRequest, Reply, UnreadableReply
from handrail.models.schemas import holding
from handrail.protocol.errors import ModelError
from handrail.text import secrets

OnText = Callable[[str], object]

_THIS_MACHINE = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]")
_BOX_OPENING = re.compile(r'\{\s*"value"\s*:\s*(?=\S)')
_exchange: ContextVar[Exchange] = ContextVar("handrail_exchange")
# A caller cannot know which models take a temperature, think or cache, so a setting is only ever a wish.
warnings.filterwarnings("ignore", "Sampling parameters", module="pydantic_ai")


class Client:
    """`provider` is the name under which a history keeps this server's private fields."""

    def __init__(self, endpoint: Endpoint, key: str, provider: str) -> None:
        self._endpoint, self._key, self._provider = endpoint, key, provider
        http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(24 * 3600.0),  # `send` limits the whole request instead
            limits=httpx2.Limits(max_connections=None),
            follow_redirects=False,
            mounts={f"all://{host}": None for host in _THIS_MACHINE},  # a proxy could not reach them
            event_hooks={"request": [_only_once], "response": [_note_response]},
        )
        self._model = connect(endpoint, key, http)
        self._by_responses = self._model
        """The same model by the Responses API, for a request that has tools and must think."""
        if endpoint.provider == "openai":
            self._by_responses = connect(
                dataclasses.replace(endpoint, provider="openai-responses"), key, http
            )
        self._server_streams = True

    def cap_on_reply(self, request: ModelRequest) -> int:
        return options.cap_on_reply(self._model, request)

    def takes(self, media_type: str) -> bool:
        """Whether the model may take such a file. Where nothing is known of it, the server has the last word."""
        profile = self._model.profile
        if media_type == PDF:
            flags = "supports_document_input", "openai_chat_supports_document_input"
            return self._endpoint.provider != "ollama" and all(profile.get(flag, True) for flag in flags)
        return media_type.startswith("image/") and bool(profile.get("supports_image_input", True))

    async def send(
        self, request: ModelRequest, timeout: float | None, listed_price: bool, on_text: OnText | None = None
    ) -> Reply:
        """With `on_text`, the reply is streamed, and each piece of its text is passed on."""
        boxed = request.schema is not None and "properties" not in request.schema
        if request.schema is not None and boxed:
            # Providers take only an object, so any other type is asked for as its one field.
            request = replace(request, schema=holding("value", request.schema))
            on_text = on_text and _without_box(on_text)
        secrets.remember(self._key)  # again, because only the latest secrets are kept
        _exchange.set(exchange := Exchange())
        response = await self._response(request, timeout, on_text if self._server_streams else None)
        reply = translation.as_reply(response, self._provider)
        if listed_price:
            reply = replace(reply, cost=self._cost(response, reply))
        self._check_answered(response, reply, exchange.streamed)
        return replace(reply, text=_unboxed(reply.text)) if boxed else reply

    def _check_answered(self, response: m.ModelResponse, reply: Reply, streamed: bool) -> None:
        name = self._endpoint.name
        counted = None if reply.input_tokens is None else reply
        if cause := why_unfinished(response, streamed):
            # A stream that was cut has reported only a part of its usage, if any.
            raise BrokenReply(f"The reply of {name} broke off: {cause}.", reply=None if streamed else counted)
        if cause := why_no_answer(response, reply):
            raise UnreadableReply(f"{name} {cause}.", reply=counted)

    async def _response(
        self, request: ModelRequest, timeout: float | None, on_text: OnText | None
    ) -> m.ModelResponse:
        model = self._model
        if options.tools_forbid_thinking(model, request) and options.will_think(model, request):
            model = self._by_responses
        messages = translation.as_messages(request.messages, self._provider, model.system)
        exchange = _exchange.get()
        try:
            async with asyncio.timeout(timeout):
                try:
                    return await _request(model, request, messages, on_text, may_enforce=True)
                except Exception:
                    if exchange.requests or request.schema is None:
                        raise
                # Nothing was sent: the SDK knows that the server would refuse the schema, as too wide or recursive.
                return await _request(model, request, messages, on_text, may_enforce=False)
        except Exception as error:
            if on_text and exchange.served and not exchange.streamed:
                self._server_streams = False
                raise BrokenReply(f"{self._endpoint.name} answered without streaming.") from None
            if isinstance(error, ModelEmptyResponseError) and not exchange.streamed:
                return m.ModelResponse([])
            if isinstance(error, TimeoutError | ModelTimeoutError) and not isinstance(error, ModelHTTPError):
                raise TimeoutError(f"timed out after {timeout:g} s") from None
            # Not chained: the SDK's exception holds the request, and the server may have echoed the key.
            raise fault_of(error, exchange, self._endpoint) from None

    def _cost(self, response: m.ModelResponse, reply: Reply) -> float | None:
        if response.usage.cost is not None and self._endpoint.provider == "openrouter":
            return float(response.usage.cost)  # what it really charged
        if reply.input_tokens is None or reply.output_tokens is None:
            return None
        return listed_cost(self._endpoint, reply.model, response.usage)


async def _request(
    model: Model,
    request: ModelRequest,
    messages: list[m.ModelMessage],
    on_text: OnText | None,
    may_enforce: bool,
) -> m.ModelResponse:
    settings = options.settings_for(model, request)
    parameters = options.parameters_for(model, request, may_enforce)
    if on_text is None:
        return await model_request(
            model,
            messages,
            model_settings=settings,
            model_request_parameters=parameters,
            instrument=False,
        )
    async with model_request_stream(
        model, messages, model_settings=settings, model_request_parameters=parameters, instrument=False
    ) as events:
        async for event in events:
            match event:
                case (
                    m.PartStartEvent(part=m.TextPart(content=piece))
                    | m.PartDeltaEvent(delta=m.TextPartDelta(content_delta=piece))
                ):
                    on_text(piece)
        return events.get()


async def _only_once(_: httpx2.Request) -> None:
    """The SDKs resend on some faults whatever their settings say, and that would escape the budget."""
    exchange = _exchange.get()
    exchange.requests += 1
    if exchange.requests > 1:
        raise ModelError("One call may make one request.")


async def _note_response(response: httpx2.Response) -> None:
    if response.is_success:
        _exchange.get().served_as = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()


def _unboxed(text: str) -> str:
    try:
        return json.dumps(json.loads(json_in(without_thoughts(text)))["value"], ensure_ascii=False)
    except (ValueError, LookupError, TypeError, RecursionError):
        return text


def _without_box(on_text: OnText) -> OnText:
    """Passes on what follows the opening of the box."""
    held: str | None = ""

    def pass_on(piece: str) -> None:
        nonlocal held
        if held is None:
            on_text(piece)
            return
        held += piece
        if opening := _BOX_OPENING.search(held):
            on_text(held[opening.end() :])
            held = None

    return pass_on
