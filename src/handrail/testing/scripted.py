"""A model that gives prepared replies."""

from collections.abc import Iterable
from typing import Any

from handrail import forks
from handrail.models.base import Model
from handrail.models.function import as_reply
from handrail.models.messages import ModelRequest, Reply
from handrail.models.usage import estimate_output_tokens, with_sound_numbers
from handrail.protocol.errors import ModelError


class ScriptedModel(Model):
    """Gives `replies` in order, and lists the requests in `calls`.

    A reply is text, a `Reply`, data to be sent back as JSON, or an exception to be raised.
    """

    source = "fixture"

    def __init__(
        self,
        replies: Iterable[Any],
        *,
        name: str = "scripted",
        price: tuple[float, float] | None = None,
        native_tools: bool = False,
    ) -> None:
        script = [replies] if isinstance(replies, str) else replies
        self._replies = [reply if isinstance(reply, BaseException) else as_reply(reply) for reply in script]
        self.name, self.price, self.native_tools = name, price, native_tools
        self.max_tokens = max([1, *(_length(reply) for reply in self._replies if isinstance(reply, Reply))])
        self.calls: list[ModelRequest] = []
        self._lock = forks.Lock()

    def generate(self, request: ModelRequest) -> Reply:
        with self._lock:
            self.calls.append(request)
            number = len(self.calls)
        if number > len(self._replies):
            raise ModelError(
                f"The script of {self.name} has {len(self._replies)} replies, and this is call {number}."
            )
        reply = self._replies[number - 1]
        if isinstance(reply, BaseException):
            raise reply
        return reply

    async def agenerate(self, request: ModelRequest) -> Reply:
        return self.generate(request)


def _length(reply: Reply) -> int:
    tokens = with_sound_numbers(reply).output_tokens
    return estimate_output_tokens(reply) if tokens is None else tokens
