"""Where runs are kept."""

import os
from pathlib import Path

from handrail.extras import require
from handrail.journal.base import Journal
from handrail.journal.memory import MemoryJournal
from handrail.protocol.errors import InputError

Store = str | os.PathLike[str] | Journal | None


def open_journal(store: Store) -> Journal:
    """The journal at a path or URL, or a new one in memory. Nothing is touched until it is used."""
    if isinstance(store, Journal):
        return store
    if store is None or store == ":memory:":
        return MemoryJournal()
    place = os.fspath(store).removeprefix("sqlite:///")
    scheme, is_url, rest = place.partition("://")
    if is_url and scheme.lower() in ("postgresql", "postgres"):
        require("postgres", "psycopg", "psycopg_pool")
        from handrail.journal.postgres import PostgresJournal

        return PostgresJournal(f"postgresql://{rest}")
    if is_url or not place.strip() or "\0" in place:
        given = f"a {scheme}:// URL" if is_url else repr(place)
        raise InputError(f"The store must be a path, sqlite:///PATH or a postgresql:// URL, not {given}.")
    from handrail.journal.sqlite import SQLiteJournal

    return SQLiteJournal(Path(place))
