"""A CalDAV calendar (RFC 4791), for tools to put tasks or all-day events in."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import icalendar

from handrail.connectors.credentials import Credentials, basic, check_login
from handrail.connectors.exchange import RawReply
from handrail.connectors.http import TIMEOUT, HttpService
from handrail.protocol.errors import HandrailError, WriteNotSent, WriteRefused

__all__ = ["Calendar", "Item"]

_CALDAV = "urn:ietf:params:xml:ns:caldav"
_ICS = {"Content-Type": "text/calendar; charset=utf-8"}
_BATCH = 200
_ENCODING_SUFFIX = re.compile(r'[-;]+(gzip|deflate)(?="$)')


@dataclass(frozen=True, slots=True)
class Item:
    """A task or event as the calendar has it now. An item may be `done` without saying on which day."""

    title: str
    due: date | None
    done: bool
    done_on: date | None


class Calendar:
    """The calendar at `url`. Items are tasks (VTODO), or with `events`, all-day events (VEVENT).

    Each write can safely be sent again, so a tool that makes one may be declared `idempotent`.
    """

    def __init__(
        self,
        url: str,
        *,
        username: str | None = None,
        password: str | None = None,
        events: bool = False,
        timeout: float = TIMEOUT,
    ) -> None:
        self._server = _Server(url, username, password, timeout)
        self._events = events

    @property
    def url(self) -> str:
        """The address without its login, fit to be a tool's `destination`."""
        return self._server.url

    def add(self, uid: str, title: str, due: date, notes: str = "") -> dict[str, str]:
        """Create an item. `uid` must be this write's own, such as its idempotency key."""
        _check_due(due)
        item = icalendar.Event() if self._events else icalendar.Todo()
        item.add("uid", uid)
        if self._events:
            item.add("transp", "TRANSPARENT")  # or the whole day would show as busy
        _fill(item, title, due, notes)
        document = icalendar.Calendar()
        document.add("prodid", "-//Handrail//Handrail//EN")
        document.add("version", "2.0")
        document.add_component(item)
        # 412 says that the item exists, and only an earlier attempt at this write can have made it.
        status = self._put(uid, document, {"If-None-Match": "*"}, accept=(404, 409, 412))
        if status in (404, 409):
            raise WriteRefused(f"{status}: there is no calendar at {self.url}")
        return {"uid": uid}

    def change(self, uid: str, title: str, due: date, notes: str | None = None) -> dict[str, str]:
        """Set these, and keep whatever else the item has gained, such as an alarm. `None` keeps its notes."""
        _check_due(due)
        try:
            current = self._server.download("GET", _path(uid), accept=(404, 410))
            document = self._parse(current.body) if current.status < 300 else None
        except HandrailError as error:
            raise WriteNotSent(str(error)) from None
        if document is None:
            raise WriteRefused("it is no longer in the calendar")
        _fill(_main_item(document), title, due, notes)
        for version in _versions(current):
            if self._put(uid, document, {"If-Match": version}, accept=(412,)) != 412:
                return {"uid": uid}
        raise WriteRefused("412: someone else changed it just now")

    def delete(self, uid: str) -> dict[str, str]:
        """An item that is gone already counts as deleted."""
        self._server.write("DELETE", _path(uid), accept=(404, 410))
        return {"uid": uid}

    def items(self, uids: Iterable[str]) -> dict[str, Item]:
        """Those of these items that are still there, by uid."""
        wanted = [uids] if isinstance(uids, str) else list(uids)
        found = {}
        for start in range(0, len(wanted), _BATCH):
            for text in self._multiget(wanted[start : start + _BATCH]):
                item = _main_item(self._parse(text.encode()))
                done_on = _day(item, "COMPLETED")
                found[str(item.get("UID"))] = Item(
                    title=self._server.scrub(str(item.get("SUMMARY", ""))),
                    due=_due(item),
                    done=done_on is not None or str(item.get("STATUS")).upper() == "COMPLETED",
                    done_on=done_on,
                )
        return found

    def _put(self, uid: str, document: Any, condition: dict[str, str], accept: tuple[int, ...]) -> int:
        body = document.to_ical()
        return self._server.write(
            "PUT", _path(uid), content=body, headers=_ICS | condition, accept=accept
        ).status

    def _multiget(self, uids: list[str]) -> list[str]:
        hrefs = "".join(f"<href>{escape(urlsplit(self.url).path + _path(uid))}</href>" for uid in uids)
        query = (
            f'<c:calendar-multiget xmlns="DAV:" xmlns:c="{_CALDAV}">'
            f"<prop><c:calendar-data/></prop>{hrefs}</c:calendar-multiget>"
        )
        reply = self._server.download("REPORT", "/", query.encode())
        try:
            root = ElementTree.fromstring(reply.body)
        except (ElementTree.ParseError, ValueError, LookupError):
            root = None
        if root is None or root.tag != "{DAV:}multistatus":
            raise HandrailError(f"{self.url} does not answer as a CalDAV calendar")
        return [data.text for data in root.iter(f"{{{_CALDAV}}}calendar-data") if data.text]

    def _parse(self, body: bytes) -> Any:
        try:
            document = icalendar.Calendar.from_ical(body)
            _main_item(document)
        except (ValueError, IndexError):
            raise HandrailError(f"{self.url} gave an item that is not a valid task or event") from None
        return document


class _Server(HttpService):
    """Logs in by HTTP Basic, and can give a reply as it came."""

    def __init__(self, url: str, username: str | None, password: str | None, timeout: float) -> None:
        super().__init__(url, timeout=timeout)
        check_login(username, password)
        if username and password:
            self._credentials = Credentials(basic(username, password, self._scrubber))
        self.scrub = self._scrubber.text

    def download(
        self, method: str, path: str, xml: bytes | None = None, accept: tuple[int, ...] = ()
    ) -> RawReply:
        """Not scrubbed, because an item that is sent back must not have been altered."""
        headers = {"Accept": "*/*"}
        if xml:
            headers["Content-Type"] = "application/xml; charset=utf-8"
        else:  # a server that compresses an item changes its ETag, which then matches nothing
            headers["Accept-Encoding"] = "identity"
        return self._fetch(self._request(method, path, None, xml, headers), accept)


def _versions(item: RawReply) -> list[str]:
    """What the server may know this version of the item by. A proxy may have compressed it and marked its ETag."""
    given = item.headers.get("ETag", "*").removeprefix("W/")
    unmarked = _ENCODING_SUFFIX.sub("", given)
    return [given] if unmarked == given else [given, unmarked]


def _path(uid: str) -> str:
    return f"/{quote(uid, safe='')}.ics"


def _check_due(due: date) -> None:
    if not isinstance(due, date) or isinstance(due, datetime):
        raise WriteNotSent(f"due must be a date, with no time of day, not {due!r}")


def _main_item(document: Any) -> Any:
    return (document.walk("VTODO") + document.walk("VEVENT"))[0]


def _due(item: Any) -> date | None:
    return _day(item, "DUE" if item.name == "VTODO" else "DTSTART")


def _day(item: Any, name: str) -> date | None:
    try:
        when = item[name].dt
    except (KeyError, AttributeError, ValueError):  # absent, given twice or malformed
        return None
    if isinstance(when, datetime):
        return when.astimezone().date()
    return when if isinstance(when, date) else None


def _fill(item: Any, title: str, due: date, notes: str | None) -> None:
    now = datetime.now(UTC)
    values: dict[str, Any] = {"SUMMARY": title, "DTSTAMP": now, "LAST-MODIFIED": now}
    values["SEQUENCE"] = int(item.get("SEQUENCE", -1)) + 1
    if notes:
        values["DESCRIPTION"] = notes
    elif notes is not None:
        item.pop("DESCRIPTION", None)
    if (was := _due(item)) is not None:
        # Moved as a whole, so that a start or a time of day that the person has set stays valid.
        values |= {
            name: item[name].dt + (due - was) for name in ("DTSTART", "DTEND", "DUE") if _day(item, name)
        }
    else:
        for name in ("DTSTART", "DURATION"):
            item.pop(name, None)
        values |= {"DUE": due} if item.name == "VTODO" else {"DTSTART": due, "DTEND": due + timedelta(days=1)}
    for name, value in values.items():
        item.pop(name, None)
        item.add(name, value)
