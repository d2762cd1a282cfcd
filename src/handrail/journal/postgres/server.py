"""A pool of connections to one database, which rides out a restart of its server."""

import atexit
import logging
import os
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from handrail.journal.postgres.schema import migrate
from handrail.protocol.errors import InputError, StoreError
from handrail.text import secrets

PATIENCE = 30.0
"""Seconds for which a statement is tried again while the server is away."""
POOL_SIZE = 8
FROZEN_AFTER = "2s"
"""The server closes a pinned connection that is silent for this long, which frees its locks."""

_DEFAULTS = {
    "connect_timeout": "5",
    "fallback_application_name": "handrail",
    # Without these, a server that vanishes without closing its connections is awaited for hours.
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}
_PASSING = ("08", "40", "57P")  # a lost connection, a deadlock, a shutdown

# The pool warns of every connection that it replaces. What matters is raised from `execute`.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class Server:
    def __init__(self, url: str) -> None:
        self._settings: dict[str, Any] = _DEFAULTS | _parse(url) | {"client_encoding": "UTF8"}
        self._lock = threading.Lock()
        self._pools: dict[int, ConnectionPool] = {}  # by process: a connection must not cross a fork
        self._thread = threading.local()
        atexit.register(self.close)

    def execute(self, sql: str, parameters: Sequence[Any] = (), patience: float = PATIENCE) -> list[Any]:
        """Run one statement, which must be safe to repeat, and return its rows.

        No transaction ever spans two statements, so a frozen process holds no row that others wait for.
        """
        # A text column cannot hold a NUL. Events are not touched by this, because JSON escapes it.
        values = [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in parameters]
        deadline = time.monotonic() + patience
        while True:
            try:
                with self._connection() as connection:
                    cursor = connection.execute(sql, values)
                    return cursor.fetchall() if cursor.rownumber is not None else []
            except psycopg.IntegrityError:
                raise
            except psycopg.Error as error:
                if not _may_pass(error) or time.monotonic() >= deadline:
                    raise self._explain(error) from None
            time.sleep(0.05)

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Run this thread's statements on one connection meanwhile, and then free the locks that it has taken.

        If that connection is lost, the statements go on without it, and so without its locks.
        """
        with ExitStack() as stack:
            with suppress(psycopg.Error):
                connection = stack.enter_context(self._pool().connection(timeout=1))
                stack.callback(self._unpin, connection)
                connection.execute(f"SET idle_session_timeout = '{FROZEN_AFTER}'")
                self._thread.connection = connection
            yield

    def execute_if_pinned(self, sql: str, parameters: Sequence[Any]) -> None:
        """For taking a lock, which nothing would ever free on another connection."""
        if connection := self._pinned():
            with suppress(psycopg.Error):
                connection.execute(sql, parameters)

    def close(self) -> None:
        with self._lock:
            if pool := self._pools.pop(os.getpid(), None):
                pool.close(timeout=0.5)

    def _connection(self) -> AbstractContextManager[psycopg.Connection]:
        pinned = self._pinned()
        return nullcontext(pinned) if pinned else self._pool().connection(timeout=1)

    def _pinned(self) -> psycopg.Connection | None:
        connection: psycopg.Connection | None = getattr(self._thread, "connection", None)
        return connection if connection and not connection.closed else None

    def _unpin(self, connection: psycopg.Connection) -> None:
        self._thread.connection = None
        try:
            connection.execute("SELECT pg_advisory_unlock_all(); RESET idle_session_timeout")
        except psycopg.Error:
            connection.close()

    def _pool(self) -> ConnectionPool:
        if pool := self._pools.get(os.getpid()):
            return pool
        with self._lock:
            if os.getpid() not in self._pools:
                self._pools[os.getpid()] = self._open()
            return self._pools[os.getpid()]

    def _open(self) -> ConnectionPool:
        settings: dict[str, Any] = self._settings | {"autocommit": True}
        # Outside the pool, which would hide a wrong password or name behind a time-out.
        try:
            with psycopg.connect(**settings) as connection:
                _configure(connection)
                migrate(connection)
        except psycopg.Error as error:
            raise self._explain(error) from None
        return ConnectionPool(
            kwargs=settings,
            configure=_configure,
            min_size=1,
            max_size=POOL_SIZE,
            reconnect_timeout=0.5,  # its own waits double, and would outlast the outage
            open=True,
        )

    def _explain(self, error: psycopg.Error) -> StoreError:
        place = "{}/{}".format(*(self._settings.get(part, "") for part in ("host", "dbname")))
        cause = str(error).strip().partition("\n")[0].removeprefix("connection failed: ").rstrip(".")
        if isinstance(error, PoolTimeout):
            cause = "the server does not answer"
        return StoreError(secrets.redact(f"Cannot use the PostgreSQL journal at {place}: {cause}."))


@cache
def server_at(url: str) -> Server:
    """The coordinators of a process share one pool for each URL."""
    return Server(url)


def _configure(connection: psycopg.Connection) -> None:
    """An append must be durable and see the latest rows, whatever the server's defaults are."""
    connection.execute(
        "SET default_transaction_isolation = 'read committed';"
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    )


def _may_pass(error: psycopg.Error) -> bool:
    return isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(_PASSING)


def _parse(url: str) -> dict[str, Any]:
    """No part of a bad URL is quoted, because any part of it may be a piece of the password."""
    try:
        settings = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        settings = None
    if settings is None or "\0" in url or _password_has_spilt(settings):
        raise InputError(
            "The store's URL cannot be read. Its form is postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any @, /, % or space in the password percent-encoded."
        )
    if password := settings.get("password"):
        secrets.remember(str(password))
    return settings


def _password_has_spilt(settings: dict[str, Any]) -> bool:
    place = f"{settings.get('host', '')}{settings.get('dbname', '')}"
    return "@" in place or not re.fullmatch(r"[\d,]*", settings.get("port", ""))
