"""The interface of a chat model. A subclass makes one call; this class meters, validates and repairs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal, TypeVar, overload

import msgspec
from msgspec.structs import replace

from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.metering import AS_RESERVED, FREE, MODEL_FAULTS, Charge, MeteredCall, Spent, call_digest
from handrail.models import actions, usage
from handrail.models.attachments import FOREIGN, taken_out, within_reach
from handrail.models.calls import checked_call
from handrail.models.loose_json import without_thoughts
from handrail.models.messages import BrokenReply, ModelRequest, Reply, UnreadableReply
from handrail.models.outputs import output_schema, parse_output
from handrail.models.repair import InvalidReply, until_valid, unusable
from handrail.models.schemas import Schema
from handrail.models.settings import checked_settings, whole_number
from handrail.models.streaming import ReplyStream, Watch
from handrail.protocol import history
from handrail.protocol.attachments import Attachment
from handrail.protocol.data import encode, to_json
from handrail.protocol.errors import InputError, ModelError
from handrail.protocol.prompts import Sent
from handrail.text.failures import describe

T = TypeVar("T")
Prompt = str | Sequence[dict[str, Any]]
Source = Literal["live", "replayed", "fixture"]

stand_in: ContextVar[Callable[[Model], Model] | None] = ContextVar("handrail_stand_in", default=None)
"""Gives the model that replies in another's place. The call is charged as usual. A comparison replays with it."""

_SUMMARY_LENGTH = 4000
_EMPTY_REPLY = msgspec.structs.astuple(Reply())


class Model(ABC):
    """Subclass it and write `generate`. Inside a turn, every call is charged to the run and recorded."""

    name: str = "model"
    max_tokens: int = 1024
    """The default cap on a reply, which is reserved with each call."""
    price: tuple[float, float] | None = None
    """Dollars for a million input tokens and a million output tokens, or `None` if unknown."""
    source: Source = "live"
    """Where its replies come from. A comparison labels its figures with this."""
    native_tools: bool = False
    takes_attachments: bool = False
    """Whether the `content` of its messages may hold images and PDFs."""
    small: bool = False
    """Whether it is too small for long prompts and open tasks. The applications then hold it to tight limits."""
    retries: int = 2
    """How often a passing fault is tried again. Each try is a charged call."""
    repairs: int = 2
    """How often an invalid reply goes back to the model. Each repair is a charged call."""
    timeout: float | None = None
    fallback: Model | None = None
    """Asked when a call has failed for good. Its calls are charged under its own name and price."""

    @property
    def provider(self) -> str:
        """The key of the `private` fields of a history that this model is sent. It sees no others."""
        return self.name.partition(":")[0]

    @abstractmethod
    def generate(self, request: ModelRequest) -> Reply:
        """Make exactly one call. Raise `PassingFault` for a fault that is worth a retry.

        To stream, call `stream_text` with each piece of the reply's text as it arrives.
        """

    async def agenerate(self, request: ModelRequest) -> Reply:
        """Override this if the client is async. By default `generate` runs on a thread."""
        reply: Reply = await Cooperative().call(partial(self.generate, request))
        return reply

    @overload
    def ask(self, prompt: Prompt, **settings: Any) -> str: ...
    @overload
    def ask(self, prompt: Prompt, output: type[T], **settings: Any) -> T: ...
    def ask(self, prompt: Prompt, output: Any = str, **settings: Any) -> Any:
        """The reply as text, or validated as the Pydantic type `output`.

        The settings are those of `ModelSettings`, with `repairs` and `watch`. `watch` is called with the reply's
        raw text so far, each time that it grows; it starts again after a retry or a repair.
        """
        return finish(self._ask(Blocking(), prompt, output, **settings))

    @overload
    async def aask(self, prompt: Prompt, **settings: Any) -> str: ...
    @overload
    async def aask(self, prompt: Prompt, output: type[T], **settings: Any) -> T: ...
    async def aask(self, prompt: Prompt, output: Any = str, **settings: Any) -> Any:
        return await self._ask(Cooperative(), prompt, output, **settings)

    async def _ask(
        self,
        pace: Pace,
        prompt: Prompt,
        output: Any,
        *,
        repairs: int | None = None,
        watch: Watch | None = None,
        **settings: Any,
    ) -> Any:
        repairs = whole_number("repairs", self.repairs if repairs is None else repairs)
        schema = None if output is str else output_schema(output)
        request = self._request_with_settings(_messages(prompt), schema, [], checked_settings(settings))
        if output is not str:
            return await self._ask_for(output, pace, request, repairs, watch)
        reply = await self._reply(pace, request, watch)
        if problem := unusable(reply, request):
            raise ModelError(f"{self.name} gave no usable reply: {problem}.")
        return reply.text

    async def _ask_for(
        self, output: Any, pace: Pace, request: ModelRequest, repairs: int, watch: Watch | None
    ) -> Any:
        async def ask(correction: list[history.Item]) -> Reply:
            return await self._reply(pace, replace(request, messages=request.messages + correction), watch)

        async def take(reply: Reply) -> Any:
            problem = unusable(reply, request)
            if problem is None:
                try:
                    return parse_output(reply.text, output)
                except InputError as error:
                    problem = str(error)
            advice = f"That reply is invalid: {problem}. Reply with corrected JSON only."
            said = {"role": "assistant", "content": reply.text or "(nothing)"}
            raise InvalidReply(problem, [said, {"role": "user", "content": advice}])

        return await until_valid(ask, take, repairs, self.name)

    def _request_with_settings(
        self,
        messages: list[history.Item],
        schema: Schema | None,
        tools: list[dict[str, Any]],
        settings: Mapping[str, Any],
    ) -> ModelRequest:
        """`settings` come from `checked_settings`."""
        chosen = {**settings, "max_tokens": settings.get("max_tokens") or self.max_tokens}
        return ModelRequest(messages, schema=schema, tools=tools, **chosen)

    async def _reply(self, pace: Pace, request: ModelRequest, watch: Watch | None = None) -> Reply:
        """One metered call, with its retries. A blocked reply is an error, because asking again is no use."""
        await self._get_ready(pace)
        stream = ReplyStream(request, watch)
        try:
            call = ModelCall(self, self._adapted(request), stream)
            reply = msgspec.convert(await call.make(pace), Reply)
        except Exception as error:
            stream.show("")
            if self.fallback is None or not isinstance(error, MODEL_FAULTS):
                raise
            return await self._fall_back(self.fallback, pace, request, watch, error)
        if reply.blocked:
            stream.show("")
            raise ModelError(f"{self.name} blocked the reply: {reply.blocked.rstrip('.')}.")
        if (words := without_thoughts(reply.text)) != reply.text:
            reply = replace(reply, text=words)
        if request.tools:
            reply = actions.understood(reply, request, self.native_tools)
        stream.end(reply)
        return reply

    def _adapted(self, request: ModelRequest) -> ModelRequest:
        """The request with only the files, private fields and kind of tools that this model takes."""
        if type(request.max_tokens) is not int or request.max_tokens < 0:
            request = replace(request, max_tokens=whole_number("max_tokens", request.max_tokens))
        messages = within_reach(request.messages, self.name, self._takes_attachment)
        if messages is not request.messages:
            request = replace(request, messages=messages)
        if not request.tools and history.is_only_text(request.messages):
            return request
        provider = self.provider
        own = [_only_for(provider, item) if "private" in item else item for item in request.messages]
        return actions.offered(replace(request, messages=own), self.native_tools)

    async def _fall_back(
        self, other: Model, pace: Pace, request: ModelRequest, watch: Watch | None, first: Exception
    ) -> Reply:
        if request.max_tokens == self.max_tokens:
            request = replace(request, max_tokens=other.max_tokens)
        if other.provider != self.provider:
            request = replace(request, provider_settings=None)
        try:
            return await other._reply(pace, request, watch)
        except MODEL_FAULTS as error:
            raise ModelError(f"{describe(first)} Its fallback failed too: {describe(error)}") from error

    async def _get_ready(self, pace: Pace) -> None:  # noqa: B027
        """Whatever must succeed before a call is worth reserving."""

    def _takes_attachment(self, attached: Attachment) -> bool:
        """A part that is spelt for some provider was put there for the user's own client, which gets it as it is."""
        return self.takes_attachments or FOREIGN in attached

    def _most_output_tokens(self, request: ModelRequest) -> int:
        """How many tokens the provider may bill for its reply to `request`."""
        return request.max_tokens

    def _cost(self, input_tokens: int, output_tokens: int) -> float | None:
        price = usage.checked_price(self.price)
        if price is None:
            return None
        return (input_tokens * price[0] + output_tokens * price[1]) / 1e6


class ModelCall(MeteredCall):
    """One request to one model. Whatever the model hands back, only sound numbers and JSON reach the journal."""

    kind = "model"

    def __init__(self, model: Model, request: ModelRequest, stream: ReplyStream | None = None) -> None:
        self._model, self._stream = model, stream or ReplyStream(request)
        self.name, self.retries, self.request = model.name, model.retries, request
        content = request.messages[-1]["content"]
        self.summary = content[:_SUMMARY_LENGTH] if type(content) is str else None
        prompt = _encoded_prompt(request)
        self.digest = call_digest(prompt + _encoded_settings(model.name, request))
        # An attachment is recorded by its name, and billed by what it shows rather than by its length in base64.
        messages, attached = taken_out(request.messages)
        if attached:
            prompt = _encoded_prompt(replace(request, messages=messages))
        self._input_tokens = usage.estimate_tokens(prompt)
        self._input_tokens += sum(map(usage.estimate_attachment_tokens, attached))
        if request.schema or request.tools or messages != [{"role": "user", "content": self.summary}]:
            self.prompt = Sent(messages, request.schema, request.tools)
        output_tokens = model._most_output_tokens(request)
        self.tokens = self._input_tokens + output_tokens
        self.cost = model._cost(self._input_tokens, output_tokens)
        self._served: Charge | None = None
        """The charge for the current try, once the model has answered it."""

    async def perform(self, pace: Pace) -> Spent:
        self._served = None
        reply = await self._generate(pace)
        self._served = AS_RESERVED
        if not isinstance(reply, Reply):
            raise InputError(f"{self.name} must return a Reply, not {type(reply).__name__}.")
        reply = usage.with_sound_numbers(reply)
        self._served = self._charge(reply)
        return _stored(reply), *self._served

    def charge_for(self, error: Exception) -> Charge:
        if self._served:
            return self._served
        if isinstance(error, BrokenReply | UnreadableReply) and error.reply:
            return self._charge(usage.with_sound_numbers(error.reply))
        # Such a call may have been served and billed, and nothing says for how much.
        if isinstance(error, TimeoutError | BrokenReply | UnreadableReply) or self._stream.began:
            return AS_RESERVED
        return FREE

    async def _generate(self, pace: Pace) -> Any:
        model, substitute = self._model, stand_in.get()
        replier = substitute(model) if substitute else model
        generate = replier.generate if pace.blocks else replier.agenerate
        try:
            with self._stream:
                return await pace.call(partial(generate, self.request), model.timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{model.name}: {str(error) or 'timed out'}.") from error

    def _charge(self, reply: Reply) -> Charge:
        read, written, cost = reply.input_tokens, reply.output_tokens, reply.cost
        if read is None:
            read = self._input_tokens
        if written is None:
            written = usage.estimate_output_tokens(reply)
        if cost is None:
            cost = self._model._cost(read, written)
        return (read, written), cost


def _encoded_prompt(request: ModelRequest) -> bytes:
    try:
        return encode((request.messages, request.schema, request.tools))
    except (TypeError, UnicodeEncodeError):  # a subclass of str, or text that is not valid Unicode
        return encode((to_json(request.messages, "prompt"), request.schema, request.tools))


def _encoded_settings(name: str, request: ModelRequest) -> bytes:
    """Stored runs are replayed by digest, so a setting that is not used must add nothing to it."""
    encoded = encode((name, request.max_tokens, request.temperature, request.seed))
    optional = (request.reasoning, request.cache, request.provider_settings)
    if optional != (None, None, None):
        encoded += encode(optional)
    return encoded


def _stored(reply: Reply) -> Any:
    """The reply as JSON that reads back as a `Reply`."""
    given = zip(Reply.__struct_fields__, msgspec.structs.astuple(reply), _EMPTY_REPLY, strict=True)
    # Fields at their defaults are left out. An empty value of the wrong type stays, so that it is refused below.
    fields = {name: value for name, value, default in given if type(value) is not type(default) or value}
    if "tool_calls" in fields and isinstance(reply.tool_calls, list | tuple):
        fields["tool_calls"] = [checked_call(call) for call in reply.tool_calls]
    try:
        return msgspec.to_builtins(msgspec.convert(to_json(fields, "reply"), Reply))
    except msgspec.ValidationError as error:
        raise InputError(f"The reply is not a valid Reply: {error}.") from None


def _only_for(provider: str, item: history.Item) -> history.Item:
    private = item["private"] or {}
    public = {key: value for key, value in item.items() if key != "private"}
    return public | {"private": {provider: private[provider]}} if provider in private else public


def _messages(prompt: Prompt) -> list[history.Item]:
    if prompt and isinstance(prompt, str):
        return [{"role": "user", "content": to_json(prompt, "prompt")}]
    if prompt and (messages := history.as_prompt(prompt)):
        return messages
    raise InputError("The prompt is empty.")
