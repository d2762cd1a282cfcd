"""A tool's signature, read by Pydantic from its function's type annotations."""

import inspect
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from handrail.protocol.data import encode, to_json
from handrail.protocol.errors import InputError, ToolError
from handrail.protocol.report import problems
from handrail.runtime.signatures import KEY, Arguments, Signature, from_run_keys, parameters_of, result_of

_TAKEN_BY_MODELS = {"Config", *dir(BaseModel)}
_NOT_DATA: tuple[object, ...] = (Callable, Generator, Iterable, Iterator, type)


class TypedSignature(Signature):
    def __init__(
        self, function: Callable[..., Any], name: str, writes: bool, descriptions: Mapping[str, str]
    ) -> None:
        """`descriptions` has what the docstring says of each parameter."""
        self.name = name
        parameters = parameters_of(function)
        self.takes_key = writes and parameters.pop(KEY, None) is not None
        self.from_run = from_run_keys(function)
        self.parameters = [key for key in parameters if key not in self.from_run]
        result = Any if writes else result_of(function)
        for parameter in parameters.values():
            self._check(parameter)
        self._check_evaluated(result)
        try:
            fields = {key: _field(parameter, descriptions.get(key)) for key, parameter in parameters.items()}
            self._all = self._supplied = _Fields(name, fields)
            if self.from_run:
                self._supplied = _Fields(name, {key: fields[key] for key in self.parameters})
            self._result: TypeAdapter[Any] = TypeAdapter(result)
        except (NameError, PydanticUserError) as error:
            raise self._not_json(str(error).partition(". ")[0]) from error

    @cached_property
    def schema(self) -> dict[str, Any]:
        try:
            return dict(self._supplied.model.model_json_schema())
        except PydanticUserError as error:
            raise self._not_json(str(error).partition("\n")[0]) from error

    def validate(self, arguments: Mapping[str, Any]) -> Arguments:
        return self._validate(self._all, arguments)

    def validate_supplied(self, arguments: Mapping[str, Any]) -> Arguments:
        return self._validate(self._supplied, arguments)

    def typed_result(self, result: Any) -> Any:
        """Made from JSON, so that a replayed call returns just what the live one did."""
        try:
            return self._result.validate_json(encode(result), by_name=True)
        except ValidationError as error:
            raise ToolError(f"The result of {self.name} does not fit its type: {problems(error)}.") from error

    def _validate(self, fields: "_Fields", arguments: Mapping[str, Any]) -> Arguments:
        try:
            typed = fields.validate(to_json(arguments, "arguments"))
            return typed, to_json({key: _as_data(value) for key, value in typed.items()}, "arguments")
        except ValidationError as error:
            raise self.invalid(problems(error)) from error
        except InputError as error:
            raise self.invalid(error) from error

    def _check(self, parameter: inspect.Parameter) -> None:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise InputError(
                f"Every parameter of tool {self.name} must have a keyword, and {parameter.name} has none."
            )
        self._check_evaluated(parameter.annotation)
        if get_origin(parameter.annotation) in _NOT_DATA and parameter.default is parameter.empty:
            raise self._not_json(f"{parameter.name} is {parameter.annotation}")
        if "pydantic.types.Secret" in repr(parameter.annotation):
            raise InputError(
                f"Tool {self.name} takes a secret. Arguments are recorded: read it inside the function."
            )

    def _check_evaluated(self, annotation: Any) -> None:
        if isinstance(annotation, str):
            raise self._not_json(f"{annotation} is not defined at the top of its module")

    def _not_json(self, cause: str) -> InputError:
        return InputError(f"The annotations of tool {self.name} must be types of JSON data: {cause}.")


class _Fields:
    """Some of a function's parameters, as a Pydantic model."""

    def __init__(self, title: str, fields: Mapping[str, tuple[Any, Any]]) -> None:
        self._names = list(fields)
        renamed: dict[str, Any] = {_field_name(name): field for name, field in fields.items()}
        # `extra="forbid"` would spread to nested dataclasses, so `validate` refuses unknown arguments itself.
        closed = ConfigDict(json_schema_extra={"additionalProperties": False})
        self.model: type[BaseModel] = create_model(title, __config__=closed, **renamed)
        self._infos = dict(zip(self._names, self.model.model_fields.values(), strict=True))
        self._aliases = {alias: name for name, (kind, _) in fields.items() for alias in _aliases(kind)}

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        given = {}
        for spelling, value in arguments.items():
            key = spelling if spelling in self._infos else self._aliases.get(spelling)
            if key is None or key in given:
                raise InputError(f"{spelling:.100}: Extra inputs are not permitted")
            # A default of `None` is filled in and comes back here, whatever the annotation says.
            if value is not None or self._infos[key].default is not None:
                given[key] = value
        checked = self.model.model_validate_json(encode(given), by_name=True)
        return {name: vars(checked)[_field_name(name)] for name in self._names}


def _field_name(parameter: str) -> str:
    """A parameter may be called `json`, `schema` or `_id`, but a model's field may not."""
    is_reserved = parameter.startswith(("_", "model_")) or parameter in _TAKEN_BY_MODELS
    return f"#{parameter}" if is_reserved else parameter


def _aliases(annotation: Any) -> Iterator[str]:
    for extra in get_args(annotation)[1:]:
        if isinstance(extra, FieldInfo):
            choices = getattr(extra.validation_alias, "choices", [extra.validation_alias])
            yield from (choice for choice in choices if isinstance(choice, str))


def _as_data(value: Any) -> Any:
    """Pydantic makes these from text, and a journal does not know them, so they go back to text."""
    return to_jsonable_python(value) if isinstance(value, bytes | complex | re.Pattern) else value


def _field(parameter: inspect.Parameter, from_docstring: str | None) -> tuple[Any, Any]:
    """A parameter as an annotation and a default. Of two `Field`s in the annotation, the later one wins."""
    kind, extras = parameter.annotation, []
    if get_origin(kind) is Annotated:
        kind, *extras = get_args(kind)
    default = parameter.default
    if isinstance(default, FieldInfo):
        extras.insert(0, default)  # as in Pydantic, what the annotation says overrides it
        default = parameter.empty
    description = next((extra for extra in extras if isinstance(extra, str)), from_docstring)
    if description:
        extras.insert(0, Field(description=description))
    # The default comes last, and `Field()` sets none, so that one given in an earlier `Field` still holds.
    annotation = Annotated[kind, *extras, Field(alias=parameter.name)]  # type: ignore[valid-type]
    return annotation, Field() if default is parameter.empty or default is ... else default
