"""What a caller may choose about a call of a model, checked before anything is reserved."""

import os
from collections.abc import Mapping
from typing import Any, Literal, TypedDict, cast, get_args

from handrail.models.usage import as_amount
from handrail.protocol.data import to_json
from handrail.protocol.errors import InputError

Reasoning = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class ModelSettings(TypedDict, total=False):
    """Each is a wish: a model that has no such setting ignores it."""

    max_tokens: int
    """The cap on a reply, which is reserved with each call."""
    temperature: float
    seed: int
    reasoning: Reasoning
    """How hard the model thinks before it answers."""
    cache: bool
    """Whether to ask the provider to cache the prompt."""
    provider_settings: dict[str, Any]
    """For a hosted model, any of Pydantic AI's model settings, such as `top_p` or `extra_body`."""


def model_name(name: str | None) -> str:
    return (name or os.environ.get("HANDRAIL_MODEL") or "local").strip()


def checked_settings(settings: Mapping[str, Any] | None) -> ModelSettings:
    """A copy without the settings that are `None`."""
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings must be a dict, not {type(settings).__name__}.")
    checked = {}
    for name, value in (settings or {}).items():
        if name not in ModelSettings.__annotations__:
            known = ", ".join(ModelSettings.__annotations__)
            raise InputError(f"There is no model setting {name!r}. The settings are {known}.")
        if value is not None:
            checked[name] = _checked(name, to_json(value, name))
    return cast(ModelSettings, checked)


def whole_number(name: str, value: object) -> int:
    """`1000 / 2` is as good as 500."""
    amount = as_amount(value)
    if amount is None or not amount.is_integer():
        raise InputError(f"{name} must be a whole number from 0 up, not {value!r}.")
    return int(amount)


def _checked(name: str, value: Any) -> Any:
    if name == "max_tokens":
        return whole_number(name, value)
    if name == "temperature":
        fits, wanted = as_amount(value) is not None, "a number from 0 up"
    elif name == "seed":
        fits, wanted = type(value) is int, "a whole number"
    elif name == "reasoning":
        fits, wanted = value in get_args(Reasoning), f"one of {', '.join(get_args(Reasoning))}"
    elif name == "cache":
        fits, wanted = type(value) is bool, "True or False"
    else:
        fits, wanted = type(value) is dict, "a dict"
    if not fits:
        raise InputError(f"{name} must be {wanted}, not {value!r}.")
    return value
