"""A server's address, parted from any credentials that were written into it."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

import httpx

from handrail.protocol.errors import InputError
from handrail.text.secrets import remember

_HOST = re.compile(r"[\w.:-]+")


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    """Safe to show and to store. It never ends with a slash."""
    origin: str
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, text: str, name: str = "The address") -> Address:
        """An error names the setting and does not quote it, because a malformed one may hold a password."""
        text = text.strip()
        if not text.lower().startswith(("http://", "https://")):
            raise InputError(f"{name} must start with http:// or https://.")
        if "?" in text or "#" in text:
            raise InputError(f"{name} cannot have a '?' or '#' part. In a password, write %3F and %23.")
        try:
            url = httpx.URL(text)
            usable = _HOST.fullmatch(url.host) and (url.port is None or 0 < url.port < 65536)
        except (httpx.InvalidURL, ValueError):
            usable = False
        if not usable:
            raise InputError(f"{name} has no valid host and port. In a password, write '/' as %2F.")
        if url.password:
            remember(url.password, among="connectors")
        origin = f"{url.scheme}://{url.netloc.decode()}"
        return cls(origin + url.raw_path.decode().rstrip("/"), origin, url.username, url.password)

    def join(self, path: str) -> str:
        """The URL of a path below this address. No path leads anywhere else."""
        if "#" in path:  # what follows it would be dropped, and the request would go to another resource
            raise InputError(f"The path {path!r} cannot have a '#'. Write it as %23.")
        before_query = path.partition("?")[0]
        if "://" in before_query or ".." in map(unquote, before_query.split("/")):
            raise InputError(f"{path!r} is not a path below {self.url}.")
        return f"{self.url}/{path.lstrip('/')}" if path else self.url


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
