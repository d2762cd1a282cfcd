"""Exceptions as storable text, and back."""

import traceback
from collections.abc import Callable
from typing import Any

from handrail import extras
from handrail.protocol.errors import HandrailError
from handrail.protocol.events import Failure
from handrail.text.display import valid_unicode, visible
from handrail.text.secrets import SECRET_NAME, redact

_LONGEST = 4000


def clean(message: object) -> str:
    """Valid, short and free of secrets."""
    text = redact(valid_unicode(_text_of(message)[: 5 * _LONGEST]))
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def describe(error: BaseException) -> str:
    if advice := extras.advice_for(error):
        return advice
    message = _text_of(error)
    if isinstance(error, HandrailError) and message:
        return clean(message)
    return clean(f"{type(error).__name__}: {message}".removesuffix(": "))


def describe_value(value: object) -> str:
    return clean(_text_of(value, repr))


def _text_of(value: object, convert: Callable[[object], str] = str) -> str:
    """Users' objects bring their own `str` and `repr`. A fault there must not hide what is being reported."""
    try:
        return str.__str__(convert(value))
    except Exception:
        return f"(a {type(value).__name__} that cannot be shown)"


def trace(error: BaseException) -> str:
    return visible(redact("".join(traceback.format_exception(error))), keep="\n")


def record(error: Exception, passing: bool) -> Failure:
    try:
        wait = getattr(error, "retry_after", None)
    except Exception:  # it may be a property that reads a response which never came
        wait = None
    retry_after = float(wait) if isinstance(wait, int | float) and 0 <= wait < 1e9 else None
    kind = type(error)
    return Failure(kind.__module__, kind.__qualname__, clean(error), passing, retry_after, _attributes(error))


def _attributes(error: Exception) -> dict[str, Any]:
    """The simple ones, such as a status code, which an `except` clause may go by. Others may hold secrets."""
    found = vars(error) | ({"errno": error.errno} if isinstance(error, OSError) else {})
    return {
        name: clean(value) if type(value) is str else value
        for name, value in found.items()
        if (type(value) in (str, bool, type(None)) or (type(value) is int and value.bit_length() < 64))
        and not (name.startswith("_") or SECRET_NAME.search(name))
    }


def revive(failure: Failure) -> Exception:
    """An exception with the recorded message that the same `except` clauses catch.

    Its class is looked for only among those already defined: a journal never loads code.
    """
    kind = _defined_class(failure) or Exception
    members = failure.attributes | {"__str__": lambda _: failure.message, "retry_after": failure.retry_after}
    try:
        stand_in: type[Exception] = type(failure.name.rpartition(".")[2], (kind,), members)
        return stand_in.__new__(stand_in, failure.message)
    except TypeError:  # a final class, or one that needs more than a message
        return HandrailError(failure.message)


def _defined_class(failure: Failure) -> type[Exception] | None:
    unvisited = [Exception]
    while unvisited:
        kind = unvisited.pop()
        if (kind.__module__, kind.__qualname__) == (failure.module, failure.name):
            return kind
        unvisited += type.__subclasses__(kind)
    return None
