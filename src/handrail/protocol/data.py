"""JSON data: the only thing that crosses a handoff or reaches a journal."""

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Mapping
from datetime import date, time, timedelta
from enum import Enum
from hashlib import sha256
from pathlib import PurePath
from typing import Any

import msgspec

from handrail.protocol.aliases import dump_model
from handrail.protocol.errors import InputError

MAX_DEPTH = 100
MAX_TEXT = 16_000_000
_MOST_BITS = 13_288

encode = msgspec.json.Encoder().encode
copy_json: Callable[[Any], Any] = msgspec.to_builtins
"""A deep copy of what is already JSON data."""
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_WRITTEN_AS_TEXT = {"decimal", "fractions", "ipaddress", "pydantic", "pydantic_core", "uuid"}


class _Unfit(Exception):
    """Gathers the path while unwinding, so that values which fit pay nothing for it."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path: list[object] = []


def to_json(value: object, name: str, depth: int = MAX_DEPTH) -> Any:
    """Copy `value` as plain JSON data, or raise an error that names the field under `name` that cannot be."""
    if value is None or (type(value) is str and value.isascii() and len(value) <= MAX_TEXT):
        return value
    try:
        return _convert(value, depth)
    except _Unfit as unfit:
        path = "".join(f"[{step!r}]" for step in unfit.path[::-1][:8])
        raise InputError(f"{name}{path} cannot be stored as JSON: {unfit.problem}.") from None


def as_data(value: object, name: str) -> Any:
    """As `to_json`, for a report. That wraps stored values in more levels, so the limit on depth is wider."""
    return to_json(value, name, depth=3 * MAX_DEPTH)


def text_of(value: object, name: str) -> str:
    """Any value as text that can be stored, or an error that names the field."""
    try:
        text = str(value)
    except Exception as error:
        raise InputError(f"{name} cannot be turned into text: it raised {type(error).__name__}.") from error
    return str(to_json(text, name))


def digest_of(value: Any) -> str:
    """The SHA-256 of canonical JSON: sorted keys, no spaces, UTF-8."""
    return sha256(_encode_sorted(value)).hexdigest()


def _convert(value: Any, depth: int) -> Any:
    kind = type(value)
    if kind is str:
        return value if value.isascii() and len(value) <= MAX_TEXT else _checked_text(value)
    if value is None or kind is bool:
        return value
    if kind is int:
        if value.bit_length() > _MOST_BITS:
            raise _Unfit("it has more than 4,000 digits")
        return value
    if kind is float:
        if not math.isfinite(value):
            raise _Unfit(f"it is {value}")
        return value
    if not depth:
        raise _Unfit(f"it contains itself, or is nested more than {MAX_DEPTH} deep")
    if kind is not dict and kind is not list:
        return _convert(_simplified(value), depth - 1)
    step: Any = None
    try:
        if kind is list:
            items = []
            for step, item in enumerate(value):  # noqa: B007 - `step` names the place of an error
                items.append(_convert(item, depth - 1))
            return items
        fields = {}
        for step, item in value.items():
            key = step if type(step) is str and step.isascii() else _key(step)
            if key in fields:
                raise _Unfit(f"two keys both become {key!r}")
            fields[key] = _convert(item, depth - 1)
        return fields
    except _Unfit as unfit:
        unfit.path.append(step)
        raise


def _checked_text(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise _Unfit(f"it is longer than {MAX_TEXT:,} characters")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _Unfit("it is not valid Unicode text") from None
    return text


def _key(key: object) -> str:
    simple = _convert(key, 2)
    if type(simple) not in (str, int):
        raise _Unfit(f"a key must be text or a whole number, not {type(key).__name__}")
    return str(simple)


def _simplified(value: Any) -> Any:
    """One step from a richer type towards JSON."""
    kind = type(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple | deque):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if hasattr(kind, "get_secret_value"):
        raise _Unfit("it is a secret")
    if hasattr(kind, "model_dump"):
        return dump_model(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, msgspec.Struct):
        return dict(zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True))
    if isinstance(value, date | time | timedelta):
        return msgspec.to_builtins(value)
    package = kind.__module__.partition(".")[0]
    if package == "numpy" and hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, PurePath) or package in _WRITTEN_AS_TEXT:
        return str(value)
    raise _Unfit(f"it is of type {kind.__name__}")
