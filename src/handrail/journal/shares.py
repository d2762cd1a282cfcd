"""Counting against the limits of approval rules.

Each counter is a list of shares in order of time, and each share carries the counter's total up to and including
itself. So the sum over any window is the last total less the total before the window: two look-ups, however many
shares there are. Returning a share is rare, and corrects the totals after it.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal

from handrail.files.database import Database
from handrail.protocol import events as e
from handrail.protocol.approvals import Share

EXACT = Context(prec=MAX_PREC)
"""Sums are never rounded."""
_SHORTEST_KEPT = 366 * 86_400.0

Used = Callable[[str, float], Decimal | None]
"""What a counter has taken in the last so many seconds, or `None` if the journal keeps no count."""


def taken_by(event: e.Event) -> Sequence[Share]:
    return event.shares if isinstance(event, e.Approved) else ()


def seconds_kept(share: Share) -> float:
    """At least a year, so that a limit which a deploy lengthens finds the earlier writes."""
    return max(_SHORTEST_KEPT, *(bound.seconds for bound in share.bounds))


def full_limit(shares: Sequence[Share], used: Used) -> str | None:
    """A sentence on the first limit that has no room for all its shares, or `None` if they all fit."""
    asked: dict[str, Decimal] = {}
    for share in shares:
        asked[share.counter] = EXACT.add(asked.get(share.counter, 0), share.amount)
    for share in {share.counter: share for share in shares}.values():
        for bound in share.bounds:
            so_far = used(share.counter, bound.seconds)
            if so_far is None:
                return f"The limit '{share.limit}' cannot be counted in this kind of store."
            if EXACT.add(so_far, asked[share.counter]) > bound.amount:
                return (
                    f"It would pass the limit '{share.limit}': {so_far:,f} of {bound.amount:,f} is used, "
                    f"and this adds {asked[share.counter]:,f}."
                )
    return None


@dataclass(slots=True)
class _Held:
    write_key: str
    at: float
    amount: Decimal
    total: Decimal
    kept_until: float


class MemoryShares:
    """The caller holds the journal's lock."""

    def __init__(self) -> None:
        self._counters: dict[str, list[_Held]] = {}

    def used(self, counter: str, since: float) -> Decimal:
        held = self._counters.get(counter, [])
        first = bisect_right(held, since, key=lambda share: share.at)
        if first == len(held):
            return Decimal(0)
        return EXACT.add(EXACT.subtract(held[-1].total, held[first].total), held[first].amount)

    def take(self, share: Share, now: float) -> None:
        held = self._counters.setdefault(share.counter, [])
        at, total = now, share.amount
        if held:  # the clock may have gone back, and the order must not
            at, total = max(now, held[-1].at), EXACT.add(held[-1].total, share.amount)
        held.append(_Held(share.write_key, at, share.amount, total, at + seconds_kept(share)))

    def give_back(self, counter: str, write_key: str) -> None:
        held = self._counters.get(counter, [])
        for place in reversed(range(len(held))):
            if held[place].write_key == write_key:
                returned = held.pop(place)
                for later in held[place:]:
                    later.total = EXACT.subtract(later.total, returned.amount)
                return

    def forget_old(self, now: float) -> None:
        for counter, held in list(self._counters.items()):
            held[:] = [share for share in held if share.kept_until > now]
            if not held:
                del self._counters[counter]


_LAST = "SELECT at, total FROM shares WHERE counter = ?1 ORDER BY at DESC, number DESC LIMIT 1"
_ENDS_OF_WINDOW = f"""SELECT total, amount, (SELECT total FROM ({_LAST})) FROM shares
    WHERE counter = ?1 AND at > ?2 ORDER BY at, number LIMIT 1"""


class SQLiteShares:
    """Amounts are stored as text, because SQLite's own numbers would round them. Change it in a transaction."""

    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    def used(self, counter: str, since: float) -> Decimal:
        for row in self._execute(_ENDS_OF_WINDOW, (counter, since)):
            first_total, first_amount, last_total = map(Decimal, row)
            return EXACT.add(EXACT.subtract(last_total, first_total), first_amount)
        return Decimal(0)

    def take(self, share: Share, now: float) -> None:
        at, total = now, share.amount
        for last_at, last_total in self._execute(_LAST, (share.counter,)):
            at, total = max(now, last_at), EXACT.add(Decimal(last_total), share.amount)
        self._execute(
            "INSERT INTO shares (counter, write_key, at, amount, total, kept_until) VALUES (?, ?, ?, ?, ?, ?)",
            (share.counter, share.write_key, at, str(share.amount), str(total), at + seconds_kept(share)),
        )

    def give_back(self, counter: str, write_key: str) -> None:
        find = "SELECT number, at, amount FROM shares WHERE write_key = ? AND counter = ?"
        after = "SELECT number, total FROM shares WHERE counter = ? AND at >= ? AND number > ?"
        for number, at, amount in self._execute(find, (write_key, counter)):
            self._execute("DELETE FROM shares WHERE number = ?", (number,))
            for later, total in self._execute(after, (counter, at, number)):
                corrected = EXACT.subtract(Decimal(total), Decimal(amount))
                self._execute("UPDATE shares SET total = ? WHERE number = ?", (str(corrected), later))

    def forget_old(self, now: float) -> None:
        self._execute("DELETE FROM shares WHERE kept_until <= ?", (now,))
