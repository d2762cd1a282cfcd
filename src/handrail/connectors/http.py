"""An HTTP service, for tools to read from and write to."""

from __future__ import annotations

import time
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from handrail.connectors import replies, settings
from handrail.connectors.address import Address
from handrail.connectors.credentials import Credentials, LoginFailed, PasswordLogin, basic, bearer
from handrail.connectors.exchange import NoReply, RawReply, exchange
from handrail.connectors.scrubbing import Scrubber
from handrail.protocol.data import encode, to_json
from handrail.protocol.errors import HandrailError, InputError, PassingFault, WriteNotSent, WriteRefused

TIMEOUT = 30.0
LARGEST_RECEIPT = 100_000
MOST_WAITS = 3
LONGEST_WAIT = 60.0

# A server may answer 302 or 303 after taking a write. These ask for the same request to be made elsewhere.
_MOVED = (301, 307, 308)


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
        if bool(username) != bool(password):
            raise InputError("A login needs both a username and a password.")
        if not timeout > 0:
            raise InputError("The timeout must be above 0 seconds.")
        self._address = address = Address.parse(url)
        self.url, self.idempotent, self.timeout = address.url, idempotent, timeout
        self._scrubber = scrubber = Scrubber()
        header = bearer(token, scrubber) if token else None
        if username and password:
            is_whole = "://" in token_url
            login = Address.parse(token_url, "The token URL").url if is_whole else address.join(token_url)
            login += "/" if is_whole and token_url.endswith("/") else ""
            self._credentials: Credentials = PasswordLogin(
                login, username, password, header, scrubber, timeout
            )
        elif not header and (address.username or address.password):
            self._credentials = Credentials(basic(address.username, address.password, scrubber))
        else:
            self._credentials = Credentials(header)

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
            reply = self._send_patiently(
                self._request(method, path, json, content, {**key, **(headers or {})})
            )
        except (InputError, LoginFailed) as error:
            raise WriteNotSent(str(error)) from None
        except NoReply as error:
            raise (PassingFault if error.sent else WriteNotSent)(self._silence(error)) from None
        if httpx.codes.is_success(reply.status) or reply.status in accept:
            if len(reply.body) > LARGEST_RECEIPT:
                reply.body = b""
            return self._response(reply)
        may_be_in_flight = reply.status == 409 and bool(key)
        refused = reply.status in _MOVED or (400 <= reply.status < 500 and not may_be_in_flight)
        raise (WriteRefused if refused else PassingFault)(self._explain(reply))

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
        path += f"{'&' if '?' in path else '?'}{httpx.QueryParams(params)}" if params else ""
        return self._response(self._fetch(self._request(method, path, None, content, headers or {}), accept))

    def _fetch(self, request: httpx.Request, accept: Container[int] = ()) -> RawReply:
        try:
            reply = self._send(request)
        except NoReply as error:
            raise PassingFault(self._silence(error)) from None
        if httpx.codes.is_success(reply.status) or reply.status in accept:
            if reply.flaw:
                flaw = self._scrubber.line(reply.flaw)
                raise HandrailError(f"the reply from {self.url} cannot be read: {flaw}")
            return reply
        if reply.status == 429 or reply.status >= 500:
            raise PassingFault(self._explain(reply), replies.retry_after(reply))
        raise HandrailError(self._explain(reply))

    def _request(
        self, method: str, path: str, json: Any, content: bytes | None, headers: Mapping[str, str]
    ) -> httpx.Request:
        usual = {"Accept": "application/json, */*;q=0.5", "Accept-Encoding": "gzip", "User-Agent": "handrail"}
        if json is not None:
            content, usual["Content-Type"] = encode(to_json(json, "json")), "application/json"
        try:
            request = httpx.Request(method, self._address.join(path), content=content, headers=usual)
        except httpx.InvalidURL:
            raise InputError(f"{path!r} is not a valid path.") from None
        for name, value in headers.items():
            if not (line := name + value).isascii() or not line.isprintable():
                raise InputError(f"The header {name!r} has a character that a header cannot carry.")
            request.headers[name] = value
        return request

    def _send_patiently(self, request: httpx.Request) -> RawReply:
        """A 429 says that the request was not acted on, so it is safe to make it again."""
        patience = LONGEST_WAIT
        for waits in range(MOST_WAITS):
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
        reply = exchange(request, self.timeout)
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
