r"""Keeps the data of an attachment once for a run, however many of its events carry it.

In an event's row, a long base64 value under the key `data` gives way to `"\u0023DIGEST"`. That is valid JSON, but our
encoder never escapes a `#`, so nothing that a user or a model wrote can pass for such a reference.
"""

import re
from collections.abc import Callable
from hashlib import sha256

from handrail.protocol.data import encode
from handrail.protocol.events import Event

_SHORTEST = 1024
_DATA = re.compile(rf'"data":"([A-Za-z0-9+/=]{{{_SHORTEST},}}+)"')
_REFERENCE = re.compile(r'"data":"\\u0023([0-9a-f]{64})"')


def body_of(event: Event) -> tuple[str, dict[str, str]]:
    """The event as the text of a row, and the data that it refers to, by digest."""
    body = encode(event).decode()
    files: dict[str, str] = {}
    if len(body) < _SHORTEST:
        return body, files

    def refer(found: re.Match[str]) -> str:
        digest = sha256(found[1].encode()).hexdigest()
        files[digest] = found[1]
        return rf'"data":"\u0023{digest}"'

    return _DATA.sub(refer, body), files


def whole_body(body: str | bytes, load: Callable[[str], str]) -> str:
    """A row's text with its data put back. `load` gives the data that has a digest."""
    text = body.decode() if isinstance(body, bytes) else body
    return _REFERENCE.sub(lambda found: f'"data":"{load(found[1])}"', text)
