"""The `API_*` environment variables, checked."""

import math
import os
from typing import Any

from handrail.protocol.errors import InputError

_YES, _NO = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")


def variable(name: str) -> str | None:
    """Its value, where an empty one counts as unset."""
    return os.environ.get(name, "").strip() or None


def login(prefix: str, username: str = "") -> tuple[str | None, str | None]:
    """`PREFIX_USERNAME` and `PREFIX_PASSWORD`: both, or neither. `username` is one that was given elsewhere."""
    names = f"{prefix}_USERNAME", f"{prefix}_PASSWORD"
    user, password = username or variable(names[0]), os.environ.get(names[1]) or None
    if bool(user) != bool(password):
        raise InputError(
            f"{names[1] if user else names[0]} is not set, and a login needs a user name and a password."
        )
    return user, password


def timeout(name: str, default: float) -> float:
    try:
        seconds = float(variable(name) or default)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 3600:
        raise InputError(f"{name} must be a number of seconds, above 0 and up to 3600.")
    return seconds


def switch(name: str) -> bool:
    value = (variable(name) or "").lower()
    if value not in _YES + _NO:
        raise InputError(f"{name} must be 1 or 0.")
    return value in _YES


def credentials() -> dict[str, Any]:
    """As `HttpService` takes them."""
    username, password = login("API")
    return {
        "token": variable("API_TOKEN"),
        "username": username,
        "password": password,
        "token_url": variable("API_TOKEN_URL") or "/token",
    }
