"""The address that people reach the server at, and so the hosts and origins that it answers to."""

from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from handrail import InputError

DEFAULT_PORT = 8320
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"


@dataclass(frozen=True)
class Site:
    origin: str

    @classmethod
    def at(cls, url: str) -> "Site":
        try:
            parts = urlsplit(url.strip().lower())
            port = parts.port
        except ValueError as error:
            raise InputError(f"--url is not an address: {error}.") from None
        extra = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
        if parts.scheme not in ("http", "https") or not parts.hostname or extra:
            raise InputError("--url needs a scheme and a host and no more, as in https://inbox.example.org.")
        is_default = port == (443 if parts.scheme == "https" else 80)
        return cls(f"{parts.scheme}://{parts.netloc.rpartition(':')[0] if is_default else parts.netloc}")

    @property
    def is_secure(self) -> bool:
        return self.origin.startswith("https:")

    def sign_in_link(self, code: str) -> str:
        return f"{self.origin}/sign-in?code={code}"

    def has_host(self, header: str) -> bool:
        """A stranger can point a name of theirs at this server, but not an IP address or `localhost`."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
            return name in ("localhost", urlsplit(self.origin).hostname) or bool(ip_address(name))
        except ValueError:
            return False
