"""A model behind a provider's API."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from queue import SimpleQueue
from types import SimpleNamespace
from typing import TYPE_CHECKING

from handrail import forks
from handrail.concurrency.jobs import background_loop
from handrail.concurrency.pace import Pace
from handrail.extras import require
from handrail.models.base import Model
from handrail.models.hosted.prices import listed_cost
from handrail.models.hosted.providers import PROVIDERS, endpoint
from handrail.models.local.chat import LocalModel, is_local
from handrail.models.messages import ModelRequest, Reply
from handrail.models.settings import model_name
from handrail.models.streaming import is_streaming, stream_text
from handrail.models.usage import checked_price
from handrail.protocol.attachments import Attachment
from handrail.protocol.errors import InputError

if TYPE_CHECKING:
    from handrail.models.hosted.client import Client

# An async client works on one event loop only, so all of them get one on which no user's code runs.
_CLIENTS_LOOP = -1
_connecting = forks.Lock()


class HostedModel(Model):
    """`HostedModel("gemini:gemini-3.5-flash")`. It is safe to share between threads and event loops.

    The server and the key come from the provider's usual variables, unless they are given. `timeout` is the
    seconds that one request may take. Turn `native_tools` off for a server that has no tool calls, and
    `stream` for one that refuses to stream.
    """

    takes_attachments = True

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        price: tuple[float, float] | None = None,
        max_tokens: int = 8192,
        timeout: float = 120.0,
        retries: int = 2,
        native_tools: bool = True,
        fallback: Model | str | None = None,
        stream: bool = True,
    ) -> None:
        self._endpoint = endpoint(name, base_url, api_key)
        require("hosted", "pydantic_ai", PROVIDERS[self._endpoint.provider].sdk)
        if not (timeout > 0 and max_tokens > 0 and retries >= 0):
            raise InputError("timeout and max_tokens must be above 0, and retries from 0 up.")
        checked_price(price)
        if not isinstance(fallback, Model | str | None):
            raise InputError(f"fallback must be a Model or a model's name, not {fallback!r}.")
        self.name = self._endpoint.name
        self.max_tokens, self.timeout, self.retries = max_tokens, timeout, retries
        self.native_tools, self.stream = native_tools, stream
        self.fallback = _named(fallback) if isinstance(fallback, str) else fallback
        self._given_price = price
        self._clients: dict[int, Client] = {}  # by process, since connections do not survive a fork

    def __repr__(self) -> str:
        return f"HostedModel({self.name!r})"

    @property
    def provider(self) -> str:
        """Two servers that speak one format are still two providers."""
        where = self._endpoint
        return where.provider if where.is_default else f"{where.provider}@{where.host}"

    @cached_property
    def price(self) -> tuple[float, float] | None:  # type: ignore[override]
        if self._given_price is not None:
            return self._given_price
        # A thousand tokens, because a million would be priced as a very long prompt.
        read, written = self._cost(1000, 0), self._cost(0, 1000)
        return None if read is None or written is None else (round(read * 1000, 9), round(written * 1000, 9))

    def prepare(self) -> None:
        """Find the key and load the SDK now, rather than at the first call. Nothing is sent."""
        self._client()

    def generate(self, request: ModelRequest) -> Reply:
        # Pieces cross from the clients' loop by a queue, so that no reader's code runs on that loop.
        pieces: SimpleQueue[str | None] = SimpleQueue()
        sending = self._send(request, pieces.put)
        try:
            while (piece := pieces.get()) is not None:
                stream_text(piece)
            return sending.result()
        finally:
            sending.cancel()

    async def agenerate(self, request: ModelRequest) -> Reply:
        loop = asyncio.get_running_loop()
        pieces: asyncio.Queue[str | None] = asyncio.Queue()

        def put(piece: str | None) -> None:
            with suppress(RuntimeError):  # the caller's loop has closed
                loop.call_soon_threadsafe(pieces.put_nowait, piece)

        sending = self._send(request, put)
        try:
            while (piece := await pieces.get()) is not None:
                stream_text(piece)
            return sending.result()
        finally:
            sending.cancel()

    def _send(self, request: ModelRequest, put: Callable[[str | None], None]) -> Future[Reply]:
        """`put` gets each piece of the text, if anyone is reading, and then `None`."""
        on_text = put if self.stream and is_streaming() else None
        exchange = self._client().send(request, self.timeout, self._given_price is None, on_text)
        sending = asyncio.run_coroutine_threadsafe(exchange, background_loop(_CLIENTS_LOOP))
        sending.add_done_callback(lambda _: put(None))
        return sending

    def _client(self) -> Client:
        with _connecting:
            if os.getpid() not in self._clients:
                key = self._endpoint.key()
                from handrail.models.hosted.client import Client

                self._cost(0, 0)  # loads the table of prices
                self._clients[os.getpid()] = Client(self._endpoint, key, self.provider)
            return self._clients[os.getpid()]

    async def _get_ready(self, pace: Pace) -> None:
        if os.getpid() not in self._clients:
            await pace.call(self.prepare)

    def _takes_attachment(self, attached: Attachment) -> bool:
        return self.takes_attachments and self._client().takes(attached["media_type"])

    def _most_output_tokens(self, request: ModelRequest) -> int:
        return self._client().cap_on_reply(request)

    def _cost(self, input_tokens: int, output_tokens: int) -> float | None:
        if self._given_price is not None:
            return super()._cost(input_tokens, output_tokens)
        usage = SimpleNamespace(input_tokens=input_tokens, output_tokens=output_tokens)
        return listed_cost(self._endpoint, self._endpoint.model, usage)


def _named(name: str) -> Model:
    name = model_name(name)
    return LocalModel(name) if is_local(name) else HostedModel(name)
