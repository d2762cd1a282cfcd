"""The ways to say who we are: a given token, an OAuth2 password login, or HTTP Basic."""

import base64
import math
import re
import time

import httpx

from handrail import forks
from handrail.connectors import replies
from handrail.connectors.exchange import NoReply, exchange
from handrail.connectors.scrubbing import Scrubber
from handrail.protocol.errors import HandrailError, InputError

_LONGEST_LOGIN = 15.0
_TOKEN = re.compile(r"[!-~]+")


class LoginFailed(HandrailError):
    """No token could be had, so the request that needed one was not made."""

    def __init__(self, message: str, may_pass: bool) -> None:
        super().__init__(message)
        self.may_pass = may_pass


class Credentials:
    """An `Authorization` header that never changes, or none."""

    def __init__(self, header: str | None = None) -> None:
        self._header = header

    def header(self) -> str | None:
        return self._header

    def are_absent(self) -> bool:
        return self._header is None

    def forget(self, refused: str | None) -> bool:
        """Drop a header that the server refused. Returns whether another can be had."""
        return False


def check_login(username: str | None, password: str | None) -> None:
    if bool(username) != bool(password):
        raise InputError("A login needs both a username and a password.")


def bearer(token: str, scrubber: Scrubber) -> str:
    token = token.strip().removeprefix("Bearer ")
    if not _TOKEN.fullmatch(token):
        raise InputError("The token has a space, a line break or a character that a header cannot carry.")
    scrubber.add(token)
    return f"Bearer {token}"


def basic(username: str, password: str, scrubber: Scrubber) -> str:
    encoded = base64.b64encode(f"{username}:{password}".encode(errors="surrogateescape")).decode()
    scrubber.add(password)
    scrubber.add(encoded)
    return f"Basic {encoded}"


class PasswordLogin(Credentials):
    """Logs in when a token is first needed, and again when it expires. Tokens are kept in memory only.

    `first` is a header to use until the server refuses it.
    """

    def __init__(
        self, url: str, username: str, password: str, first: str | None, scrubber: Scrubber, timeout: float
    ) -> None:
        super().__init__(first)
        scrubber.add(password)
        self._url, self._scrubber, self._timeout = url, scrubber, min(timeout, _LONGEST_LOGIN)
        self._form = {"grant_type": "password", "username": username, "password": password}
        self._good_until = math.inf
        self._lock = forks.Lock()

    def header(self) -> str | None:
        with self._lock:
            if self._header is None or time.time() >= self._good_until:
                self._log_in()
            return self._header

    def are_absent(self) -> bool:
        return False

    def forget(self, refused: str | None) -> bool:
        with self._lock:
            if self._header == refused:  # or else another thread has renewed it already
                self._header = None
        return True

    def _log_in(self) -> None:
        request = httpx.Request("POST", self._url, data=self._form, headers={"Accept": "application/json"})
        try:
            reply = exchange(request, self._timeout)
        except NoReply as error:
            raise self._failed(self._scrubber.line(str(error)), may_pass=True) from None
        if not httpx.codes.is_success(reply.status):
            raise self._failed(replies.explain(reply, self._scrubber), replies.may_pass(reply))
        grant = replies.content(reply)
        token = grant.get("access_token") if isinstance(grant, dict) else None
        if not isinstance(token, str) or not _TOKEN.fullmatch(token):
            raise self._failed(reply.flaw or "its reply has no usable access_token")
        self._header = bearer(token, self._scrubber)
        lifetime = grant.get("expires_in")
        # Renewed a little early, so that a token does not expire on its way.
        self._good_until = time.time() + 0.9 * lifetime if isinstance(lifetime, int | float) else math.inf

    def _failed(self, why: str, may_pass: bool = False) -> LoginFailed:
        return LoginFailed(f"the login at {self._url} failed: {why}", may_pass)
