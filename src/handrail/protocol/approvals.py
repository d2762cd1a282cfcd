"""Who must approve a proposal, whose approval counts, and what a rule's approval takes from a limit."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True, slots=True)
class Requirement:
    """What one `Require` rule asks of a proposal. It is recorded with the proposal, and is in its digest."""

    rule: str
    approvals: int = 1
    among: tuple[str, ...] = ()
    """The people and groups whose approval counts. Empty means anyone."""
    self_approval: bool = False
    reason: str = ""

    def describe(self) -> str:
        """Such as `2 approvals from finance or ana`."""
        count = "1 approval" if self.approvals == 1 else f"{self.approvals} approvals"
        return f"{count} from {' or '.join(self.among)}" if self.among else count

    def names(self, by: str, groups: Iterable[str]) -> bool:
        """Whether this person is one of those whom it asks."""
        known_as = {plain_name(name) for name in (by, *groups)}
        return not self.among or any(plain_name(name) in known_as for name in self.among)


@dataclass(frozen=True, slots=True)
class Vote:
    """One person's yes."""

    by: str
    via: str
    at: float
    groups: tuple[str, ...] = ()
    only: tuple[str, ...] | None = None
    """The ids of the writes that it covers, if not all of them."""


@dataclass(frozen=True, slots=True)
class Quorum:
    """Some requirements, and the approvals given so far. Each requirement is met separately."""

    requirements: Sequence[Requirement]
    approvals: Sequence[Vote]
    started_by: str | None
    edited_by: Sequence[str]

    def counted(self, requirement: Requirement) -> list[Vote]:
        """The approvals that count towards it, one for each person."""
        eligible = (one for one in self.approvals if self._is_eligible(requirement, one.by, one.groups))
        return list({plain_name(one.by): one for one in eligible}.values())

    def unmet(self) -> list[Requirement]:
        return [wanted for wanted in self.requirements if len(self.counted(wanted)) < wanted.approvals]

    def describe(self, requirement: Requirement) -> str:
        """Such as `2 approvals from finance (so far: ana)`."""
        so_far = ", ".join(one.by for one in self.counted(requirement))
        return f"{requirement.describe()} (so far: {so_far})" if so_far else requirement.describe()

    def why_not_approve(self, by: str, groups: Sequence[str] = ()) -> str | None:
        """Why this person's approval could not count, or `None` if it would."""
        unmet = self.unmet()
        if not unmet:
            return None
        still_needed = f"In all, it needs {' and '.join(map(self.describe, unmet))}."
        if any(plain_name(one.by) == plain_name(by) for one in self.approvals):
            return f"{by} has already been counted. {still_needed}"
        if any(self._is_eligible(wanted, by, groups) for wanted in unmet):
            return None
        if any(wanted.names(by, groups) for wanted in unmet):
            return f"{by} {self._part_of(by)}, and so cannot approve. {still_needed}"
        return f"{by} is not among those who are asked. {still_needed}"

    def why_not_reject(self, by: str, groups: Sequence[str] = ()) -> str | None:
        """Anyone whom a requirement asks may say no, even to their own request."""
        if not self.requirements or any(wanted.names(by, groups) for wanted in self.requirements):
            return None
        asked = dict.fromkeys(name for wanted in self.requirements for name in wanted.among)
        return f"{by} is not among those who are asked: {', '.join(asked)}."

    def _is_eligible(self, requirement: Requirement, by: str, groups: Sequence[str]) -> bool:
        return requirement.names(by, groups) and (requirement.self_approval or self._part_of(by) is None)

    def _part_of(self, by: str) -> str | None:
        """What this person did that makes the request their own."""
        if self.started_by is not None and plain_name(self.started_by) == plain_name(by):
            return "started the run"
        if plain_name(by) in map(plain_name, self.edited_by):
            return "edited the proposal"
        return None


def plain_name(name: str) -> str:
    """Names compare without case, spacing at their ends, or the way that an accent was typed."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


@dataclass(frozen=True, slots=True)
class Bound:
    """A counter may reach `amount` in any `seconds`."""

    amount: Decimal
    seconds: float


@dataclass(frozen=True, slots=True)
class Share:
    """What one write takes from a limit. The journal reserves it together with the approval, or neither."""

    limit: str
    """The limit's name."""
    counter: str
    """A digest of that name and of the run's value for `per`."""
    write_key: str
    """The write's idempotency key, which unlike its id is never used again after a prune."""
    amount: Decimal
    bounds: tuple[Bound, ...]
