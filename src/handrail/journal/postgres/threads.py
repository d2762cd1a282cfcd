"""The threads of a PostgreSQL journal."""

from collections.abc import Sequence

from psycopg import IntegrityError

from handrail.journal import rows
from handrail.journal.base import ThreadKey
from handrail.journal.postgres.server import Server
from handrail.protocol.data import encode
from handrail.protocol.history import Item
from handrail.protocol.threads import Mark

_OF_THREAD = "app = %s AND thread = %s"
_ADD = """WITH mark AS (INSERT INTO handrail_thread_marks VALUES (%s, %s, %s, %s) RETURNING app, thread)
    INSERT INTO handrail_thread_items SELECT app, thread, %s + place - 1, body
    FROM mark, unnest(%s::text[]) WITH ORDINALITY AS item (body, place)"""
# One statement, so that no reader finds half a thread.
_PRUNE = f"""WITH old AS (
        SELECT app, thread FROM handrail_runs WHERE thread IS NOT NULL AND app = coalesce(%s, app)
        GROUP BY app, thread HAVING bool_and({rows.PRUNABLE} AND updated_at < %s) LIMIT 100),
    marks AS (DELETE FROM handrail_thread_marks WHERE (app, thread) IN (SELECT * FROM old)),
    items AS (DELETE FROM handrail_thread_items WHERE (app, thread) IN (SELECT * FROM old))
    DELETE FROM handrail_runs WHERE (app, thread) IN (SELECT * FROM old) RETURNING id"""


class PostgresThreads:
    """The methods of `Journal` that are about threads."""

    _server: Server

    def add_to_thread(self, thread: ThreadKey, position: int, mark: Mark, items: Sequence[Item]) -> bool:
        bodies = [encode(item).decode() for item in items]
        try:
            self._server.execute(
                _ADD, (*thread, position, encode(mark).decode(), mark.items - len(items), bodies)
            )
        except IntegrityError:
            # If that was our own first try, whose reply was lost, the caller's next look shows it.
            return False
        return True

    def last_mark(self, thread: ThreadKey) -> tuple[int, Mark] | None:
        query = f"SELECT position, body FROM handrail_thread_marks WHERE {_OF_THREAD} ORDER BY 1 DESC LIMIT 1"
        found = self._server.execute(query, thread)
        return (found[0][0], rows.mark_of(thread, found[0][1])) if found else None

    def thread_marks(self, thread: ThreadKey, newest: int | None = None) -> list[Mark]:
        query = f"SELECT body FROM handrail_thread_marks WHERE {_OF_THREAD} ORDER BY position DESC"
        found = self._server.execute(query + rows.limit_of(newest), thread)
        return [rows.mark_of(thread, body) for (body,) in reversed(found)]

    def thread_items(self, thread: ThreadKey, numbers: Sequence[int]) -> dict[int, Item]:
        query = f"SELECT number, body FROM handrail_thread_items WHERE {_OF_THREAD} AND number = ANY(%s::integer[])"
        return rows.items_of(thread, self._server.execute(query, (*thread, list(numbers))))

    def _prune_threads(self, app: str | None, updated_before: float) -> list[str]:
        pruned: list[str] = []
        while deleted := self._server.execute(_PRUNE, (app, updated_before)):
            pruned += (run_id for (run_id,) in deleted)
        return pruned
