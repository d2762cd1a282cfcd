"""What a server says, made fit to record. Servers echo credentials, in errors and in receipts alike."""

import html
import json
import re
from typing import Any
from urllib.parse import quote, quote_plus

from handrail.text.display import valid_unicode
from handrail.text.secrets import redact, remember

_SECRET_FIELD = re.compile(
    r"authorization|password|(client_)?secret|(access|refresh|id)_token|(x.)?api.?key", re.IGNORECASE
)
_LONGEST_LINE = 300
_SHORTEST_WORD = 3


class Scrubber:
    """Hides one server's secrets, however short, besides all that `redact` knows."""

    def __init__(self) -> None:
        self._secrets: dict[str, None] = {}

    def add(self, secret: str) -> None:
        for spelling in {secret, json.dumps(secret)[1:-1], html.escape(secret), *_in_urls(secret)}:
            remember(spelling, among="connectors")
            if len(spelling) >= _SHORTEST_WORD:
                self._secrets[spelling] = None

    def text(self, text: str) -> str:
        text = redact(valid_unicode(text))
        for secret in list(self._secrets):
            if secret in text:
                text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return text

    def line(self, text: str) -> str:
        """Cut only after scrubbing, or half of a secret would be left."""
        words = self.text(text)[: _LONGEST_LINE * 10].split()
        line = "".join(filter(str.isprintable, " ".join(words)))
        return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..."

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {
                self.text(key): "***" if _SECRET_FIELD.fullmatch(key) else self.data(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def _in_urls(secret: str) -> tuple[str, str]:
    raw = secret.encode(errors="surrogateescape")
    return quote(raw, safe=""), quote_plus(raw)
