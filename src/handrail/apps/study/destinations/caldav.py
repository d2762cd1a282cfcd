"""A CalDAV calendar as a destination. A task's UID is the idempotency key of the write that made it."""

from dataclasses import replace
from datetime import date
from functools import cached_property

from handrail.apps.study.destinations.addresses import parse, typed_url
from handrail.apps.study.destinations.base import FOR_GOOD
from handrail.apps.study.destinations.remote import Receipt, Remote, nothing_sent, their_title
from handrail.apps.study.tasklist import Task, TaskList
from handrail.connectors import settings
from handrail.connectors.address import Address
from handrail.connectors.caldav import Calendar, Item
from handrail.connectors.http import TIMEOUT


class TaskCalendar(Remote):
    """Its option is `events`, for calendar apps that do not show tasks."""

    def __init__(self, task_list: TaskList, address: str, name: str) -> None:
        at, options = parse(address.partition("+")[2], name, ("events",))
        self._url, self._events = at.url, "events" in options
        address = f"caldav+{at.url}/"
        # The item itself is what stops a second one, so its key never runs out.
        super().__init__(task_list, address, f"{address}#events" if self._events else address, FOR_GOOD)

    def settle(self) -> str:
        _ = self._calendar  # building it checks the login
        return str(self.add.destination)

    @cached_property
    def _calendar(self) -> Calendar:
        typed = Address.parse(typed_url(self._url) or self._url)
        login: tuple[str | None, str | None] = typed.username, typed.password
        username, password = login if typed.password else settings.login("CALDAV", typed.username)
        timeout = settings.timeout("CALDAV_TIMEOUT", TIMEOUT)
        return Calendar(self._url, username=username, password=password, events=self._events, timeout=timeout)

    def _for_writing(self) -> Calendar:
        with nothing_sent():
            return self._calendar

    def create(self, title: str, hours: float, due: date, topic: str, key: str) -> Receipt:
        return self._for_writing().add(key, title, due, _notes(hours, topic))

    def update(self, old: Task, new: Task, key: str) -> None:
        notes = None if new.hours == old.hours else _notes(new.hours, new.topic)
        self._for_writing().change(old.receipt["key"], new.title, new.due, notes)

    def delete(self, task: Task, key: str) -> None:
        self._for_writing().delete(task.receipt["key"])

    def read_back(self, copies: list[Task]) -> list[Task]:
        items = self._calendar.items(copy.receipt["key"] for copy in copies)
        return [_as_there(copy, item) for copy in copies if (item := items.get(copy.receipt["key"]))]


def _notes(hours: float, topic: str) -> str:
    planned = f"Planned: {hours:g} h"
    return f"{planned} of {topic}" if topic else planned


def _as_there(copy: Task, item: Item) -> Task:
    due = item.due or copy.due
    done = (item.done_on or min(date.today(), due)) if item.done else None
    return replace(copy, title=their_title(item.title, copy), due=due, done=copy.done or done)
