"""Tools from typed functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Literal, TypedDict, Unpack, overload

from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.metering import PASSING, MeteredCall, Spent, call_digest
from handrail.protocol.data import encode, to_json
from handrail.protocol.errors import BudgetExceeded, InputError, Revoked, StoreError, ToolError
from handrail.protocol.interfaces import current_turn
from handrail.protocol.results import WriteRequest
from handrail.runtime.signatures import Signature, from_run_keys, look_up, name_of, parameters_of

_WRITE_OPTIONS = ("idempotent", "destination", "lookup", "undo", "check", "preview")
_inside_tool: ContextVar[object] = ContextVar("handrail_inside_tool", default=None)
mocked_tools: ContextVar[dict[str, Callable[..., Any]] | None] = ContextVar("handrail_mocks", default=None)


class ToolOptions(TypedDict, total=False):
    """The options of `@tool`. `Tool` says what each means."""

    name: str
    description: str
    timeout: float | None
    retries: int | None
    retry_on: tuple[type[Exception], ...]
    fallback: Callable[..., Any] | None
    writes: bool
    destination: str | Callable[[], str]
    idempotent: bool
    key_lifetime: float
    lookup: Callable[..., Any] | None
    settling_time: float
    undo: Callable[..., Any] | None
    check: Callable[..., Any] | None
    preview: Callable[..., Any] | None
    on_refused: Literal["wait", "tell_agent"]


@dataclass(eq=False, repr=False)
class Tool:
    """A function that agents may use. Make one with `@tool`."""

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

    def __post_init__(self) -> None:
        from handrail.runtime.typed_signature import TypedSignature

        self.name = self.name or name_of(self.function)
        self.description = self.description or inspect.getdoc(self.function) or ""
        self._check_options()
        self.signature: Signature = TypedSignature(self.function, self.name, self.writes, {})
        self._check_companion("check", self.check)
        self._check_companion("preview", self.preview)
        if self.lookup:
            from_run_keys(self.lookup)
        if self.fallback and not isinstance(self.fallback, Tool):
            self.fallback = Tool(self.fallback, name=f"{self.name}_fallback")
        if self.undo and not isinstance(self.undo, Tool):
            self.undo = Tool(self.undo, name=f"undo_{self.name}", writes=True, destination=self.destination)

    def _check_options(self) -> None:
        misplaced = [
            name for name in (("fallback",) if self.writes else _WRITE_OPTIONS) if getattr(self, name)
        ]
        if misplaced:
            raise InputError(f"Tool {self.name} cannot have {misplaced[0]} with writes={self.writes}.")
        if inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function):
            raise InputError(
                f"Tool {self.name} is a generator, which would never run. Have it return instead."
            )
        if self.writes and self.retries and not self.idempotent:
            raise InputError(f"Write tool {self.name} can have retries only if it is idempotent.")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError(f"The timeout of tool {self.name} must be above 0 seconds.")
        if isinstance(self.undo, Tool) and not self.undo.writes:
            raise InputError(f"The undo of {self.name} must be a write tool.")
        if self.on_refused not in ("wait", "tell_agent"):
            raise InputError(
                f'on_refused of {self.name} must be "wait" or "tell_agent", not {self.on_refused!r}.'
            )
        if self.on_refused != "wait" and not self.writes:
            raise InputError(f"Tool {self.name} cannot have on_refused with writes=False.")

    def _check_companion(self, option: str, function: Callable[..., Any] | None) -> None:
        """A `check` or a `preview` that could not be called is refused here, and not when a write waits."""
        if function is None:
            return
        subject = f"The {option} of {self.name}"
        if not callable(function) or isinstance(function, Tool):
            raise InputError(f"{subject} must be a function, not {function!r}.")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InputError(f"{subject} is a generator, which would never run. Have it return instead.")
        known = {*self.signature.parameters, *self.signature.from_run, *from_run_keys(function)}
        for name, parameter in parameters_of(function).items():
            if isinstance(parameter.annotation, str):  # it could be an alias that hides a `FromRun`
                raise InputError(f"{subject} names {parameter.annotation}, which its module does not define.")
            is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            is_given = name in known and parameter.kind is not parameter.POSITIONAL_ONLY
            if not is_variadic and not is_given and parameter.default is parameter.empty:
                raise InputError(f"{subject} needs {name}, which is not a keyword argument of the write.")

    def __repr__(self) -> str:
        return f"<{'write' if self.writes else 'read'} tool {self.name}>"

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments."""
        return self.signature.schema

    def propose(self, /, *args: Any, **kwargs: Any) -> WriteRequest:
        """A validated write for `AgentResult.propose`. Nothing is sent."""
        if not self.writes:
            raise ToolError(f"{self.name} is a read tool: call it, or declare it with writes=True.")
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

    async def _use(self, pace: Pace, arguments: dict[str, Any]) -> Any:
        if self.writes:
            raise ToolError(
                f"{self.name} is a write tool, so it runs only after approval. "
                f"Return AgentResult.propose({self.name}.propose(...)) instead of calling it."
            )
        turn = current_turn.get()
        # The tools that a permitted tool uses are its own affair.
        if turn and _inside_tool.get() is not turn:
            turn.permit(self, self.name)
        from_run = self._from_run(arguments, turn.trusted_metadata if turn else {})
        call = _ReadCall(self, arguments | from_run)
        token = _inside_tool.set(turn)
        try:
            return self.signature.typed_result(await call.make(pace))
        except (BudgetExceeded, Revoked, StoreError):
            raise
        except Exception:
            if isinstance(self.fallback, Tool):
                unmarked = self.fallback.signature.parameters
                also = {name: value for name, value in from_run.items() if name in unmarked}
                return await self.fallback._use(pace, arguments | also)
            raise
        finally:
            _inside_tool.reset(token)

    def _from_run(self, supplied: dict[str, Any], metadata: Mapping[str, Any]) -> dict[str, Any]:
        if self.signature.from_run:
            self.signature.validate_supplied(supplied)
        return look_up(self.signature.from_run, metadata, self.name)


def destination_of(tool: Tool) -> str:
    destination = tool.destination() if callable(tool.destination) else tool.destination
    return str(to_json(str(destination), "destination")) or tool.name


class _ReadCall(MeteredCall):
    kind = "tool"

    def __init__(self, tool: Tool, arguments: dict[str, Any]) -> None:
        self._tool = tool
        self._arguments, self.summary = tool.signature.validate(arguments)
        self.name, self.digest = tool.name, call_digest(encode((tool.name, self.summary)))
        self.retries = 2 if tool.retries is None else tool.retries
        self.passing = PASSING + tool.retry_on

    async def perform(self, pace: Pace) -> Spent:
        function = (mocked_tools.get() or {}).get(self.name, self._tool.function)
        result = await pace.call(partial(function, **self._arguments), self._tool.timeout)
        return to_json(result, f"The result of {self.name}"), None, 0.0


@overload
def tool(function: Callable[..., Any], /, **options: Unpack[ToolOptions]) -> Tool: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Make a tool of a typed function, as `@tool` or `@tool(writes=True, ...)`. `Tool` lists the options."""
    return partial(Tool, **options) if function is None else Tool(function, **options)
