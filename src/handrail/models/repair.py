"""The repair loop: an invalid reply goes back to the model with its fault, a bounded number of times."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from handrail.models.messages import ModelRequest, Reply
from handrail.models.streaming import current_listener, listening
from handrail.protocol.errors import ModelError
from handrail.protocol.history import Item

T = TypeVar("T")


class InvalidReply(Exception):
    """Sends a reply back. `correction` is added to the next request only.

    It is empty if the model has been told in the history, as it is of an invalid tool call.
    """

    def __init__(self, problem: str, correction: Sequence[Item] = ()) -> None:
        super().__init__(problem)
        self.problem, self.correction = problem, list(correction)


class NoValidReply(ModelError):
    def __init__(self, model: str, tries: int, problem: str) -> None:
        super().__init__(f"{model} gave no valid reply in {tries} tries: {problem}.")
        self.model, self.tries, self.problem = model, tries, problem

    def __reduce__(self) -> tuple[type, tuple[str, int, str]]:
        """So that it can cross between processes, as other errors do."""
        return type(self), (self.model, self.tries, self.problem)


async def until_valid(
    ask: Callable[[list[Item]], Awaitable[Reply]],
    take: Callable[[Reply], Awaitable[T]],
    repairs: int,
    model: str,
) -> T:
    """What `take` makes of the first reply for which it does not raise `InvalidReply`.

    `ask` makes one call, with the correction that it is given at the end of the prompt.
    """
    correction: list[Item] = []
    problem = ""
    for _ in range(repairs + 1):
        reply = await ask(correction)
        try:
            # A tool or a guard may ask a model too, and those words are not for the reader.
            with listening(None):
                return await take(reply)
        except Exception as error:
            if reply.text and (listener := current_listener.get()):
                listener.reset()
            if not isinstance(error, InvalidReply):
                raise
            problem, correction = error.problem, error.correction
    raise NoValidReply(model, repairs + 1, problem)


def unusable(reply: Reply, request: ModelRequest) -> str | None:
    """Why nothing can be made of the reply, if that is so."""
    if reply.cut_off:
        return f"it was cut off at max_tokens={request.max_tokens}"
    if not reply.text.strip() and not reply.tool_calls:
        return "it was empty"
    return None
