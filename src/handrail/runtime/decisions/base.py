"""What every decision has: a subject, a signature, and one atomic step that checks and records it."""

import getpass
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from handrail.concurrency.pace import Pace
from handrail.protocol import events as e
from handrail.protocol.approvals import Quorum, Vote
from handrail.protocol.data import to_json
from handrail.protocol.errors import DecisionError, InputError
from handrail.protocol.state import Run
from handrail.runtime.run_log import RunLog
from handrail.runtime.team import Team
from handrail.text.display import local_time


class Signed(TypedDict, total=False):
    """What every decision takes."""

    by: str | None
    """Who decided. By default, the login name."""
    groups: Iterable[str]
    """The groups that they are in, for rules that ask for one. The caller vouches for these, as for `by`."""
    via: str
    """By which means. By default, `library`."""
    seen: int | None
    """The run's `version` when it was shown. The decision is refused if anyone has acted on the run since."""


@dataclass
class Decision(ABC):
    subject: str
    """The id of a run, or of one of its proposals, questions or writes."""
    signed: Signed

    def __post_init__(self) -> None:
        for name in self.signed.keys() - Signed.__annotations__.keys():
            raise TypeError(f"A decision takes no argument named {name!r}.")
        if type(self.signed.get("seen")) not in (int, type(None)):
            raise InputError(f"seen must be a run's version, not {self.signed['seen']!r}.")
        by, via = self.signed.get("by") or login_name(), self.signed.get("via", "library")
        self.signature: dict[str, Any] = to_json({"by": str(by), "via": str(via)}, "signature")
        self.signature["groups"] = _checked_groups(self.signed.get("groups"))
        self.by: str = self.signature["by"]
        self.groups: tuple[str, ...] = self.signature["groups"]

    async def take(self, pace: Pace, log: RunLog, team: Team) -> None:
        """Check the decision and record it. Extend this for what must be awaited or held first."""

        def decide(run: Run) -> e.Event | None:
            self.check_still_as_seen(run)
            return self.event(run, team)

        await log.record(pace, decide)

    @abstractmethod
    def event(self, run: Run, team: Team) -> e.Event | None:
        """The event that records it, or `None` if there is nothing to do. It is asked again after a lost race."""

    def leaves_unmet(self, quorum: Quorum, nothing_done: str) -> bool:
        """Whether more people are needed after this one. Raises if this one cannot count."""
        if problem := quorum.why_not_approve(self.by, self.groups):
            raise DecisionError(f"{nothing_done}: {problem}")
        own = Vote(self.by, self.signature["via"], 0.0, self.groups)
        return bool(replace(quorum, approvals=[*quorum.approvals, own]).unmet())

    def check_still_as_seen(self, run: Run) -> None:
        seen = self.signed.get("seen")
        if seen is not None and run.last_decision and run.last_decision[0] > seen:
            other = run.last_decision[1]
            raise DecisionError(
                f"{other.by} acted on run {run.id} at {local_time(other.at)}, after it was shown to you, "
                "so nothing was done. Look at it again."
            )


def listed(ids: Iterable[str] | None) -> list[str] | None:
    """One id given as text is not a list of letters."""
    if ids is None:
        return None
    return [ids] if isinstance(ids, str) else list(ids)


def _checked_groups(groups: Iterable[str] | None) -> tuple[str, ...]:
    names = listed(groups) if isinstance(groups, Iterable | None) else [groups]
    if not all(isinstance(name, str) for name in names or ()):
        raise InputError(f"groups must be a list of names, not {groups!r:.60}.")
    return tuple(to_json(names or [], "groups"))


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a number that has no name
        return "unknown"
