"""Keeping secrets out of error messages, and so out of journals, logs and reports."""

import os
import re
from collections import OrderedDict
from typing import Literal
from urllib.parse import quote, quote_plus

SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE)
_SECRET_IN_TEXT = re.compile(
    r"(?<=://)[^/\s@:]{0,256}:[^/\s]{1,1024}(?=@)"
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
    r"|(?<=[?&]key=)[^&\s'\"]+|(?<=[?&_]token=)[^&\s'\"]+|(?<=api_key=)[^&\s'\"]+|(?<=password=)[^&\s'\"]+"
)
_SHORTEST = 6  # anything shorter would blank out ordinary words
_MOST_REMEMBERED = 1000
_remembered: dict[str, OrderedDict[str, None]] = {"settings": OrderedDict(), "connectors": OrderedDict()}


def remember(secret: str, among: Literal["settings", "connectors"] = "settings") -> None:
    """Have `redact` hide a secret that is not in the environment.

    Only the latest of each kind are kept. Connectors may log in without end, so their tokens are kept apart, where
    they cannot push out a database's password.
    """
    kept = _remembered[among]
    kept[secret] = None
    kept.move_to_end(secret)
    if len(kept) > _MOST_REMEMBERED:
        kept.popitem(last=False)


def redact(text: str) -> str:
    secrets = [*_remembered["settings"], *_remembered["connectors"]]
    secrets += [value for name, value in os.environ.items() if SECRET_NAME.search(name)]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST and secret.isprintable():
            for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
                text = text.replace(spelling, "***")
    return _SECRET_IN_TEXT.sub("***", text)
