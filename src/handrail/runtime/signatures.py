"""A tool's parameters and result, read from its function's type annotations."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model

from handrail.protocol.data import encode, to_json
from handrail.protocol.errors import InputError, ToolError
from handrail.protocol.report import problems

KEY = "idempotency_key"


class Signature:
    def __init__(self, function: Callable[..., Any], name: str, writes: bool) -> None:
        self._name = name
        parameters = dict(inspect.signature(function).parameters)
        self.takes_key = writes and parameters.pop(KEY, None) is not None
        self.parameters = parameters
        self._none_by_default = {key for key, parameter in parameters.items() if parameter.default is None}
        for parameter in parameters.values():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise InputError(
                    f"Every parameter of tool {name} must have a keyword, and {parameter} has none."
                )
        try:
            self._hints = get_type_hints(getattr(function, "func", function), include_extras=True)
            # Fields get neutral names, so that a parameter may be called `json`, `schema` or `_id`.
            fields: dict[str, Any] = {
                f"#{number}": (
                    self._hints.get(key, Any),
                    Field(... if parameter.default is parameter.empty else parameter.default, alias=key),
                )
                for number, (key, parameter) in enumerate(parameters.items())
            }
            self._model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
            self._result: TypeAdapter[Any] = TypeAdapter(Any if writes else self._hints.get("return", Any))
        except (NameError, PydanticUserError) as error:
            cause = str(error).partition(". ")[0]
            raise InputError(
                f"The annotations of tool {name} must be types of JSON data: {cause}."
            ) from error
        if any("pydantic.types.Secret" in repr(self._hints.get(key)) for key in parameters):
            raise InputError(
                f"Tool {name} takes a secret. Arguments are recorded: read it inside the function."
            )

    @cached_property
    def schema(self) -> dict[str, Any]:
        return dict(self._model.model_json_schema())

    def by_name(self, positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(self.parameters, positional, strict=False))
        if len(given) < len(positional) or given.keys() & named.keys():
            raise ToolError(f"Too many arguments for {self._name}({', '.join(self.parameters)}).")
        return given | named

    def validate(self, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments with defaults filled in: as the function takes them, and as JSON."""
        # A default of `None` is filled in and comes back here, whatever the annotation says.
        given = {
            key: value
            for key, value in arguments.items()
            if value is not None or key not in self._none_by_default
        }
        try:
            checked = self._model.model_validate_json(encode(to_json(given, "arguments")), by_name=True)
            typed = dict(zip(self.parameters, vars(checked).values(), strict=True))
            return typed, to_json(typed, "arguments")
        except (ValidationError, InputError) as error:
            cause = problems(error) if isinstance(error, ValidationError) else str(error).rstrip(".")
            raise ToolError(f"Invalid arguments for {self._name}: {cause}.") from error

    def typed_result(self, result: Any) -> Any:
        """Made from JSON, so that a replayed call returns just what the live one did."""
        try:
            return self._result.validate_json(encode(result), by_name=True)
        except ValidationError as error:
            raise ToolError(
                f"The result of {self._name} does not fit its type: {problems(error)}."
            ) from error
