"""Who is asking: the holder of one of Handrail's tokens, or whoever the service round the inbox says."""

import hmac
import inspect
import math
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from handrail import forks
from handrail.web.person import Person
from handrail.web.rendering import path_of, url_of
from handrail.web.site import Site
from handrail.web.tokens import Kind, Tokens, hash_of

MOST_FAILURES = 10
FAILURE_SECONDS = 60
_MOST_ADDRESSES = 10_000

Identify = Callable[[Request], Person | Awaitable[Person | None] | None]


@dataclass(frozen=True, repr=False)
class Caller:
    person: Person
    secret: str
    """Their token, or what their browser's cookie holds."""
    needs_csrf: bool = False
    """Whether a browser would have sent this request for any site that asked it to."""
    can_sign_out: bool = False

    @property
    def name(self) -> str:
        return self.person.name

    @property
    def csrf(self) -> str:
        """What this browser's forms must carry. Only the holder of its cookie can work it out."""
        return hmac.new(self.secret.encode(errors="replace"), b"csrf", "sha256").hexdigest()

    def may(self, right: str) -> bool:
        return right in self.person.rights


class Door(ABC):
    """A way of finding out who is asking. `site` is the server's address, if Handrail runs the server."""

    site: Site | None = None
    has_sign_in: bool
    _cookie_stem: str

    @abstractmethod
    async def identify(self, request: Request) -> Caller:
        """The caller, or else a 401."""

    def welcome(self, request: Request, response: Response) -> None:  # noqa: B027
        """Add any cookie that the caller's later requests will need."""

    async def still_admits(self, request: Request) -> bool:
        """Whether the caller of a long request is still who they were, with the same rights and scope."""
        try:
            return bool((await self.identify(request)).person == request.state.caller.person)
        except HTTPException:
            return False

    def set_cookie(self, request: Request, response: Response, value: str, seconds: int | None) -> None:
        name, path, is_secure = self._cookie(request)
        response.set_cookie(name, value, seconds, path=path, secure=is_secure, httponly=True, samesite="lax")

    def _cookie(self, request: Request) -> tuple[str, str, bool]:
        """Its name, its path, and whether it is for HTTPS alone."""
        origin = self.site.origin if self.site else f"{request.scope['scheme']}://"
        is_secure, path = origin.startswith("https:"), url_of(request, "") or "/"
        # Browsers share cookies between ports, so each server names its own.
        name = f"handrail-{urlsplit(origin).port or self._cookie_stem}"
        if is_secure and path == "/":
            name = f"__Host-{name}"  # which no other host of the domain can set
        return name, path, is_secure

    def _cookie_value(self, request: Request) -> str:
        return request.cookies.get(self._cookie(request)[0], "")


class Delegated(Door):
    """The service round the inbox signs people in. A cookie of our own only ties each form to its browser."""

    has_sign_in = False
    _cookie_stem = "forms"

    def __init__(self, identify: Identify) -> None:
        self._identify = identify

    async def identify(self, request: Request) -> Caller:
        found = await run_in_threadpool(self._identify, request)
        person = await found if inspect.isawaitable(found) else found
        if person is None:
            raise HTTPException(401, "Sign in to this service, and then come back.")
        if not isinstance(person, Person):
            raise TypeError(f"identify must return a Person or None, not a {type(person).__name__}.")
        # The API's clients have no form. The guard refuses it to other sites by the request's origin.
        is_page = not path_of(request).startswith("/api/")
        return Caller(person, self._cookie_value(request) or secrets.token_urlsafe(32), needs_csrf=is_page)

    def welcome(self, request: Request, response: Response) -> None:
        caller: Caller = request.state.caller
        if caller.needs_csrf and not self._cookie_value(request):
            self.set_cookie(request, response, caller.secret, seconds=None)


class Access(Door):
    """Finds the caller by their token or their browser's session, and slows down those who guess."""

    has_sign_in = True
    _cookie_stem = "session"

    def __init__(self, tokens: Tokens, site: Site | None = None) -> None:
        self.tokens, self.site = tokens, site
        self._lock = forks.Lock()
        self._failures: dict[str, dict[str, float]] = {}  # by address: when each wrong secret was tried
        self._proven: set[str] = set()  # the hashes of secrets that have worked

    async def identify(self, request: Request) -> Caller:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return await run_in_threadpool(self.check, request, secret.strip(), "token")
        session = self._cookie_value(request)
        token = await run_in_threadpool(self.tokens.find, session, "session") if session else None
        if token is None or token.revoked_at:
            raise _unauthorized("This needs a token. Send it as `Authorization: Bearer TOKEN`.")
        return Caller(token.person, session, needs_csrf=True, can_sign_out=True)

    def check(self, request: Request, secret: str, kind: Kind) -> Caller:
        """Refuse a wrong secret, and any untried one from an address that has been guessing."""
        address, digest = request.client.host if request.client else "", hash_of(secret)
        with self._lock:
            # Tokens that have worked go on working: behind a proxy, a guesser may share everyone's address.
            if digest not in self._proven:
                self._refuse_guesser(address)
            token = self.tokens.find(secret, kind)
            if token is None:
                self._failures.setdefault(address, {})[digest] = time.monotonic()
                if len(self._failures) > _MOST_ADDRESSES:
                    del self._failures[next(iter(self._failures))]
            else:
                self._proven.add(digest)
        if token is None:
            why = "has been used, or has expired" if kind == "link" else "is not known here"
            raise _unauthorized(f"That {kind} {why}.")
        if token.revoked_at:
            raise _unauthorized(f"That {kind} has been revoked.")
        return Caller(token.person, secret)

    def _refuse_guesser(self, address: str) -> None:
        since = time.monotonic() - FAILURE_SECONDS
        recent = {digest: at for digest, at in self._failures.pop(address, {}).items() if at > since}
        if recent:
            self._failures[address] = recent
        if len(recent) >= MOST_FAILURES:
            wait = math.ceil(min(recent.values()) - since)
            message = f"Too many failed sign-ins. Try again in {wait} seconds."
            raise HTTPException(429, message, {"Retry-After": str(wait)})


def _unauthorized(message: str) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def with_right(right: str | None) -> Callable[[Request], Awaitable[Caller]]:
    """A route's dependency, which also checks that a form has come from the caller's own page."""

    async def permitted(request: Request) -> Caller:
        caller: Caller = request.state.caller
        if right and not caller.may(right):
            raise HTTPException(403, f"{caller.name} does not have the right to {right}.")
        if caller.needs_csrf and request.method not in ("GET", "HEAD"):
            sent = str((await request.form()).get("csrf", ""))
            if not hmac.compare_digest(hash_of(sent), hash_of(caller.csrf)):
                raise HTTPException(403, "That form is not from this sign-in. Load the page again.")
        return caller

    return permitted


async def _access(request: Request) -> Access:
    access: Access = request.app.state.access
    return access


TokenGate = Annotated[Access, Depends(_access)]
SignedIn = Annotated[Caller, Depends(with_right(None))]
