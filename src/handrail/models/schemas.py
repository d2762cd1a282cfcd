"""JSON Schemas and JSON text, as models are shown them."""

import json
from typing import Any

from handrail.protocol.attachments import label, replaced

Schema = dict[str, Any]

DEFINITIONS = "#/$defs/"
"""How a `$ref` to one of the schema's own definitions begins."""


def text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    text = json.dumps(content, ensure_ascii=False)
    if '"attachment"' in text:  # its base64 would mean nothing to a model, and cost a great deal
        return json.dumps(replaced(content, label), ensure_ascii=False)
    return text


def holding(field: str, schema: Schema) -> Schema:
    """An object with `schema` as its one field. Providers take nothing but an object at the top."""
    [inner], definitions = merged([schema])
    return {"type": "object", "properties": {field: inner}, "required": [field], **definitions}


def merged(schemas: list[Schema]) -> tuple[list[Schema], Schema]:
    """The schemas ready to be nested in another, and the `$defs` that it must have at its top."""
    nested = []
    definitions: Schema = {}
    for number, schema in enumerate(schemas):
        suffix = f"_{number}" if number else ""
        own = _renamed(schema, suffix)
        definitions |= {name + suffix: definition for name, definition in own.pop("$defs", {}).items()}
        nested.append(own)
    return nested, {"$defs": definitions} if definitions else {}


def _renamed(value: Any, suffix: str) -> Any:
    if isinstance(value, list):
        return [_renamed(inner, suffix) for inner in value]
    if isinstance(value, dict):
        return {key: _renamed(inner, suffix) for key, inner in value.items()}
    return value + suffix if isinstance(value, str) and value.startswith(DEFINITIONS) else value


def outline(schema: Schema) -> str:
    """An object's fields in brief, such as `order: string, cents: integer`."""
    return _fields(schema, schema.get("$defs", {}))


def _fields(schema: Schema, definitions: Schema) -> str:
    fields = []
    for name, field in schema.get("properties", {}).items():
        about = field.get("description") if isinstance(field, dict) else None
        mark = "" if name in schema.get("required", ()) else "?"
        fields.append(f"{name}{mark}: {_kind(field, definitions)}" + (f" ({about})" if about else ""))
    return ", ".join(fields)


def _kind(schema: Any, definitions: Schema) -> str:
    if not isinstance(schema, dict):
        return "any"
    if name := schema.get("$ref", "").removeprefix(DEFINITIONS):
        # A definition is not opened again inside itself.
        others = {key: value for key, value in definitions.items() if key != name}
        return _kind(definitions[name], others) if name in definitions else str(name)
    if "enum" in schema or "const" in schema:
        return " | ".join(json.dumps(value) for value in schema.get("enum") or [schema.get("const")])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(_kind(option, definitions) for option in options)
    if "properties" in schema:
        return f"{{{_fields(schema, definitions)}}}"
    if "items" in schema:
        return f"[{_kind(schema['items'], definitions)}]"
    return str(schema.get("format") or schema.get("type", "any"))
