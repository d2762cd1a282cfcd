"""A model made from any function."""

from collections.abc import Callable
from functools import partial
from typing import Any

from handrail.concurrency.pace import Blocking, Cooperative, finish
from handrail.models.base import Model, Source
from handrail.models.messages import ModelRequest, Reply, UnreadableReply
from handrail.protocol.data import encode, to_json
from handrail.protocol.errors import InputError


class _Unstorable(UnreadableReply, InputError):
    pass


class FunctionModel(Model):
    """Makes a model of `function(request)`, plain or async: any client, or a rule in a test.

    It may return text, a `Reply`, `None` for an empty reply, or data to be sent back as JSON. If it calls a real
    model, pass `source="live"`, or a comparison labels its figures as fixtures. To stream, call `stream_text` with
    each piece as it arrives.
    """

    def __init__(
        self,
        function: Callable[[ModelRequest], Any],
        *,
        name: str = "function",
        price: tuple[float, float] | None = None,
        max_tokens: int = 1024,
        native_tools: bool = False,
        source: Source = "fixture",
        small: bool = False,
        takes_attachments: bool = False,
    ) -> None:
        self._function, self.source, self.small = function, source, small
        self.takes_attachments = takes_attachments
        self.name, self.price, self.max_tokens, self.native_tools = name, price, max_tokens, native_tools

    def generate(self, request: ModelRequest) -> Reply:
        return _served(finish(Blocking().call(partial(self._function, request))))

    async def agenerate(self, request: ModelRequest) -> Reply:
        return _served(await Cooperative().call(partial(self._function, request)))


def _served(value: object) -> Reply:
    """The function has made its call, which is charged whatever it has returned."""
    try:
        return as_reply(value)
    except InputError as error:
        raise _Unstorable(str(error)) from None


def as_reply(value: object) -> Reply:
    if isinstance(value, Reply):
        return value
    if value is None or isinstance(value, str):
        return Reply(value or "")
    return Reply(encode(to_json(value, "reply")).decode())
