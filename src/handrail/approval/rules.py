"""The rules as people write them. Each checks itself when it is made, so that a mistake shows at the start."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any

from handrail.protocol.approvals import Bound, Requirement
from handrail.protocol.data import copy_json, to_json
from handrail.protocol.errors import InputError
from handrail.text.display import counted

_LONGEST_WINDOW = timedelta(days=36_500).total_seconds()


class ProposedWrite:
    """What a condition is given. Its dicts are copies, so no condition can change what another sees."""

    def __init__(
        self,
        tool: str,
        arguments: Mapping[str, Any],
        destination: str = "",
        by: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        agent: str = "",
    ) -> None:
        self._values: dict[str, Any] = {
            "tool": tool,
            "arguments": arguments,
            "destination": destination,
            "by": by,
            "metadata": metadata or {},
            "agent": agent,
        }
        self._for_cel: Any = None

    @property
    def tool(self) -> str:
        return str(self._values["tool"])

    @property
    def arguments(self) -> dict[str, Any]:
        """As JSON data, just as an approver sees them."""
        return dict(copy_json(self._values["arguments"]))

    @property
    def destination(self) -> str:
        return str(self._values["destination"])

    @property
    def by(self) -> str | None:
        """Who started the run."""
        by: str | None = self._values["by"]
        return by

    @property
    def metadata(self) -> dict[str, Any]:
        """The run's trusted metadata."""
        return dict(copy_json(self._values["metadata"]))

    @property
    def agent(self) -> str:
        return str(self._values["agent"])


Condition = Callable[[ProposedWrite], object]


class Limit:
    """How much an `Allow` lets through alone in any stretch of time `within`.

    It bounds the sum of the argument `of`, or else the number of writes, for each value of the metadata key
    `per`. Limits with the same `name` count together, across rules, coordinators and deploys.
    """

    def __init__(
        self,
        amount: float | Decimal,
        *,
        of: str | None = None,
        within: timedelta | float,
        per: str | None = None,
        name: str | None = None,
    ) -> None:
        exact = as_amount(amount)
        if exact is None:
            raise InputError(f"A limit must be a finite number from 0 up, not {amount!r}.")
        self.amount, self.within = amount, within
        self.of, self.per, self.name = _optional(of, "of"), _optional(per, "per"), _optional(name, "name")
        self._bound = Bound(exact, _window(within))

    def _name_under(self, tool: str) -> str:
        """The default leaves out the amount and the window, so that changing them forgets nothing."""
        if self.name:
            return self.name
        what = f"{self.of} of {tool}" if self.of else f"calls to {tool}"
        return f"{what} per {self.per}" if self.per else what

    def describe(self) -> str:
        """Such as `20,000 cents in 1 day for each customer`."""
        words = f"{self._bound.amount:,f} {self.of or 'writes'} in {_length(self._bound.seconds)}"
        return f"{words} for each {self.per}" if self.per else words


class Rule:
    """`tool` is a name, or a pattern with `*`, `?` and `[...]`. `when` is a function, or an expression in CEL."""

    def __init__(self, tool: str, when: Condition | str | None, name: str | None) -> None:
        self.tool = _text(tool, "A rule's tool")
        self.name = _optional(name, "name") or f"{type(self).__name__.lower()} {self.tool}"
        self.when = _condition(when)
        self.source = when if isinstance(when, str) else None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.tool!r}, name={self.name!r})"


class Allow(Rule):
    """Lets a write go with no person, unless another rule is stricter or the `limit` is reached."""

    def __init__(
        self,
        tool: str,
        *,
        when: Condition | str | None = None,
        limit: Limit | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(tool, when, name)
        if limit is not None and not isinstance(limit, Limit):
            raise InputError(f"limit must be a Limit, not {limit!r}.")
        self.limit = limit


class Require(Rule):
    """Asks for this many `approvals`, each by a different person who is named in `among` or is in such a group.

    Whoever started the run or edited the proposal does not count, unless `self_approval` is true.
    """

    def __init__(
        self,
        tool: str,
        *,
        when: Condition | str | None = None,
        approvals: int = 1,
        among: Iterable[str] | None = None,
        self_approval: bool = False,
        reason: str = "",
        name: str | None = None,
    ) -> None:
        super().__init__(tool, when, name)
        if type(approvals) is not int or approvals < 1:
            raise InputError(f"approvals must be a whole number from 1 up, not {approvals!r}.")
        if type(self_approval) is not bool:
            raise InputError(f"self_approval must be true or false, not {self_approval!r}.")
        self.approvals, self.among, self.self_approval = approvals, _people(among), self_approval
        self.reason = _reason(reason)
        self._requirement = Requirement(self.name, approvals, self.among, self_approval, self.reason)


class Deny(Rule):
    """Rejects a proposal that has this write, whoever would approve it. The agent is told the `reason`."""

    def __init__(
        self, tool: str, *, when: Condition | str | None = None, reason: str = "", name: str | None = None
    ) -> None:
        super().__init__(tool, when, name)
        self.reason = _reason(reason) or f"The rule '{self.name}' does not permit this."


def as_amount(value: object) -> Decimal | None:
    """The exact value, if it is a finite number from 0 up. A float counts as it is written: 0.1 is a tenth."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    amount = Decimal(str(value)) if isinstance(value, float) else Decimal(value)
    return amount if amount.is_finite() and amount >= 0 else None


def _condition(when: object) -> Condition | None:
    if when is None:
        return None
    if isinstance(when, str):
        from handrail.approval.cel import compiled

        return compiled(when)
    if not callable(when) or inspect.iscoroutinefunction(when):
        raise InputError(
            f"when must be a plain function of the write, or an expression in CEL, not {when!r}."
        )
    return when


def _window(within: object) -> float:
    seconds = within.total_seconds() if isinstance(within, timedelta) else within
    if isinstance(seconds, int | float) and not isinstance(seconds, bool) and 0 < seconds <= _LONGEST_WINDOW:
        return float(seconds)
    raise InputError(f"within must be a length of time above zero and up to 100 years, not {within!r}.")


def _length(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds % size == 0:
            return counted(int(seconds // size), unit)
    return f"{seconds:g} s"


def _people(among: object) -> tuple[str, ...]:
    if among is None:
        return ()
    if isinstance(among, str):
        among = [among]
    # An empty list may be a lookup that found nobody, which must not come to mean anybody.
    if not isinstance(among, Iterable) or not (names := list(among)):
        raise InputError("among must list at least one person or group. Leave it out to ask anyone.")
    # Sorted, because a set has another order in each process, and these go into a digest.
    return tuple(sorted({_text(name, "Each name in among") for name in names}))


def _reason(reason: object) -> str:
    return "" if reason == "" else _text(reason, "reason")


def _optional(value: object, what: str) -> str | None:
    return None if value is None else _text(value, what)


def _text(value: object, what: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{what} must be text that is not empty, not {value!r}.")
    return str(to_json(value.strip(), what))
