"""Exceptions as storable text, and back."""

import traceback

from handrail.protocol.errors import HandrailError
from handrail.protocol.events import Failure
from handrail.system.display import visible
from handrail.system.secrets import redact

_LONGEST = 4000


def clean(message: object) -> str:
    """Valid, short and free of secrets."""
    text = redact(str(message).encode(errors="replace").decode())
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def describe(error: BaseException) -> str:
    if isinstance(error, HandrailError) and str(error):
        return clean(error)
    return clean(f"{type(error).__name__}: {error}".removesuffix(": "))


def trace(error: BaseException) -> str:
    return visible(redact("".join(traceback.format_exception(error))), keep="\n")


def record(error: Exception, passing: bool) -> Failure:
    wait = getattr(error, "retry_after", None)
    retry_after = float(wait) if isinstance(wait, int | float) and 0 <= wait < 1e9 else None
    return Failure(type(error).__module__, type(error).__qualname__, clean(error), passing, retry_after)


def revive(failure: Failure) -> Exception:
    """An exception with the recorded message that the same `except` clauses catch.

    Its class is looked for only among those already defined: a journal never loads code.
    """
    kind = _defined_class(failure) or Exception
    members = {"__str__": lambda _: failure.message, "retry_after": failure.retry_after}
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
