"""The coordinator of a run that a gateway began.

Each such run records all that is needed to make its tool again. So any process can decide on it, with no `--app` and
no server, and the gateway that sends it uses the very schema under which it was proposed.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from handrail.approval.rulebook import Rulebook
from handrail.journal.base import Journal
from handrail.protocol.errors import InputError, WriteNotSent
from handrail.protocol.interfaces import Dispatcher
from handrail.protocol.state import Run
from handrail.runtime.coordinator import Coordinator
from handrail.runtime.gate import CALL, Call, Gate, Proposer
from handrail.runtime.records import Records
from handrail.runtime.signatures import Signature
from handrail.runtime.tools import Tool

APP = "gateway"


@dataclass(frozen=True)
class Origin:
    """A server's tool, as it was when it was called."""

    server: str
    tool: str
    """The server's own name for it, which has no prefix."""
    destination: str
    schema: dict[str, Any]


class _ServerTool(Tool):
    def __init__(self, function: Callable[..., Any], schema: dict[str, Any], **options: Any) -> None:
        self._schema = schema
        super().__init__(function, writes=True, on_refused="tell_agent", **options)

    def _read_function(self, function: Callable[..., Any]) -> Signature:
        from handrail.runtime.schema_signature import SchemaSignature  # jsonschema is slow to import

        try:
            # As for a read: the client sees the server's own schema, so any `idempotency_key` is the client's.
            return SchemaSignature(function, self.name, False, self._schema)
        except InputError:  # the schema is not valid, so the arguments are left to the server to judge
            return SchemaSignature(function, self.name, False, {"type": "object"})


class ServerGate(Gate):
    """The gate of one tool, which clients call by `name`. Its agent is named after the server."""

    def __init__(
        self,
        name: str,
        origin: Origin,
        journal: Journal,
        *,
        send: Callable[..., Awaitable[Any]],
        dispatcher: Dispatcher,
        check: Callable[[], Awaitable[None]] | None = None,
        rules: Rulebook | None = None,
        repeatable: bool = False,
    ) -> None:
        tool = _ServerTool(send, origin.schema, name=name, destination=origin.destination, check=check)
        self._proposer = Proposer(origin.server, [tool])
        self._proposer.allows_repeats = repeatable
        Coordinator.__init__(
            self, [self._proposer], name=APP, store=journal, dispatcher=dispatcher, approval=rules
        )


def call_of(run: Run) -> Call | None:
    return Call.of(run) if CALL in run.main.root.memory.metadata else None


def stand_in(journal: Journal, run_id: str) -> Coordinator:
    """A coordinator that records decisions on the run, and leaves the sending to a gateway."""
    call = Records(journal).read(run_id, call_of)
    if call is None:  # it is a batch of reads, in which there is nothing to decide
        return Coordinator([Proposer(APP, [])], store=journal, dispatcher=lambda _: None)
    return ServerGate(call.tool, Origin(**call.origin), journal, send=_never_sent, dispatcher=lambda _: None)


async def _never_sent(**arguments: Any) -> None:
    raise WriteNotSent("Only a gateway can send this.")
