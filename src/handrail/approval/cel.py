"""Conditions written in the Common Expression Language, which can read a write and do nothing else."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from handrail.extras import require
from handrail.protocol.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Callable

_VARIABLES = "tool, arguments, destination, by, metadata and agent"


def compiled(source: str) -> "Callable[[Any], bool]":
    """A function of a `ProposedWrite`. A misspelt variable, or an answer that cannot be a boolean, raises here."""
    environment = _environment()
    try:
        expression = environment.compile(source)
    except (RuntimeError, TypeError) as error:
        raise InputError(f"The condition {source!r:.200} cannot be read: {_cause(error)}.") from None
    if (kind := expression.return_type().name()) not in ("BOOL", "DYN"):
        raise InputError(
            f"The condition {source!r:.200} gives {kind.lower()}, where true or false is needed."
        )

    def condition(write: Any) -> bool:
        if write._for_cel is None:
            write._for_cel = _activation(write._values)
        answer = expression.eval(write._for_cel).value()
        if type(answer) is not bool:  # CEL returns its errors, as text
            raise ValueError(f"it gave {answer!r:.200}")
        return answer

    return condition


def _activation(values: dict[str, Any]) -> Any:
    # The library cuts text at a NUL, so a condition would judge only the start of what is sent.
    if _has_nul(values):
        raise ValueError("CEL cannot read text that has a NUL character")
    return _environment().Activation(values)


def _has_nul(value: object) -> bool:
    if isinstance(value, str):
        return "\0" in value
    if isinstance(value, dict):
        return any(map(_has_nul, value)) or any(map(_has_nul, value.values()))
    return isinstance(value, list) and any(map(_has_nul, value))


@cache
def _environment() -> Any:
    require("rules", "cel_expr_python")
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_strings

    text, anything = cel.Type.STRING, cel.Type.DYN
    data = cel.Type.Map(text, anything)
    variables = {"tool": text, "destination": text, "agent": text, "arguments": data, "metadata": data}
    # `by` is null when nobody is named.
    return cel.NewEnv(variables=variables | {"by": anything}, extensions=[ext_strings.ExtStrings()])


def _cause(error: Exception) -> str:
    first_line = str(error).partition("\n")[0]
    cause = re.sub(r"^[A-Z_]+: (ERROR: <input>:\S+ )?| \(in container ''\)| \[[A-Z_]+\]$", "", first_line)
    if "undeclared reference" in cause:
        return f"{cause}. The variables are {_VARIABLES}"
    return cause
