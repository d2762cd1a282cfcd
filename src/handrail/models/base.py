"""The interface of a chat model. A subclass makes one call; this class meters, validates and repairs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

import msgspec
from msgspec.structs import replace

from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.metering import MODEL_FAULTS, MeteredCall, Spent, call_digest
from handrail.models import actions
from handrail.models.messages import ModelRequest, Reply
from handrail.models.schemas import unfenced
from handrail.protocol import history
from handrail.protocol.data import encode, to_json
from handrail.protocol.errors import InputError, ModelError
from handrail.protocol.report import problems
from handrail.text.failures import describe

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")
Prompt = str | Sequence[dict[str, Any]]
Source = Literal["live", "replayed", "fixture"]

stand_in: ContextVar[Callable[[Model], Model] | None] = ContextVar("handrail_stand_in", default=None)
"""Gives the model that replies in another's place. The call is charged as usual. A comparison replays with it."""

_SUMMARY_LENGTH = 4000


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
        """Make exactly one call. Raise `PassingFault` for a fault that is worth a retry."""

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

        The settings are `max_tokens`, `temperature`, `seed` and `repairs`.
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
        max_tokens: int | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        repairs: int | None = None,
    ) -> Any:
        repairs = self.repairs if repairs is None else repairs
        if repairs < 0 or (max_tokens or 0) < 0:
            raise InputError("repairs and max_tokens cannot be negative.")
        schema = None if output is str else output_schema(output)
        request = ModelRequest(
            _messages(prompt), max_tokens or self.max_tokens, schema, [], temperature, seed
        )
        if output is not str:
            return await self._ask_for(output, pace, request, repairs)
        reply = await self._reply(pace, request)
        if problem := unusable(reply, request):
            raise ModelError(f"{self.name} gave no usable reply: {problem}.")
        return reply.text

    async def _ask_for(self, output: Any, pace: Pace, first: ModelRequest, repairs: int) -> Any:
        request = first
        for _ in range(repairs + 1):
            reply = await self._reply(pace, request)
            problem = unusable(reply, request)
            try:
                if not problem:
                    return parse_output(reply.text, output)
            except InputError as error:
                problem = str(error)
            correction = [
                {"role": "assistant", "content": reply.text or "(nothing)"},
                {
                    "role": "user",
                    "content": f"That reply is invalid: {problem}. Reply with corrected JSON only.",
                },
            ]
            request = replace(first, messages=first.messages + correction)
        raise ModelError(f"{self.name} gave no valid reply in {repairs + 1} tries: {problem}.")

    async def _reply(self, pace: Pace, request: ModelRequest) -> Reply:
        """One metered call, with its retries. A blocked reply is an error, because asking again is no use."""
        await self._get_ready(pace)
        call = ModelCall(self, self._adapted(request))
        try:
            reply = msgspec.convert(await call.make(pace), Reply)
        except MODEL_FAULTS as error:
            if self.fallback is None:
                raise
            return await self._fall_back(self.fallback, pace, request, error)
        if reply.blocked:
            raise ModelError(f"{self.name} blocked the reply: {reply.blocked.rstrip('.')}.")
        return actions.understood(reply, request, self.native_tools) if request.tools else reply

    def _adapted(self, request: ModelRequest) -> ModelRequest:
        if not request.tools and history.is_only_text(request.messages):
            return request
        provider = self.provider
        own = [_only_for(provider, item) if "private" in item else item for item in request.messages]
        return actions.offered(replace(request, messages=own), self.native_tools)

    async def _fall_back(self, other: Model, pace: Pace, request: ModelRequest, first: Exception) -> Reply:
        if request.max_tokens == self.max_tokens:
            request = replace(request, max_tokens=other.max_tokens)
        try:
            return await other._reply(pace, request)
        except MODEL_FAULTS as error:
            raise ModelError(f"{describe(first)} Its fallback failed too: {describe(error)}") from error

    async def _get_ready(self, pace: Pace) -> None:  # noqa: B027
        """Whatever must succeed before a call is worth reserving."""

    def _cost(self, input_tokens: int, output_tokens: int) -> float | None:
        price = self.price
        return None if price is None else (input_tokens * price[0] + output_tokens * price[1]) / 1e6


class ModelCall(MeteredCall):
    kind = "model"

    def __init__(self, model: Model, request: ModelRequest) -> None:
        self._model = model
        self.name, self.retries, self.request = model.name, model.retries, request
        content = request.messages[-1]["content"]
        self.summary = content[:_SUMMARY_LENGTH] if type(content) is str else None
        try:
            prompt = encode((request.messages, request.schema, request.tools))
        except (TypeError, UnicodeEncodeError):  # a subclass of str, or text that is not valid Unicode
            prompt = encode((to_json(request.messages, "prompt"), request.schema, request.tools))
        settings = encode((self.name, request.max_tokens, request.temperature, request.seed))
        self.digest = call_digest(prompt + settings)
        self._input_tokens = estimate_tokens(prompt)
        self.tokens = self._input_tokens + request.max_tokens
        self.cost = model._cost(self._input_tokens, request.max_tokens)

    async def perform(self, pace: Pace) -> Spent:
        model, substitute = self._model, stand_in.get()
        replier = substitute(model) if substitute else model
        generate = replier.generate if pace.blocks else replier.agenerate
        try:
            reply: Reply = await pace.call(partial(generate, self.request), model.timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{model.name}: {str(error) or 'timed out'}.") from error
        read, written = reply.input_tokens, reply.output_tokens
        if read is None:
            read = self._input_tokens
        if written is None:
            written = estimate_tokens(reply.text + (str(reply.tool_calls) if reply.tool_calls else ""))
        cost = model._cost(read, written) if reply.cost is None else reply.cost
        return to_json(msgspec.to_builtins(reply), "reply"), (read, written), cost


def _only_for(provider: str, item: history.Item) -> history.Item:
    private = item["private"] or {}
    public = {key: value for key, value in item.items() if key != "private"}
    return public | {"private": {provider: private[provider]}} if provider in private else public


def estimate_tokens(text: str | bytes) -> int:
    """On the high side for prose, which has about four bytes to a token."""
    return -(-len(text) // 3)


def _messages(prompt: Prompt) -> list[history.Item]:
    if prompt and isinstance(prompt, str):
        return [{"role": "user", "content": to_json(prompt, "prompt")}]
    if prompt and (messages := history.as_prompt(prompt)):
        return messages
    raise InputError("The prompt is empty.")


def unusable(reply: Reply, request: ModelRequest) -> str | None:
    if reply.cut_off:
        return f"it was cut off at max_tokens={request.max_tokens}"
    return None if reply.text.strip() or reply.tool_calls else "it was empty"


@lru_cache(maxsize=256)
def _adapter(output: Any) -> TypeAdapter[Any]:
    from pydantic import PydanticUserError, TypeAdapter

    try:
        return TypeAdapter(output)
    except PydanticUserError as error:
        raise InputError(
            f"output must be a type of JSON data, such as a Pydantic model, not {output!r}."
        ) from error


@lru_cache(maxsize=256)
def output_schema(output: Any) -> dict[str, Any]:
    return _adapter(output).json_schema()


def parse_output(text: str, output: Any) -> Any:
    """Validate a reply's JSON, with or without a code fence round it."""
    from pydantic import ValidationError

    try:
        return _adapter(output).validate_json(unfenced(text))
    except ValidationError as error:
        raise InputError(problems(error)) from error
