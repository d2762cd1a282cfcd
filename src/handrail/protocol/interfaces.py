"""How lower layers reach the run that they are called in."""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import wraps
from inspect import iscoroutinefunction
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from handrail.protocol.budget import CallKind
from handrail.protocol.events import CallSettled
from handrail.protocol.prompts import Sent

P = ParamSpec("P")
T = TypeVar("T")


class Meter(Protocol):
    """One attempt at a turn, as models and tools see it."""

    revoked: str | None
    trusted_metadata: dict[str, Any]
    """The metadata that the run was started with, from which `FromRun` parameters are filled."""

    def permit(self, tool: object, name: str) -> None:
        """Raise unless the agent was given this tool."""

    def recall(self, digest: str) -> tuple[str, CallSettled | None]:
        """The key of this occurrence of a request, and its result if the journal already has one."""

    async def reserve(
        self,
        pace: Any,
        kind: CallKind,
        name: str,
        key: str,
        request: Any,
        tokens: int,
        cost: float | None,
        prompt: Sent | None,
    ) -> int | None:
        """Charge the call durably and return its number, or raise `BudgetExceeded` or `Revoked`.

        `None` says to ask again soon, because calls in flight have reserved what is left. `pace` is the caller's
        way to wait for the journal.
        """

    async def settle(self, pace: Any, event: CallSettled) -> None: ...


Observer = Callable[[dict[str, Any]], object]
"""Gets each event, as JSON data, once it is recorded."""

Dispatcher = Callable[[str], object]
"""Gets the id of a run that has work to do, and sees to it that something calls `drive` on it.

Like an observer, it is called where the run was recorded, which for an async method is on the caller's event loop.
"""


@dataclass(frozen=True)
class RemoteDispatcher:
    """A dispatcher that waits on a network, so that an async method calls it on a thread of its own."""

    hand_over: Callable[[str], None]

    def __call__(self, run_id: str) -> None:
        self.hand_over(run_id)


current_turn: ContextVar[Meter | None] = ContextVar("handrail_turn", default=None)


def bind(function: Callable[P, T]) -> Callable[P, T]:
    """Carry the current run into a thread of your own, so that the calls made there are metered."""
    turn, context = current_turn.get(), copy_context()

    @wraps(function)
    def bound(*args: P.args, **kwargs: P.kwargs) -> T:
        return context.copy().run(function, *args, **kwargs)

    @wraps(function)
    async def bound_async(*args: P.args, **kwargs: P.kwargs) -> Any:
        token = current_turn.set(turn)
        try:
            return await function(*args, **kwargs)  # type: ignore[misc]
        finally:
            current_turn.reset(token)

    return cast(Callable[P, T], bound_async) if iscoroutinefunction(function) else bound
