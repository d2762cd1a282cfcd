"""The counters of `journal.shares` in PostgreSQL, on the database's clock.

These statements go in one transaction with their event. A share that does not fit breaks the table's check on `room`,
and so takes the event with it.
"""

from decimal import Decimal

from handrail.journal import shares
from handrail.journal.postgres.server import Server, Statement
from handrail.protocol.events import Event

_NOW = "extract(epoch FROM clock_timestamp())::float8"
_LOCK = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'HRlm')}, hashtext(%(counter)s))"
_LAST = "FROM handrail_shares WHERE counter = %(counter)s ORDER BY at DESC, number DESC LIMIT 1"
# The time is a subquery, so that it is read once and the index can be searched by it.
_USED = f"""coalesce((SELECT (SELECT total {_LAST}) - total + amount FROM handrail_shares
    WHERE counter = %(counter)s AND at > (SELECT {_NOW}) - seconds ORDER BY at, number LIMIT 1), 0)"""
_TAKE = f"""INSERT INTO handrail_shares (counter, write_key, at, amount, total, kept_until, room) VALUES (
    %(counter)s, %(key)s, greatest({_NOW}, (SELECT at {_LAST})), %(amount)s,
    coalesce((SELECT total {_LAST}), 0) + %(amount)s, {_NOW} + %(kept)s,
    (SELECT min(most - {_USED}) - %(amount)s
        FROM unnest(%(most)s::numeric[], %(seconds)s::float8[]) AS bound (most, seconds)))"""
_GIVE_BACK = """WITH returned AS (
        DELETE FROM handrail_shares WHERE write_key = %(key)s AND counter = %(counter)s RETURNING *)
    UPDATE handrail_shares AS later SET total = later.total - returned.amount FROM returned
    WHERE later.counter = %(counter)s AND later.at >= returned.at AND later.number > returned.number"""
FORGET_OLD = f"DELETE FROM handrail_shares WHERE kept_until <= (SELECT {_NOW})"


def used(server: Server, counter: str, seconds: float) -> Decimal:
    query = f"SELECT {_USED} FROM (SELECT %(seconds)s::float8) AS bound (seconds)"
    return Decimal(server.execute(query, {"counter": counter, "seconds": seconds})[0][0])


def changes_by(event: Event) -> list[Statement]:
    """The statements that take and return what this event does."""
    taken = shares.taken_by(event)
    # Locked in one order everywhere, so that two proposals never wait for each other.
    counters = sorted({share.counter for share in taken} | {counter for counter, _ in event.returns})
    statements: list[Statement] = [(_LOCK, {"counter": counter}) for counter in counters]
    statements += [(_GIVE_BACK, {"counter": counter, "key": key}) for counter, key in event.returns]
    for share in taken:
        values = {
            "counter": share.counter,
            "key": share.write_key,
            "amount": share.amount,
            "kept": shares.seconds_kept(share),
            "most": [bound.amount for bound in share.bounds],
            "seconds": [bound.seconds for bound in share.bounds],
        }
        statements.append((_TAKE, values))
    return statements
