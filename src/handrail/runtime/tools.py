"""Tools: the functions that agents may use.

A read tool runs when it is called, as a metered call that is recorded and replayed. A write tool never runs
here. Proposing it only validates its arguments, and the writer sends it once it is approved.
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from functools import partial
from types import MethodType
from typing import Any, Literal, NamedTuple, Unpack, overload

from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish, is_async
from handrail.metering import PASSING, MeteredCall, Spent, call_digest
from handrail.protocol.data import encode, to_json
from handrail.protocol.errors import BudgetExceeded, InputError, Revoked, RunStopped, StoreError, ToolError
from handrail.protocol.interfaces import current_turn
from handrail.protocol.results import WriteRequest
from handrail.runtime import signatures
from handrail.runtime.docstrings import read_docstring
from handrail.runtime.signatures import Arguments, MetadataError, Signature, is_unbound_method
from handrail.runtime.tool_options import Behaviour, ToolOptions, check_fits, check_runs, recordable_seconds

ENDS_THE_TURN = (BudgetExceeded, Revoked, StoreError, RunStopped, MetadataError)
"""Errors that are about the run and not about the tool, so no fallback hides them and no model is told."""

_WRITE_OPTIONS = ("idempotent", "destination", "lookup", "undo", "check", "preview")
_FUNCTIONS = ("function", "fallback", "destination", "lookup", "undo", "check", "preview")
_inside_tool: ContextVar[object] = ContextVar("handrail_inside_tool", default=None)


class Mocks(NamedTuple):
    """What stands in for a run while one agent is tested alone."""

    functions: Mapping[str, Callable[..., Any]]
    trusted_metadata: Mapping[str, Any]


mocks: ContextVar[Mocks | None] = ContextVar("handrail_mocks", default=None)


@dataclass(eq=False, repr=False)
class Tool:
    """A function that agents may use. Make one with `@tool`, or with `Tool.from_schema`."""

    function: Callable[..., Any]
    _: KW_ONLY
    name: str = ""
    description: str = ""
    timeout: float | None = None
    retries: int | None = None
    """For a read: after a passing fault, 2 by default. For an idempotent write: after an unknown outcome, 0."""

    retry_on: tuple[type[Exception], ...] = ()
    """Passing faults besides `PassingFault`, `ConnectionError` and `TimeoutError`."""
    fallback: Callable[..., Any] | None = None
    """Called with the same arguments when a read has failed for good."""

    writes: bool = False
    destination: str | Callable[[], str] = ""
    """Where a write goes, as the approver should see it. It is read when proposing and again when sending."""
    idempotent: bool = False
    """Whether the destination takes a write only once for each idempotency key."""
    key_lifetime: float = 24 * 3600.0
    lookup: Callable[..., Any] | None = None
    """Takes any of the write's arguments and `idempotency_key`. Returns the receipt, or `None` if absent."""
    settling_time: float = 30.0
    """Seconds after sending before a lookup's "absent" is believed."""
    undo: Callable[..., Any] | None = None
    """A write tool, or a function, that takes any of the write's arguments and its `receipt`."""
    check: Callable[..., Any] | None = None
    """Takes any of the write's arguments, changes nothing, and raises `WriteRefused` if the write cannot go."""
    preview: Callable[..., Any] | None = None
    """Takes any of the write's arguments, changes nothing, and returns text for the approver."""
    on_refused: Literal["wait", "tell_agent"] = "wait"
    """After a write that certainly did not happen: wait for a person, or decline it and let the agent go on."""

    @staticmethod
    def from_schema(
        function: Callable[..., Any],
        *,
        name: str = "",
        description: str = "",
        schema: Mapping[str, Any],
        **options: Unpack[Behaviour],
    ) -> Tool:
        """A tool whose arguments are checked against a JSON Schema, and given to `function` as keywords."""
        return _SchemaTool(function, schema, name=name, description=description, **options)

    def __post_init__(self) -> None:
        self.name = self.name or signatures.name_of(self.function)
        self._check_options()
        if self.idempotent:
            self.key_lifetime = recordable_seconds(self.key_lifetime, f"The key_lifetime of {self.name}")
        if self.lookup:
            self.settling_time = recordable_seconds(self.settling_time, f"The settling_time of {self.name}")
        self._identity: object = object()
        # Without this, `inspect` takes an object that has `__get__` for a built-in with no signature.
        self.__signature__ = inspect.signature(self.__call__)
        self.signature = self._read_function(_as_bound(self.function))
        for option, function in (("check", self.check), ("preview", self.preview)):
            if function is not None:
                check_runs(function, f"The {option} of {self.name}")
                check_fits(self._companion(function), self.signature, f"The {option} of {self.name}")
        if self.lookup:
            signatures.from_run_keys(self.lookup)  # raises if a `FromRun` is misplaced
        if self.fallback and not isinstance(self.fallback, Tool):
            self.fallback = Tool(self.fallback, name=f"{self.name}_fallback")
        if self.undo and not isinstance(self.undo, Tool):
            self.undo = Tool(self.undo, name=f"undo_{self.name}", writes=True, destination=self.destination)

    def _read_function(self, function: Callable[..., Any]) -> Signature:
        from handrail.runtime.typed_signature import TypedSignature  # Pydantic is slow to import

        origin = signatures.origin_of(function)
        # Entries for parameters that the model is not shown, such as those that `partial` binds, go as well.
        names = {*inspect.signature(origin).parameters, *signatures.parameters_of(function)}
        summary, descriptions = read_docstring(signatures.docstring_of(function), names)
        self.description = self.description or summary
        return TypedSignature(function, self.name, self.writes, descriptions)

    def _check_options(self) -> None:
        check_runs(self.function, f"Tool {self.name}")
        for option in ("fallback",) if self.writes else _WRITE_OPTIONS:
            if getattr(self, option):
                raise InputError(f"Tool {self.name} cannot have {option} with writes={self.writes}.")
        if self.on_refused not in ("wait", "tell_agent"):
            raise InputError(f'on_refused must be "wait" or "tell_agent", not {self.on_refused!r}.')
        if self.on_refused != "wait" and not self.writes:
            raise InputError(f"Tool {self.name} cannot have on_refused with writes=False.")
        if self.writes and self.retries and not self.idempotent:
            raise InputError(f"Write tool {self.name} can have retries only if it is idempotent.")
        if self.writes and self.retries and not (isinstance(self.retries, int) and self.retries > 0):
            raise InputError(f"The retries of {self.name} must be a whole number from 0 up.")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError(f"The timeout of tool {self.name} must be above 0 seconds.")
        if isinstance(self.undo, Tool) and not self.undo.writes:
            raise InputError(f"The undo of {self.name} must be a write tool.")
        if isinstance(self.check, Tool) or isinstance(self.preview, Tool):
            raise InputError(f"The check and the preview of {self.name} must be functions, not tools.")

    def _companion(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Only a tool that is a method has an instance to give to the methods among its options."""
        return _as_bound(function) if is_unbound_method(self.function) else function

    def __get__(self, instance: object, owner: type | None = None) -> Tool:
        """A tool that is a method is bound to its instance, and so are the methods among its options."""
        if instance is None or not is_unbound_method(self.function):
            return self
        bound = copy.copy(self)
        bound._identity = (self._identity, id(instance))
        for option in _FUNCTIONS:
            value = getattr(self, option)
            if isinstance(value, Tool) or is_unbound_method(value):
                setattr(bound, option, value.__get__(instance))
        return bound

    def __eq__(self, other: object) -> bool:
        """As with methods, `shop.stock == shop.stock`, though each is a new object."""
        return isinstance(other, Tool) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"<{'write' if self.writes else 'read'} tool {self.name}>"

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of the arguments that a caller or a model supplies."""
        return self.signature.schema

    def propose(self, /, *args: Any, **kwargs: Any) -> WriteRequest:
        """A validated write for `AgentResult.propose`. Nothing is sent."""
        if not self.writes:
            raise ToolError(f"{self.name} is a read tool: call it, or declare it with writes=True.")
        check_bound(self)
        arguments = self.signature.validate_supplied(self.signature.by_name(args, kwargs))[1]
        if self.signature.validate_supplied(arguments)[1] != arguments:
            raise ToolError(
                f"The arguments of {self.name} change each time that they are validated, so what is approved "
                "could not be what is sent. Convert them inside the function instead."
            )
        return WriteRequest(self.name, arguments)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call a read tool. As with its function, the result must be awaited if that is async."""
        if not self.writes and inspect.iscoroutinefunction(self.function):
            return self.acall(*args, **kwargs)
        return self.call(*args, **kwargs)

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call a read tool, plain or async, from plain code."""
        return finish(self._use(Blocking(), self.signature.by_name(args, kwargs)))

    async def acall(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call a read tool, plain or async, without blocking the event loop."""
        return await self._use(Cooperative(), self.signature.by_name(args, kwargs))

    async def _use(self, pace: Pace, supplied: dict[str, Any]) -> Any:
        if self.writes:
            raise ToolError(
                f"{self.name} is a write tool, so it runs only after approval. "
                f"Return AgentResult.propose({self.name}.propose(...)) instead of calling it."
            )
        check_bound(self)
        turn = current_turn.get()
        # A tool that the agent was given may itself use any other tool.
        if turn and _inside_tool.get() is not turn:
            turn.permit(self, self.name)
        call = _ReadCall(self, self.signature.validate_with(supplied, trusted_metadata()))
        token = _inside_tool.set(turn)
        try:
            return self.signature.typed_result(await call.make(pace))
        except ENDS_THE_TURN:
            raise
        except Exception:
            if not isinstance(self.fallback, Tool):
                raise
            # A fallback gets the same arguments, whether or not it marks those from the run itself.
            unmarked = self.fallback.signature.parameters
            also = {name: call.summary[name] for name in self.signature.from_run if name in unmarked}
            return await self.fallback._use(pace, supplied | also)
        finally:
            _inside_tool.reset(token)


class _SchemaTool(Tool):
    def __init__(
        self, function: Callable[..., Any], schema: Mapping[str, Any], **options: Unpack[ToolOptions]
    ) -> None:
        self._schema = schema
        super().__init__(function, **options)

    def _read_function(self, function: Callable[..., Any]) -> Signature:
        from handrail.runtime.schema_signature import SchemaSignature  # jsonschema is slow to import

        self.description = self.description or signatures.docstring_of(function)
        if self.fallback and not isinstance(self.fallback, Tool):
            self.fallback = _SchemaTool(self.fallback, self._schema, name=f"{self.name}_fallback")
        return SchemaSignature(function, self.name, self.writes, self._schema)


@overload
def tool(function: Callable[..., Any], /, **options: Unpack[ToolOptions]) -> Tool: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Make a tool of a typed function, as `@tool` or `@tool(writes=True, ...)`. `Tool` lists the options."""
    return partial(Tool, **options) if function is None else Tool(function, **options)


@contextmanager
def as_part_of_a_tool() -> Iterator[None]:
    """The read tools that a write's check or preview uses are its own affair, like those that a read tool uses."""
    token = _inside_tool.set(current_turn.get())
    try:
        yield
    finally:
        _inside_tool.reset(token)


def destination_of(tool: Tool) -> str:
    destination = tool.destination() if callable(tool.destination) else tool.destination
    return str(to_json(str(destination), "destination")) or tool.name


def check_bound(tool: Tool) -> None:
    if is_unbound_method(tool.function):
        raise ToolError(f"The tool {tool.name} is a method. Take it from an instance, not from the class.")


def _as_bound(function: Callable[..., Any]) -> Callable[..., Any]:
    """A method as it will be once it has an instance, to read its signature from."""
    return MethodType(function, object()) if is_unbound_method(function) else function


def trusted_metadata() -> Mapping[str, Any]:
    source = current_turn.get() or mocks.get()
    return source.trusted_metadata if source else {}


class _ReadCall(MeteredCall):
    kind = "tool"

    def __init__(self, tool: Tool, arguments: Arguments) -> None:
        self._tool = tool
        self._arguments, self.summary = arguments
        self.name, self.digest = tool.name, call_digest(encode((tool.name, self.summary)))
        self.retries = 2 if tool.retries is None else tool.retries
        self.passing = PASSING + tool.retry_on

    async def perform(self, pace: Pace) -> Spent:
        function = self._tool.function
        if mocked := mocks.get():
            function = mocked.functions.get(self.name, function)
        if is_async(type(function).__call__):  # so that it runs on the caller's loop, as async functions do
            function = function.__call__  # type: ignore[operator]
        result = await pace.call(partial(function, **self._arguments), self._tool.timeout)
        return to_json(result, f"The result of {self.name}"), None, 0.0
