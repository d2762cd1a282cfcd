"""A client's request while it is in hand: who made it, and the way back to them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata

Json = dict[str, Any]


@dataclass(frozen=True)
class Identity:
    name: str
    metadata: Json = field(default_factory=dict)
    """The trusted metadata of their runs, which is their token's scope."""


@dataclass(eq=False)
class Caller:
    identity: Identity
    client: object
    """The same for all the requests of one connection."""
    context: ServerRequestContext[Any]
    after_answer: Callable[[Callable[[], None]], object]
    """Takes a function to call once the answer to this request has left for the client."""
    _beats: int = 0
    _has_server_progress: bool = False

    @property
    def wants_progress(self) -> bool:
        return ((self.context.params or {}).get("_meta") or {}).get("progressToken") is not None

    async def beat(self, message: str) -> None:
        """Show that the call is still held, unless the server is giving progress of its own."""
        if not self._has_server_progress:
            self._beats += 1
            await self.context.session.report_progress(self._beats - 1, None, message)

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        """Progress must only rise, so the server's counts on from our beats."""
        self._has_server_progress = True
        total = None if total is None else total + self._beats
        await self.context.session.report_progress(progress + self._beats, total, message)

    async def log(self, params: Json) -> None:
        await self.context.session.send_log_message(
            params["level"], params.get("data"), params.get("logger"), self.context.request_id
        )

    async def ask(self, request: Any, answer: type[types.Result]) -> Any:
        """Put a server's request for sampling or elicitation to the client."""
        related = ServerMessageMetadata(related_request_id=self.context.request_id)
        return await self.context.session.send_request(request, answer, metadata=related)
