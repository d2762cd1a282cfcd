"""Reading what a person types for a write's arguments. The tool's schema says what kind of value each one is.

So text stays text even if it looks like a number, and JSON with a mistake in it is refused, not taken as text.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from handrail import InputError, Write
from handrail.text.display import readable_json, visible

Schema = dict[str, Any]
Kind = Literal["text", "number", "choice", "object", "json", "any", "fixed"]

_DEEPEST = 3  # below this, an object is edited as JSON
_GROUPED_DIGITS = re.compile(r"[+-]?\$?[1-9]\d{0,2}([, _]\d{3})+(\.\d+)?")
_SIMPLE_KINDS: dict[str, Kind] = {"string": "text", "integer": "number", "number": "number"}
_TYPE_NAMES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


@dataclass(frozen=True)
class Field:
    """One argument, or one member of an argument that is an object."""

    name: str
    value: Any
    kind: Kind
    optional: bool = False
    """Whether it may be null."""
    description: str = ""
    choices: list[Any] = field(default_factory=list)
    members: list["Field"] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The value as it is offered for editing."""
        if self.value is None:
            return ""
        if self.kind == "text" and isinstance(self.value, str):
            return visible(_plain_line_breaks(self.value), keep="\n\t")
        if self.kind == "choice":
            return spelling(self.value)
        return readable_json(self.value)

    def read(self, text: str) -> Any:
        """The value that was typed. The tool's own types judge it afterwards."""
        if text == self.text and (text or self.value is None):
            return self.value
        if self.kind == "fixed":
            raise InputError("it comes from the run, and cannot be edited")
        if self.kind == "text":
            return self._with_its_hidden_characters(text)
        if not text.strip() or (self.optional and text.strip() == "null"):
            return None
        if self.kind == "number":
            return read_number(text)
        if self.kind == "choice":
            return self._chosen(text.strip())
        if self.kind == "any" and not text.lstrip().startswith(("{", "[", '"')):
            return json_or_text(text)
        return read_json(text)

    def _chosen(self, text: str) -> Any:
        exact = [choice for choice in self.choices if spelling(choice) == text]
        alike = [choice for choice in self.choices if spelling(choice).lower() == text.lower()]
        if not alike:
            raise InputError(f"it must be one of {', '.join(map(spelling, self.choices))}")
        return (exact or alike)[0]

    def _with_its_hidden_characters(self, text: str) -> str:
        """Put back what `text` spelt out, and the kind of line break that the value had."""
        original = self.value if isinstance(self.value, str) else ""
        for character in set(original) - set("\r\n\t"):
            if (spelt := visible(character)) != character and spelt not in original:
                text = text.replace(spelt, character)
        text = _plain_line_breaks(text)
        return text.replace("\n", "\r\n") if "\r\n" in original else text


def fields_of(write: Write, schema: Schema) -> list[Field]:
    """Where the schema does not say what an argument is, its present value does."""
    chosen = {name: value for name, value in write.arguments.items() if name not in write.from_run}
    fixed = [Field(name, write.arguments[name], "fixed") for name in write.from_run]
    return _members(chosen, schema, schema, 0) + fixed


def spelling(choice: Any) -> str:
    return visible(choice) if isinstance(choice, str) else json.dumps(choice)


def read_number(text: str) -> int | float:
    """Thousands may be set apart, as in 1,000. `1,5` is refused, because it could mean two things."""
    digits = text.strip()
    if _GROUPED_DIGITS.fullmatch(digits):
        digits = re.sub(r"[, _]", "", digits)
    digits = digits.replace("$", "", 1)
    try:
        return int(digits) if digits.lstrip("+-").isdecimal() else float(digits)
    except ValueError:
        raise InputError(f"{text.strip()[:40]!r} is not a number, such as 1200 or 12.5") from None


def read_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f'it is not valid JSON at {place}. Write true, false, null, and "text"') from None
    except (ValueError, RecursionError):
        raise InputError("it is too long or too deeply nested") from None


def json_or_text(text: str) -> Any:
    try:
        return read_json(text)
    except InputError:
        return text


def read_receipt(text: str) -> Any:
    """A bare number stays text, which an undo that takes either a number or text accepts."""
    return json_or_text(text) if text.lstrip().startswith(("{", "[")) else text


def _members(values: dict[str, Any], schema: Schema, root: Schema, depth: int) -> list[Field]:
    properties = schema.get("properties", {})
    names = dict.fromkeys([*values, *properties])
    return [_field(name, values.get(name), properties.get(name), root, depth) for name in names]


def _field(name: str, value: Any, schema: Any, root: Schema, depth: int) -> Field:
    declared = _followed(schema, root)
    options = _options(declared, root)
    optional = any(option.get("type") == "null" for option in options)
    others = [option for option in options if option.get("type") != "null"]
    only = others[0] if len(others) == 1 else {}
    type_name = only.get("type") or _TYPE_NAMES.get(type(value))
    described = optional, str(declared.get("description", ""))
    if "enum" in only or "const" in only or type_name == "boolean":
        choices = [only["const"]] if "const" in only else only.get("enum", [True, False])
        return Field(name, value, "choice", *described, choices=choices)
    if only.get("properties") and isinstance(value, dict) and depth < _DEEPEST:
        return Field(name, value, "object", *described, members=_members(value, only, root, depth + 1))
    if len(others) > 1 or type_name is None:
        return Field(name, value, "any", *described)
    return Field(name, value, _SIMPLE_KINDS.get(type_name, "json"), *described)


def _options(schema: Schema, root: Schema) -> list[Schema]:
    """The alternatives of a union, or the schema alone."""
    if isinstance(schema.get("type"), list):
        return [schema | {"type": name} for name in schema["type"]]
    return [_followed(option, root) for option in schema.get("anyOf") or schema.get("oneOf") or [schema]]


def _followed(schema: Any, root: Schema) -> Schema:
    """With what its reference leads to. A schema may also be a bare `true`, which says nothing."""
    if not isinstance(schema, dict):
        return {}
    target: Any = root if "$ref" in schema else {}
    for step in str(schema.get("$ref", "#")).split("/")[1:]:
        target = target.get(step) if isinstance(target, dict) else None
    return (target if isinstance(target, dict) else {}) | schema


def _plain_line_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
