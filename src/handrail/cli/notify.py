"""The option `--notify`, which the commands that keep running share."""

import os
import re
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

import typer

from handrail import InputError
from handrail.journal.base import Journal
from handrail.web.site import DEFAULT_URL

NotifyOption = Annotated[
    list[str] | None,
    typer.Option(
        "--notify",
        metavar="URL",
        help="Send notices to an Apprise URL or a signed webhook. Repeatable. [env: HANDRAIL_NOTIFY]",
        show_default=False,
    ),
]

# A URL may itself have commas and spaces, so only those before the next scheme part two of them.
_BETWEEN_URLS = re.compile(r"[\s,]+(?=[A-Za-z][\w+.-]*://)")


def notifying(
    journal: Journal, urls: list[str] | None, app: str | None = None, inbox: str | None = None
) -> AbstractContextManager[None]:
    """Check the targets now, and send them the notices of `app`, or of all apps, inside the `with`.

    `inbox` is the address of this process's own inbox, if it has one. The journal keeps it for the others.
    """
    inbox = _inbox_in_environment() or inbox
    if inbox and journal.cursors:
        journal.cursors.remember_inbox(app, inbox)
    urls = urls or _urls_in_environment()
    if not urls:
        return nullcontext()
    from handrail.host import notices

    targets = notices.open_targets(urls)
    return notices.sending(
        [notices.Outbox(journal, one, app, inbox=inbox, guess=DEFAULT_URL) for one in targets]
    )


def _urls_in_environment() -> list[str]:
    listed = os.environ.get("HANDRAIL_NOTIFY", "").strip()
    return [url for url in _BETWEEN_URLS.split(listed) if url]


def _inbox_in_environment() -> str | None:
    url = os.environ.get("HANDRAIL_INBOX_URL", "").strip()
    if url and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url, re.IGNORECASE):
        raise InputError("HANDRAIL_INBOX_URL must be an address such as https://example.org/approvals.")
    return url or None
