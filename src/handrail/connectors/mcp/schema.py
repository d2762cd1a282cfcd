"""A tool's parameters, taken from a JSON Schema instead of a function."""

from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators  # type: ignore[import-untyped]
from jsonschema.exceptions import best_match  # type: ignore[import-untyped]
from referencing import Registry
from referencing.exceptions import Unresolvable

from handrail.protocol.data import copy_json, to_json
from handrail.protocol.errors import InputError, ToolError
from handrail.runtime.signatures import KEY, Signature

_MAY_ALLOW_MORE = {"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if"}


class SchemaSignature(Signature):
    def __init__(self, schema: dict[str, Any], name: str, writes: bool) -> None:
        kind = validators.validator_for(schema, Draft202012Validator)
        try:
            kind.check_schema(schema)
        except SchemaError as error:
            raise InputError(f"The server's schema for {name} is not valid: {error.message}.") from None
        schema = copy_json(schema)
        self.takes_key = writes and schema.get("properties", {}).pop(KEY, None) is not None
        if self.takes_key:
            schema["required"] = [field for field in schema.get("required", []) if field != KEY]
        if "properties" in schema and not _MAY_ALLOW_MORE & schema.keys():
            # Servers drop arguments that they do not know, and a person would have approved those in vain.
            schema["additionalProperties"] = False
        self.name, self._schema, self.parameters = name, schema, list(schema.get("properties", {}))
        self.from_run = {}
        self._validator = kind(schema, registry=Registry())  # an empty registry never fetches a `$ref`

    @property
    def schema(self) -> dict[str, Any]:
        return dict(self._schema)

    def validate(self, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        try:
            data = to_json(arguments, "arguments")
            problem = best_match(self._validator.iter_errors(data))
        except (InputError, Unresolvable) as error:
            raise ToolError(f"Invalid arguments for {self.name}: {str(error).rstrip('.')}.") from None
        if problem:
            place = "".join(f"{step}: " for step in problem.absolute_path)
            raise ToolError(f"Invalid arguments for {self.name}: {place}{problem.message}.")
        return data, copy_json(data)

    def typed_result(self, result: Any) -> Any:
        return result
