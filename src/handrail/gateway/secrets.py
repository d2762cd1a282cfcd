"""The secrets in a server's settings, and hiding them in all that the server says.

Only these known values are hidden. Guessing at others would change the files and records that a client reads.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote

from handrail.text.secrets import remember

HIDDEN = "***"
_SHORTEST = 6
"""A shorter value would blank out ordinary words and numbers."""
_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRETS?|PASS(WORD|WD|PHRASE)|CREDENTIALS?)([_-]|$)|(^|[_-])(PASS|AUTH|AUTHORIZATION|COOKIE|PAT|SIG)$",
    re.IGNORECASE,
)
_NAMES_A_PLACE = re.compile(
    r"[_-](FILE|PATH|DIR|SOCK|URL|URI|TYPE|MODE|METHOD|HEADER|ENABLED)$", re.IGNORECASE
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s@:]*:([^/\s]+)@")


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        spellings = {
            spelling for value in values if len(value) >= _SHORTEST for spelling in _spellings(value)
        }
        self._spellings = sorted(spellings, key=len, reverse=True)
        for spelling in self._spellings:
            remember(spelling)

    def hide(self, value: Any) -> Any:
        """The same text or JSON data, with each secret replaced."""
        if not self._spellings:
            return value
        if isinstance(value, str):
            for spelling in self._spellings:
                if spelling in value:
                    value = re.sub(_pattern(spelling), HIDDEN, value)
        elif isinstance(value, list):
            return [self.hide(item) for item in value]
        elif isinstance(value, dict):
            return {self.hide(key): self.hide(item) for key, item in value.items()}
        return value


def in_settings(settings: Mapping[str, str]) -> Iterator[str]:
    """The secrets among environment variables, headers or options."""
    for name, value in settings.items():
        if _SECRET_NAME.search(name) and not _NAMES_A_PLACE.search(name):
            yield value
            if scheme := re.fullmatch(r"(?:Bearer|Basic|Token) +(\S+)", value, re.IGNORECASE):
                yield scheme[1]
        if "://" in value:
            yield from in_url(value)


def in_url(url: str) -> Iterator[str]:
    for password in _PASSWORD_IN_URL.findall(url):
        yield from (password, unquote(password))
    yield from in_settings(dict(parse_qsl(url.partition("?")[2])))


def in_command(words: Sequence[str]) -> Iterator[str]:
    """Those in `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE`, `Authorization: VALUE` and URLs."""
    for word, following in pairwise([*words, ""]):
        if "://" in word:
            yield from in_url(word)
        if named := re.fullmatch(r"([\w-]+)(?:=|: *)(.+)", word):
            yield from in_settings({named[1]: named[2]})
        elif word.startswith("-") and not following.startswith("-"):
            yield from in_settings({word: following})


def _pattern(secret: str) -> str:
    """A password that is a plain word, such as `postgres`, is left in the names that contain it."""
    is_word = secret.isalpha() and secret.islower()
    return rf"\b{secret}\b" if is_word else re.escape(secret)


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="surrogateescape")
    return {secret, json.dumps(secret)[1:-1], quote(raw, safe=""), quote_plus(raw)}
