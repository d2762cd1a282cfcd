"""The difference between two JSON values, so that a journal grows with what changed and not with what is."""

from typing import Any, Literal

from msgspec import Struct

from handrail.protocol.data import encode


class Edit(Struct, frozen=True, array_like=True, gc=False):
    """One change. `path` starts with the name of a field of the context.

    `pick` is for the history alone. Its value lists new items, and `[start, end]` ranges of the old ones.
    """

    action: Literal["set", "extend", "delete", "pick"]
    path: tuple[str, ...]
    value: Any = None


def differences(old: Any, new: Any, path: tuple[str, ...]) -> list[Edit]:
    kind = type(new)
    if kind is not type(old):
        return [Edit("set", path, new)]
    if kind is dict:
        kept_order = [key for key in old if key in new] + [key for key in new if key not in old]
        if len(path) > 1 and list(new) != kept_order:
            return [Edit("set", path, new)]
        edits = [Edit("delete", (*path, key)) for key in old if key not in new]
        for key, value in new.items():
            place = (*path, key)
            edits += differences(old[key], value, place) if key in old else [Edit("set", place, value)]
        return edits
    # Compared as JSON, because Python takes 1, 1.0 and True for equal.
    if (kind is list or kind is str) and old and encode(new[: len(old)]) == encode(old):
        return [Edit("extend", path, new[len(old) :])] if len(new) > len(old) else []
    return [] if encode(new) == encode(old) else [Edit("set", path, new)]


def apply(target: dict[str, Any], path: tuple[str, ...], edit: Edit) -> None:
    """Change `target` itself, but copy what lies below it: events and other branches share those values."""
    key = path[0]
    if len(path) > 1:
        target[key] = dict(target[key])
        apply(target[key], path[1:], edit)
    elif edit.action == "delete":
        del target[key]
    else:
        target[key] = edit.value if edit.action == "set" else target[key] + edit.value
