"""The options of a tool, and the checks that are made on them when the tool is made."""

import inspect
import math
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Literal, TypedDict

from handrail.protocol.errors import InputError
from handrail.runtime.signatures import Signature, from_run_keys, parameters_of

_FOR_EVER = 1e10
"""Seconds. It stands for infinity, which JSON cannot record."""


class Behaviour(TypedDict, total=False):
    """Every option but the name and the description. `Tool` says what each means."""

    timeout: float | None
    retries: int | None
    retry_on: tuple[type[Exception], ...]
    fallback: Callable[..., Any] | None
    writes: bool
    destination: str | Callable[[], str]
    idempotent: bool
    key_lifetime: float
    lookup: Callable[..., Any] | None
    settling_time: float
    undo: Callable[..., Any] | None
    check: Callable[..., Any] | None
    preview: Callable[..., Any] | None
    on_refused: Literal["wait", "tell_agent"]


class ToolOptions(Behaviour, total=False):
    """The options of `@tool`."""

    name: str
    description: str


def recordable_seconds(span: object, subject: str) -> float:
    """For a length of time that is recorded with each attempt at a write."""
    seconds = span.total_seconds() if isinstance(span, timedelta) else span
    if not isinstance(seconds, int | float) or math.isnan(seconds):
        raise InputError(f"{subject} must be a number of seconds, not {span!r}.")
    return float(min(max(seconds, 0), _FOR_EVER))


def check_runs(function: object, subject: str) -> None:
    if not callable(function):
        raise InputError(f"{subject} must be a function, not {function!r}.")
    for code in (function, type(function).__call__):
        if inspect.isgeneratorfunction(code) or inspect.isasyncgenfunction(code):
            raise InputError(f"{subject} is a generator, which would never run. Have it return instead.")


def check_fits(function: Callable[..., Any], signature: Signature, subject: str) -> None:
    """A `check` or a `preview` that could not be called is refused here, and not when a write is waiting."""
    known = {*signature.parameters, *signature.from_run, *from_run_keys(function)}
    for name, parameter in parameters_of(function).items():
        if isinstance(parameter.annotation, str):  # it could be an alias that hides a `FromRun`
            raise InputError(f"{subject} names {parameter.annotation}, which its module does not define.")
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        is_given = name in known and parameter.kind is not parameter.POSITIONAL_ONLY
        if not is_variadic and not is_given and parameter.default is parameter.empty:
            raise InputError(f"{subject} needs {name}, which is not a keyword argument of the write.")
