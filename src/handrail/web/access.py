"""Who is asking, and whether they may."""

import hmac
import math
import threading
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from handrail.web.site import Site
from handrail.web.tokens import Kind, Token, Tokens, hash_of

MOST_FAILURES = 10
FAILURE_SECONDS = 60
_MOST_ADDRESSES = 10_000


@dataclass(frozen=True, repr=False)
class Caller:
    token: Token
    secret: str
    kind: Kind

    @property
    def name(self) -> str:
        return self.token.name

    @property
    def csrf(self) -> str:
        """What this session's forms must carry. Only the holder of the session's cookie can work it out."""
        return hmac.new(self.secret.encode(), b"csrf", "sha256").hexdigest()

    def may(self, right: str) -> bool:
        return right in self.token.rights


class Access:
    """Finds the caller of a request, and slows down those who guess."""

    def __init__(self, tokens: Tokens, site: Site) -> None:
        self.tokens, self.site = tokens, site
        self._lock = threading.Lock()
        self._failures: dict[str, dict[str, float]] = {}  # by address: when each wrong secret was tried
        self._proven: set[str] = set()  # the hashes of secrets that have worked

    def identify(self, request: Request) -> Caller:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.check(request, secret.strip(), "token")
        session = request.cookies.get(self.site.cookie)
        token = self.tokens.find(session, "session") if session else None
        if not session or token is None or token.revoked_at:
            raise _unauthorized("This needs a token. Send it as `Authorization: Bearer TOKEN`.")
        return Caller(token, session, "session")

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
        if token is None or token.revoked_at:
            wrong = "has been used, or has expired" if kind == "link" else "is not known here"
            raise _unauthorized(f"That {kind} {'has been revoked' if token else wrong}.")
        return Caller(token, secret, kind)

    def still_holds(self, caller: Caller) -> bool:
        return self.tokens.find(caller.secret, caller.kind) == caller.token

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


def _with_right(right: str | None) -> Callable[[Request], Awaitable[Caller]]:
    async def permitted(request: Request) -> Caller:
        caller: Caller = request.state.caller
        if right and not caller.may(right):
            raise HTTPException(403, f"The token {caller.name} does not have the right to {right}.")
        if caller.kind == "session" and request.method not in ("GET", "HEAD"):
            sent = str((await request.form()).get("csrf", ""))
            if not hmac.compare_digest(hash_of(sent), hash_of(caller.csrf)):
                raise HTTPException(403, "That form is not from this sign-in. Load the page again.")
        return caller

    return permitted


async def _access(request: Request) -> Access:
    access: Access = request.app.state.access
    return access


Gatekeeper = Annotated[Access, Depends(_access)]
SignedIn = Annotated[Caller, Depends(_with_right(None))]
Viewer = Annotated[Caller, Depends(_with_right("view"))]
Starter = Annotated[Caller, Depends(_with_right("start"))]
Approver = Annotated[Caller, Depends(_with_right("approve"))]
