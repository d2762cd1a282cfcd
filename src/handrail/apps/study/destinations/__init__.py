"""The places that a plan can be written to."""

import os

from handrail import InputError
from handrail.apps.study.destinations.base import Destination
from handrail.apps.study.destinations.local import LocalList
from handrail.apps.study.destinations.remote import Remote
from handrail.apps.study.tasklist import LOCAL, TaskList


def choose_destination(to: str | None) -> str:
    """What a new run records as its destination: `--to`, or else `API_BASE_URL`, or else the embedded list.

    The settings are checked now, before any work is done. The result has their options, and no secret.
    """
    name = "API_BASE_URL" if to is None else "--to"
    chosen = (os.environ.get(name, "").strip() or LOCAL) if to is None else to.strip()
    return LOCAL if chosen == LOCAL else _remote(chosen, name).settle()


def open_destination(to: str | None) -> Destination:
    """The place that a run recorded, whatever is set now. Credentials are read only when they are needed."""
    return LocalList(TaskList()) if to is None or to == LOCAL else _remote(to, "The destination")


def _remote(address: str, name: str) -> Remote:
    scheme = address.partition("://")[0].lower()
    if scheme in ("http", "https"):
        from handrail.apps.study.destinations.http import TaskService

        return TaskService(TaskList(), address, name)
    if scheme in ("caldav+http", "caldav+https"):
        from handrail.apps.study.destinations.caldav import TaskCalendar

        return TaskCalendar(TaskList(), address, name)
    raise InputError(f"{name} must be {LOCAL}, or start with http://, https:// or caldav+https://.")
