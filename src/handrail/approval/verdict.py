"""From the writes of a proposal to what it requires. The strictest rule wins, whatever their order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from handrail.approval.rulebook import Rulebook
from handrail.approval.rules import Allow, Deny, Limit, ProposedWrite, as_amount
from handrail.protocol.approvals import Bound, Requirement, Share
from handrail.protocol.data import digest_of, encode


@dataclass(frozen=True, slots=True)
class Case:
    """One write, with the rules that stand over it."""

    write: ProposedWrite
    key: str
    """Its idempotency key."""
    rulebooks: Sequence[Rulebook | None]
    """Those of each enclosing coordinator, outermost first. Only the first may allow anything."""
    needs_person: str | None = None
    """Why no rule may allow it, if none may."""


@dataclass(slots=True)
class Verdict:
    """With no denial, no requirement and no rule that allows it, one person decides."""

    denied_by: Deny | None = None
    requirements: list[Requirement] = field(default_factory=list)
    allowed_by: list[str] = field(default_factory=list)
    """The names of the rules that let it go alone, if its `shares` fit their limits."""
    shares: list[Share] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What an approver could not tell from the rules alone: a condition that failed, or why an `Allow` did not."""


def judge(cases: Iterable[Case]) -> Verdict:
    verdict = Verdict()
    allowed: list[tuple[Case, list[Allow]]] = []
    for case in cases:
        allowed.append((case, _apply_rules(case, verdict)))
    verdict.requirements = list(dict.fromkeys(verdict.requirements))
    if not verdict.denied_by and not verdict.requirements and all(rules for _, rules in allowed):
        _allow(allowed, verdict)
    verdict.notes = list(dict.fromkeys(verdict.notes))
    return verdict


def _apply_rules(case: Case, verdict: Verdict) -> list[Allow]:
    """Add what is denied or required of this write to the verdict, and return the rules that allow it."""
    allows: list[Allow] = []
    for depth, rulebook in enumerate(case.rulebooks):
        if rulebook is None:
            continue
        found = rulebook.match(case.write)
        verdict.notes += found.faults
        verdict.requirements += [rule._requirement for rule in found.requires]
        if found.denies and verdict.denied_by is None:
            verdict.denied_by = min(found.denies, key=lambda rule: (rule.name, rule.reason))
        if depth == 0:
            allows = found.allows
    if allows and case.needs_person:
        verdict.notes.append(case.needs_person)
        return []
    return allows


class _Uncountable(Exception):
    """A write cannot be counted against a limit, so a person decides."""


def _allow(allowed: list[tuple[Case, list[Allow]]], verdict: Verdict) -> None:
    try:
        shares = [
            _share(case, rule.limit, rule.limit._name_under(rule.tool))
            for case, rules in allowed
            for rule in rules
            if rule.limit
        ]
    except _Uncountable as problem:
        verdict.notes.append(str(problem))
        return
    verdict.allowed_by = list(dict.fromkeys(rule.name for _, rules in allowed for rule in rules))
    verdict.shares = _merged(shares)


def _share(case: Case, limit: Limit, name: str) -> Share:
    amount = as_amount(1 if limit.of is None else case.write.arguments.get(limit.of))
    if amount is None:
        raise _Uncountable(f"The limit '{name}' needs {limit.of} to be a number from 0 up.")
    owner = None
    if limit.per is not None:
        owner = case.write.metadata.get(limit.per)
        if owner is None:
            raise _Uncountable(f"The limit '{name}' needs {limit.per} in the run's trusted metadata.")
        if isinstance(owner, int):  # customer 7 and customer "7" are one customer
            owner = encode(owner).decode()
    return Share(name, digest_of([name, owner])[:32], case.key, amount, (limit._bound,))


def _merged(shares: list[Share]) -> list[Share]:
    """Limits that have one name, such as one for a day and one for a month, count each write once."""
    bounds: dict[str, dict[Bound, None]] = {}
    largest: dict[tuple[str, str], Share] = {}
    for share in shares:
        bounds.setdefault(share.counter, {}).update(dict.fromkeys(share.bounds))
        place = share.counter, share.write_key
        if place not in largest or share.amount > largest[place].amount:
            largest[place] = share
    return [replace(share, bounds=tuple(bounds[share.counter])) for share in largest.values()]
