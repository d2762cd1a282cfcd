"""The places that a plan can be written to."""

from handrail import InputError
from handrail.apps.study.destinations.base import Destination
from handrail.apps.study.destinations.local import LocalList
from handrail.apps.study.tasklist import LOCAL, TaskList


def open_destination(to: str | None) -> Destination:
    """The place that `--to` names. By default, the embedded task list."""
    if to in (None, LOCAL):
        return LocalList(TaskList())
    raise InputError(f"There is no destination of that kind. Use {LOCAL}.")
