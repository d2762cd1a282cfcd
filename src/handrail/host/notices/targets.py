"""Where notices go: a signed webhook, or any service that Apprise reaches. A target's URL is a secret."""

import base64
import binascii
import hashlib
import logging
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import unquote, urlsplit

from handrail import extras
from handrail.host.notices import wording
from handrail.host.notices.news import Notice
from handrail.protocol.data import digest_of, encode
from handrail.protocol.errors import HandrailError, InputError
from handrail.text import secrets

TIMEOUT = 15.0
"""Seconds for which a webhook may be silent."""
_SECRET_PREFIX = "whsec_"
_SHORTEST_SECRET = 24  # bytes, as Standard Webhooks asks
_WEBHOOK_FORM = "https://HOST/PATH#whsec_SECRET, where `openssl rand -base64 32` makes a SECRET"


class Undelivered(HandrailError):
    """Its message says why, and holds no part of the URL."""


class Target(ABC):
    most_runs = 10_000
    """How many runs one message covers."""

    def __init__(self, name: str, address: str) -> None:
        self.name = name
        """What reports call it."""
        hashed = hashlib.pbkdf2_hmac("sha256", address.encode(errors="replace"), b"handrail", 50_000)
        self.key = hashed.hex()[:32]
        """What the journal calls it. The hash is a slow one, because a URL may hold a weak password."""

    @abstractmethod
    def send(self, notices: Sequence[Notice], links: wording.Links) -> None:
        """Deliver them as one message, or raise `Undelivered`."""


def open_targets(urls: Sequence[str]) -> list[Target]:
    """Check each URL, without sending anything. One that is given twice counts once."""
    if urls:
        extras.require("notify", "apprise", "requests", "standardwebhooks")
    targets: dict[str, Target] = {}
    for number, url in enumerate(map(str.strip, urls), 1):
        secrets.remember(url)
        is_webhook = url.lower().startswith(("http://", "https://")) and f"#{_SECRET_PREFIX}" in url
        target = Webhook(number, url) if is_webhook else AppriseService(number, url)
        targets.setdefault(target.key, target)
    return list(targets.values())


class Webhook(Target):
    """Signed as Standard Webhooks says. The secret is the URL's fragment, which is never sent."""

    most_runs = 1000

    def __init__(self, number: int, url: str) -> None:
        from standardwebhooks import Webhook as Signer

        self._address, _, secret = url.partition("#")
        # The secret is no part of the key, so changing it repeats no notice.
        super().__init__(f"Notice target {number} (webhook)", self._address)
        if not _is_address(self._address):
            raise InputError(f"{self.name} has no valid host and port. Its form is {_WEBHOOK_FORM}.")
        key = _decoded(unquote(secret).removeprefix(_SECRET_PREFIX))
        if len(key) < _SHORTEST_SECRET:
            raise InputError(
                f"{self.name} needs a secret of {_SHORTEST_SECRET} bytes or more, in base64. "
                f"Its form is {_WEBHOOK_FORM}."
            )
        self._signer = Signer(key)

    def send(self, notices: Sequence[Notice], links: wording.Links) -> None:
        status = self._post(notices, links)
        if status == 413 and len(notices) > 1:  # too large for this receiver, and it always would be
            half = len(notices) // 2
            self.send(notices[:half], links)
            self.send(notices[half:], links)
        elif not 200 <= status < 300:
            raise Undelivered(f"it answered HTTP {status}")

    def _post(self, notices: Sequence[Notice], links: wording.Links) -> int:
        import requests

        now, message = int(time.time()), wording.message_of(notices, links, room=4000)
        data = {
            "text": f"{message.title}\n{message.body}",
            "notices": [wording.data_of(notice, links) for notice in notices],
        }
        body = encode({"type": "handrail.notices", "timestamp": wording.timestamp(now), "data": data})
        message_id = f"msg_{digest_of([notice.id for notice in notices])[:24]}"
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(now),
            "webhook-signature": self._signer.sign(
                message_id, datetime.fromtimestamp(now, UTC), body.decode()
            ),
        }
        try:
            # The reply's body is never read, and a redirect is a failure: only the address given gets a notice.
            with requests.post(
                self._address, data=body, headers=headers, timeout=TIMEOUT, allow_redirects=False, stream=True
            ) as reply:
                return reply.status_code
        except requests.Timeout:
            raise Undelivered(f"it did not answer in {TIMEOUT:g} s") from None
        except requests.exceptions.SSLError:
            raise Undelivered("no trusted TLS connection could be made") from None
        except (requests.RequestException, ValueError):  # their messages quote the address
            raise Undelivered("the connection failed") from None


class AppriseService(Target):
    def __init__(self, number: int, url: str) -> None:
        import apprise

        # Apprise's own log lines quote parts of URLs. What matters in them is reported without those.
        logging.getLogger("apprise").propagate = False
        # Otherwise it sends on a pool of threads that all targets share, and that the process waits for as it exits.
        # Each service still has its own time-outs for connecting and reading.
        asset = apprise.AppriseAsset(
            app_id="Handrail", app_desc="Handrail", async_mode=False, service_timeout=0
        )
        service = apprise.Apprise.instantiate(url, asset=asset)
        if service is None:
            raise InputError(
                f"Notice target {number} is not a URL that Apprise can use, such as mailtos://USER:PASSWORD@HOST "
                f"or slack://TOKENS. A signed webhook is {_WEBHOOK_FORM}."
            )
        super().__init__(f"Notice target {number} ({service.service_name})", url)
        self._url, self._service = url, service
        self._apprise = apprise.Apprise(service, asset=asset)

    def send(self, notices: Sequence[Notice], links: wording.Links) -> None:
        room = self._service.body_maxlen
        if self._service.title_maxlen <= 0:  # as in a text message, where the title goes into the body
            room -= len(wording.message_of(notices, links, room).title) + len("\r\n")
        message = wording.message_of(notices, links, room)
        with self._apprise.notify(message.body, message.title, body_format="text") as result:
            if not result:
                causes = [entry.message for entry in result.logs()]
                raise Undelivered(self._without_url(causes[0]) if causes else "it did not take the message")

    def _without_url(self, text: str) -> str:
        """Any word of the URL may be a token or a password, so each one is blanked wherever it stands."""
        rest = self._url.partition("://")[2]
        words = set(re.findall(r"[^\W_]+", f"{rest} {unquote(rest)}".lower()))

        def blank(found: re.Match[str]) -> str:
            return "***" if found[0].lower() in words else found[0]

        return re.sub(r"[^\W_]+", blank, text).rstrip(". ")


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0 and not any(map(str.isspace, url))
    except ValueError:
        return False


def _decoded(secret: str) -> bytes:
    """Empty if it is not base64. Its padding may be left off."""
    bare = secret.rstrip("=")
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except (binascii.Error, ValueError):
        return b""
