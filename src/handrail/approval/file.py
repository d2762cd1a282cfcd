"""Rules in a TOML file: a list of tables for each of `allow`, `require` and `deny`, with the keys of Python's."""

import inspect
import os
import re
import tomllib
import warnings
from collections.abc import Callable
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from handrail.approval.rules import Allow, Deny, Limit, Require, Rule
from handrail.protocol.errors import InputError

T = TypeVar("T")
MOST_BYTES = 1_000_000

_KINDS: dict[str, Callable[..., Rule]] = {"allow": Allow, "require": Require, "deny": Deny}
_LENGTH = re.compile(r"(\d{1,9}(?:\.\d+)?) *([a-z]+)")
_UNITS = {
    "seconds": ("s", "sec", "second", "seconds"),
    "minutes": ("m", "min", "minute", "minutes"),
    "hours": ("h", "hour", "hours"),
    "days": ("d", "day", "days"),
    "weeks": ("w", "week", "weeks"),
}


def read_rules(file: str | os.PathLike[str]) -> list[Rule]:
    path = Path(file).expanduser()
    rules = []
    for kind, tables in _parse(path).items():
        if kind not in _KINDS:
            raise InputError(f"{path}: {_unknown(kind, list(_KINDS))}")
        if not isinstance(tables, list):
            raise InputError(f"{path}: begin each rule with [[{kind}]], in double brackets.")
        for number, table in enumerate(tables, 1):
            try:
                rules.append(_rule(kind, table))
            except InputError as error:
                raise InputError(f"{path}, [[{kind}]] number {number}: {error}") from None
    if not rules:  # as a failed copy leaves it
        warnings.warn(f"{path} has no rules, so any one person can approve anything.", stacklevel=1)
    return rules


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the rules in {path}: {getattr(error, 'strerror', error)}.") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of {MOST_BYTES:,} bytes.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it again as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def _rule(kind: str, table: object) -> Rule:
    if not isinstance(table, dict):
        raise InputError(f'A rule is a table of keys, such as tool = "refund", not {table!r:.60}.')
    if kind == "allow" and "limit" in table:
        table = table | {"limit": _limit(table["limit"])}
    if not isinstance(table.get("when", ""), str):
        raise InputError('when must be an expression in quotes, such as "arguments.cents <= 5000".')
    return _build(_KINDS[kind], table)


def _limit(table: object) -> Limit:
    if not isinstance(table, dict):
        raise InputError('A limit is a table, such as { amount = 20000, of = "cents", within = "1 day" }.')
    if isinstance(table.get("within"), str):
        table = table | {"within": _length_of_time(table["within"])}
    return _build(Limit, table)


def _build(make: Callable[..., T], table: dict[str, Any]) -> T:
    parameters = inspect.signature(make).parameters
    for key in table:
        if key not in parameters:
            raise InputError(_unknown(key, list(parameters)))
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in table:
            raise InputError(f"The key {name} is missing.")
    return make(**table)


def _length_of_time(text: str) -> float:
    if match := _LENGTH.fullmatch(text.strip().lower()):
        for unit, spellings in _UNITS.items():
            if match[2] in spellings:
                return float(match[1]) * timedelta(**{unit: 1}).total_seconds()
    raise InputError(f'within must be a number of {", ".join(_UNITS)}, such as "30 days", not {text!r:.60}.')


def _unknown(key: str, known: list[str]) -> str:
    hint = "".join(f" Did you mean {close}?" for close in get_close_matches(key.lower(), known, n=1))
    return f"The key {key!r:.60} is not known.{hint} The keys here are: {', '.join(known)}."
