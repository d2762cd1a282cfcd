"""What a callable takes: its parameters, and which of them the run fills in. This needs no Pydantic."""

import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from handrail.protocol.data import copy_json
from handrail.protocol.errors import InputError, ToolError

KEY = "idempotency_key"

Arguments = tuple[dict[str, Any], dict[str, Any]]
"""Arguments with their defaults filled in: first as the function takes them, then as JSON."""


@dataclass(frozen=True)
class FromRun:
    """Marks a parameter that is filled from the run's trusted metadata: `Annotated[str, FromRun("customer")]`.

    No model is told of the parameter, and no caller can supply it.
    """

    key: str

    def __post_init__(self) -> None:
        if not isinstance(self.key, str) or not self.key:
            raise InputError(f"FromRun needs a key of the run's metadata, and {self.key!r} is not one.")


class MetadataError(ToolError):
    """The run's trusted metadata cannot fill a `FromRun` parameter. No model can mend that."""


class Signature(ABC):
    """The arguments that a tool takes, and the checks on them and on its result."""

    name: str
    parameters: list[str]
    """The names that a caller or a model may supply, in order."""
    from_run: dict[str, str]
    """For each `FromRun` parameter, its key in the trusted metadata."""
    takes_key: bool
    """Whether the function is also given the write's `idempotency_key`."""
    is_plain = True
    """Whether models can be shown the schema as it is."""

    @property
    @abstractmethod
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of what a caller or a model may supply."""

    @abstractmethod
    def validate(self, arguments: Mapping[str, Any]) -> Arguments:
        """Check all the arguments, those from the run included, or raise `ToolError`."""

    @abstractmethod
    def validate_supplied(self, arguments: Mapping[str, Any]) -> Arguments:
        """Check what a caller or a model supplied, which must not include anything from the run."""

    def validate_with(self, supplied: Mapping[str, Any], metadata: Mapping[str, Any]) -> Arguments:
        """All the arguments: those supplied, and those from the trusted metadata, or else a `MetadataError`."""
        checked = self.validate_supplied(supplied)
        if not self.from_run:
            return checked
        from_run = _look_up(self.from_run, metadata, self.name)
        try:
            return self.validate({**supplied, **from_run})
        except ToolError as error:
            raise MetadataError(f"The run's trusted metadata does not fit. {error}") from error

    def typed_result(self, result: Any) -> Any:
        return result

    def by_name(self, positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(self.parameters, positional, strict=False))
        if len(given) < len(positional) or given.keys() & named.keys():
            raise ToolError(f"Too many arguments for {self.name}({', '.join(self.parameters)}).")
        return given | named

    def invalid(self, cause: object) -> ToolError:
        return ToolError(f"Invalid arguments for {self.name}: {str(cause).rstrip('.')}.")


def taken_by(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    """The part of `offered` that the function takes. A keyword that `partial` has bound is never replaced."""
    parameters = _open_parameters(function)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        bound = _bound_keywords(function)
        return {name: value for name, value in offered.items() if name not in bound}
    return {name: value for name, value in offered.items() if name in parameters}


def from_run_values(function: Callable[..., Any], metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each `FromRun` parameter of any callable, or a `ToolError` that names a missing key."""
    return _look_up(from_run_keys(function), metadata, name_of(function))


def _look_up(keys: Mapping[str, str], metadata: Mapping[str, Any], user: str) -> dict[str, Any]:
    for key in keys.values():
        if key not in metadata:
            raise MetadataError(
                f"{user} needs {key!r} from the run's trusted metadata, which has no such key. "
                f"Start the run with metadata={{{key!r}: ...}}."
            )
    return {parameter: copy_json(metadata[key]) for parameter, key in keys.items()}


def from_run_keys(function: Callable[..., Any]) -> dict[str, str]:
    """For each `FromRun` parameter, its key. A mark that would have no effect where it stands is an error."""
    keys = {}
    for name, parameter in parameters_of(function).items():
        marks = set(_marks_on(parameter.annotation))
        if len(marks) == 1 and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            keys[name] = marks.pop().key
        elif isinstance(parameter.default, FromRun) or _mentions_from_run(parameter.annotation, set()):
            raise InputError(
                f"FromRun cannot fill {name} of {name_of(function)} as it is written. Mark the whole "
                f'parameter once, with names that its module defines: {name}: Annotated[str, FromRun("key")].'
            )
    return keys


def parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The parameters that are still to be given. An annotation that cannot be evaluated stays text."""
    module = _module_names(function)
    return {
        name: parameter.replace(annotation=_evaluated(parameter.annotation, module))
        for name, parameter in _open_parameters(function).items()
    }


def result_of(function: Callable[..., Any]) -> Any:
    """The annotation of what the function returns."""
    if inspect.isclass(origin_of(function)):  # its signature has the `-> None` of `__init__`
        return Any
    return _evaluated(inspect.signature(function).return_annotation, _module_names(function))


def name_of(function: Callable[..., Any]) -> str:
    origin = origin_of(function)
    return getattr(function, "__name__", "") or getattr(origin, "__name__", type(origin).__name__)


def docstring_of(function: Callable[..., Any]) -> str:
    while isinstance(function, partial) and "__doc__" not in vars(function):
        function = function.func
    call = type(function).__call__
    if inspect.isfunction(call) and call.__doc__ and not hasattr(function, "__wrapped__"):
        function = call  # a callable object, whose `__call__` says more of the tool than its class does
    return inspect.getdoc(function) or ""


def origin_of(function: Callable[..., Any]) -> Any:
    """The function, class or callable object that lies under any partials and decorators."""
    *_, origin = _layers(function)
    return origin


def is_unbound_method(function: object) -> bool:
    """Whether it was written in a class's body with `self` first, and has not been given an instance."""
    if not inspect.isfunction(function):
        return False
    owner = function.__qualname__.rpartition(".")[0]
    if not owner or owner.endswith("<locals>"):
        return False
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is not None and code.co_argcount > 0 and code.co_varnames[0] == "self"


def _layers(function: Any) -> Iterator[Any]:
    yield function
    if isinstance(function, partial):
        yield from _layers(function.func)
    elif hasattr(function, "__wrapped__"):
        yield from _layers(function.__wrapped__)


def _bound_keywords(function: Callable[..., Any]) -> set[str]:
    return {name for layer in _layers(function) if isinstance(layer, partial) for name in layer.keywords}


def _open_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    # `inspect` would follow the `__wrapped__` that `update_wrapper` puts on a partial, and so miss what the
    # partial binds. A fresh partial has no such attribute.
    while not isinstance(function, partial) and _hides_partial(function):
        function = function.__wrapped__  # type: ignore[attr-defined]
    if isinstance(function, partial):
        function = partial(function.func, *function.args, **function.keywords)
    bound = _bound_keywords(function)
    parameters = inspect.signature(function).parameters
    return {name: parameter for name, parameter in parameters.items() if name not in bound}


def _hides_partial(function: Callable[..., Any]) -> bool:
    has_own_signature = "__signature__" in getattr(function, "__dict__", ())
    return not has_own_signature and any(isinstance(layer, partial) for layer in _layers(function))


def _module_names(function: Callable[..., Any]) -> dict[str, Any]:
    """The globals in which the function's annotations were written."""
    origin = origin_of(function)
    if not inspect.isroutine(origin) and not inspect.isclass(origin):
        origin = inspect.unwrap(type(origin).__call__)
    if hasattr(origin, "__globals__"):
        return dict(origin.__globals__)
    return dict(getattr(sys.modules.get(getattr(origin, "__module__", "")), "__dict__", {}))


def _evaluated(annotation: Any, module: dict[str, Any]) -> Any:
    if annotation is inspect.Parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"it": annotation})
    try:
        return get_type_hints(holder, module, include_extras=True)["it"]
    except (NameError, AttributeError, SyntaxError, TypeError):
        return str(annotation)


def _marks_on(annotation: Any) -> Iterator[FromRun]:
    """The marks that stand for the whole value: on the annotation, a member of its union, or its alias."""
    if get_origin(annotation) is Annotated:
        inner, *extras = get_args(annotation)
        yield from (extra for extra in extras if isinstance(extra, FromRun))
        yield from _marks_on(inner)
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _marks_on(member)
    elif hasattr(annotation, "__value__"):
        yield from _marks_on(annotation.__value__)


def _mentions_from_run(annotation: Any, seen: set[type | str]) -> bool:
    """Whether `FromRun` stands anywhere inside, such as on a list's items or on a field of a class."""
    if annotation is FromRun or isinstance(annotation, FromRun):
        return True
    if isinstance(annotation, str):
        return "FromRun(" in annotation
    parts = [*get_args(annotation), *filter(None, [get_origin(annotation)])]
    is_alias = hasattr(annotation, "__value__")
    if is_alias or inspect.isclass(annotation):
        identity = repr(annotation) if is_alias else annotation
        if identity in seen:  # a type may contain itself
            return False
        seen.add(identity)
        parts += [annotation.__value__] if is_alias else _field_annotations(annotation)
    return any(_mentions_from_run(part, seen) for part in parts)


def _field_annotations(kind: type) -> list[Any]:
    if fields := getattr(kind, "__pydantic_fields__", None):
        return [part for field in fields.values() for part in (field.annotation, *field.metadata)]
    return [
        _evaluated(annotation, _module_names(base))
        for base in kind.__mro__
        for annotation in inspect.get_annotations(base).values()
    ]
