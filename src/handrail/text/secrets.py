"""Keeping secrets out of error messages, and so out of journals, logs and reports."""

import os
import re
from urllib.parse import quote, quote_plus

SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE)
_SECRET_IN_TEXT = re.compile(
    r"(?<=://)[^/\s@:]{0,256}:[^/\s]{1,1024}(?=@)"
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
    r"|(?<=[?&]key=)[^&\s'\"]+|(?<=[?&_]token=)[^&\s'\"]+|(?<=api_key=)[^&\s'\"]+|(?<=password=)[^&\s'\"]+"
)
_SHORTEST = 6  # anything shorter would blank out ordinary words
_MOST_REMEMBERED = 1000
_remembered: dict[str, None] = {}


def remember(secret: str) -> None:
    """Have `redact` hide a secret that is not in the environment, such as a token from a login."""
    _remembered[secret] = None
    if len(_remembered) > _MOST_REMEMBERED:
        _remembered.pop(next(iter(_remembered)), None)


def redact(text: str) -> str:
    secrets = [*_remembered, *(value for name, value in os.environ.items() if SECRET_NAME.search(name))]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST and secret.isprintable():
            for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
                text = text.replace(spelling, "***")
    return _SECRET_IN_TEXT.sub("***", text)
