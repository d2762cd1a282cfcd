"""A tool's JSON Schema as models can take it, and their arguments read by it.

A schema from elsewhere, such as an MCP server's, may use all of JSON Schema. Providers and the local model's
grammar take only part of it, and one schema that they refuse fails the request for every tool. So the model is
shown a plainer copy, which may allow more. Its arguments are still checked against the original.
"""

from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import msgspec

from handrail.models.schemas import DEFINITIONS, Schema
from handrail.protocol.data import to_json

_UNIONS = ("anyOf", "oneOf")
_KEPT = {
    *("type", "title", "description", "default", "examples", "enum", "const", "format", "required"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_TOLD_IN_WORDS = ("pattern", "multipleOf", "uniqueItems")


def plain_schema(schema: Schema) -> Schema:
    """A copy with one plain object at its top, every reference under `$defs`, and only the common keywords."""
    copier = _Copier(schema)
    plain = {**copier.copy(copier.flattened(schema, _UNIONS)), "type": "object"}
    if "properties" not in plain:  # which some providers need
        plain = {"properties": {}, "additionalProperties": True, **plain}
    plain.pop("enum", None)
    definitions = copier.definitions()
    return {**plain, "$defs": definitions} if definitions else plain


class _Copier:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._references: list[str] = []

    def definitions(self) -> Schema:
        """Copying one may add more references, which this loop then reaches."""
        return {
            f"d{number}": self.copy(self.flattened(self._target(reference), ()))
            for number, reference in enumerate(self._references)
        }

    def copy(self, schema: Any) -> Schema:
        if not isinstance(schema, dict):  # `true` or `false`
            return {}
        if len(schema.get("allOf", [])) == 1:  # how older drafts put a description beside a reference
            own = {keyword: value for keyword, value in schema.items() if keyword != "allOf"}
            return self.copy(schema["allOf"][0]) | self.copy(own)
        plain = {keyword: value for keyword, value in schema.items() if keyword in _KEPT}
        plain |= {keyword: int(schema[keyword]) for keyword in _COUNTS if keyword in schema}  # not `2.0`
        for bound in ("exclusiveMinimum", "exclusiveMaximum"):
            if isinstance(plain.get(bound), bool):  # the spelling of draft 4
                del plain[bound]
        if rules := [f"{keyword}: {schema[keyword]}" for keyword in _TOLD_IN_WORDS if keyword in schema]:
            plain["description"] = f"{plain.get('description', '')} ({', '.join(rules)})".strip()
        if reference := schema.get("$ref"):
            if reference not in self._references:
                self._references.append(reference)
            plain["$ref"] = f"{DEFINITIONS}d{self._references.index(reference)}"
        return plain | self._copies_inside(schema)

    def _copies_inside(self, schema: Schema) -> Schema:
        inside: Schema = {}
        if "properties" in schema:
            inside["properties"] = {name: self.copy(field) for name, field in schema["properties"].items()}
        if schema.get("patternProperties"):
            inside["additionalProperties"] = True
        elif (others := schema.get("additionalProperties")) is not None:
            inside["additionalProperties"] = others if isinstance(others, bool) else self.copy(others)
        if "items" in schema or schema.get("type") == "array":  # some providers need `items` on every array
            inside["items"] = self.copy(None if "prefixItems" in schema else schema.get("items"))
        if options := schema.get("anyOf") or schema.get("oneOf"):
            inside["anyOf"] = [self.copy(option) for option in options]
        if parts := schema.get("allOf"):
            inside["allOf"] = [self.copy(part) for part in parts]
        return inside

    def flattened(
        self, schema: Any, unions: tuple[str, ...], followed: frozenset[str] = frozenset()
    ) -> Schema:
        """The schema with its `$ref`, its `allOf` and these kinds of union merged into it."""
        if not isinstance(schema, dict):
            return {}
        flat = {key: value for key, value in schema.items() if key not in ("$ref", "allOf", *unions)}
        parts = [self.flattened(part, unions, followed) for part in schema.get("allOf", [])]
        if (reference := schema.get("$ref")) and reference not in followed:
            parts.append(self.flattened(self._target(reference), unions, followed | {reference}))
        for union in unions:
            if options := schema.get(union):
                parts.append(_any_of([self.flattened(option, unions, followed) for option in options]))
        for part in parts:
            flat = _both(flat, part)
        return flat

    def _target(self, reference: str) -> Any:
        """What a JSON Pointer names. Any other reference is shown as allowing anything."""
        target: Any = self._root
        start, *steps = unquote(reference).split("/")
        try:
            for step in steps:
                name = step.replace("~1", "/").replace("~0", "~")
                target = target[int(name) if isinstance(target, list) else name]
        except (LookupError, TypeError, ValueError):
            return {}
        return target if start == "#" else {}


def _both(first: Schema, second: Schema) -> Schema:
    merged = second | first
    if "properties" in first and "properties" in second:
        merged["properties"] = second["properties"] | first["properties"]
    if required := [*first.get("required", []), *second.get("required", [])]:
        merged["required"] = list(dict.fromkeys(required))
    return merged


def _any_of(options: list[Schema]) -> Schema:
    """One object with the fields of all the options, which requires only what every one of them does."""
    kinds: dict[str, list[Any]] = {}
    for option in options:
        for name, field in option.get("properties", {}).items():
            if field not in kinds.setdefault(name, []):
                kinds[name].append(field)
    fields = {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in kinds.items()}
    lists = [option.get("required", []) for option in options]
    return {
        "properties": fields,
        "required": [name for name in lists[0] if all(name in each for each in lists)],
    }


def unstringified(value: Any, schema: Schema, definitions: Schema) -> Any:
    """`value` with each string that holds JSON decoded, wherever the schema leaves no room for a string."""
    options = _options(schema, definitions)
    if isinstance(value, str) and not any(map(_allows_text, options)):
        with suppress(ValueError, RecursionError):
            value = to_json(msgspec.json.decode(value), "argument")
    if isinstance(value, dict):
        return {
            key: unstringified(item, _any([_field(option, key) for option in options]), definitions)
            for key, item in value.items()
        }
    if isinstance(value, list):
        items = _any([option.get("items") for option in options])
        return [unstringified(item, items, definitions) for item in value]
    return value


def _options(schema: Schema, definitions: Schema) -> list[Schema]:
    """The schemas that a value may fit, with unions and references opened."""
    if name := schema.get("$ref", "").removeprefix(DEFINITIONS):
        others = {key: value for key, value in definitions.items() if key != name}  # it may refer to itself
        return _options(definitions.get(name, {}), others)
    members = schema.get("anyOf") or schema.get("oneOf")
    if members and "type" not in schema:
        # Each is kept once, or a type that holds itself would double the list at each level of the value.
        found = {id(option): option for member in members for option in _options(member, definitions)}
        return list(found.values())
    return [schema]


def _allows_text(schema: Schema) -> bool:
    return "string" in schema.get("type", "string")  # which is one name, or a list of them


def _field(schema: Schema, key: str) -> Any:
    return schema.get("properties", {}).get(key, schema.get("additionalProperties"))


def _any(schemas: list[Any]) -> Schema:
    return {"anyOf": [schema for schema in schemas if isinstance(schema, dict)]}
