"""Claims that are renewed while their holder lives, and lapse when it dies or freezes."""

import os
import threading
import time
from contextlib import suppress
from functools import partial
from uuid import UUID, uuid4

from handrail.journal.base import Release
from handrail.journal.postgres.server import Server
from handrail.protocol.errors import StoreError

LEASE = 6.0
"""Seconds. They are counted on the database's clock, so the machines' clocks need not agree."""
_RENEWALS = 4  # in the time of one lease

_TAKE = """INSERT INTO handrail_leases AS lease VALUES (%s, %s, now() + make_interval(secs => %s))
    ON CONFLICT (name) DO UPDATE SET token = excluded.token, lapses_at = excluded.lapses_at
    WHERE lease.lapses_at < now() OR lease.token = excluded.token RETURNING 1"""
_RENEW = """UPDATE handrail_leases SET lapses_at = now() + make_interval(secs => %s)
    WHERE name = ANY(%s) AND token = ANY(%s)"""
_RELEASE = "DELETE FROM handrail_leases WHERE name = %s AND token = %s"


class Leases:
    """A lease only keeps others from starting. What stops a holder that has lost one is the run's epoch."""

    def __init__(self, server: Server, seconds: float) -> None:
        self._server, self._seconds = server, seconds
        self._lock = threading.Lock()
        self._held: dict[UUID, str] = {}
        self._renewing_in: int | None = None

    def take(self, name: str) -> Release | None:
        token = uuid4()
        if not self._server.execute(_TAKE, (name, token, self._seconds)):
            return None
        with self._lock:
            if self._renewing_in != os.getpid():
                # After a fork, what is noted here is the parent's, and must lapse with it.
                self._held, self._renewing_in = {}, os.getpid()
                threading.Thread(target=self._keep_renewing, name="handrail-leases", daemon=True).start()
            self._held[token] = name
        return partial(self._release, name, token)

    def forget_lapsed(self) -> None:
        self._server.execute("DELETE FROM handrail_leases WHERE lapses_at < now() - interval '1 day'")

    def _release(self, name: str, token: UUID) -> None:
        with self._lock:
            self._held.pop(token, None)
        with suppress(StoreError):  # it lapses by itself
            self._server.execute(_RELEASE, (name, token), patience=self._seconds)

    def _keep_renewing(self) -> None:
        while True:
            time.sleep(self._seconds / _RENEWALS)
            with self._lock:
                if not self._held:
                    self._renewing_in = None
                    return
                names, tokens = list(self._held.values()), list(self._held)
            with suppress(StoreError):  # the holder's own next append reports it
                self._server.execute(_RENEW, (self._seconds, names, tokens))
