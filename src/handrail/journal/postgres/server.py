"""A pool of connections to one database, which rides out a restart of its server or a switch to another."""

import atexit
import logging
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ConnectionTimeout, ReadOnlySqlTransaction
from psycopg_pool import ConnectionPool, PoolTimeout

from handrail import forks
from handrail.journal.postgres.contact import Contact
from handrail.journal.postgres.schema import migrate
from handrail.protocol.errors import InputError, StoreError
from handrail.text import secrets

Parameters = Sequence[Any] | Mapping[str, Any]
Statement = tuple[str, Parameters]

PATIENCE = 30.0
"""Seconds for which a statement is tried again while the server is away."""
FIRST_PATIENCE = 2.0
"""The same, until a server has been found at the address, which may just be mistyped."""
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
_FIXED = {"client_encoding": "UTF8", "autocommit": True}
_PASSING = ("08", "40", "57P")  # a lost connection, a deadlock, a shutdown
_NOT_READY = "the database system is"  # starting up, in recovery, or shutting down
# A failure to connect has no code, so only its words tell a server that is away from a wrong password.
_AWAY = re.compile(
    "Connection refused|Connection reset|closed the connection|No route to host|No such file"
    f"|{_NOT_READY}|session is read-only|in hot standby"
)

# The pool warns of every connection that it replaces. What matters is raised from `execute`.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class _Connection(psycopg.Connection[Any]):
    @classmethod
    def connect(cls, *arguments: Any, **settings: Any) -> Self:
        # Name lookup and TLS hold locks of their own, which a forked child would inherit locked.
        with forks.Guard():
            return super().connect(*arguments, **settings)


class Server:
    def __init__(self, url: str) -> None:
        self._settings: dict[str, Any] = _DEFAULTS | _parse(url) | _FIXED
        self._pool = forks.PerProcess(self._open)
        self._threads = forks.PerProcess(threading.local)
        self._was_found = False
        self.contact = Contact()
        atexit.register(self.close)

    def execute(self, sql: str, parameters: Parameters = (), patience: float | None = None) -> list[Any]:
        """Run one statement, which must be safe to repeat, and return its rows."""
        return self.execute_together([(sql, parameters)], patience)

    def execute_together(self, statements: Sequence[Statement], patience: float | None = None) -> list[Any]:
        """Run the statements as one transaction, which must be safe to repeat, and return the first one's rows.

        They travel in one message, so a process that freezes holds no row or lock that others wait for.
        """
        statements = [(sql, _without_nuls(parameters)) for sql, parameters in statements]
        began = time.monotonic()
        while True:
            try:
                return self._execute_once(statements)
            except psycopg.IntegrityError:
                raise
            except psycopg.Error as error:
                if not _may_pass(error) or time.monotonic() - began >= self._patience(patience):
                    raise self._explain(error) from None
                self.contact.failed()
            time.sleep(0.05)

    def _patience(self, asked_for: float | None) -> float:
        seconds = PATIENCE if asked_for is None else asked_for
        return seconds if self._was_found else min(seconds, FIRST_PATIENCE)

    def _execute_once(self, statements: Sequence[Statement]) -> list[Any]:
        asked_at = time.monotonic()
        with self._connection() as connection:
            try:
                cursor = _send(connection, statements)
            except ReadOnlySqlTransaction:
                # The server has been demoted. Its address may soon lead to the new primary.
                self._insist_on_primary()
                connection.close()
                raise
            self.contact.answered(asked_at)
            return cursor.fetchall() if cursor.rownumber is not None else []

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Run this thread's statements on one connection meanwhile, and then free the locks that it has taken.

        If that connection is lost, the statements go on without it, and so without its locks.
        """
        if self._pinned():
            yield
            return
        stack = ExitStack()
        give_back = forks.only_here(stack.close)
        try:
            with suppress(psycopg.Error, StoreError):
                connection = stack.enter_context(self._pool.get().connection(timeout=1))
                stack.callback(self._unpin, connection)
                connection.execute(f"SET idle_session_timeout = '{FROZEN_AFTER}'")
                self._threads.get().connection = connection
            yield
        finally:
            give_back()

    def execute_if_pinned(self, sql: str, parameters: Sequence[Any]) -> None:
        """For taking a lock, which nothing would ever free on another connection."""
        if connection := self._pinned():
            with suppress(psycopg.Error):
                connection.execute(sql, parameters)

    def close(self) -> None:
        if pool := self._pool.take():
            pool.close(timeout=0.5)

    def _connection(self) -> AbstractContextManager[psycopg.Connection]:
        if pinned := self._pinned():
            return nullcontext(pinned)
        return self._pool.get().connection(timeout=1)

    def _pinned(self) -> psycopg.Connection | None:
        connection: psycopg.Connection | None = getattr(self._threads.get(), "connection", None)
        if connection is None or connection.closed:
            return None
        return connection

    def _unpin(self, connection: psycopg.Connection) -> None:
        self._threads.get().connection = None
        try:
            connection.execute("SELECT pg_advisory_unlock_all(); RESET idle_session_timeout")
        except psycopg.Error:
            connection.close()

    def _open(self) -> ConnectionPool:
        # The first connection is made outside the pool, which would hide a wrong password behind a time-out.
        try:
            with self._connect_first() as connection:
                self._was_found = True
                _configure(connection)
                migrate(connection)
        except psycopg.Error as error:
            if _NOT_READY in str(error):
                self._was_found = True
            if _server_is_away(error):
                raise
            raise self._explain(error) from None
        return ConnectionPool(
            connection_class=_Connection,
            kwargs=self._settings,  # not a copy: later connections must see `_insist_on_primary`
            configure=_configure,
            min_size=1,
            max_size=POOL_SIZE,
            reconnect_timeout=0.5,  # its own waits double, and would outlast the outage
            open=True,
        )

    def _connect_first(self) -> psycopg.Connection:
        """Connect to the primary if the URL leads to one. A standby will do for a process that only reads."""
        connection = _Connection.connect(**self._settings)
        if _is_read_only(connection) and "target_session_attrs" not in self._settings:
            with suppress(psycopg.OperationalError):
                primary = _Connection.connect(**self._settings, target_session_attrs="read-write")
                connection.close()
                connection = primary
        if not _is_read_only(connection):
            self._insist_on_primary()
        return connection

    def _insist_on_primary(self) -> None:
        self._settings["target_session_attrs"] = "read-write"

    def _explain(self, error: psycopg.Error) -> StoreError:
        place = "{}/{}".format(*(self._settings.get(part, "") for part in ("host", "dbname")))
        cause = str(error).strip().partition("\n")[0].removeprefix("connection failed: ").rstrip(".")
        if isinstance(error, PoolTimeout):
            cause = "the server does not answer, or is read-only"
        return StoreError(secrets.redact(f"Cannot use the PostgreSQL journal at {place}: {cause}."))


@cache
def server_at(url: str) -> Server:
    """The coordinators of a process share one pool for each URL."""
    return Server(url)


def _without_nuls(parameters: Parameters) -> Parameters:
    """A text column cannot hold a NUL. Events are not touched by this, because JSON escapes it."""
    if isinstance(parameters, Mapping):
        return parameters
    return [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in parameters]


def _send(connection: psycopg.Connection, statements: Sequence[Statement]) -> psycopg.Cursor[Any]:
    if len(statements) == 1:
        return connection.execute(*statements[0])
    # The server binds parameters only to a lone statement, so the driver quotes these.
    cursor = psycopg.ClientCursor(connection)
    return cursor.execute(";\n".join(cursor.mogrify(*statement) for statement in statements))


def _is_read_only(connection: psycopg.Connection) -> bool:
    status = connection.info.parameter_status
    return "on" in (status("in_hot_standby"), status("default_transaction_read_only"))


def _configure(connection: psycopg.Connection) -> None:
    """An append must be durable and see the latest rows, whatever the server's defaults are."""
    connection.execute(
        "SET default_transaction_isolation = 'read committed';"
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    )


def _server_is_away(error: psycopg.Error) -> bool:
    if error.sqlstate:
        return error.sqlstate.startswith(_PASSING)
    return isinstance(error, ConnectionTimeout) or bool(_AWAY.search(str(error)))


def _may_pass(error: psycopg.Error) -> bool:
    if isinstance(error, ReadOnlySqlTransaction):
        return True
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
