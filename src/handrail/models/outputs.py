"""A reply's text as a value of the type that was asked for."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from handrail.models.loose_json import decoded, json_in
from handrail.protocol.errors import InputError
from handrail.protocol.report import problems

if TYPE_CHECKING:
    from pydantic import TypeAdapter, ValidationError


@lru_cache(maxsize=256)
def output_schema(output: Any) -> dict[str, Any]:
    return _adapter(output).json_schema()


def parse_output(text: str, output: Any) -> Any:
    """Validate a reply's JSON. An object or list that was sent as a string is decoded where no string fits."""
    from pydantic import ValidationError

    try:
        return _adapter(output).validate_json(text)
    except ValidationError as error:
        mended = _mended(text, error)
        if mended == text:
            raise InputError(problems(error)) from error
    return parse_output(mended, output)


@lru_cache(maxsize=256)
def _adapter(output: Any) -> TypeAdapter[Any]:
    from pydantic import PydanticUserError, TypeAdapter

    try:
        return TypeAdapter(output)
    except PydanticUserError as error:
        raise InputError(
            f"output must be a type of JSON data, such as a Pydantic model, not {output!r}."
        ) from error


def _mended(text: str, error: ValidationError) -> str:
    """`text` with one layer of wrapping taken off, or unchanged if it has none."""
    found = error.errors()
    if found[0]["type"] == "json_invalid":
        return json_in(text)
    misplaced = [
        problem
        for problem in found
        if problem["type"].endswith("_type")
        and isinstance(problem["input"], str)
        and decoded(problem["input"]) != problem["input"]
    ]
    if not misplaced:
        return text
    mended = original = json.loads(text)
    for problem in misplaced:
        mended = _decoded_at(mended, problem["loc"])
    return text if mended == original else json.dumps(mended)


def _decoded_at(value: Any, place: tuple[int | str, ...]) -> Any:
    if isinstance(value, str):
        return decoded(value)
    if not place:
        return value
    step, rest = place[0], place[1:]
    if isinstance(value, dict) and step in value:
        return value | {step: _decoded_at(value[step], rest)}
    if isinstance(value, list) and isinstance(step, int) and step < len(value):
        return [*value[:step], _decoded_at(value[step], rest), *value[step + 1 :]]
    return _decoded_at(value, rest)  # this step names a member of a union, not a field
