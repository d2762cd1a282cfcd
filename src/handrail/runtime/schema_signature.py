"""A tool's signature, taken from a JSON Schema instead of a function's annotations."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from regress import Regex, RegressError

from handrail.protocol.data import copy_json, to_json
from handrail.protocol.errors import InputError
from handrail.runtime.signatures import KEY, Arguments, Signature, from_run_keys, parameters_of

_LONGEST_PROBLEM = 500


class SchemaSignature(Signature):
    """Arguments are checked and never converted, so the function gets just what was approved."""

    is_plain = False

    def __init__(
        self, function: Callable[..., Any], name: str, writes: bool, schema: Mapping[str, Any]
    ) -> None:
        self.name = name
        self._schema: dict[str, Any] = to_json(schema, f"The schema of {name}")
        dialect = self._checked_dialect()
        properties = self._schema.get("properties", {})
        self.takes_key = writes and (KEY in properties or KEY in parameters_of(function))
        self.from_run = from_run_keys(function)
        self._filled_in = [*self.from_run, KEY] if self.takes_key else list(self.from_run)
        self._validator = _validator(dialect, self._schema)
        self._schema = _without(self._schema, self._filled_in)
        self._validator_of_supplied = _validator(dialect, self._schema)
        self.parameters = list(self._schema.get("properties", {}))
        self._declared_from_run = self.from_run.keys() & properties.keys()

    @property
    def schema(self) -> dict[str, Any]:
        return self._schema

    def validate(self, arguments: Mapping[str, Any]) -> Arguments:
        data = self._as_json(arguments)
        self.validate_supplied({key: value for key, value in data.items() if key not in self.from_run})
        for key in self.from_run:
            if key not in data:
                raise self.invalid(f"{key} is required")
        for key in self._declared_from_run:
            self._check(self._validator.evolve(schema=self._validator.schema["properties"][key]), data[key])
        return data, copy_json(data)

    def validate_supplied(self, arguments: Mapping[str, Any]) -> Arguments:
        data = self._as_json(arguments)
        for key in self._filled_in:
            if key in data:
                raise self.invalid(f"{key} is not permitted")
        self._check(self._validator_of_supplied, data)
        return data, copy_json(data)

    def _as_json(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        try:
            data: dict[str, Any] = to_json(arguments, "arguments")
        except InputError as error:
            raise self.invalid(error) from None
        return data

    def _check(self, validator: Any, data: Any) -> None:
        try:
            problem = best_match(validator.iter_errors(data))
        except (Unresolvable, RecursionError, re.error, RegressError, OverflowError) as error:
            raise self.invalid(f"its schema cannot check them: {error!s:.{_LONGEST_PROBLEM}}") from None
        if problem:
            place = "".join(f"{step}: " for step in problem.absolute_path)
            raise self.invalid(_shortened(place + problem.message))

    def _checked_dialect(self) -> Any:
        if not isinstance(self._schema, dict) or self._schema.get("type", "object") != "object":
            raise InputError(f"The schema of {self.name} must describe a JSON object.")
        named = {"$schema": str(self._schema.get("$schema"))}
        dialect = validators.validator_for(named, Draft202012Validator)
        formats = FormatChecker(())
        formats.checks("regex", raises=RegressError)(lambda text: not isinstance(text, str) or _search(text))
        try:
            dialect.check_schema(self._schema, format_checker=formats)
        except SchemaError as error:
            problem = _shortened(error.message)
            raise InputError(f"The schema of {self.name} is not valid: {problem}.") from None
        return dialect


def _validator(dialect: Any, schema: dict[str, Any]) -> Any:
    # With `$schema` left in, a reference to the root would go back to the dialect's own `pattern`.
    schema = {keyword: value for keyword, value in schema.items() if keyword != "$schema"}
    # An empty registry never fetches a `$ref` from the network.
    return validators.extend(dialect, {"pattern": _pattern})(schema, registry=Registry())


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and _search(pattern)(instance) is None:
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


@lru_cache(maxsize=1024)
def _search(pattern: str) -> Callable[[str], object]:
    r"""Schemas come with Python's patterns and with JavaScript's, such as `\p{L}`, which `re` cannot read."""
    try:
        return re.compile(pattern).search
    except re.error:
        return Regex(pattern, "u" if re.search(r"\\[pPu]\{", pattern) else "").find


def _without(schema: dict[str, Any], names: list[str]) -> dict[str, Any]:
    reduced = dict(schema)
    if "properties" in schema:
        reduced["properties"] = {
            key: value for key, value in schema["properties"].items() if key not in names
        }
    if "required" in schema:
        reduced["required"] = [key for key in schema["required"] if key not in names]
    return reduced


def _shortened(problem: str) -> str:
    """A message quotes the value first and says what is wrong with it last, so the middle goes."""
    half = _LONGEST_PROBLEM // 2
    return problem if len(problem) <= _LONGEST_PROBLEM else f"{problem[:half]} ... {problem[-half:]}"
