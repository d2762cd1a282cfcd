"""An HTTP service, for tools to read from and write to."""

from __future__ import annotations

import re
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from handrail.connectors import replies, settings
from handrail.connectors.address import Address
from handrail.connectors.credentials import (
    Credentials,
    LoginFailed,
    PasswordLogin,
    basic,
    bearer,
    check_login,
)
from handrail.connectors.exchange import NoReply, RawReply, exchange
from handrail.connectors.scrubbing import Scrubber
from handrail.protocol.data import encode, to_json
from handrail.protocol.errors import HandrailError, InputError, PassingFault, WriteNotSent, WriteRefused

TIMEOUT = 30.0
LARGEST_RECEIPT = 100_000
_MOST_WAITS = 3
_LONGEST_WAIT = 60.0  # seconds, for all the waits of one write together

_METHOD = re.compile(r"[A-Za-z-]+")


@dataclass(frozen=True, slots=True)
class Response:
    """A reply with no credential left in it. A write tool can return it as its receipt."""

    status: int
    data: Any = None
    """The body as JSON data, or as text if it is not JSON."""
    location: str | None = None


class HttpService:
    """The service at `url`, and the only place that its credentials go.

    It is sent a bearer `token`, or one got by logging in at `token_url` with `username` and `password`; with
    both, the login replaces the token once that is refused. Without either, a `user:password@` in the URL is
    sent as HTTP Basic. Set `idempotent` only if the server honours `Idempotency-Key`. `timeout` is for the
    whole of one request.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        username: str | None = None,
        password: str | None = None,
        token_url: str = "/token",
        idempotent: bool = False,
        timeout: float = TIMEOUT,
    ) -> None:
        check_login(username, password)
        if not timeout > 0:
            raise InputError("The timeout must be above 0 seconds.")
        self._address = address = Address.parse(url)
        self._idempotent, self._timeout = idempotent, timeout
        self._scrubber = scrubber = Scrubber()
        header = bearer(token, scrubber) if token else None
        self._credentials = Credentials(header)
        if username and password:
            login_url = _login_url(address, token_url)
            self._credentials = PasswordLogin(login_url, username, password, header, scrubber, timeout)
        elif not token and (address.username or address.password):
            self._credentials = Credentials(basic(address.username, address.password, scrubber))

    @classmethod
    def from_env(cls, default_url: str | None = None) -> HttpService:
        """The service at `API_BASE_URL`, set up by the other `API_*` variables."""
        url = settings.variable("API_BASE_URL") or default_url
        if url is None:
            raise InputError("API_BASE_URL is not set.")
        Address.parse(url, "API_BASE_URL")
        return cls(
            url,
            idempotent=settings.switch("API_IDEMPOTENT"),
            timeout=settings.timeout("API_TIMEOUT", TIMEOUT),
            **settings.credentials(),
        )

    def __repr__(self) -> str:
        return f"HttpService({self.url!r})"

    @property
    def url(self) -> str:
        """The address without its login, fit to be a tool's `destination`."""
        return self._address.url

    @property
    def idempotent(self) -> bool:
        """Whether the server is said to honour keys. Pass it on to the tools that write here."""
        return self._idempotent

    def write(
        self,
        method: str,
        path: str,
        json: Any = None,
        *,
        idempotency_key: str | None = None,
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        accept: Container[int] = (),
    ) -> Response:
        """Send a write from inside a write tool. A 2xx status, or one in `accept`, means written.

        Raises `WriteNotSent` if it never left, `WriteRefused` if the server turned it down, and `PassingFault`
        if nobody can tell, which leaves the write `unknown`.
        """
        key = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        try:
            request = self._request(method, path, json, content, {**key, **(headers or {})})
            reply = self._send_patiently(request)
        except (InputError, LoginFailed) as error:
            raise WriteNotSent(str(error)) from None
        except NoReply as error:
            kind = PassingFault if error.sent else WriteNotSent
            raise kind(self._silence(error)) from None
        if httpx.codes.is_success(reply.status) or reply.status in accept:
            if len(reply.body) > LARGEST_RECEIPT:
                reply.body = b""
            return self._response(reply)
        if replies.proves_refusal(reply, request):
            raise WriteRefused(self._explain(reply))
        raise PassingFault(self._explain(reply))

    def read(
        self,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        method: str = "GET",
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        accept: Container[int] = (),
    ) -> Response:
        """Make a request that changes nothing. Raises `PassingFault` if another try may go better."""
        if params:
            joint = "&" if "?" in path else "?"
            path += f"{joint}{httpx.QueryParams(params)}"
        return self._response(self._fetch(self._request(method, path, None, content, headers or {}), accept))

    def _fetch(self, request: httpx.Request, accept: Container[int] = ()) -> RawReply:
        try:
            reply = self._send(request)
        except NoReply as error:
            raise PassingFault(self._silence(error)) from None
        except LoginFailed as error:
            kind = PassingFault if error.may_pass else HandrailError
            raise kind(str(error)) from None
        if httpx.codes.is_success(reply.status) or reply.status in accept:
            if reply.flaw:
                flaw = self._scrubber.line(reply.flaw)
                raise HandrailError(f"the reply from {self.url} cannot be read: {flaw}")
            return reply
        if replies.may_pass(reply):
            raise PassingFault(self._explain(reply), replies.retry_after(reply))
        raise HandrailError(self._explain(reply))

    def _request(
        self, method: str, path: str, json: Any, content: bytes | None, headers: Mapping[str, str]
    ) -> httpx.Request:
        if not _METHOD.fullmatch(method):
            raise InputError(f"{method!r} is not an HTTP method, such as POST.")
        usual = {"Accept": "application/json, */*;q=0.5", "Accept-Encoding": "gzip", "User-Agent": "handrail"}
        if json is not None:
            content, usual["Content-Type"] = encode(to_json(json, "json")), "application/json"
        try:
            request = httpx.Request(method, self._address.join(path), content=content, headers=usual)
        except httpx.InvalidURL:
            raise InputError(f"{path!r} is not a valid path.") from None
        for name, value in headers.items():
            if not (isinstance(value, str) and (name + value).isascii() and (name + value).isprintable()):
                raise InputError(f"The header {name!r} must be text, in printable ASCII.")
            request.headers[name] = value
        return request

    def _send_patiently(self, request: httpx.Request) -> RawReply:
        """A 429 says that the request was not acted on, so it is safe to make it again."""
        patience = _LONGEST_WAIT
        for waits in range(_MOST_WAITS):
            reply = self._send(request)
            told = replies.retry_after(reply)
            wait = 2.0**waits if told is None else told
            if reply.status != 429 or wait > patience:
                return reply
            patience -= wait
            time.sleep(wait)
        return self._send(request)

    def _send(self, request: httpx.Request, may_renew: bool = True) -> RawReply:
        if header := self._credentials.header():
            request.headers["Authorization"] = header
        reply = exchange(request, self._timeout)
        if reply.status == 401 and may_renew and self._credentials.forget(header):
            return self._send(request, may_renew=False)
        return reply

    def _response(self, reply: RawReply) -> Response:
        data, location = replies.content(reply), reply.headers.get("Location")
        return Response(reply.status, self._scrubber.data(data), self._scrubber.data(location))

    def _explain(self, reply: RawReply) -> str:
        said = replies.explain(reply, self._scrubber)
        if reply.status == 429 and (wait := replies.retry_after(reply)):
            return f"{said}; try again in {wait:.0f} s"
        if reply.status == 401 and self._credentials.are_absent():
            return f"{said}; no token or password is set"
        return said

    def _silence(self, error: NoReply) -> str:
        what = "no reply from" if error.sent else "cannot connect to"
        return f"{what} {self._address.origin}: {self._scrubber.line(str(error))}"


def _login_url(service: Address, token_url: str) -> str:
    if "://" not in token_url:
        return service.join(token_url)
    # A final slash is kept: without it some servers redirect, and no redirect is followed.
    return Address.parse(token_url, "The token URL").url + ("/" if token_url.endswith("/") else "")
