"""Someone who uses the inbox or the API."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from handrail import InputError
from handrail.protocol.data import to_json

RIGHTS = ("view", "start", "approve", "vouch")


@dataclass(frozen=True, init=False)
class Person:
    """`name` goes on record with what they start and decide, and `groups` count for approval rules.

    `rights` are any of `view`, `start`, `approve` and `vouch`. With a `scope`, they reach only the runs whose
    trusted metadata contains it, and the runs that they start get it as theirs.
    """

    name: str
    rights: tuple[str, ...]
    groups: tuple[str, ...]
    scope: dict[str, Any] | None

    def __init__(
        self,
        name: str,
        rights: Iterable[str],
        groups: Iterable[str] = (),
        scope: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A person's name must be text, not {name!r}.")
        given = _names(rights, "rights")
        if unknown := [right for right in given if right not in RIGHTS]:
            raise InputError(f"The rights are {', '.join(RIGHTS)}, not {', '.join(unknown)}.")
        if scope is not None and not isinstance(scope, Mapping):
            raise InputError(f"A scope is a dict, such as {{'customer': 'c-9'}}, not {scope!r}.")
        vars(self).update(  # it is frozen
            name=to_json(name, "name"),
            rights=tuple(right for right in RIGHTS if right in given),
            groups=_names(groups, "groups"),
            scope=to_json(scope, "scope"),
        )


def _names(names: Iterable[str], plural: str) -> tuple[str, ...]:
    if not isinstance(names, str) and isinstance(names, Iterable):
        listed = tuple(names)
        if all(isinstance(name, str) for name in listed):
            return listed
    raise InputError(f"A person's {plural} are a list of names, not {names!r}.")
