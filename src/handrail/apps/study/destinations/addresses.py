"""A destination as it is typed: a URL, perhaps with a login, and options after `#`."""

from collections.abc import Sequence

from handrail import InputError
from handrail.connectors.address import Address

_typed: dict[str, str] = {}


def parse(text: str, name: str, known: Sequence[str]) -> tuple[Address, dict[str, str]]:
    """Such as `http://host#one,two=value`, where `known` is `("one", "two=")`."""
    url, _, tail = text.partition("#")
    options = dict(option.partition("=")[::2] for option in tail.split(",") if option)
    if not all((f"{option}=" if value else option) in known for option, value in options.items()):
        raise InputError(f"{name} can end with #{known[0]}, but no other '#' part. In a password, write %23.")
    address = Address.parse(url, name)
    if address.username or address.password:
        _typed[address.url] = url
    return address, options


def typed_url(url: str) -> str | None:
    """The URL with the login that was typed into it. That is never stored, so only this process knows it."""
    return _typed.get(url)
