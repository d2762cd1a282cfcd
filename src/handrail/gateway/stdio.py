"""The gateway for one client, which started it, over standard input and output."""

import asyncio
import json
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.stdio import stdio_server

from handrail.gateway.caller import Caller, Identity
from handrail.gateway.pipes import LineWriter, lines_of
from handrail.gateway.running import Gateway, Plan
from handrail.gateway.transports import MessageWriter

_FIRST_WORD_SECONDS = 1.0
"""How long the client is given to say what it can do. What is already approved is then sent without it."""


def serve(plan: Plan, name: str) -> None:
    """Serve until the client closes our input, or a signal comes. `name` is the caller's."""
    protocol = os.dup(1)
    os.dup2(2, 1)  # whatever else prints, standard output carries only the protocol
    try:
        with suppress(asyncio.CancelledError, KeyboardInterrupt):
            asyncio.run(_Connection(Identity(name), protocol).serve(plan))
    finally:
        for descriptor in (0, protocol):  # a terminal is shared with the shell, which expects it to block
            os.set_blocking(descriptor, True)


class _Connection:
    def __init__(self, identity: Identity, output: int) -> None:
        self._identity, self._output = identity, output
        self._after_answer: dict[object, Callable[[], None]] = {}

    async def serve(self, plan: Plan) -> None:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task
        loop.add_signal_handler(signal.SIGTERM, lambda: task.cancelling() or task.cancel())
        self._pipe, lines = LineWriter(self._output), lines_of(0)
        first = asyncio.ensure_future(anext(lines, b""))
        await asyncio.wait([first], timeout=_FIRST_WORD_SECONDS)
        offers = _capabilities_in(first.result()) if first.done() else []
        text_in: Any = _as_text(first, lines)
        text_out: Any = self
        async with (
            Gateway(plan, has_one_client=True).running(self._caller_of, offers) as front,
            stdio_server(text_in, text_out) as (incoming, complaints),
            complaints,
        ):
            # Answers go straight to the pipe, so that we know when each has left.
            outgoing = MessageWriter(self._pipe, self._on_sent)
            await front.run(incoming, outgoing, front.create_initialization_options())

    async def write(self, text: str) -> None:
        """For the SDK's own answers to messages that it cannot read."""
        await self._pipe.write(text.rstrip("\n").encode())

    async def flush(self) -> None:
        pass

    def _caller_of(self, context: ServerRequestContext[Any]) -> Caller:
        self._after_answer.pop(context.request_id, None)  # an earlier request with this id was never answered
        return Caller(
            self._identity, self, context, partial(self._after_answer.__setitem__, context.request_id)
        )

    def _on_sent(self, message: Any) -> None:
        is_answer = isinstance(message, types.JSONRPCResponse | types.JSONRPCError)
        if is_answer and (then := self._after_answer.pop(message.id, None)):
            then()


async def _as_text(first: asyncio.Future[bytes], rest: AsyncIterator[bytes]) -> AsyncIterator[str]:
    if line := await first:
        yield line.decode(errors="replace")
    async for line in rest:
        yield line.decode(errors="replace")


def _capabilities_in(first_message: bytes) -> list[str]:
    """Servers are told just what this client can do, because some list other tools according to that."""
    try:
        return list(json.loads(first_message)["params"]["capabilities"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
