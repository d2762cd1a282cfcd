import gzip
from datetime import date, datetime

import icalendar
import pytest
from connectors.servers import PASSWORD, USERNAME

from handrail import HandrailError, WriteNotSent, WriteRefused
from handrail.connectors.caldav import Calendar, Item

DUE, LATER = date(2031, 3, 3), date(2031, 3, 10)
LOGIN = {"username": USERNAME, "password": PASSWORD}


@pytest.fixture
def stored(dav, calendar_url):
    return lambda kind: icalendar.Calendar.from_ical(dav.get(calendar_url).content).walk(kind)


@pytest.mark.parametrize(("events", "kind", "field"), [(False, "VTODO", "DUE"), (True, "VEVENT", "DTSTART")])
def test_an_item_is_made_once_then_moved_and_deleted(calendar_url, stored, events, kind, field):
    calendar = Calendar(calendar_url, events=events, **LOGIN)
    assert calendar.add("one", "Read", DUE) == calendar.add("one", "Overwritten", DUE) == {"uid": "one"}
    assert [(item["SUMMARY"], item[field].dt) for item in stored(kind)] == [("Read", DUE)]
    calendar.change("one", "Read again", LATER)
    calendar.change("one", "Read again", LATER)
    assert calendar.items(["one", "never made"]) == {"one": Item("Read again", LATER, False, None)}
    calendar.delete("one")
    calendar.delete("one")
    assert stored(kind) == []
    with pytest.raises(WriteRefused, match="no longer"):
        calendar.change("one", "Read", DUE)


def test_notes_are_kept_unless_they_are_given(calendar_url, stored):
    calendar = Calendar(calendar_url, **LOGIN)
    calendar.add("one", "Read", DUE, "Chapter 2")
    for notes, expected in ((None, "Chapter 2"), ("Chapter 3", "Chapter 3"), ("", None)):
        calendar.change("one", "Read", DUE, notes)
        assert stored("VTODO")[0].get("DESCRIPTION") == expected
    assert list(calendar.items("one")) == ["one"]


@pytest.mark.parametrize("due", ["2031-03-03", datetime(2031, 3, 3, 9)])
def test_a_due_date_must_be_a_day(scripted, due):
    server = scripted((201,))
    for write in (Calendar(server.url).add, Calendar(server.url).change):
        with pytest.raises(WriteNotSent, match="must be a date"):
            write("one", "Read", due)
    assert server.seen == []


def test_a_title_stays_text(calendar_url, stored):
    title = "Größe; a, b <&>\nEND:VTODO\nATTENDEE:x " + "数" * 60
    calendar = Calendar(calendar_url, **LOGIN)
    calendar.add("one", title, DUE)
    assert calendar.items(["one"])["one"].title == title
    assert "ATTENDEE" not in stored("VTODO")[0]


def test_what_the_student_added_is_read_and_kept(calendar_url, dav, stored):
    calendar = Calendar(calendar_url, **LOGIN)
    calendar.add("one", "Read", DUE)
    extra = "DUE:20310303T170000\r\nCOMPLETED:20310302T120000\r\nDESCRIPTION:see ?token=abc123"
    text = dav.get(f"{calendar_url}one.ics").text.replace("DUE;VALUE=DATE:20310303", extra)
    dav.put(f"{calendar_url}one.ics", content=text).raise_for_status()
    assert calendar.items(["one"]) == {"one": Item("Read", DUE, True, date(2031, 3, 2))}
    calendar.change("one", "Read", LATER)
    [item] = stored("VTODO")
    assert (item["DUE"].dt, item["DESCRIPTION"]) == (datetime(2031, 3, 10, 17), "see ?token=abc123")


def test_a_change_made_meanwhile_is_not_overwritten(calendar_url, dav, scripted):
    Calendar(calendar_url, **LOGIN).add("one", "Read", DUE)
    server = scripted((200, dav.get(f"{calendar_url}one.ics").content, {"ETag": '"v1"'}), (412,))
    with pytest.raises(WriteRefused, match="someone else"):
        Calendar(server.url).change("one", "Read", LATER)
    assert server.seen[1].headers["If-Match"] == '"v1"'


def test_a_wrong_password_or_calendar_is_refused(calendar_url, stored):
    with pytest.raises(WriteRefused, match="401"):
        Calendar(calendar_url, username=USERNAME, password="not-the-one").add("one", "Read", DUE)
    with pytest.raises(WriteRefused, match="no token or password is set"):
        Calendar(calendar_url).add("one", "Read", DUE)
    elsewhere = Calendar(f"{calendar_url.rstrip('/')}-typo", **LOGIN)
    with pytest.raises(WriteRefused, match="no calendar at"):
        elsewhere.add("one", "Read", DUE)
    with pytest.raises(HandrailError, match="404"):
        elsewhere.items(["one"])
    assert stored("VTODO") == []


def test_a_web_page_is_not_taken_for_an_empty_calendar(scripted):
    with pytest.raises(HandrailError, match="does not answer as a CalDAV calendar"):
        Calendar(scripted((200, b"<html/>")).url).items(["one"])


@pytest.mark.parametrize(("always", "marked"), [(False, '"v1-gzip"'), (True, '"v1-gzip"'), (True, 'W/"v1"')])
def test_an_item_is_changed_on_a_server_that_compresses_it_and_marks_its_etag(scripted, always, marked):
    def answer(handler):
        seen = handler.seen
        if seen.method == "PUT":
            return (201,) if seen.headers.get("If-Match", '"v1"') == '"v1"' else (412,)
        item = server.seen[0].body
        if always or "gzip" in seen.headers["Accept-Encoding"]:
            return 200, gzip.compress(item), {"ETag": marked, "Content-Encoding": "gzip"}
        return 200, item, {"ETag": '"v1"'}

    server = scripted(answer)
    calendar = Calendar(server.url)
    calendar.add("one", "Read", DUE)
    assert calendar.change("one", "Read again", LATER) == {"uid": "one"}
    assert server.seen[-1].headers["If-Match"] == '"v1"'
