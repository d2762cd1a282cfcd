"""A router's examples and the names of its routes, as they are given in code."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from handrail.protocol.errors import InputError

_MAX_EXAMPLES = 100_000


def route_key(name: str) -> str:
    """A route's name without the differences that typing brings: `Card_lost.` is `card lost`."""
    plain = unicodedata.normalize("NFKC", name).casefold().strip(" \t\n.\"'`*")
    return re.sub(r"[\s_-]+", " ", plain)


def checked_examples(routes: object, unknown: object) -> tuple[dict[str, list[str]], list[str]]:
    """Copies of a router's routes and unknown examples, without repeats."""
    if not isinstance(routes, Mapping) or not routes:
        raise InputError("A router needs routes: a dict from each route's name to a list of examples.")
    examples: dict[str, list[str]] = {}
    for name, texts in routes.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A route needs a name, and {name!r} is not one.")
        examples[name] = _texts(texts, f"the route {name!r}")
        if not examples[name]:
            raise InputError(f"The route {name!r} needs at least one example.")
    refused = _texts(() if unknown is None else unknown, "unknown")
    if len(refused) + sum(map(len, examples.values())) > _MAX_EXAMPLES:
        raise InputError(f"A router takes at most {_MAX_EXAMPLES:,} examples.")
    return examples, refused


def _texts(given: object, owner: str) -> list[str]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"The examples of {owner} must be a list of strings, not {type(given).__name__}.")
    texts = list(given)
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"Example {number} of {owner} must be text, and not empty.")
    return list(dict.fromkeys(" ".join(text.split()) for text in texts))
